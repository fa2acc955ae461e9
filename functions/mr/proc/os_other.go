//go:build !linux

package proc

import "os"

// Only Linux lets a pipe grow, and lists a process's children.

func enlarge(*os.File) {}

func killSubgroups(int) {}

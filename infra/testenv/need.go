// Package testenv finds the programs that tests use and runs real servers for
// them, on loopback. Everything that it starts ends with the test.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// T is the part of [testing.TB] that servers need. The benchmark has its own.
type T interface {
	Name() string
	Helper()
	Cleanup(func())
	TempDir() string
	Failed() bool
	Logf(format string, args ...any)
	Skipf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

// Find returns the path of a program that "make test" installed or that is on
// PATH, or "" if there is none. A name with a slash must be an existing file.
func Find(program string) string {
	if filepath.IsAbs(program) {
		if _, err := os.Stat(program); err != nil {
			return ""
		}
		return program
	}
	for _, name := range []string{filepath.Join(tools, "bin", program), program, filepath.Join(tools, "conda", "bin", program)} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// tools is the Makefile's TOOLS. It is read before any test can change HOME.
var tools = func() string {
	if dir := os.Getenv("DROVER_TEST_TOOLS"); dir != "" {
		return dir
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "drover", "tools")
}()

// Need is [Find] for a program or file that the test cannot do without.
func Need(t T, program string) string {
	t.Helper()
	path := Find(program)
	if path == "" {
		Missing(t, program)
	}
	return path
}

// Missing skips the test for want of something, and notes that for the summary
// of "make test". With DROVER_TEST_NO_SKIP=1 it fails the test instead.
func Missing(t T, what string) {
	t.Helper()
	if os.Getenv("DROVER_TEST_NO_SKIP") == "1" {
		t.Fatalf("%s is not installed, and DROVER_TEST_NO_SKIP forbids skipping", what)
	}
	skip(t, what, "%s is not installed")
}

// Unsupported skips the test, by name, for want of something that the system
// withholds. Nothing could install that, so DROVER_TEST_NO_SKIP does not apply.
func Unsupported(t T, what string) {
	t.Helper()
	skip(t, what, "this system does not allow %s")
}

func skip(t T, what, format string) {
	t.Helper()
	if log, err := os.OpenFile(os.Getenv("DROVER_TEST_SKIP_LOG"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = fmt.Fprintf(log, "%s: %s\n", what, t.Name())
		_ = log.Close()
	}
	t.Skipf(format, what)
}

// Command drover runs MapReduce jobs, and is every part of a cluster that runs them.
package main

import (
	"os"

	"example.com/drover/cmd/drover/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }

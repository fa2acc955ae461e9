package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
)

// profile writes a CPU profile of the process, until stop, to the file that
// DROVER_CPU_PROFILE names.
func profile() (stop func()) {
	name := os.Getenv("DROVER_CPU_PROFILE")
	if name == "" {
		return func() {}
	}
	file, err := os.Create(name)
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	return func() {
		if pprof.StopCPUProfile(); errors.Join(err, file.Close()) != nil {
			fmt.Fprintf(os.Stderr, "drover: cannot write the profile %s\n", name)
		}
	}
}

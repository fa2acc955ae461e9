package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

const pipeBytes = 1 << 20

// enlarge grows a pipe, if the kernel allows, so that its two ends take turns
// less often.
func enlarge(pipe *os.File) {
	_ = control(pipe, func(fd int) {
		_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETPIPE_SZ, pipeBytes)
	})
}

// killSubgroups kills the process groups that a process and its descendants
// have made for themselves, as timeout(1) and setsid(1) do.
func killSubgroups(pid int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(field); err == nil {
				killSubgroups(child)
			}
		}
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL) // does nothing unless it leads a group
}

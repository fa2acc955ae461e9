package memory

import "syscall"

func preferHugePages(b []byte) {
	_ = syscall.Madvise(b, syscall.MADV_HUGEPAGE) // only a hint
}

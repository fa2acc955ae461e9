package heap

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
)

// preferHugePages asks for huge pages behind the heap's next so many bytes, where the
// system gives them only on request. Taking in small pages is a third of a large query's time.
//
// It marks an allocation, which it never touches, and frees that for reuse.
func preferHugePages(size int64) {
	var addresses syscall.Rlimit
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if !bytes.Contains(mode, []byte("[madvise]")) || syscall.Getrlimit(syscall.RLIMIT_AS, &addresses) != nil || int64(addresses.Cur) >= 0 {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // only a hint
	runtime.GC()
}

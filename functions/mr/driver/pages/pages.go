// Package pages has memory that is given back to the system at once, for buffers
// that are large or of unknown size. Like package driver, it is not for functions.
package pages

import (
	"bytes"
	"fmt"
	"io"
	"runtime/debug"
	"syscall"
	"unsafe"

	"example.com/drover/functions/mr/driver"
)

// Map returns n zeroed bytes that the garbage collector knows nothing of, so
// they neither double the heap's target nor outlast [Unmap]. Only the pages that
// are touched take up memory. Like make, it panics if the system refuses.
func Map(n int) []byte {
	b, err := syscall.Mmap(-1, 0, n, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		panic(fmt.Sprintf("cannot reserve %d bytes of memory: %v", n, err))
	}
	return b
}

// Unmap frees what Map returned, and does nothing with nil.
func Unmap(b []byte) {
	if b != nil {
		_ = syscall.Munmap(b) // fails only if b is not a mapping
	}
}

// Discard gives back the whole pages within b. They may be used again, and what they held is lost.
func Discard(b []byte) {
	page := syscall.Getpagesize()
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % uintptr(page))
	if n := (len(b) - skip) / page * page; n > 0 {
		// Only Linux has syscall.Madvise. A failure merely leaves the pages in memory.
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(&b[skip])), uintptr(n), syscall.MADV_DONTNEED)
	}
}

// Step is how much of a long buffer to use up before discarding it.
const Step = 1 << 20

// Spend writes b, and discards it as it goes if it is long.
func Spend(w io.Writer, b []byte) error {
	if len(b) < driver.Long {
		_, err := w.Write(b)
		return err
	}
	for at := 0; at < len(b); at += Step {
		end := min(at+Step, len(b))
		if _, err := w.Write(b[at:end]); err != nil {
			return err
		}
		Discard(b[max(at-Step, 0):end])
	}
	return nil
}

// Move appends b. If that is long, it is spent, and the result has a chunk's slack after it.
func Move(dst, b []byte) []byte {
	if len(b) < driver.Long {
		return append(dst, b...)
	}
	to := bytes.NewBuffer(append(Make(len(dst) + len(b) + driver.ChunkSlack)[:0], dst...))
	_ = Spend(to, b) // a buffer takes all
	return to.Bytes()
}

// Make is make for a long record. If that is very long, it first frees those that have gone before.
func Make(n int) []byte {
	if n >= 2*driver.Long {
		debug.FreeOSMemory()
	}
	return make([]byte, n)
}

// A Line is room for a line whose end has yet to come. The zero Line has none.
type Line struct{ mapped []byte }

// Grow returns held in a buffer of four times its size or, once it is long, of the most that
// it can need, which is then not copied again. That buffer is valid until Release.
func (l *Line) Grow(held []byte, most int) []byte {
	if size := 4 * len(held); size <= driver.Long {
		return append(make([]byte, 0, min(size, most)), held...)
	}
	if l.mapped == nil {
		l.mapped = Map(most)
	}
	return append(l.mapped[:0], held...)
}

// Long reports whether the line has come to be mapped.
func (l *Line) Long() bool { return l.mapped != nil }

// Release frees the room.
func (l *Line) Release() {
	Unmap(l.mapped)
	l.mapped = nil
}

package memory

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"example.com/drover/functions/mr/driver/pages"
)

func TestLoadsEqualPaddedCopiesUpToTheEndOfMemory(t *testing.T) {
	page := os.Getpagesize()
	b := MapBuffer(2 * page)
	defer pages.Unmap(b)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	if err := syscall.Mprotect(b[page:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	Prefetch(b[:page], []uint32{0, uint32(page), math.MaxUint32})
	for start := page - 3*PeekSize; start <= page; start++ {
		for end := start; end <= page; end++ {
			key := b[start:end]
			var padded [PeekSize]byte
			copy(padded[:], key)
			if got, want := Prefix(key), binary.BigEndian.Uint64(padded[:]); got != want {
				t.Fatalf("the prefix of %x is %x, want %x", key, got, want)
			}
			if !CanPeek(key) {
				continue
			}
			w0, w1, w2 := Peek(key)
			if got, _ := binary.Append(nil, binary.LittleEndian, []uint64{w0, w1, w2}); string(got) != string(b[start:][:PeekSize]) {
				t.Fatalf("peeked %x at %x", got, key)
			}
		}
	}
}

func TestABufferIsReusedOnlyAtItsSize(t *testing.T) {
	for _, size := range []int{4096, 4096, 8192, 4096} {
		first, second := ReuseBuffer(size), ReuseBuffer(size)
		first[size-1], second[size-1] = 1, 2
		if len(first) != size || len(second) != size || first[size-1] != 1 {
			t.Fatalf("asked twice for %d bytes: got %d and %d, or one buffer twice", size, len(first), len(second))
		}
		Recycle(first)
		Recycle(second)
	}
}

package simd

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// fenced returns memory that ends at a page which cannot be read.
func fenced(t *testing.T) []byte {
	page := os.Getpagesize()
	b, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(b) })
	if err := syscall.Mprotect(b[page:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return b[:page]
}

func TestWordsEqualFields(t *testing.T) {
	r, memory := rand.New(rand.NewPCG(1, 1)), fenced(t)
	for range 5000 {
		text := memory[len(memory)-100-r.IntN(900):]
		rarity, spaces := 1<<r.IntN(10), r.IntN(4) == 0
		for i := range text {
			if text[i] = byte(r.IntN(256)) | byte(rarity>>7); (r.IntN(rarity) == 0) != spaces {
				text[i] = " \t\n\f\r"[r.IntN(5)]
			}
		}
		text = text[r.IntN(20) : len(text)-r.IntN(2)*r.IntN(80)]
		want := bytes.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t\n\f\r", c) })
		var got [][]byte
		for rest := text; len(rest) > 0; {
			var edges, portable Edges
			head := rest[:min(len(rest), window)]
			if n, m := findEdges(head, &edges), findEdgesPortable(head, &portable); !bytes.Equal(edges[:n], portable[:m]) {
				t.Fatalf("%q: edges %v, but the portable ones are %v", head, edges[:n], portable[:m])
			}
			n, overhang, done := Words(rest, &edges)
			for pair := range slices.Chunk(edges[:n], 2) {
				got = append(got, rest[pair[0]:int(pair[1])+overhang])
			}
			rest = rest[done:]
		}
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestFilterFindsTheFirstAllowedPlace(t *testing.T) {
	r, memory := rand.New(rand.NewPCG(2, 2)), fenced(t)
	for range 5000 {
		var f Filter
		for range r.IntN(200) {
			f.Allow(r.IntN(8), r.IntN(FilterWidth), byte(r.IntN(256)))
		}
		text := memory[len(memory)-r.IntN(300):]
		for i := range text {
			text[i] = byte(r.IntN(256))
		}
		want := -1
		for i := len(text) - 1; i >= 0; i-- {
			patterns := uint8(0xFF)
			for p := 0; p < FilterWidth && i+p < len(text); p++ {
				patterns &= f.Patterns(p, text[i+p])
			}
			if patterns != 0 {
				want = i
			}
		}
		if got := f.Index(text); got != want {
			t.Fatalf("got %d, want %d", got, want)
		}
		if skipped := skipRefusedPortable(&f, text); want >= 0 && skipped > want {
			t.Fatalf("the portable version skipped %d places, past %d", skipped, want)
		}
	}
}

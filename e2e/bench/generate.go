package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
)

// A kind is a sort of seeded input. The draws of text, records, sales and links
// must not change, or figures of different releases cannot be compared.
type kind struct {
	name   string
	header string
	// lines returns a function that appends one line to its argument.
	lines func(r *rand.Rand) func([]byte) []byte
}

var (
	text    = kind{name: "text", lines: textLines}
	records = kind{name: "records", lines: recordLines}
	links   = kind{name: "links", lines: linkLines}
	sales   = kind{name: "sales", lines: saleLines, header: "id,store,colour,quantity,note\n"}
)

// write writes the header, and then whole lines until they make up the size.
func (k kind) write(w io.Writer, bytes int64) error {
	line := k.lines(rand.New(rand.NewPCG(1, 1)))
	out := bufio.NewWriterSize(w, 1<<20)
	_, err := out.WriteString(k.header)
	for buf := []byte{}; bytes > 0 && err == nil; bytes -= int64(len(buf)) {
		buf = append(line(buf[:0]), '\n')
		_, err = out.Write(buf)
	}
	return out.Flush() // which repeats the first error
}

func letters(r *rand.Rand, dst []byte, n int) []byte {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	for range n {
		dst = append(dst, alphabet[r.IntN(len(alphabet))])
	}
	return dst
}

// textLines draws from a million words; as in prose, common words are short.
func textLines(r *rand.Rand) func([]byte) []byte {
	words := make([][]byte, 1<<20)
	for i := range words {
		digits := len(strconv.Itoa(i))
		words[i] = letters(r, nil, 1+digits+r.IntN(1+2*digits))
	}
	zipf := rand.NewZipf(r, 1.15, 2.7, uint64(len(words)-1))
	return func(b []byte) []byte {
		for range 4 + r.IntN(12) {
			b = append(append(b, words[zipf.Uint64()]...), ' ')
		}
		return b[:len(b)-1]
	}
}

// recordLines are 100 bytes long, with a key of 10.
func recordLines(r *rand.Rand) func([]byte) []byte {
	return func(b []byte) []byte {
		return letters(r, append(letters(r, b, 10), '\t'), 88)
	}
}

// linkLines join a million pages; a few of them draw most of the links.
func linkLines(r *rand.Rand) func([]byte) []byte {
	const pages = 1_000_000
	popular := rand.NewZipf(r, 1.05, 50, pages-1)
	return func(b []byte) []byte {
		return fmt.Appendf(b, "%d %d", r.IntN(pages), popular.Uint64())
	}
}

const shops = 20000

func saleLines(r *rand.Rand) func([]byte) []byte {
	colours := []string{"red", "green", "blue", "black", "white", "sea green", "amber"}
	id := 0
	return func(b []byte) []byte {
		id++
		b = fmt.Appendf(b, "%d,s%05d,%s,%d,", id, r.IntN(shops), colours[r.IntN(len(colours))], 1+r.IntN(99))
		if r.IntN(10) == 0 {
			return append(letters(r, append(b, `"see, `...), 12), '"')
		}
		return letters(r, b, r.IntN(24))
	}
}

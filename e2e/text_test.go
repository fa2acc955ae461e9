package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// prose returns seeded lines of words, some far more common than others.
func prose(seed uint64, bytes int) string {
	r := rand.New(rand.NewPCG(seed, 1))
	zipf := rand.NewZipf(r, 1.2, 3, 50_000)
	var text strings.Builder
	for text.Len() < bytes {
		for range r.IntN(12) {
			fmt.Fprintf(&text, "w%x ", zipf.Uint64())
		}
		text.WriteString("end\n")
	}
	return text.String()
}

// wordCounts is the plain answer to wordcount, its lines sorted.
func wordCounts(text string) string {
	counts := map[string]int{}
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\f\r\n", r) }) {
		counts[word]++
	}
	var out strings.Builder
	for word, n := range counts {
		fmt.Fprintf(&out, "%s\t%d\n", word, n)
	}
	return sortedLines(out.String())
}

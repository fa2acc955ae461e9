package wordcount_test

import (
	"testing"

	"example.com/drover/functions/internal/wordcount"
	"example.com/drover/functions/mr/mrtest"
)

func TestCountsBytesBetweenSeparators(t *testing.T) {
	text := "a A\té\fa\r\n\n \x00 \xff a\x00\rv\vt\u00a0x a"
	want := "\x00\t1\nA\t1\na\t3\na\x00\t1\nv\vt\u00a0x\t1\né\t1\n\xff\t1\n"
	for size := 1; size <= len(text); size++ {
		if got, err := mrtest.Run(wordcount.Function, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: size}); err != nil || got.Output() != want {
			t.Fatalf("split size %d: %q, %v", size, got.Output(), err)
		}
	}
}

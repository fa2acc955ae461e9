package linecount_test

import (
	"testing"

	"example.com/drover/functions/internal/linecount"
	"example.com/drover/functions/mr/mrtest"
)

func TestPrintsOneLine(t *testing.T) {
	for want, inputs := range map[string][]mrtest.File{"0\n": nil, "1\n": mrtest.Text("", "\n"), "4\n": mrtest.Text("aa\nbbb\nc", "d\n")} {
		if got, err := mrtest.Run(linecount.Function, mrtest.Job{Inputs: inputs, SplitSize: 2, Reducers: 3}); err != nil || got.Output() != want {
			t.Errorf("got %q and %v, want %q", got.Output(), err, want)
		}
	}
}

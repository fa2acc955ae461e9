package wordcount

import (
	"slices"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

func TestCountsWords(t *testing.T) {
	result, err := mrtest.Run(Function, mrtest.Job{
		Inputs:   mrtest.Text("to be or\nnot to be\n", "be quick\n"),
		Options:  mr.Options{"min-count": {"2"}},
		Reducers: 2,
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Lines(), []string{"be\t3", "to\t2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := result.Counters["rare_words"]; got != 3 {
		t.Errorf("counted %d rare words, want 3", got)
	}
}

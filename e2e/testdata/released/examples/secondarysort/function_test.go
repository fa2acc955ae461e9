package secondarysort

import (
	"os"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

func TestListsWarmestDaysFirst(t *testing.T) {
	readings, err := os.ReadFile("readings.txt")
	if err != nil {
		t.Fatal(err)
	}
	result, err := mrtest.Run(Function, mrtest.Job{
		Inputs: mrtest.Text(string(readings), "summit 2026-07-05 mild\n"), Options: mr.Options{"top": {"2"}},
		SplitSize: 30, Reducers: 3, MaxRejects: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	want := "harbour\t2026-07-02\t21\nharbour\t2026-07-04\t21\nsummit\t2026-07-04\t2\nsummit\t2026-07-02\t-0.5\n"
	if result.Output() != want {
		t.Errorf("got %q, want %q", result.Output(), want)
	}
	if len(result.Rejects) != 1 || result.Rejects[0].Reason != `"mild" is not a temperature` {
		t.Errorf("rejects: %+v", result.Rejects)
	}
}

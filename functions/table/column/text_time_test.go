package column

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestTimesAreSpelledAsTheLibraryDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		micros := r.Int64() >> r.IntN(40) / []int64{1, -1}[r.IntN(2)]
		micros -= micros % []int64{1, 1000, 1e6}[r.IntN(3)]
		if got, want := String(Timestamp.Type(), Value{Int: micros}), time.UnixMicro(micros).UTC().Format(time.DateTime+".999999"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	if got := String(Date.Type(), Value{Int: -InfiniteDate}) + " " + String(TimestampTZ.Type(), Value{Int: InfiniteTimestamp}); got != "-infinity infinity" {
		t.Error(got)
	}
}

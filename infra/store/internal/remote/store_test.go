package remote

import (
	"context"
	"errors"
	"strings"
	"testing"

	"example.com/drover/blocks/object"
)

// A flaky server fails before each key in fails, that many times.
type flaky struct {
	Server
	fails map[string]int
	err   error
}

func (f flaky) List(_ context.Context, _, after string, yield func(object.Info) bool) error {
	for _, key := range strings.Split("abcde", "") {
		if key <= after {
			continue
		}
		if f.fails[key]--; f.fails[key] >= 0 {
			return f.err
		}
		if !yield(object.Info{Key: key}) {
			break
		}
	}
	return nil
}

func TestAListingGoesOnFromItsLastKey(t *testing.T) {
	cause := errors.New("no")
	for _, c := range []struct {
		server flaky
		want   string
	}{
		{flaky{fails: map[string]int{"a": 2, "c": 1, "d": 1, "e": 2}, err: object.Busy(cause)}, "abcde"},
		{flaky{fails: map[string]int{"c": 3}, err: object.Dropped(cause)}, "ab!"},
		{flaky{fails: map[string]int{"c": 1}, err: object.Silent(cause)}, "ab!"},
		{flaky{fails: map[string]int{"b": 1}, err: cause}, "a!"},
	} {
		got := ""
		for info, err := range (&Store{Server: c.server, Retry: object.Insist}).List(t.Context(), "") {
			if got += info.Key; errors.Is(err, cause) {
				got += "!"
			}
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

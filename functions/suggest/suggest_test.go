package suggest

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyWhatIsNearIsSuggested(t *testing.T) {
	known := []string{"--help", "--output", "--task-timeout", "--reducers", "sort", "run", "k", "id", "list", "unit_price", "colour", "größe"}
	for typed, want := range map[string]string{
		"--reducer": "--reducers", "--out": "--output", "--timeout": "--task-timeout", "sotr": "sort", "rn": "run", "kk": "k", "idd": "id",
		"Unit Price": "unit_price", "price": "unit_price", "COLOR": "colour", "grösse": "größe",
		"--where": "", "--verbose": "", "x": "", "ip": "", "limit": "", "frobnicate": "", "年": "", "": "", "--": "",
	} {
		if want != "" {
			want = fmt.Sprintf("; the nearest is %q", want)
		}
		for range 2 {
			if got := Nearest(typed, known); got != want {
				t.Errorf("%q: got %q, want %q", typed, got, want)
			}
			slices.Reverse(known)
		}
	}
}

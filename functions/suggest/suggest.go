// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

const (
	far      = math.MaxInt
	maxSlips = 3
	longest  = 64 // the bytes of a name that are compared
)

// Nearest returns the end of a message about an unknown name. It names the nearest
// known one, and is empty if none is near. The order of the known names does not matter.
func Nearest(name string, known []string) string {
	typed := words(name)
	nearest, least := "", far
	for _, k := range known {
		if d := distance(typed, words(k)); d < least || d == least && k < nearest {
			nearest, least = k, d
		}
	}
	if least == far {
		return ""
	}
	return fmt.Sprintf("; the nearest is %q", nearest)
}

func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name[:min(len(name), longest)]), func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsSpace(r)
	})
}

// distance counts the slips between two names, of which one in three letters is allowed.
// Further off, but still near, is a name that the typed one begins or is a word of.
func distance(typed, known []string) int {
	a, b := strings.Join(typed, ""), strings.Join(known, "")
	x, y := []rune(a), []rune(b)
	slips, letters := levenshtein.ComputeDistance(a, b), max(len(x), len(y))
	slices.Sort(x)
	slices.Sort(y)
	switch {
	case slips == 2 && slices.Equal(x, y): // letters that have changed places
		return 1
	case slips <= min(letters/3, maxSlips), slips == 1 && len(x)+len(y) == 3:
		return slips
	case len(x) >= 3 && (strings.HasPrefix(b, a) || slices.Contains(known, a)):
		return maxSlips + slips
	}
	return far
}

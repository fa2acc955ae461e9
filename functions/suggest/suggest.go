// Package suggest finds what a mistyped name was meant to be.
package suggest

import (
	"fmt"
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the end of a message about an unknown name, which names the
// nearest known one. The order of the known names does not matter.
func Nearest(name string, known []string) string {
	if len(known) == 0 {
		return ""
	}
	fold := func(s string) string { return strings.ToLower(s[:min(len(s), 64)]) }
	name = fold(name)
	nearest, least := "", math.MaxInt
	for _, k := range known {
		if d := levenshtein.ComputeDistance(name, fold(k)); d < least || d == least && k < nearest {
			nearest, least = k, d
		}
	}
	return fmt.Sprintf("; the nearest is %q", nearest)
}

package files

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// Matching by segments must agree with matching a whole name, and never give up on a folder too early.
func TestPatternsAgreeWithWholeMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func(segments ...string) string {
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			parts[i] = segments[random.IntN(len(segments))]
		}
		return strings.Join(parts, "/")
	}
	for range 20_000 {
		text := path("*", "**", "a*", "{a,b}", "{a/b,ab}") + "/" + path("a", "?", "[^/]b", "{b,a/{a,b}}", `\a*`)
		_, p := Location{Path: "/" + text}.glob(0, true)
		name := path("a", "b", "ab", ".a")
		got, _ := p.match(name)
		if want := doublestar.MatchUnvalidated(text, name); got != want {
			t.Fatalf("%s against %s: got %v", text, name, got)
		}
		for i := range len(name) {
			if _, deeper := p.match(name[:i]); got && name[i] == '/' && !deeper {
				t.Fatalf("%s does not enter %s for %s", text, name[:i], name)
			}
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`{a/[}],\{}/**/b`, "a/}/b")
	f.Fuzz(func(t *testing.T, text, name string) {
		if _, p := (Location{Path: "/" + text}).glob(0, false); p != nil && len(text) < 40 {
			if selected, deeper := p.selects(name); selected && !deeper {
				t.Errorf("%q selects %q, and not what it holds", text, name)
			}
		}
	})
}

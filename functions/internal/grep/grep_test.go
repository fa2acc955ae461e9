package grep_test

import (
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/internal/grep"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

func run(pattern, text string, fold, invert bool, chunkSize int) (*mrtest.Result, error) {
	return mrtest.Run(grep.Function, mrtest.Job{Inputs: mrtest.Text(text), ChunkSize: chunkSize, Options: mr.Options{
		"pattern": {pattern}, "ignore-case": {strconv.FormatBool(fold)}, "invert": {strconv.FormatBool(invert)},
	}})
}

func compareWithRegexp(t *testing.T, pattern, text string, fold, invert bool, chunkSize int) {
	t.Helper()
	got, err := run(pattern, text, fold, invert, chunkSize)
	if _, bad := regexp.Compile(pattern); bad != nil {
		if err == nil || !strings.Contains(err.Error(), "--pattern") {
			t.Fatalf("%q gave %v, want a refusal", pattern, err)
		}
		return
	}
	if err != nil {
		t.Fatal(pattern, err)
	}
	if fold {
		pattern = "(?i)" + pattern
	}
	var want strings.Builder
	re := regexp.MustCompile(pattern)
	for line := range strings.Lines(text) {
		if line = strings.TrimSuffix(line, "\n"); re.MatchString(line) != invert {
			want.WriteString(line + "\n")
		}
	}
	if got.Output() != want.String() {
		t.Fatalf("%q (invert %v):\ngot  %.300q\nwant %.300q", pattern, invert, got.Output(), want.String())
	}
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomPattern(r *rand.Rand, depth int) string {
	var b strings.Builder
	for range r.IntN(5) {
		if depth > 0 && r.IntN(4) == 0 {
			b.WriteString("(" + randomPattern(r, depth-1) + pick(r, "|", "") + randomPattern(r, depth-1) + ")")
		} else {
			b.WriteString(pick(r, "a", "b", "k", "S", "ab", "é", "я", "語", "𝄞", " ", "1", ".", "[^a]", "[a-k]", `\d`, `\D`,
				`\pL`, "[а-я]", `\x{FFFD}`, "^", "$", "(?m:^)", "(?s:.)", `\n`, `\z`, `[^\s\S]`))
		}
		b.WriteString(pick(r, "", "", "", "", "", "*", "+", "?", "{2}", "+?"))
	}
	return b.String()
}

func TestEqualsRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		var text strings.Builder
		for range r.IntN(1000) {
			text.WriteString(pick(r, "a", "b", "ab", "k", "K", "\u212A", "s", "ſ", "é", "É", "я", "Я", "語", "𝄞", " ", "1", "\n", "\n",
				"\xff", "\xc3", "\x80", "\uFFFD", "\x00"))
			if r.IntN(200) == 0 { // keeps the prefilter worthwhile
				text.WriteString("\n" + strings.Repeat("-", 3000) + "\n")
			}
		}
		compareWithRegexp(t, randomPattern(r, 2), text.String(), r.IntN(3) == 0, r.IntN(4) == 0, 1<<r.IntN(17))
	}
}

// Brackets have many corners, and on ASCII text each must be read as regexp reads it.
func TestBracketsEqualRegexpOnASCII(t *testing.T) {
	var text strings.Builder
	for c := range byte(0x80) {
		if c != '\v' && c != '\r' {
			text.Write([]byte{c, '\n'})
		}
	}
	text.WriteString("\\w\n[w]\nw]\n-]\n")
	r := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		pattern := pick(r, "[", "[", "[^", `\Q[`, `\[`, "(?i)[", "(?-i)[^", "(?P<set0>a)|[")
		for range r.IntN(6) {
			pattern += pick(r, `\w`, `\W`, `\s`, `\S`, `\d`, "-", "-", "^", "]", "[", ":", "!", "k", "z", `\\`, "w", `\]`, `\x41`, `\x{5B}`, `\101`,
				`\0`, `\pL`, `\P{Lu}`, `\E`, "[:digit:]", "[:"+pick(r, "", "^")+pick(r, "word", "space", "alpha", "alnum", "upper", "lower",
					"blank", "punct", "graph", "print", "cntrl")+":]")
		}
		compareWithRegexp(t, pattern+"]", text.String(), r.IntN(3) == 0, false, 0)
	}
}

func TestPatternsWithMoreStatesThanAreKept(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var text strings.Builder
	for i := range 60_000 {
		if text.WriteString(pick(r, "a", "é")); i%100 == 99 {
			text.WriteString(pick(r, "\n", "z\n"))
		}
	}
	for _, pattern := range []string{"a.{16}$", "a.{16}z"} {
		compareWithRegexp(t, pattern, text.String(), false, false, 0)
	}
}

func FuzzEqualsRegexp(f *testing.F) {
	f.Add(`Qx[0-9]+z`, "Qx1z\nQxz\n", false)
	f.Add(`(`, "", true)
	f.Add(`\b[^\W\d-][[:^upper:]\x41-\132]\Q\w\E\s`, "a1\\w \n", true)
	named, unlike := regexp.MustCompile(`\\[bBwWsS]|\[:`), regexp.MustCompile(`[^\x00-\x0a\x0c-\x7f]`)
	f.Fuzz(func(t *testing.T, pattern, text string, fold bool) {
		pattern = strings.NewReplacer(`\<`, `\-`, `\>`, `\-`).Replace(pattern)
		if named.MatchString(pattern) {
			text = unlike.ReplaceAllString(text, "-")
		}
		text = strings.NewReplacer("\r", "-", "\uFEFF", "-").Replace(text) // the reader's business
		compareWithRegexp(t, pattern, text, fold, false, 0)
	})
}

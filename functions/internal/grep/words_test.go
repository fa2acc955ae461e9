package grep_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestWordsOfEveryScript(t *testing.T) {
	for _, c := range []struct{ pattern, kept, dropped string }{
		{`\büber\b`, "wir reden über Brot|«über»|\xffüber\xc3", "darüber|überall|über\u0301"},
		{`\bber\b`, "a ber|€ber", "über|u\u0308ber"},
		{`(?i)\bÜBER\b`, "Über uns", "darüber"},
		{`\Bмир`, "всемирный", "мир|за мир"},
		{`^\w+$`, "Müller|Mu\u0308ller|हिन्दी|日本語|٣|می\u200cروم|a_b", "two words|a—b|😀|½|M\xfcller"},
		{`^[\w-]+$`, "Saint-Étienne", "l’eau"},
		{`^[^\W\d_]+$`, "Ærø", "a1|a_|a«"},
		{`\W`, "a—b|\xff", "é"},
		{`a\sb`, "a b|a\u00a0b|a\u3000b|a\vb", "a\u200bb"},
		{`^\S+$`, "é", "a\u2003b"},
		{`^\d+$`, "42", "٤٢"},
		{`^[[:upper:]][[:lower:]]+$`, "Émile|Ωμέγα", "émile|ÉMILE"},
		{`(?i)^[[:upper:]]+$`, "émile", "é1"},
		{`[[:punct:]]`, "«|€|_", "é|\xff"},
		{`[^[:print:]]`, "\x01|\u0085|\xff", "é 語"},
		{`[\<]a|\Q\>\E|\\<`, `<a|\>|\<`, "a"},
	} {
		lines := strings.NewReplacer("|", "\n")
		got, err := run(c.pattern, lines.Replace(c.dropped+"|"+c.kept+"|"), false, false, 0)
		if err != nil {
			t.Fatal(c.pattern, err)
		}
		if want := lines.Replace(c.kept + "|"); got.Output() != want {
			t.Errorf("%s keeps %q, want %q", c.pattern, got.Output(), want)
		}
	}
}

func TestAmbiguousWordEdgesAreRefused(t *testing.T) {
	for pattern, want := range map[string]string{`\<the`: `write \b or <`, `\w+\>`: `write \b or >`, `(\w`: "`(\\w`"} {
		if _, err := run(pattern, "the\n", false, false, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", pattern, err, want)
		}
	}
}

func isLetter(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nl, unicode.Other_Alphabetic)
}

func isWord(r rune) bool {
	return isLetter(r) || unicode.In(r, unicode.Nd, unicode.Pc, unicode.Join_Control)
}

// A piece is part of a pattern with its meaning, which needs no parser: ends
// tells where it may end in a line if it starts at i.
type piece struct {
	text string
	ends func(line []rune, i int) []int
}

func oneRune(text string, has func(rune) bool) piece {
	return piece{text, func(line []rune, i int) []int {
		if i < len(line) && has(line[i]) {
			return []int{i + 1}
		}
		return nil
	}}
}

func assertion(text string, holds func(line []rune, i int) bool) piece {
	return piece{text, func(line []rune, i int) []int {
		if holds(line, i) {
			return []int{i}
		}
		return nil
	}}
}

func atWordEdge(line []rune, i int) bool {
	return (i > 0 && isWord(line[i-1])) != (i < len(line) && isWord(line[i]))
}

func (p piece) then(q piece) piece {
	return piece{p.text + q.text, func(line []rune, i int) (ends []int) {
		for _, middle := range p.ends(line, i) {
			ends = append(ends, q.ends(line, middle)...)
		}
		slices.Sort(ends)
		return slices.Compact(ends)
	}}
}

func (p piece) or(q piece) piece {
	return piece{"(" + p.text + "|" + q.text + ")", func(line []rune, i int) []int { return append(p.ends(line, i), q.ends(line, i)...) }}
}

func (p piece) repeated() piece {
	return piece{p.text + "+", func(line []rune, i int) []int {
		ends := p.ends(line, i)
		for n := 0; n < len(ends); n++ {
			ends = append(ends, slices.DeleteFunc(p.ends(line, ends[n]), func(end int) bool { return slices.Contains(ends, end) })...)
		}
		return ends
	}}
}

func randomMember(r *rand.Rand, fold bool) (string, func(rune) bool) {
	classes := []struct {
		text, opposite string
		has            func(rune) bool
	}{
		{`\w`, `\W`, isWord},
		{`\s`, `\S`, unicode.IsSpace},
		{"[:alpha:]", "[:^alpha:]", isLetter},
		{"[:upper:]", "[:^upper:]", func(c rune) bool { return unicode.In(c, unicode.Lu, unicode.Other_Uppercase) || fold && isLetter(c) }},
	}
	if i := r.IntN(3 * len(classes)); i < 2*len(classes) {
		c := classes[i/2]
		return []string{c.text, c.opposite}[i%2], func(r rune) bool { return c.has(r) == (i%2 == 0) }
	}
	letter := pick(r, "a", "k", "é", "Я", "語", " ", "—")
	return letter, func(c rune) bool { return string(c) == letter || fold && strings.EqualFold(string(c), letter) }
}

func randomPiece(r *rand.Rand, fold bool, depth int) piece {
	text, has := randomMember(r, fold)
	switch n := r.IntN(10); {
	case depth > 0 && n < 7:
		return randomPiece(r, fold, depth-1).then(randomPiece(r, fold, depth-1))
	case depth > 0 && n < 8:
		return randomPiece(r, fold, depth-1).or(randomPiece(r, fold, depth-1)).repeated()
	case n < 3:
		return []piece{
			assertion(`\b`, atWordEdge),
			assertion(`\b`, atWordEdge),
			assertion(`\B`, func(line []rune, i int) bool { return !atWordEdge(line, i) }),
			assertion("^", func(_ []rune, i int) bool { return i == 0 }),
			assertion("$", func(line []rune, i int) bool { return i == len(line) }),
		}[r.IntN(5)]
	case n < 8 && text[0] != '[':
		return oneRune(text, has)
	}
	more, hasMore := randomMember(r, fold)
	caret := pick(r, "", "^")
	return oneRune("["+caret+text+more+"]", func(c rune) bool { return (has(c) || hasMore(c)) == (caret == "") })
}

func TestWordsEqualAPlainMatcher(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 1500 {
		fold := r.IntN(3) == 0
		p := randomPiece(r, fold, r.IntN(4))
		var text, want strings.Builder
		for i := range 60 {
			line := ""
			for range r.IntN(9) {
				line += pick(r, "a", "A", "k", "\u212A", "é", "É", "я", "Я", "語", "𐐀", "Ⓐ", "\u0301", "\u200d", "_", "1", "٣", " ", " ", "\u00a0",
					"\u3000", "—", "😀", "\xff", "\xc3", "\x80", "\uFFFD")
			}
			copies := 1
			if i%30 == 0 && r.IntN(2) == 0 { // keeps the prefilter worthwhile, and can make it expect ASCII
				line, copies = "---------", 1<<r.IntN(12)
			}
			text.WriteString(strings.Repeat(line+"\n", copies))
			for runes, i := []rune(line), 0; i <= len(runes); i++ {
				if len(p.ends(runes, i)) > 0 {
					want.WriteString(strings.Repeat(line+"\n", copies))
					break
				}
			}
		}
		got, err := run(p.text, text.String(), fold, false, 1<<r.IntN(17))
		if err != nil {
			t.Fatal(p.text, err)
		}
		if got.Output() != want.String() {
			t.Fatalf("%q (fold %v):\ngot  %.300q\nwant %.300q", p.text, fold, got.Output(), want.String())
		}
	}
}

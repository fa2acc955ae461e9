package links

import (
	"bytes"
	"slices"
	"strings"
)

const (
	headBytes = 4 << 10 // of a file, in which titles are told from links
	maxTitles = 5
)

// A pair is a line of two names near the top of a file.
type pair struct {
	line, from, to string
	tab            bool // between the names
	gap            bool // a blank line follows
}

// titles returns the first lines of a file that have two words, yet seem to be
// a title or a header: no other line names those pages, and they are the usual
// column names or look unlike the links below.
func titles(head []byte) (lines []string) {
	pairs := pairsOf(head)
	body := pairs[len(pairs)/2:]
	all := func(is func(pair) bool) bool {
		return len(body) > 1 && !slices.ContainsFunc(body, func(p pair) bool { return !is(p) })
	}
	tabs := all(func(p pair) bool { return p.tab })
	numbers := all(func(p pair) bool { return isNumber(p.from) && isNumber(p.to) })
	setApart := slices.IndexFunc(pairs, func(p pair) bool { return p.gap })
	if setApart >= maxTitles || !all(func(p pair) bool { return !p.gap }) {
		setApart = -1
	}
	for i, p := range pairs[:min(len(pairs), maxTitles)] {
		unlike := p.isHeader() || i <= setApart || tabs && !p.tab || numbers && !isNumber(p.from) && !isNumber(p.to)
		if !unlike || slices.ContainsFunc(pairs, p.meets) {
			break
		}
		lines = append(lines, p.line)
	}
	return lines
}

func pairsOf(head []byte) (pairs []pair) {
	gap, size := false, 0
	for line := range bytes.Lines(head) {
		if size += len(line); size > headBytes {
			break
		}
		line = bytes.TrimSuffix(line, []byte("\n"))
		text := bytes.TrimSpace(line)
		gap = gap || len(text) == 0
		if from, to, _ := parse(line); from != nil {
			if len(pairs) > 0 {
				pairs[len(pairs)-1].gap = gap
			}
			pairs, gap = append(pairs, pair{line: string(line), from: string(from), to: string(to), tab: bytes.ContainsRune(text, '\t')}), false
		}
	}
	return pairs
}

// meets reports whether a different line names one of p's pages.
func (p pair) meets(q pair) bool {
	return p.line != q.line && (p.from == q.from || p.from == q.to || p.to == q.from || p.to == q.to)
}

func (p pair) isHeader() bool {
	is := func(name string, titles ...string) bool { return slices.Contains(titles, strings.ToLower(name)) }
	return is(p.from, "from", "source", "src") && is(p.to, "to", "target", "destination", "dest", "dst")
}

func isNumber(name string) bool { return strings.Trim(name, "0123456789") == "" }

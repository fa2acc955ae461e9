package grep

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"regexp/syntax"
	"unicode/utf8"
)

// The prefilter is given up for a while when it costs more than the automaton
// alone. Costs are in the time that the automaton takes for one byte.
const (
	candidateCost = 60
	lineByteCost  = 4
	restChunks    = 15
)

// A searcher finds matching lines as regexp would, one line at a time, except
// that \b and \B know the words of every script.
type searcher struct {
	prog      *syntax.Prog
	dfa       *dfa
	prefilter *prefilter // nil if none is worthwhile
	chosen    bool
	resting   int // chunks until the prefilter is tried again
	ends      []int
}

func newSearcher(prog *syntax.Prog) *searcher { return &searcher{prog: prog, dfa: newDFA(prog)} }

// search returns the offset just past each matching line of data, whose lines
// all end in LF. The result is valid until the next call.
func (s *searcher) search(data []byte) []int {
	if !s.chosen {
		s.prefilter, s.chosen = choosePrefilter(s.prog, data, true), true
	}
	s.ends = s.ends[:0]
	at := 0
	if s.resting--; s.prefilter != nil && s.resting < 0 {
		at = s.skim(data)
	}
	s.ends = s.dfa.scan(s.ends, data, at)
	return s.ends
}

// skim runs the automaton only on the lines that pass the prefilter. It returns
// how far it came, which is the start of a line.
func (s *searcher) skim(data []byte) int {
	for at, cost := 0, 0; ; {
		i := s.prefilter.Index(data[at:])
		if i < 0 {
			return len(data)
		}
		if at += i; cost > at+len(data)/16 {
			s.resting = restChunks
			return lineStart(data, at)
		}
		if s.prefilter.asciiOnly && data[at] >= utf8.RuneSelf {
			at = lineStart(data, at)
			if s.prefilter = choosePrefilter(s.prog, data[at:], false); s.prefilter == nil {
				return at
			}
			continue
		}
		cost += candidateCost
		if !s.prefilter.confirm.mayMatch(data[at:]) {
			at++
			continue
		}
		start := lineStart(data, at)
		at = lineEnd(data, at)
		cost += lineByteCost * (at - start)
		if s.dfa.matches(data[start:at]) {
			s.ends = append(s.ends, at)
		}
	}
}

// lineEnd returns the offset just past the line that holds data[i].
func lineEnd(data []byte, i int) int { return i + bytes.IndexByte(data[i:], '\n') + 1 }

// lineStart returns the offset of the line that holds data[i]. It looks at eight
// bytes at a time, which bytes.LastIndexByte does not.
func lineStart(data []byte, i int) int {
	const ones = 0x0101010101010101
	for ; i >= 8; i -= 8 {
		// In this byte order the nearest LF is the lowest, which is found exactly.
		w := binary.BigEndian.Uint64(data[i-8:]) ^ '\n'*ones
		if zeros := (w - ones) &^ w & (0x80 * ones); zeros != 0 {
			return i - bits.TrailingZeros64(zeros)/8
		}
	}
	return bytes.LastIndexByte(data[:i], '\n') + 1
}

package grep

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"example.com/drover/functions/internal/simd"
)

const (
	maxCuts     = 64
	sampleBytes = 16 << 10
	// maxPassRate is the share of places above which a prefilter cannot pay.
	maxPassRate = 0.05
	// fewRunes is the size of a range whose encodings are listed one by one.
	fewRunes = 64
	patterns = 8
)

// A prefilter finds the places where a match may pass through one instruction of
// the program: one that every match must pass through.
type prefilter struct {
	simd.Filter
	confirm *dfa
	// asciiOnly filters pass each byte that is not ASCII, and may miss a match in its line.
	asciiOnly bool
}

// choosePrefilter returns the prefilter that a sample of the text is least likely
// to pass, or nil if none is worth its cost. Runes of several sizes blur what a
// filter knows of the next bytes, so it leaves them out if it may expectASCII.
func choosePrefilter(prog *syntax.Prog, sample []byte, expectASCII bool) *prefilter {
	sample = sample[:min(len(sample), sampleBytes)]
	var shares [256]float64
	for _, c := range sample {
		shares[c]++
	}
	asciiOnly, usable := expectASCII && slices.Max(shares[utf8.RuneSelf:]) == 0 && consumesWide(prog), patterns
	if asciiOnly {
		usable--
	}
	for c := range shares {
		shares[c] = (shares[c] + 1) / float64(len(sample)+len(shares))
	}
	var best *prefilter
	var bestCut uint32
	n, lowest := newNFA(prog), maxPassRate
	for _, cut := range cuts(prog) {
		first, empty := n.closure(nil, anyContext, cut)
		if empty {
			continue
		}
		p := &prefilter{asciiOnly: asciiOnly}
		for i := range usable {
			pattern{p, i}.describe(n, first[i*len(first)/usable:(i+1)*len(first)/usable])
		}
		if rate := passRate(&p.Filter, &shares); rate < lowest {
			best, bestCut, lowest = p, cut, rate
		}
	}
	if best == nil {
		return nil
	}
	if best.confirm = newProbe(prog, bestCut); asciiOnly {
		spare := pattern{best, usable}
		spare.allow(0, utf8.RuneSelf, 0xFF)
		for position := 1; position < simd.FilterWidth; position++ {
			spare.allow(position, 0, 0xFF)
		}
	}
	return best
}

// cuts returns the first few instructions that every match passes through.
func cuts(prog *syntax.Prog) []uint32 {
	path := pathToMatch(prog, noInst)
	return slices.DeleteFunc(path[:min(len(path), maxCuts)], func(pc uint32) bool { return pathToMatch(prog, pc) != nil })
}

const noInst = ^uint32(0)

// pathToMatch returns a shortest way through the program that avoids an
// instruction, or nil.
func pathToMatch(prog *syntax.Prog, avoid uint32) (path []uint32) {
	start := uint32(prog.Start)
	cameFrom := make([]uint32, len(prog.Inst)) // plus one
	for queue := []uint32{start}; len(queue) > 0 && start != avoid; queue = queue[1:] {
		pc := queue[0]
		if prog.Inst[pc].Op == syntax.InstMatch {
			for path = append(path, pc); pc != start; path = append(path, pc) {
				pc = cameFrom[pc] - 1
			}
			slices.Reverse(path)
			return path
		}
		var room [2]uint32
		for _, next := range appendSuccessors(room[:0], &prog.Inst[pc]) {
			if cameFrom[next] == 0 && next != avoid && next != start {
				cameFrom[next], queue = pc+1, append(queue, next)
			}
		}
	}
	return nil
}

// A pattern is one of those of a filter.
type pattern struct {
	filter *prefilter
	index  int
}

func (p pattern) allow(position int, low, high rune) {
	for c := low; c <= high && position < simd.FilterWidth; c++ {
		p.filter.Allow(p.index, position, byte(c))
	}
}

// describe allows all that the program can consume from some instructions on.
func (p pattern) describe(n *nfa, first []uint32) {
	var reached [simd.FilterWidth + utf8.UTFMax][]uint32 // by position
	reached[0] = first
	open := false // a match may have ended, so anything may follow
	for position := range simd.FilterWidth {
		ready, complete := n.closure(nil, anyContext, reached[position]...)
		if open = open || complete; open {
			p.allow(position, 0, 0xFF)
			continue
		}
		for _, pc := range ready {
			for size, possible := range p.allowRunes(position, runeRanges(&n.Inst[pc])) {
				if possible {
					reached[position+size] = append(reached[position+size], n.Inst[pc].Out)
				}
			}
		}
	}
}

// allowRunes allows the encodings of some ranges of runes, and tells which sizes
// they may have.
func (p pattern) allowRunes(position int, ranges []rune) (sizes [utf8.UTFMax + 1]bool) {
	wide := false
	for bounds := range slices.Chunk(ranges, 2) {
		low, high := bounds[0], bounds[1]
		if low >= utf8.RuneSelf && (wide || p.filter.asciiOnly) {
			break // the ranges are in order
		}
		p.allow(position, low, min(high, utf8.RuneSelf-1))
		sizes[1] = sizes[1] || low < utf8.RuneSelf
		if p.filter.asciiOnly {
			continue
		}
		low = max(low, utf8.RuneSelf)
		// U+FFFD also stands for any byte that is not UTF-8.
		wide = wide || high-low >= fewRunes || low <= utf8.RuneError && utf8.RuneError <= high
		for r := low; r <= high && !wide; r++ {
			for i, c := range []byte(string(r)) {
				p.allow(position+i, rune(c), rune(c))
			}
			sizes[len(string(r))] = true
		}
	}
	for i := 0; wide && i < utf8.UTFMax; i++ {
		p.allow(position+i, utf8.RuneSelf, 0xFF)
		sizes[i+1] = true
	}
	return sizes
}

// passRate estimates the share of places that a filter allows.
func passRate(f *simd.Filter, shares *[256]float64) (rate float64) {
	for i := range patterns {
		chance := 1.0
		for position := 0; position < simd.FilterWidth && chance > 0; position++ {
			allowed := 0.0
			for c, share := range shares {
				allowed += share * float64(f.Patterns(position, byte(c))>>i&1)
			}
			chance *= allowed
		}
		rate += chance
	}
	return rate
}

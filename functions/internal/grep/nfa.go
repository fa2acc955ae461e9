package grep

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// anyContext lets every assertion, such as ^ or \b, pass.
const anyContext = ^syntax.EmptyOp(0)

// An nfa follows the instructions of a program that consume nothing.
type nfa struct {
	*syntax.Prog
	seen  []int // by instruction: the last walk that came to it
	walk  int
	stack []uint32
}

func newNFA(prog *syntax.Prog) *nfa { return &nfa{Prog: prog, seen: make([]int, len(prog.Inst))} }

// closure appends the instructions that can consume the next rune, and reports
// whether a match is complete.
func (n *nfa) closure(dst []uint32, context syntax.EmptyOp, from ...uint32) (_ []uint32, matched bool) {
	n.walk++
	for n.stack = append(n.stack[:0], from...); len(n.stack) > 0; {
		pc := n.stack[len(n.stack)-1]
		n.stack = n.stack[:len(n.stack)-1]
		if n.seen[pc] == n.walk {
			continue
		}
		n.seen[pc] = n.walk
		switch inst := &n.Inst[pc]; {
		case inst.Op == syntax.InstMatch:
			matched = true
		case consumes(inst):
			dst = append(dst, pc)
		case inst.Op != syntax.InstEmptyWidth || syntax.EmptyOp(inst.Arg)&^context == 0:
			n.stack = appendSuccessors(n.stack, inst)
		}
	}
	return dst, matched
}

func consumes(inst *syntax.Inst) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		return true
	}
	return false
}

func appendSuccessors(dst []uint32, inst *syntax.Inst) []uint32 {
	switch inst.Op {
	case syntax.InstMatch, syntax.InstFail:
		return dst
	case syntax.InstAlt, syntax.InstAltMatch:
		return append(dst, inst.Out, inst.Arg)
	}
	return append(dst, inst.Out)
}

// runeRanges returns the first and last rune of each range that an instruction
// consumes, in order.
func runeRanges(inst *syntax.Inst) []rune {
	if len(inst.Rune) != 1 {
		return inst.Rune
	}
	first := inst.Rune[0]
	ranges := []rune{first, first}
	if syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		for r := unicode.SimpleFold(first); r != first; r = unicode.SimpleFold(r) {
			ranges = append(ranges, r, r)
		}
		slices.Sort(ranges)
	}
	return ranges
}

// needsRunes reports whether a program could tell a rune from its bytes.
func needsRunes(prog *syntax.Prog) bool {
	const wordEdges = syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary
	return consumesWide(prog) || slices.ContainsFunc(prog.Inst, func(inst syntax.Inst) bool {
		return inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&wordEdges != 0
	})
}

// consumesWide reports whether a program can consume a rune that is not ASCII.
func consumesWide(prog *syntax.Prog) bool {
	for i := range prog.Inst {
		if ranges := runeRanges(&prog.Inst[i]); len(ranges) > 0 && ranges[len(ranges)-1] >= utf8.RuneSelf {
			return true
		}
	}
	return false
}

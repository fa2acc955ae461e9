package grep

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A state is the number of a row of the automaton, or one of the values past all rows.
type state uint16

const (
	dead    state = iota // the line cannot match
	matched              // the line has matched
	initial

	// slow stands for a transition that is not known yet, or that depends on a
	// whole rune.
	slow state = 0xFFFE
	// hit follows the LF of a matching line.
	hit state = 0xFFFF
)

// When it has this many states or bytes, the automaton starts afresh.
const (
	maxStates   = 4096
	maxSetBytes = 4 << 20
)

// The kinds of rune that assertions tell apart, each as an ASCII rune of that kind.
const (
	noRune    = '\n'
	wordRune  = 'a'
	otherRune = ' '
)

// A dfa is a deterministic automaton, built as the text calls for it. A byte that
// is not part of valid UTF-8 counts as U+FFFD, as it does for regexp.
type dfa struct {
	nfa   *nfa
	start uint32
	// probe makes matches start only at the first byte, and lets assertions pass.
	probe      bool
	needsRunes bool
	asserts    bool // the program has assertions
	restarts   bool // a match can start after the first rune

	rows [][256]state
	// sets has the meaning of each state: the kind of the previous rune, then
	// the instructions that have been reached, in order.
	sets     []string
	states   map[string]state
	setBytes int
	runes    []runeStep // a cache, by hash; nil while the text is ASCII

	reached, ready []uint32
	set            []byte
	lanes          [4][]int
}

type runeStep struct {
	r        rune
	from, to state
}

const runeCacheBits = 14

func newDFA(prog *syntax.Prog) *dfa { return newAutomaton(prog, uint32(prog.Start), false) }

// newProbe returns an automaton for mayMatch, which starts at an instruction.
func newProbe(prog *syntax.Prog, start uint32) *dfa { return newAutomaton(prog, start, true) }

func newAutomaton(prog *syntax.Prog, start uint32, probe bool) *dfa {
	d := &dfa{nfa: newNFA(prog), start: start, probe: probe, needsRunes: needsRunes(prog)}
	d.asserts = !probe && slices.ContainsFunc(prog.Inst, func(i syntax.Inst) bool { return i.Op == syntax.InstEmptyWidth })
	later, empty := d.nfa.closure(nil, ^(syntax.EmptyBeginLine | syntax.EmptyBeginText), start)
	d.restarts = !probe && (len(later) > 0 || empty)
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.rows, d.sets, d.states, d.setBytes = d.rows[:0], d.sets[:0], map[string]state{}, 0
	clear(d.runes)
	d.add("", dead)
	d.add("", matched)
	d.rows[dead]['\n'], d.rows[matched]['\n'] = initial, hit
	d.intern([]byte{noRune})
}

func (d *dfa) add(set string, next state) state {
	var row [256]state
	for i := range row {
		row[i] = next
	}
	d.rows, d.sets, d.setBytes = append(d.rows, row), append(d.sets, set), d.setBytes+len(set)
	return state(len(d.rows) - 1)
}

func (d *dfa) intern(set []byte) state {
	s, known := d.states[string(set)]
	if !known {
		s = d.add(string(set), slow)
		d.states[d.sets[s]] = s
	}
	return s
}

// makeRoom keeps the automaton within its limits. It renumbers the given states,
// and forgets all others.
func (d *dfa) makeRoom(live []state) {
	if len(d.rows) < maxStates && d.setBytes < maxSetBytes {
		return
	}
	sets := slices.Clone(d.sets)
	d.reset()
	for i, s := range live {
		if s > initial {
			live[i] = d.intern([]byte(sets[s]))
		}
	}
}

// step consumes the first byte or rune of text, and returns its size. The new
// state is never slow.
func (d *dfa) step(s state, text []byte) (state, int) {
	c := text[0]
	if next := d.rows[s][c]; next != slow {
		return next, 1
	}
	if c < utf8.RuneSelf || !d.needsRunes {
		next := d.derive(s, rune(c))
		d.rows[s][c] = next
		return next, 1
	}
	if d.runes == nil {
		d.runes = make([]runeStep, 1<<runeCacheBits)
	}
	r, size := utf8.DecodeRune(text)
	cached := &d.runes[(uint32(r)+uint32(s)<<21)*0x9E3779B1>>(32-runeCacheBits)]
	if cached.r != r || cached.from != s {
		*cached = runeStep{r, s, d.derive(s, r)}
	}
	return cached.to, size
}

// derive works out a transition from the program.
func (d *dfa) derive(s state, r rune) state {
	set := d.sets[s]
	d.reached = d.reached[:0]
	if d.restarts || s == initial {
		d.reached = append(d.reached, d.start)
	}
	for rest := set[1:]; rest != ""; rest = rest[4:] {
		d.reached = append(d.reached, binary.LittleEndian.Uint32([]byte(rest[:4])))
	}
	context, kind := anyContext, byte(otherRune)
	if d.asserts {
		kind = kindOf(r)
		context = syntax.EmptyOpContext(edge(set[0]), edge(kind))
	}
	var complete bool
	d.ready, complete = d.nfa.closure(d.ready[:0], context, d.reached...)
	switch {
	case r == '\n' && complete:
		return hit
	case r == '\n':
		return initial
	case complete:
		return matched
	}

	d.reached = d.reached[:0]
	for _, pc := range d.ready {
		if inst := &d.nfa.Inst[pc]; inst.MatchRune(r) {
			d.reached = append(d.reached, inst.Out)
		}
	}
	if len(d.reached) == 0 && !d.restarts {
		return dead
	}
	d.set = append(d.set[:0], kind)
	slices.Sort(d.reached)
	for _, pc := range slices.Compact(d.reached) {
		d.set = binary.LittleEndian.AppendUint32(d.set, pc)
	}
	return d.intern(d.set)
}

func kindOf(r rune) byte {
	switch {
	case r == '\n':
		return noRune
	case isWord(r):
		return wordRune
	}
	return otherRune
}

// edge makes a line's ends those of the text.
func edge(kind byte) rune {
	if kind == noRune {
		return -1
	}
	return rune(kind)
}

package delimited

import (
	"bytes"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/source"
)

// Nearly any quoted cell brings the states inside and outside a cell together.
// If the end of some text does that, what comes before it cannot matter. A scan
// tries that much of a piece, and then of each chunk.
const (
	pieceTail = 64 << 10
	chunkTail = 1 << 10
)

// Starts proves where the first row of the next piece starts.
//
// With a preamble of n lines, a state up to n counts the lines of it that have
// passed, and n+1 is inside a quoted cell.
func Starts(p *mr.Piece, t *source.Text, s *settings.Settings) error {
	l, err := open(t, s)
	if err != nil {
		return err
	}
	if l == nil {
		return p.Transition(0)
	}
	next := make([]uint8, l.preamble+2)
	tail, err := p.Tail(pieceTail)
	if err != nil {
		return err
	}
	if state, ok := l.settle(tail); ok {
		return p.Transition(bytes.Repeat([]uint8{state}, len(next))...)
	}
	for state := range next {
		next[state] = uint8(state)
	}
	early := l.preamble // lines until no state is in the preamble
	err = t.Chunks(func(c mr.Chunk) error {
		data := c.Data
		for ; early > 0 && len(data) > 0; early-- {
			n := bytes.IndexByte(data, '\n') + 1
			l.advance(next, data[:n])
			data = data[n:]
		}
		if early == 0 {
			l.advance(next, data)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.Transition(next...)
}

// settle returns the state after some lines, if it is the same whatever came before them.
func (l *layout) settle(lines []byte) (state uint8, ok bool) {
	for range l.preamble { // these may be the preamble
		_, lines, _ = bytes.Cut(lines, []byte{'\n'})
	}
	state = uint8(l.preamble)
	open := l.quotes.Inside(lines, false)
	if open {
		state++
	}
	return state, len(lines) > 0 && open == l.quotes.Inside(lines, true)
}

// advance moves states over data, which is one line if any is in the preamble.
func (l *layout) advance(states []uint8, data []byte) {
	cut := bytes.LastIndexByte(data[:max(len(data)-chunkTail, 0)], '\n') + 1
	fromOutside, fromInside := l.quotes.Inside(data[cut:], false), l.quotes.Inside(data[cut:], true)
	if fromOutside != fromInside && bytes.IndexByte(data[:cut], '"') >= 0 {
		fromOutside, fromInside = l.quotes.Inside(data, false), l.quotes.Inside(data, true)
	}
	outside := uint8(l.preamble)
	for i, state := range states {
		switch {
		case state < outside:
			states[i]++
		case state == outside && fromOutside, state > outside && fromInside:
			states[i] = outside + 1
		default:
			states[i] = outside
		}
	}
}

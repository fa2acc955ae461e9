package table

import (
	"bytes"

	"example.com/drover/functions/mr"
)

// Nearly any quoted cell brings the states inside and outside a cell together.
// If the end of some text does that, what comes before it cannot matter. A scan
// tries that much of a piece, and then of each chunk.
const (
	pieceTail = 64 << 10
	chunkTail = 1 << 10
)

// Scan returns the stage that must come directly before one that calls
// [Query.Read] on the same inputs. It proves where each piece's first row starts.
//
// With a preamble of n lines, a state up to n counts the lines of it that have
// passed, and n+1 is inside a quoted cell. JSON Lines has only the state 0.
func (q Query) Scan(name string, inputs ...int) mr.Stage {
	return mr.Stage{
		Name: name,
		Read: &mr.Read{Inputs: inputs, Scan: true},
		Run:  func(t *mr.Task) error { return t.Pieces(q.scan) },
	}
}

func (q Query) scan(p *mr.Piece) error {
	q.Format, p = q.knowing(p.Format), p.Raw()
	f, err := q.open(p, p.Path)
	if err != nil {
		return err
	}
	if f == nil || f.csv == nil {
		return p.Transition(0)
	}
	l := f.csv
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
	err = p.Chunks(func(c mr.Chunk) error {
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
func (l *csvLayout) settle(lines []byte) (state uint8, ok bool) {
	for range l.preamble { // these may be the preamble
		_, lines, _ = bytes.Cut(lines, []byte{'\n'})
	}
	state = uint8(l.preamble)
	open := l.Inside(lines, false)
	if open {
		state++
	}
	return state, len(lines) > 0 && open == l.Inside(lines, true)
}

// advance moves states over data, which is one line if any is in the preamble.
func (l *csvLayout) advance(states []uint8, data []byte) {
	cut := bytes.LastIndexByte(data[:max(len(data)-chunkTail, 0)], '\n') + 1
	fromOutside, fromInside := l.Inside(data[cut:], false), l.Inside(data[cut:], true)
	if fromOutside != fromInside && bytes.IndexByte(data[:cut], '"') >= 0 {
		fromOutside, fromInside = l.Inside(data, false), l.Inside(data, true)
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

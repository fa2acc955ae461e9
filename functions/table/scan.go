package table

import (
	"bytes"

	"example.com/drover/functions/mr"
)

// tailBytes is how much of a chunk's end a scan tries first.
const tailBytes = 1 << 10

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
	f, err := q.open(p, p.Path)
	if err != nil {
		return err
	}
	if f == nil || f.csv == nil {
		return p.Transition(0)
	}
	l := f.csv
	next := make([]uint8, l.preamble+2)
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

// advance moves states over data, which is one line if any is in the preamble.
func (l *csvLayout) advance(states []uint8, data []byte) {
	// Nearly any quoted cell brings the two states together. If the end of data
	// does that, what comes before it cannot matter.
	cut := bytes.LastIndexByte(data[:max(len(data)-tailBytes, 0)], '\n') + 1
	fromOutside, fromInside := l.inside(data[cut:], false), l.inside(data[cut:], true)
	if fromOutside != fromInside && bytes.IndexByte(data[:cut], '"') >= 0 {
		fromOutside, fromInside = l.inside(data, false), l.inside(data, true)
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

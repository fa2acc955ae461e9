package window

import "example.com/drover/functions/sql/internal/logical"

// A frame is the rows that a row's function sees: up to three spans, in order, since some may be excluded.
type frame [3]span

// A framer finds the frames of one call.
type framer struct {
	*window
	logical.Frame
	at   [2]int // the columns of the bounds
	last [2]int // the bounds of the row before, which are mostly near
}

func (w *window) newFramer(f logical.Frame) *framer {
	return &framer{window: w, Frame: f, at: [2]int{w.position(f.Start.Column), w.position(f.End.Column)}}
}

func (f *framer) frame(p *cursor) (out frame, err error) {
	for end, edge := range [2]logical.Edge{f.Start.Edge, f.End.Edge} {
		if f.last[end], err = f.bound(p, edge, end); err != nil {
			return out, err
		}
	}
	from, to := f.last[0], f.last[1]
	clip := func(s span) span {
		if s = (span{max(s.from, from), min(s.to, to)}); s.from < s.to {
			return s
		}
		return span{}
	}
	own := span{p.row, p.row + 1}
	switch f.Exclude {
	case logical.ExcludeCurrent:
		return frame{clip(span{from, own.from}), clip(span{own.to, to})}, nil
	case logical.ExcludeGroup:
		return frame{clip(span{from, p.peers.from}), clip(span{p.peers.to, to})}, nil
	case logical.ExcludeTies:
		return frame{clip(span{from, p.peers.from}), clip(own), clip(span{p.peers.to, to})}, nil
	}
	return frame{clip(span{from, to})}, nil
}

// bound returns the first row of a frame or, for an end of 1, the row after its last.
func (f *framer) bound(p *cursor, edge logical.Edge, end int) (int, error) {
	switch {
	case edge == logical.Unbounded:
		return [2]int{p.partition.from, p.partition.to}[end], nil
	case edge == logical.Current && f.Unit == logical.ByRows:
		return p.row + end, nil
	case edge == logical.Current:
		return [2]int{p.peers.from, p.peers.to}[end], nil
	}
	value := f.tape.value(f.at[end], p.row)
	if f.Unit == logical.ByRange {
		key, col := f.Order[0], f.position(f.Order[0].Column)
		order := func(row int) int { return key.Compare(f.input[col].Type, f.tape.value(col, row), value) }
		if own := order(p.row); edge == logical.Preceding && own < 0 && !value.Null || edge == logical.Following && own > 0 && !value.Null {
			return 0, errOffset
		}
		return search(p.partition.from, p.partition.to, f.last[end], func(row int) bool { return order(row) >= end }), nil
	}
	if value.Null || value.Int < 0 {
		return 0, errOffset
	}
	offset := int(min(value.Int, int64(f.tape.len)))
	if edge == logical.Preceding {
		offset = -offset
	}
	if f.Unit == logical.ByRows {
		return max(min(p.row+offset+end, p.partition.to), p.partition.from), nil
	}
	group := f.tape.number(f.peerColumn, p.row) + offset + end
	return search(p.partition.from, p.partition.to, f.last[end], func(row int) bool { return f.tape.number(f.peerColumn, row) >= group }), nil
}

const errOffset = fault("a frame's offset cannot be negative or NULL")

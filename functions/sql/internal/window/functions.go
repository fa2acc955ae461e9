package window

import (
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// byRow is a function that works out one row at a time.
type byRow struct {
	value func(*cursor) (column.Value, error)
	out   *column.Builder
}

func (f *byRow) forget() {}

func (f *byRow) results(cursors []cursor) (*column.Vector, error) {
	f.out.Clear()
	for i := range cursors {
		value, err := f.value(&cursors[i])
		if err != nil {
			return nil, err
		}
		f.out.Add(value)
	}
	return &f.out.Vector, nil
}

func (w *window) newFunction(call logical.Aggregate) function {
	f := &byRow{out: column.NewBuilder(call.Type)}
	whole := func(value func(*cursor) int) {
		f.value = func(p *cursor) (column.Value, error) { return column.Value{Int: int64(value(p))}, nil }
	}
	fraction := func(value func(*cursor) (int, int)) {
		f.value = func(p *cursor) (column.Value, error) {
			part, of := value(p)
			return column.Value{Float: float64(part) / float64(max(of, 1))}, nil
		}
	}
	switch call.Name {
	case "row_number":
		whole(func(p *cursor) int { return p.row - p.partition.from + 1 })
	case "rank":
		whole(func(p *cursor) int { return p.peers.from - p.partition.from + 1 })
	case "dense_rank":
		whole(func(p *cursor) int {
			return w.tape.number(w.peerColumn, p.row) - w.tape.number(w.peerColumn, p.partition.from) + 1
		})
	case "percent_rank":
		fraction(func(p *cursor) (int, int) {
			return p.peers.from - p.partition.from, p.partition.to - p.partition.from - 1
		})
	case "cume_dist":
		fraction(func(p *cursor) (int, int) { return p.peers.to - p.partition.from, p.partition.to - p.partition.from })
	case "ntile":
		f.value = w.tile(call)
	case "lag", "lead":
		f.value = w.neighbour(call)
	case "first_value", "last_value", "nth_value":
		f.value = w.inFrame(call)
	default:
		return w.newAggregate(call)
	}
	return f
}

func (w *window) tile(call logical.Aggregate) func(*cursor) (column.Value, error) {
	at := w.position(call.Args[0])
	return func(p *cursor) (column.Value, error) {
		wanted := w.tape.value(at, p.row)
		if wanted.Null {
			return wanted, nil
		} else if wanted.Int < 1 {
			return wanted, fault("ntile needs at least one tile")
		}
		rows, row := int64(p.partition.to-p.partition.from), int64(p.row-p.partition.from)
		tiles := min(wanted.Int, rows)
		size, larger := rows/tiles, rows%tiles // the first tiles have a row more
		if row < larger*(size+1) {
			return column.Value{Int: row/(size+1) + 1}, nil
		}
		return column.Value{Int: (row-larger)/size + 1}, nil
	}
}

// A picker counts the rows of the tape that a call may take its value from.
type picker struct {
	*window
	at      int
	counter int // the tape's running count of those rows, or 0 if all count
}

func (w *window) newPicker(call logical.Aggregate) picker {
	p := picker{window: w, at: w.position(call.Args[0])}
	if call.IgnoreNulls {
		w.counted = append(w.counted, p.at)
		p.counter = w.peerColumn + len(w.counted)
	}
	return p
}

// before returns a count that rises by one with each such row before a given one.
func (p picker) before(row int) int {
	switch {
	case p.counter == 0:
		return row
	case row > 0:
		return p.tape.number(p.counter, row-1)
	}
	return p.tape.number(p.counter, 0) - int(column.Bit(!p.tape.value(p.at, 0).Null))
}

// nth returns the value of the row with a count before it, if that is in a span.
func (p picker) nth(count int, s span, near int) (column.Value, bool) {
	if count < p.before(s.from) || count >= p.before(s.to) {
		return column.NullValue, false
	}
	if p.counter != 0 {
		count = search(s.from, s.to, near, func(row int) bool { return p.tape.number(p.counter, row) > count })
	}
	return p.tape.value(p.at, count), true
}

// neighbour takes a value, an offset and a default.
func (w *window) neighbour(call logical.Aggregate) func(*cursor) (column.Value, error) {
	pick, offsets, defaults := w.newPicker(call), w.position(call.Args[1]), w.position(call.Args[2])
	return func(p *cursor) (column.Value, error) {
		given := w.tape.value(offsets, p.row)
		offset := int(max(min(given.Int, int64(w.tape.len)), -int64(w.tape.len)))
		if call.Name == "lag" {
			offset = -offset
		}
		count := pick.before(p.row) + offset
		switch {
		case given.Null:
			return given, nil
		case offset == 0:
			return w.tape.value(pick.at, p.row), nil
		case offset > 0:
			count = pick.before(p.row+1) + offset - 1
		}
		if value, found := pick.nth(count, p.partition, p.row); found {
			return value, nil
		}
		return w.tape.value(defaults, p.row), nil
	}
}

func (w *window) inFrame(call logical.Aggregate) func(*cursor) (column.Value, error) {
	pick, framer := w.newPicker(call), w.newFramer(call.Frame)
	return func(p *cursor) (column.Value, error) {
		f, err := framer.frame(p)
		var counts [len(f)]int
		total, skip := 0, 0
		for i, s := range f {
			counts[i] = pick.before(s.to) - pick.before(s.from)
			total += counts[i]
		}
		switch call.Name {
		case "last_value":
			skip = total - 1
		case "nth_value":
			skip = int(min(max(w.tape.value(w.position(call.Args[1]), p.row).Int, 0), int64(total+1))) - 1
		}
		for i, s := range f {
			if skip >= 0 && skip < counts[i] {
				value, _ := pick.nth(pick.before(s.from)+skip, s, p.row)
				return value, err
			}
			skip -= counts[i]
		}
		return column.NullValue, err
	}
}

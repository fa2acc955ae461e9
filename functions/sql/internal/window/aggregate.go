package window

import (
	"cmp"
	"slices"

	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// An aggregate is an aggregate function over frames. Each distinct frame is a
// group, which gets the rows at its edges, and for the rest states from a tree:
// a state of one level stands for fanOut rows or states of the level below.
type aggregate struct {
	*framer
	calls *group.Calls
	used  []int // the columns that the call reads

	// grows says that states grow with their rows, so that a tree would not pay.
	grows  bool
	levels []*tape // the first is the rows

	frames   []frame
	groups   []int32 // of each cursor, as a position in frames
	values   *column.Builder
	previous frame // of the one value that is kept between calls

	// What is to be added to groups, from one block of one level.
	level, block int
	ids, rows    []int32
	gathered     column.Batch
	out          column.Vector
}

const fanOut = 16

func (w *window) newAggregate(call logical.Aggregate) *aggregate {
	a := &aggregate{framer: w.newFramer(call.Frame), values: column.NewBuilder(call.Type)}
	var columns []logical.Column
	(&logical.Node{Calls: []logical.Aggregate{call}}).EachID(func(id *logical.ID) {
		a.used, columns = append(a.used, w.position(*id)), append(columns, w.input[w.position(*id)])
	})
	a.calls = group.NewCalls([]logical.Aggregate{call}, columns)
	a.grows = slices.ContainsFunc(a.calls.StateTypes(), func(t column.Type) bool { return t.Kind == column.Bytes })
	return a
}

func (a *aggregate) forget() {
	for _, level := range a.levels[min(1, len(a.levels)):] {
		level.clear()
	}
	a.levels = nil
	a.values.Clear()
}

func (a *aggregate) results(cursors []cursor) (*column.Vector, error) {
	// A frame that goes on from the last call, as a whole partition's does, is not worked out again.
	kept := column.NewBuilder(a.values.Type)
	if a.frames, a.groups = a.frames[:0], a.groups[:0]; a.values.Len() > 0 {
		kept.Add(a.values.Value(a.values.Len() - 1))
		a.frames = append(a.frames, a.previous)
	}
	a.values = kept
	for i := range cursors {
		f, err := a.frame(&cursors[i])
		if err != nil {
			return nil, err
		}
		if len(a.frames) == 0 || f != a.previous {
			a.frames, a.previous = append(a.frames, f), f
		}
		a.groups = append(a.groups, int32(len(a.frames)-1))
	}
	for rest := a.frames[kept.Len():]; len(rest) > 0; {
		n := a.atOnce(rest)
		if err := a.work(rest[:n]); err != nil {
			return nil, err
		}
		rest = rest[n:]
	}
	a.out.Gather(&a.values.Vector, a.groups)
	return &a.out, nil
}

// atOnce returns how many of some frames to hold states for.
func (a *aggregate) atOnce(frames []frame) int {
	const mostRows = 1 << 20
	rows := 0
	for i, f := range frames {
		for _, s := range f {
			rows += s.to - s.from
		}
		if a.grows && rows > mostRows {
			return i + 1
		}
	}
	return len(frames)
}

// work appends the values of some frames.
func (a *aggregate) work(frames []frame) error {
	if a.levels == nil {
		a.levels = []*tape{a.tape}
	}
	// A tree pays only where frames overlap much.
	rows, longest := 0, 0
	for _, f := range frames {
		for _, s := range f {
			rows, longest = rows+s.to-s.from, max(longest, s.to-s.from)
		}
	}
	height := 0
	for size := 2 * fanOut; size <= longest && !a.grows && rows > longest+2*fanOut*len(frames); size *= fanOut {
		if height++; height == len(a.levels) {
			a.addLevel()
		}
	}
	a.calls.Clear()
	a.calls.Grow(len(frames))
	// Each group gets its rows in order: up the tree on the left of a span, and down on the right.
	for part := range len(frame{}) {
		for pass := 0; pass <= 2*height; pass++ {
			for i, f := range frames {
				if f[part].from < f[part].to {
					a.add(int32(i+1), min(pass, 2*height-pass), piece(f[part], height, pass))
				}
			}
		}
	}
	a.flush()
	values, err := a.calls.Results(0, len(frames))
	if err == nil {
		a.values.Append(values[0], nil)
	}
	for _, level := range a.levels {
		err = cmp.Or(level.err, err)
	}
	return cmp.Or(err, a.task.Context().Err())
}

// piece returns what a pass takes of a span, as positions in that pass's level.
func piece(s span, height, pass int) span {
	for level := 0; ; level++ {
		above := span{(s.from + fanOut - 1) / fanOut, s.to / fanOut}
		top := level == height || above.from >= above.to
		switch {
		case top && pass == level:
			return s
		case top:
			return span{}
		case pass == level:
			return span{s.from, above.from * fanOut}
		case pass == 2*height-level:
			return span{above.to * fanOut, s.to}
		}
		s = above
	}
}

func (a *aggregate) addLevel() {
	below, level := len(a.levels)-1, newTape(a.task, a.calls.StateTypes())
	for from, whole := 0, a.levels[below].len/fanOut; from < whole; from += blockRows {
		n := min(whole-from, blockRows)
		a.calls.Clear()
		a.calls.Grow(n)
		for i := range n {
			a.add(int32(i+1), below, span{(from + i) * fanOut, (from + i + 1) * fanOut})
		}
		a.flush()
		level.append(&column.Batch{Len: n, Columns: a.calls.States(0, n)}, 0, n)
	}
	a.levels = append(a.levels, level)
}

func (a *aggregate) add(id int32, level int, s span) {
	for row := s.from; row < s.to; row++ {
		if level != a.level || row/blockRows != a.block || len(a.ids) == column.BatchRows {
			a.flush()
			a.level, a.block = level, row/blockRows
		}
		a.ids, a.rows = append(a.ids, id), append(a.rows, int32(row%blockRows))
	}
}

func (a *aggregate) flush() {
	if len(a.ids) == 0 {
		return
	}
	if block := a.levels[a.level].block(a.block); a.level > 0 {
		a.gathered.Gather(block, a.rows)
		a.calls.Merge(a.ids, a.gathered.Columns)
	} else {
		used := column.Batch{Len: block.Len}
		for _, at := range a.used {
			used.Columns = append(used.Columns, block.Columns[at])
		}
		a.gathered.Gather(&used, a.rows)
		a.calls.Add(a.ids, &a.gathered)
	}
	a.ids, a.rows = a.ids[:0], a.rows[:0]
}

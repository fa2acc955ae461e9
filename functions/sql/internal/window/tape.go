package window

import (
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/spill"
	"example.com/drover/functions/table/column"
)

const blockRows = column.BatchRows

// A tape holds rows that are appended and then read at random. Those that do not
// fit in memory are on disk, behind a small cache.
type tape struct {
	len    int
	types  []column.Type
	blocks []block // those that are full
	last   *column.Store
	spare  []*column.Store

	memory spill.Memory
	held   int64
	file   *spill.File
	cached []int // blocks, the oldest first

	// err is the first failure of the disk. Rows read after it are NULL.
	err error
}

type block struct {
	rows   *column.Batch // nil while it is only on disk
	store  *column.Store // nil if it is on disk
	offset int64
}

func newTape(task flow.Task, types []column.Type) *tape {
	return &tape{types: types, last: column.NewStore(types), memory: spill.Memory{Task: task}, file: spill.NewFile(task, types)}
}

func (t *tape) append(b *column.Batch, from, to int) {
	var view column.Batch
	for t.len += to - from; from < to; from += view.Len {
		view.Slice(b, from, min(to, from+blockRows-t.last.Len))
		if t.last.Append(&view, nil); t.last.Len == blockRows {
			t.seal()
		}
	}
}

func (t *tape) seal() {
	if !t.memory.Hold(t.held + t.last.Bytes()) {
		t.blocks = append(t.blocks, block{offset: t.file.Bytes})
		t.fail(t.file.Write(&t.last.Batch))
		t.last.Clear()
		return
	}
	t.held, t.blocks = t.held+t.last.Bytes(), append(t.blocks, block{rows: &t.last.Batch, store: t.last})
	if n := len(t.spare); n > 0 {
		t.last, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		t.last = column.NewStore(t.types)
	}
}

func (t *tape) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// clear empties the tape, and keeps the memory of a block or two.
func (t *tape) clear() {
	for _, b := range t.blocks {
		if b.store != nil && len(t.spare) < 2 {
			b.store.Clear()
			t.spare = append(t.spare, b.store)
		}
	}
	t.last.Clear()
	t.file.Close()
	t.memory.Hold(0)
	t.len, t.held, t.blocks, t.cached = 0, 0, nil, nil
}

// block returns the rows of a block, which stay valid until the tape is cleared.
func (t *tape) block(i int) *column.Batch {
	if i == len(t.blocks) {
		return &t.last.Batch
	}
	if t.blocks[i].rows == nil {
		t.load(i)
	}
	return t.blocks[i].rows
}

func (t *tape) load(i int) {
	const cacheSize = 24
	if len(t.cached) == cacheSize {
		t.blocks[t.cached[0]].rows, t.cached = nil, t.cached[1:]
	}
	rows, err := t.file.Read(t.blocks[i].offset).Next()
	if t.fail(err); rows == nil {
		rows = &column.Batch{Len: blockRows}
		for _, ty := range t.types {
			rows.Columns = append(rows.Columns, column.Repeat(ty, column.NullValue, blockRows))
		}
	}
	t.blocks[i].rows, t.cached = rows, append(t.cached, i)
}

func (t *tape) value(col, row int) column.Value {
	return t.block(row / blockRows).Columns[col].Value(row % blockRows)
}

func (t *tape) number(col, row int) int {
	return int(t.block(row / blockRows).Columns[col].Ints[row%blockRows])
}

// search returns the first row from one up to another that passes a test, which
// all later ones do too, or else the end. It is quick if that is near a guess.
func search(from, to, guess int, test func(row int) bool) int {
	if guess = max(min(guess, to-1), from); from >= to {
		return to
	}
	if test(guess) {
		to = guess
		for step := 1; to-step >= from; step *= 2 {
			if !test(to - step) {
				from = to - step + 1
				break
			}
			to -= step
		}
	} else {
		from = guess + 1
		for step := 1; from+step-1 < to; step *= 2 {
			if test(from + step - 1) {
				to = from + step - 1
				break
			}
			from += step
		}
	}
	for from < to {
		if middle := from + (to-from)/2; test(middle) {
			to = middle
		} else {
			from = middle + 1
		}
	}
	return from
}

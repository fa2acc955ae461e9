package join

import (
	"errors"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/spill"
	"example.com/drover/functions/table/column"
)

// New returns a sink that joins left rows with a right side of any size.
//
// If the right side does not fit in memory, both sides are divided into files by
// their keys, and each pair of files is joined in the same way. What does not
// divide, such as the rows of one key, is joined a memoryful at a time.
func New(task flow.Task, n *logical.Node, right flow.Source, next flow.Sink) (flow.Sink, error) {
	p, err := newProber(task, n, next)
	if err != nil {
		return nil, err
	}
	j := &joiner{prober: p, memory: spill.Memory{Task: task}}
	return j, j.load(right)
}

const (
	fanOut  = 32
	maxRows = 1 << 30 // of a table
)

type joiner struct {
	*prober
	memory spill.Memory
	level  int
	sides  [2]*division // if the right side did not fit
}

// A division is one side's rows, in files by their keys.
type division struct {
	files   [fanOut]*spill.File
	keys    *keyer
	scatter *spill.Scatter
}

func (j *joiner) divide(side int) *division {
	types := logical.Types(j.Inputs[side].Columns)
	d := &division{keys: newKeyer(j.Node, side)}
	for i := range d.files {
		d.files[i] = spill.NewFile(j.task, types)
	}
	d.scatter = spill.NewScatter(types, fanOut, func(p int, b *column.Batch) error { return d.files[p].Write(b) })
	return d
}

func (j *joiner) write(side int, b *column.Batch) error {
	return j.sides[side].scatter.ByHash(b, j.sides[side].keys.hashes(b), j.level+1)
}

// fits reserves for some rows, and for their growth. What they do not need in
// the end is left to the operators that follow.
func (j *joiner) fits(rows *column.Store) bool {
	return rows.Len < maxRows && j.memory.Hold(2*rows.Bytes()+indexBytes*int64(rows.Len))
}

func (j *joiner) hold(rows *column.Store) {
	j.use(index(j.Node, rows))
	j.memory.Hold(j.table.Bytes())
}

func (j *joiner) load(right flow.Source) error {
	rows := newStore(j.Node)
	err := right(func(b *column.Batch) error {
		if j.sides[1] != nil {
			return j.write(1, b)
		}
		if rows.Append(b, nil); j.fits(rows) {
			return nil
		}
		j.sides = [2]*division{j.divide(0), j.divide(1)}
		err := rows.Each(func(b *column.Batch) error { return j.write(1, b) })
		rows = nil
		j.memory.Hold(0)
		return err
	})
	if err != nil {
		return err
	}
	if j.sides[1] != nil {
		return j.sides[1].scatter.Flush()
	}
	j.hold(rows)
	return nil
}

func (j *joiner) Push(b *column.Batch) error {
	if j.sides[0] != nil {
		return j.write(0, b)
	}
	return j.prober.Push(b)
}

func (j *joiner) Finish() error {
	if err := j.drain(); err != nil && !errors.Is(err, flow.ErrEnough) {
		return err
	}
	return j.next.Finish()
}

// drain gives the rows that are held back, and frees the memory.
func (j *joiner) drain() error {
	defer func() {
		j.table = nil
		j.memory.Hold(0)
	}()
	if j.sides[0] == nil {
		return j.settleRights()
	}
	if err := j.sides[0].scatter.Flush(); err != nil {
		return err
	}
	var total int64
	for _, file := range j.sides[1].files {
		total += file.Rows
	}
	for i, right := range j.sides[1].files {
		left := j.sides[0].files[i]
		part := &joiner{prober: j.prober, memory: spill.Memory{Task: j.task}, level: j.level + 1}
		var err error
		switch {
		case left.Rows == 0 && j.Kind != logical.Full:
		case right.Rows > total/2:
			err = part.joinInBlocks(left, right)
		default:
			if err = part.load(right.Each); err == nil {
				err = left.Each(part.Push)
			}
			if err == nil {
				err = part.drain()
			}
		}
		part.memory.Hold(0)
		left.Close()
		if right.Close(); err != nil {
			return err
		}
	}
	return nil
}

// joinInBlocks reads the left rows once for each memoryful of the right ones,
// and once more for those that depend on having any match.
func (j *joiner) joinInBlocks(left, right *spill.File) error {
	found := make([]byte, left.Rows/8+1)
	pass := func(step func(*column.Batch) error) error {
		row := 0
		return left.Each(func(b *column.Batch) error {
			j.matched = column.Resize(j.matched, b.Len)
			for i := range j.matched {
				j.matched[i] = found[(row+i)/8]>>((row+i)%8)&1 != 0
			}
			err := step(b)
			for _, matched := range j.matched {
				found[row/8] |= byte(column.Bit(matched)) << (row % 8)
				row++
			}
			return err
		})
	}
	rows := newStore(j.Node)
	block := func() error {
		j.hold(rows)
		if err := pass(j.match); err != nil {
			return err
		}
		err := j.settleRights()
		rows, j.table = newStore(j.Node), nil
		return err
	}
	err := right.Each(func(b *column.Batch) error {
		if rows.Append(b, nil); j.fits(rows) {
			return nil
		}
		return block()
	})
	if err == nil && rows.Len > 0 {
		err = block()
	}
	if err != nil {
		return err
	}
	return pass(j.settle)
}

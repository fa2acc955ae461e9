package join

import (
	"bytes"
	"io"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
)

// Rows travel as the CSV that they will be written as: a key, which is equal
// exactly when its cells are, and a rest, which has a comma before each cell.

// A value is a byte for the side and then a rest. The byte also has this bit if
// a cell of the key is empty, so that the row matches nothing.
const unkeyed = 2

// read calls fn for each row of the task's split that may reach the output.
func (j *joiner) read(t *mr.Task, side int, columns []string, fn func(key, value []byte) error) error {
	q := j.keys[side]
	keys := len(q.Columns)
	q.Columns, q.Optional = slices.Concat(q.Columns, columns), len(columns)
	var key, value []byte
	return t.Pieces(func(p *mr.Piece) error {
		return q.Read(p, func(row *table.Row) error {
			key, value = key[:0], append(value[:0], byte(side))
			for _, cell := range row.Cells[:keys] {
				if key = append(q.AppendCell(key, cell), ','); len(cell) == 0 {
					value[0] |= unkeyed
				}
			}
			if value[0]&unkeyed != 0 && !j.keep[side] {
				return nil
			}
			for i := keys; i < len(row.Cells); i++ {
				cell, err := row.Portable(i)
				if err != nil {
					return err
				}
				value = q.AppendCell(append(value, ','), cell)
			}
			return fn(key[:len(key)-1], value)
		})
	})
}

func (j *joiner) emitRows(side int) func(*mr.Task) error {
	return func(t *mr.Task) error {
		rest, err := j.columns(t)
		if err != nil {
			return err
		}
		return j.read(t, side, rest[side], func(key, value []byte) error {
			t.Emit(key, value)
			return nil
		})
	}
}

// An output writes a task's part.
type output struct {
	io.Writer
	absent [2][]byte // the rest of a row that is not there
	line   []byte
}

func (j *joiner) newOutput(t *mr.Task, rest [2][]string) (*output, error) {
	out := &output{Writer: t}
	for side := range rest {
		out.absent[side] = bytes.Repeat([]byte{','}, len(rest[side]))
	}
	_, err := out.Write(j.keys[left].Header(j.header(rest)))
	return out, err
}

// row writes the rest of one side with that of the other.
func (o *output) row(key []byte, side int, rest, other []byte) error {
	if side == right {
		rest, other = other, rest
	}
	o.line = table.EndRow(append(append(append(o.line[:0], key...), rest...), other...))
	_, err := o.Write(o.line)
	return err
}

// alone writes a row that has no match.
func (o *output) alone(key []byte, side int, rest []byte) error {
	return o.row(key, side, rest, o.absent[1-side])
}

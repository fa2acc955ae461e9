package join

import (
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/format"
)

// columnsStage finds the columns of both sides, in all their files.
const columnsStage = "columns"

// emitColumns emits each list of names that adds to those before it, under a
// key that sorts as the input does. Their union is then the same for any splits.
func (j *joiner) emitColumns(t *mr.Task) error {
	var union table.Union
	var last, names []string
	var previous mr.Source
	return t.Pieces(func(p *mr.Piece) error {
		if p.Input != previous.Input || p.Path < previous.Path {
			union, last = table.Union{}, nil
		}
		previous = p.Source
		origin := mr.AppendInt(mr.AppendString([]byte{byte(p.Input)}, []byte(p.Path)), p.Offset)
		var n int64
		return j.keys[p.Input].Names(p, func(row [][]byte) error {
			if slices.EqualFunc(row, last, func(b []byte, s string) bool { return string(b) == s }) {
				return nil
			}
			var value []byte
			names = names[:0]
			for _, name := range row {
				names, value = append(names, string(name)), mr.AppendString(value, name)
			}
			last, names = names, last
			learnt, err := union.Add(last)
			if err != nil {
				return mr.Fatal(fmt.Errorf("%s: %w", p.Path, err))
			}
			if n++; learnt {
				t.Emit(mr.AppendInt(origin, n), value)
			}
			return nil
		})
	})
}

// columns returns each side's columns apart from its key's.
func (j *joiner) columns(t *mr.Task) (rest [2][]string, err error) {
	var unions [2]table.Union
	records := t.Side(columnsStage)
	for key, value, ok := records.Next(); ok; key, value, ok = records.Next() {
		var names []string
		for len(value) > 0 {
			var name []byte
			name, value = mr.CutString(value)
			names = append(names, string(name))
		}
		if _, err := unions[key[0]].Add(names); err != nil {
			return rest, mr.Fatal(fmt.Errorf("the %s input: %w", sideNames[key[0]], err))
		}
	}
	for side := range rest {
		rest[side] = unions[side].Except(j.keys[side].Columns)
	}
	return rest, records.Err()
}

// header names the key's columns, then the left side's others, then the right's.
func (j *joiner) header(rest [2][]string) []string {
	names := slices.Concat(j.keys[left].Columns, rest[left])
	taken := map[string]bool{}
	for _, name := range names {
		taken[format.Fold(name)] = true
	}
	for _, name := range rest[right] {
		if taken[format.Fold(name)] {
			name += "_right"
		}
		names = append(names, name)
	}
	return format.Distinct(names)
}

package parquet

import (
	"slices"

	"example.com/drover/functions/table/column"
)

// A flat reads a column that is not nested, so that each entry is a row.
type flat struct {
	*chunk
	vector            column.Vector
	joined            *column.Builder // for rows from several pages
	levels, positions []int32
}

func (f *flat) read(base int64, rows []int32) (*column.Vector, error) {
	for first := true; ; first = false {
		if err := f.seek(base + int64(rows[0])); err != nil {
			return nil, err
		}
		n := len(rows)
		if base+int64(rows[n-1]) >= f.pageEnd {
			n, _ = slices.BinarySearch(rows, int32(f.pageEnd-base))
		}
		if err := f.take(rows[:n]); err != nil {
			return nil, err
		}
		if rows = rows[n:]; first && len(rows) == 0 {
			return &f.vector, nil
		}
		if f.joined == nil {
			f.joined = column.NewBuilder(f.typ)
		} else if first {
			f.joined.Clear()
		}
		if f.joined.Append(&f.vector, nil); len(rows) == 0 {
			return &f.joined.Vector, nil
		}
	}
}

func (f *flat) seek(row int64) error {
	if row >= f.pageEnd {
		if err := f.turnTo(row); err != nil {
			return err
		}
	}
	for f.at < row {
		n := int(min(row-f.at, column.BatchRows))
		levels, err := f.advance(n)
		if err != nil {
			return err
		}
		if levels != nil {
			n = 0
			for _, level := range levels {
				n += int(level)
			}
		}
		if err := f.skipValues(n); err != nil {
			return err
		}
	}
	return nil
}

// advance returns 1 for each of the next n rows that has a value, and 0 for the
// others. It may return nil if all have one.
func (f *flat) advance(n int) ([]int32, error) {
	if f.at += int64(n); f.defined == 0 {
		return nil, nil
	}
	if all, err := f.definitions.repeats(1, n); all || err != nil {
		return nil, err
	}
	f.levels = column.Resize(f.levels, n)
	return f.levels, f.definitions.read(f.levels)
}

// take reads rows of one page, of which the first is the next.
func (f *flat) take(rows []int32) error {
	k := pick{span: int(rows[len(rows)-1]-rows[0]) + 1, first: rows[0]}
	if len(rows) < k.span {
		k.at = rows
	}
	levels, err := f.advance(k.span)
	if err != nil {
		return err
	}
	v := &f.vector
	if levels == nil {
		return f.values(v, k)
	}
	// A NULL row takes the value before it, or the first, so that no value need be moved.
	f.positions = column.Resize(f.positions, len(levels))
	positions, count := f.positions[:len(levels)], int32(0)
	for i, level := range levels {
		count += level
		positions[i] = max(count-1, 0)
	}
	if int(count) == k.span {
		return f.values(v, k)
	}
	if k.at != nil {
		choose(positions, positions, k)
		choose(levels, levels, k)
	}
	if count == 0 {
		v.Reset(f.typ, f.typ.Storage(), len(rows))
		clear(v.Texts)
	} else if err := f.values(v, pick{span: int(count), at: positions[:len(rows)]}); err != nil {
		return err
	}
	nulls, all := column.Resize(v.Nulls, len(rows)), int32(1)
	for i, level := range levels[:len(nulls)] {
		nulls[i], all = level == 0, all&level
	}
	if v.Nulls = nulls; all == 1 {
		v.Nulls = nulls[:0]
	}
	return nil
}

package parquet

import (
	"slices"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A flat reads a column that is not nested, so that each entry is a row.
type flat struct {
	*chunk
	vector    column.Vector
	joined    *column.Builder // for rows from several pages
	present   presence
	positions []int32
	nulls     []bool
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
		count, err := f.advance(int(min(row-f.at, column.BatchRows)))
		if err == nil {
			err = f.skipValues(count)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance returns how many of the next n rows have a value. Unless all do, present says which.
func (f *flat) advance(n int) (int, error) {
	if f.at += int64(n); f.defined == 0 {
		return n, nil
	}
	if all, err := f.definitions.repeats(1, n); all || err != nil {
		return n, err
	}
	err := f.present.read(&f.definitions, n)
	return f.present.count, err
}

// take reads rows of one page, of which the first is the next.
func (f *flat) take(rows []int32) error {
	v, span := &f.vector, int(rows[len(rows)-1]-rows[0])+1
	count, err := f.advance(span)
	switch {
	case err != nil:
		return err
	case count == 0:
		format.Nulls(v, f.typ, len(rows))
		return nil
	case count == span && len(rows) == span:
		return f.values(v, pick{span: span})
	case count == span:
		return f.values(v, pick{span, rows, rows[0]})
	case len(rows) == span && span-count < span/8:
		if err = f.values(v, pick{span: count}); err == nil {
			f.present.spread(v)
		}
		return err
	}
	f.positions, f.nulls = column.Resize(f.positions, len(rows)), column.Resize(f.nulls, len(rows))
	anyNull := f.present.locate(f.positions, f.nulls, rows)
	if err = f.values(v, pick{span: count, at: f.positions}); anyNull {
		v.Nulls, f.nulls = f.nulls, v.Nulls
	}
	return err
}

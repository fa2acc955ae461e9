package cells

import (
	"slices"
	"strings"
)

// A Folder makes one change of several, with the effect that they would have in turn.
//
// That effect never depends on how changes were grouped, and so not on flushes or
// compactions: a version that newer ones have pushed out stays gone when those are deleted.
type Folder struct {
	Versions int   // that a column keeps
	Expired  int64 // cells of this time or earlier are dropped

	cells []Cell
}

// Add takes the bytes of a change that is later than those before, and was made at a time.
// They must stay unchanged while the result of Fold is in use.
func (f *Folder) Add(data string, at int64) (err error) {
	i := len(f.cells)
	f.cells, err = Parse(f.cells, data, at)
	for ; i < len(f.cells); i++ {
		if c := &f.cells[i]; c.Deleted && i > 0 && isGroup(c.Column) {
			group := c.Column
			kept := slices.DeleteFunc(f.cells[:i], func(c Cell) bool { return strings.HasPrefix(c.Column, group) })
			f.cells, i = append(kept, f.cells[i:]...), len(kept)
		}
	}
	return err
}

func byColumn(a, b Cell) int { return strings.Compare(a.Column, b.Column) }

// Fold returns the one change, in the order of columns, and starts anew. It is valid until the next Add.
// With whole there was nothing before the first, so it holds no deletions, and is the row.
func (f *Folder) Fold(whole bool) []Cell {
	all := f.cells
	if f.cells = all[:0]; len(all) > 1 && !slices.IsSortedFunc(all, byColumn) {
		slices.SortStableFunc(all, byColumn)
	}
	out := all[:0]
	var column, puts int // where in out the column begins, and its versions since the last deletion
	var known bool       // the column has no versions but those in out
	var name string
	for i, c := range all {
		if i == 0 || c.Column != name {
			name, column, puts, known = c.Column, len(out), len(out), whole
		}
		switch {
		case !c.Deleted && c.Time <= f.Expired:
		case !c.Deleted && puts == len(out):
			out = append(out, c)
		case !c.Deleted:
			out = f.put(out, puts, c)
		case c.Time == 0:
			if out = out[:column]; !whole {
				out = append(out, c)
			}
			puts, known = len(out), true
		case known:
			out = out[:puts+len(slices.DeleteFunc(out[puts:], func(v Cell) bool { return v.Time == c.Time }))]
		default: // the versions before it may yet push out earlier ones, so both stay
			out = append(out, c)
			puts = len(out)
		}
	}
	return out
}

// put adds a cell to the versions that begin at a position.
func (f *Folder) put(out []Cell, from int, c Cell) []Cell {
	i := len(out)
	for i > from && out[i-1].Time <= c.Time {
		i--
	}
	if i < len(out) && out[i].Time == c.Time {
		out[i] = c
		return out
	}
	out = slices.Insert(out, i, c)
	return out[:min(len(out), from+f.Versions)]
}

// Select keeps, in place, so many versions of the columns that some names cover. No names cover all.
func Select(row []Cell, names []string, versions int) []Cell {
	out := row[:0]
	var name string
	var left int
	for i, c := range row {
		if i == 0 || c.Column != name {
			if name, left = c.Column, versions; len(names) > 0 && !slices.ContainsFunc(names, func(n string) bool { return Covers(n, name) }) {
				left = 0
			}
		}
		if left > 0 {
			out, left = append(out, c), left-1
		}
	}
	return out
}

package run

import (
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/sql/internal/keyed"
	"example.com/drover/functions/sql/internal/physical"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// piecesAhead is how many pieces of remote Parquet files are fetched before their turn.
const piecesAhead = 16

// A scan reads a leaf's rows from one file after another.
type scan struct {
	*physical.Scan
	*selection
	request format.Request
	rows    fileRows
}

func (r *runner) newScan(next flow.Sink) (_ *scan, err error) {
	columns := slices.Concat(r.Leaf.Columns, r.Leaf.Hidden)
	s := &scan{
		Scan:    r.Scan,
		request: format.Request{Options: r.Scan.Options, Names: r.Scan.Twins, Known: r.Scan.Known, Provisional: r.Scan.Provisional, Task: r.task},
		rows:    fileRows{fields: make([]int, len(columns)), folders: make([]*column.Vector, len(columns)), views: make([]column.Vector, len(columns))},
	}
	for i, field := range s.Fields {
		if s.rows.fields[i] = len(s.request.Fields); !slices.Contains(s.Folders, i) {
			s.request.Fields = append(s.request.Fields, field)
		}
	}
	s.request.Wanted = s.wanted
	s.selection, err = r.selection(r.Leaf.Conditions, columns, r.Leaf.Columns, next)
	return s, err
}

func (s *scan) wanted(stats []format.Stats) bool {
	return s.mayPass(func(i int) format.Stats {
		if s.rows.folders[i] == nil {
			return stats[s.rows.fields[i]]
		}
		value := s.rows.folders[i].Value(0)
		return format.Stats{Bounded: !value.Null, Min: value, Max: value, NoNulls: !value.Null, AllNull: value.Null}
	})
}

// enter moves to a file.
func (s *scan) enter(path string) {
	for _, i := range s.Folders {
		s.rows.folders[i] = column.Repeat(s.Fields[i].Type, catalog.FolderValue(path, s.Fields[i], s.Options), column.BatchRows)
	}
}

func (r *runner) scan(next flow.Sink) error {
	s, err := r.newScan(next)
	if err != nil {
		return err
	}
	var waiting []*mr.Piece
	taken := 0
	take := func(read format.Rows) error {
		if s.rows.Rows, taken = read, taken+read.Len(); s.Most > 0 && taken > s.Most {
			return flow.ErrEnough
		}
		return s.take(&s.rows)
	}
	readUntil := func(left int) (err error) {
		for ; len(waiting) > left && err == nil; waiting = waiting[1:] {
			s.enter(waiting[0].Path)
			if s.Kind == format.Keyed {
				err = keyed.Scan(waiting[0], &s.request, r.keys(s.selection), take)
			} else {
				err = table.Reader(s.Kind).Scan(waiting[0], &s.request, take)
			}
		}
		return err
	}
	err = r.task.Pieces(func(p *mr.Piece) error {
		if waiting = append(waiting, p); s.Kind != format.Parquet || s.Most > 0 || r.task.Remote(p.Path) == nil {
			return readUntil(0)
		}
		s.enter(p.Path)
		table.Foresee(s.Kind, p.Source, &s.request, true)
		return readUntil(piecesAhead)
	})
	if err != nil {
		return err
	}
	return readUntil(0)
}

// keys returns the ranges of a keyed table that the scan's conditions and sieves leave.
func (r *runner) keys(s *selection) []cells.Range {
	at := keyed.Position(r.Scan.Fields)
	keys := keyed.Keys(r.Leaf, r.Scan.Fields)
	for _, t := range s.tests {
		if t.sieve != nil && t.columns[0] == at {
			if stats := t.sieve.Stats(); stats.Bounded {
				keys = keyed.Both(keys, []cells.Range{{From: stats.Min.Text, To: cells.Only(stats.Max.Text).To}})
			}
		}
	}
	return keys
}

// Foresee has the worker fetch what later tasks will read of a leaf's files, as far as it has room.
func Foresee(t *mr.Task, leaf *physical.Fragment, files []catalog.File) {
	files = slices.DeleteFunc(files, func(f catalog.File) bool { return t.Remote(f.Path) == nil })
	if len(files) == 0 {
		return
	}
	s, err := (&runner{Fragment: leaf, task: t}).newScan(nil)
	for i := 0; i < len(files) && err == nil; i++ {
		f := files[i]
		s.enter(f.Path)
		table.Foresee(f.Kind, mr.Source{Path: f.Path, Length: f.Size, Size: f.Size}, &s.request, false)
	}
}

// fileRows adds to a file's rows the columns that come from its folders.
type fileRows struct {
	format.Rows
	fields  []int
	folders []*column.Vector
	views   []column.Vector
}

func (f *fileRows) Column(i int, rows []int32) (*column.Vector, error) {
	if f.folders[i] == nil {
		return f.Rows.Column(f.fields[i], rows)
	}
	f.views[i].Slice(f.folders[i], 0, len(rows))
	return &f.views[i], nil
}

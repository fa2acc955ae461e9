// Package parquet reads and writes Parquet files. parquet-go gives the metadata's
// types, bit packing and the rarer encodings. The way through pages is our own, so
// that only the rows that a query asks for are decoded.
package parquet

import (
	"fmt"
	"io"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// Reader reads Parquet. A row group belongs to the piece that holds its midpoint.
var Reader format.Reader = reader{}

type reader struct{}

func (reader) Describe(p *mr.Piece, _ mr.Options) (*format.File, error) {
	f, err := readFooter(format.Stored(p), p.Size)
	if err != nil || len(f.columns) == 0 {
		return nil, format.Blame(p, err)
	}
	file := &format.File{Path: p.Path, Kind: format.Parquet, Size: p.Size, Counted: true, How: fmt.Sprintf("Parquet, row groups: %d", len(f.Groups))}
	for _, g := range f.Groups {
		file.Rows += g.Rows
	}
	for i := range f.columns {
		file.Columns = append(file.Columns, f.describe(i))
	}
	return file, nil
}

func (reader) Survey(*mr.Piece, mr.Options) (*format.File, error) { return nil, nil }

func (reader) Scan(p *mr.Piece, r *format.Request, fn func(format.Rows) error) error {
	f, err := sharedFooter(p.Source, format.Stored(p), r.Task)
	if err != nil || len(f.columns) == 0 {
		return format.Blame(p, err)
	}
	s := newScan(p, r, f)
	defer s.close()
	groups := s.groups(r.Wanted)
	var file io.ReaderAt = format.Stored(p)
	var fetcher *ahead
	remote := r.Task.Remote(p.Path)
	if strings.Contains(p.Path, "://") && !strings.HasPrefix(p.Path, "file://") && (remote == nil || !remote.Holds(s.ranges(groups))) {
		fetcher = newAhead(file, groups, s.chunks, aheadBytes(r.Task, countWanted(s.chunks)))
		defer fetcher.close()
	}
	var passed int64
	for _, g := range groups {
		for leaf, c := range s.chunks {
			if c != nil {
				if fetcher != nil {
					file = fetcher.leaf(leaf)
				}
				c.open(file, &g.Chunks[leaf].Meta)
			}
		}
		step := s.start(g)
		for s.base = 0; s.base < g.Rows; s.base += step {
			s.batch, s.rows = s.batch+1, int(min(step, g.Rows-s.base))
			if fetcher != nil {
				fetcher.advance(passed + s.base)
			}
			if err := fn(s); err != nil {
				return err
			}
		}
		passed += g.Rows
	}
	return nil
}

// Foresee has the worker fetch the chunks that a scan of some of a remote file will
// read. What is wrong with the file, it leaves for that scan to find.
func Foresee(piece mr.Source, r *format.Request, soon bool) {
	remote := r.Task.Remote(piece.Path)
	if remote == nil || remote.Holds([]driver.Range{{To: piece.Size}}) {
		return
	}
	if f, err := sharedFooter(piece, remote, r.Task); err == nil && len(f.columns) > 0 {
		s := newScan(&mr.Piece{Source: piece}, r, f)
		remote.Fetch(s.ranges(s.groups(r.Wanted)), soon)
	}
}

// ranges returns where the scan's chunks are in some row groups.
func (s *scan) ranges(groups []*groupMeta) (ranges []driver.Range) {
	for _, g := range groups {
		for leaf, c := range s.chunks {
			if m := &g.Chunks[leaf].Meta; c != nil {
				ranges = append(ranges, driver.Range{From: m.start(), To: m.start() + m.Stored})
			}
		}
	}
	return ranges
}

// A scan is the [format.Rows] of each batch of a piece in turn.
type scan struct {
	piece  *mr.Piece
	footer *footer
	fields []field
	chunks []*chunk // for each leaf, or nil if it is not wanted

	batch int64 // counts from 1
	base  int64 // the batch's first row in its group
	rows  int
}

// A field is a column of the request.
type field struct {
	column.Field
	*source // nil if the file lacks it
	result  column.Vector
	subset  column.Vector
}

// A source is a column of the file. It can only go forward, so it keeps what it last read.
type source struct {
	*node
	reader interface {
		// read takes rising rows, counted from a row of the group.
		read(base int64, rows []int32) (*column.Vector, error)
	}
	batch     int64
	vector    *column.Vector
	rows      []int32
	positions []int32
}

func newScan(p *mr.Piece, r *format.Request, f *footer) *scan {
	s := &scan{piece: p, footer: f, fields: make([]field, len(r.Fields)), chunks: make([]*chunk, len(f.leaves))}
	sources := map[int]*source{}
	for i, wanted := range r.Fields {
		at := r.Find(f.names, i)
		if at >= 0 && sources[at] == nil {
			sources[at] = s.newSource(f.columns[at])
		}
		s.fields[i] = field{Field: wanted, source: sources[at]}
	}
	return s
}

func (s *scan) newSource(n *node) *source {
	var leaves []entries
	for i := n.from; i < n.to; i++ {
		s.chunks[i] = &chunk{leaf: s.footer.leaves[i]}
		if n.parts == nil {
			return &source{node: n, reader: &flat{chunk: s.chunks[i]}}
		}
		leaves = append(leaves, entries{chunk: s.chunks[i]})
	}
	return &source{node: n, reader: &nested{root: n, leaves: leaves}}
}

func (s *scan) close() {
	for _, c := range s.chunks {
		if c != nil {
			c.close()
		}
	}
}

// groups returns the piece's row groups that may matter.
func (s *scan) groups(wanted func([]format.Stats) bool) (groups []*groupMeta) {
	stats := make([]format.Stats, len(s.fields))
	for i := range s.footer.Groups {
		g := &s.footer.Groups[i]
		if g.Rows == 0 || g.midpoint() < s.piece.Offset || g.midpoint()-s.piece.Offset >= s.piece.Length {
			continue
		}
		for j := 0; j < len(stats) && wanted != nil; j++ {
			if f := &s.fields[j]; f.source == nil {
				stats[j] = format.Stats{AllNull: true}
			} else {
				stats[j] = s.footer.stats(g, f.node).Convert(f.typ, f.Type)
			}
		}
		if wanted == nil || wanted(stats) {
			groups = append(groups, g)
		}
	}
	return groups
}

// start begins a row group, and returns the rows of a batch, which are fewer if they are long.
func (s *scan) start(g *groupMeta) int64 {
	const batchBytes = 4 << 20
	var bytes int64
	for i := range s.fields {
		if f := &s.fields[i]; f.source != nil {
			bytes += g.unpacked(f.node)
			if n, ok := f.reader.(*nested); ok {
				n.rewind()
			}
		}
	}
	return min(max(batchBytes/(bytes/g.Rows+1), 1), column.BatchRows)
}

func (s *scan) Len() int { return s.rows }

func (s *scan) Column(i int, rows []int32) (*column.Vector, error) {
	f := &s.fields[i]
	if f.source == nil || len(rows) == 0 {
		return format.Nulls(&f.result, f.Type, len(rows)), nil
	}
	if f.batch != s.batch {
		v, err := f.reader.read(s.base, rows)
		if err != nil {
			return nil, format.Blame(s.piece, fmt.Errorf("column %q of the Parquet file cannot be read: %w", f.Name, err))
		}
		f.batch, f.vector, f.rows = s.batch, v, append(f.rows[:0], rows...)
	}
	v := f.vector
	if len(rows) < len(f.rows) {
		f.subset.Gather(v, f.among(rows))
		v = &f.subset
	}
	if f.typ.Equal(f.Type) {
		return v, nil
	}
	return &f.result, format.Blame(s.piece, format.Convert(&f.result, v, f.Type))
}

// among returns the positions of some rows among those that were read.
func (s *source) among(rows []int32) []int32 {
	if int(s.rows[len(s.rows)-1]) == len(s.rows)-1 {
		return rows
	}
	s.positions = column.Resize(s.positions, len(rows))
	at := 0
	for i, row := range rows {
		for s.rows[at] < row {
			at++
		}
		s.positions[i] = int32(at)
	}
	return s.positions
}

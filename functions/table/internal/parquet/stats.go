package parquet

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// stats returns what is sure of a column in a row group.
func (f *footer) stats(g *groupMeta, n *node) format.Stats {
	if n.parts != nil {
		return format.Stats{NoNulls: n.defined == 0}
	}
	l, stored := f.leaves[n.from], &g.Chunks[n.from].Meta.Stats
	s := format.Stats{
		NoNulls: n.defined == 0 || stored.Nulls.Valid && stored.Nulls.V == 0,
		AllNull: n.defined > 0 && stored.Nulls.V == g.Rows || n.typ.Kind == column.Null,
	}
	least, most := stored.Min, stored.Max
	switch {
	case s.AllNull:
		return format.Stats{AllNull: true}
	case l.physical == spec.Int96, l.typ.Kind == column.Interval: // they have no order
		return s
	case l.typ.Kind == column.Decimal && l.physical >= spec.ByteArray && missortsDecimals(f.CreatedBy):
		return s
	case least == nil && l.physical < spec.ByteArray && !l.unsigned: // the older bounds compare all as signed
		least, most = stored.SignedMin, stored.SignedMax
	}
	low, ok1 := l.bound(least)
	high, ok2 := l.bound(most)
	if !ok1 || !ok2 || math.IsNaN(high.Float) || column.Compare(l.typ, low, high) > 0 {
		return s
	}
	if l.typ.Storage() == column.Floats && (!stored.NaNs.Valid || stored.NaNs.V != 0) {
		high.Float = math.NaN() // which writers leave out, and SQL takes for the greatest
	}
	s.Bounded, s.Min, s.Max = true, low, high
	return s
}

// missortsDecimals knows the writers that compared the bytes of decimals wrongly: Arrow before version 4.
func missortsDecimals(writer string) bool {
	version, arrow := strings.CutPrefix(writer, "parquet-cpp-arrow version ")
	return strings.HasPrefix(writer, "parquet-cpp version") || arrow && len(version) > 1 && version[0] < '4' && version[1] == '.'
}

// bound decodes a least or greatest value.
func (l *leaf) bound(stored []byte) (column.Value, bool) {
	if stored == nil || l.width > 0 && len(stored) != l.width {
		return column.Value{}, false
	}
	p := plain{data: make([]byte, 0, 4+len(stored)+8)}
	if l.physical == spec.ByteArray {
		p.data = binary.LittleEndian.AppendUint32(p.data, uint32(len(stored)))
	}
	p.data = append(p.data, stored...)
	var v column.Vector
	if p.take(l, &v, pick{span: 1}) != nil {
		return column.Value{}, false
	}
	return v.Value(0), true
}

// describe sums up a column over all row groups.
func (f *footer) describe(i int) format.Column {
	n := f.columns[i]
	c := format.Column{Name: f.names[i], Type: n.typ, Doubt: n.doubt, Stats: format.Stats{NoNulls: true, AllNull: true}}
	var distinct format.Tally
	var rows, bytes int64
	for j := range f.Groups {
		g := &f.Groups[j]
		if g.Rows == 0 {
			continue
		}
		s, count, size := f.stats(g, n), int64(0), g.unpacked(n)
		if m := &g.Chunks[n.from].Meta; n.parts == nil {
			count = f.leaves[n.from].distinct(m, s)
			size = max(size, g.Rows*int64(len(s.Min.Text)+len(s.Max.Text))/2) // codes hide a text's length
		}
		distinct.Add(n.typ, s, count, g.Rows)
		c.Stats, rows, bytes = c.Union(s, n.typ), rows+g.Rows, bytes+size
	}
	if c.Distinct = distinct.Estimate(n.typ, c.Stats); n.typ.Storage() == column.Texts && rows > 0 {
		c.Width = int(min(max(bytes/rows, 1), format.MaxRowBytes))
	}
	return c
}

// unpacked returns the bytes of a column's pages once they are decompressed.
func (g *groupMeta) unpacked(n *node) (bytes int64) {
	for i := n.from; i < n.to; i++ {
		bytes += min(max(g.Chunks[i].Meta.Unpacked, 0), 1<<40)
	}
	return bytes
}

// distinct estimates a chunk's distinct values by its dictionary, or returns 0.
func (l *leaf) distinct(m *chunkMeta, s format.Stats) int64 {
	const header = 14 // bytes, about
	outgrown := slices.ContainsFunc(m.Pages, func(p spec.PageEncodingStats) bool {
		return p.PageType != spec.DictionaryPage && !isCoded(p.Encoding)
	})
	switch {
	case m.Stats.Distinct > 0:
		return min(m.Stats.Distinct, m.Values)
	case l.physical == spec.Boolean:
		return 2
	case outgrown || m.start() >= m.DataAt:
		return 0
	}
	// The dictionary has saved most of what compression has saved, since codes hardly shrink.
	stored := m.DataAt - m.start() - header
	size, width := stored+min(max(m.Unpacked-m.Stored, 0), 2*stored), l.width
	if width == 0 {
		width = 4 + (len(s.Min.Text)+len(s.Max.Text))/2
	}
	return int64(min(float64(min(max(size/int64(width), 1), m.Values)), s.Span(l.typ)))
}

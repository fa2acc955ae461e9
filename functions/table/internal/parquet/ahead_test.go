package parquet

import (
	"strings"
	"sync/atomic"
	"testing"

	"example.com/drover/functions/table/column"
)

type metered struct {
	*strings.Reader
	requests, bytes atomic.Int64
}

func (m *metered) ReadAt(p []byte, offset int64) (int, error) {
	m.requests.Add(1)
	m.bytes.Add(int64(len(p)))
	return m.Reader.ReadAt(p, offset)
}

func TestFetchingAhead(t *testing.T) {
	data := counting(t)
	f, err := readFooter(strings.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	groups := []*groupMeta{&f.Groups[0], &f.Groups[1], &f.Groups[2]}
	read := func(leaves int, budget int64) *metered {
		file, chunks := &metered{Reader: strings.NewReader(data)}, []*chunk{{leaf: f.leaves[0]}, {leaf: f.leaves[1]}, {leaf: f.leaves[2]}}
		a := newAhead(file, groups, chunks, budget)
		defer a.close()
		for i, g := range groups {
			for leaf, c := range chunks {
				c.open(a.leaf(leaf), &g.Chunks[leaf].Meta)
			}
			for base := int64(0); base < g.Rows; base += column.BatchRows {
				row := int64(i)*groupRows + base
				a.advance(row)
				for leaf, c := range chunks[:leaves] {
					v, err := (&flat{chunk: c}).read(base, column.All(1))
					if err != nil || leaf == 0 && v.Ints[0] != row || a.held > budget {
						t.Fatalf("row %d: %v, holding %d bytes", row, err, a.held)
					}
				}
			}
		}
		return file
	}
	if file := read(3, 64<<20); file.requests.Load() > 6 || file.bytes.Load() > int64(len(data))*11/10 {
		t.Errorf("all columns took %d requests for %d bytes", file.requests.Load(), file.bytes.Load())
	}
	if file := read(3, 512<<10); file.bytes.Load() > int64(len(data))*3/2 {
		t.Errorf("with little memory, %d bytes were read of %d", file.bytes.Load(), len(data))
	}
	var first int64
	for _, g := range groups {
		first += g.Chunks[0].Meta.Stored
	}
	if file := read(1, 64<<20); file.bytes.Load() != first {
		t.Errorf("the first column has %d bytes, and %d were read", first, file.bytes.Load())
	}
}

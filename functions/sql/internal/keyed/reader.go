// Package keyed reads and loads keyed tables for SQL.
//
// A cell holds bytes. A loaded value is stored as its text, and the table's schema
// remembers its type, as which the text is read again.
package keyed

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/sorted"
)

// Key names the column of the rows' keys. In a table of too many columns to list, All names one of JSON that holds them.
const Key, All = "row", "columns"

// Is reports whether a piece is of a keyed table.
func Is(p *mr.Piece) bool { return strings.HasPrefix(p.Path, mr.TableScheme) }

// columnsOf returns a table's columns as SQL has them, and the name of each one's cells.
func columnsOf(s sorted.Schema) (columns []format.Column, stored []string) {
	text := func(binary bool) column.Type {
		if binary {
			return column.Bytes.Type()
		}
		return column.Text.Type()
	}
	columns, stored = []format.Column{{Name: Key, Type: text(s.BinaryKeys), Stats: format.Stats{NoNulls: true}}}, []string{""}
	if s.More {
		return append(columns, format.Column{Name: All, Type: column.JSON.Type()}), append(stored, "")
	}
	taken := map[string]bool{Key: true}
	for _, c := range s.Columns {
		taken[c.Name] = true
	}
	for _, c := range s.Columns {
		shown := format.Column{Name: c.Name, Type: c.Type, Provisional: c.Mixed}
		if c.Binary || c.Type.Kind == column.Null || c.Type.Kind == column.Text {
			shown.Type, shown.Provisional = text(c.Binary), false
		}
		for format.Fold(c.Name) == Key && (shown.Name == c.Name || taken[shown.Name]) {
			shown.Name += "_"
		}
		columns, stored = append(columns, shown), append(stored, c.Name)
	}
	return columns, stored
}

func describe(p *mr.Piece, table *sorted.Snapshot) *format.File {
	f := &format.File{Path: p.Path, Kind: format.Keyed, Size: p.Size, How: "a keyed table"}
	f.Columns, _ = columnsOf(table.Schema)
	_, f.Rows = table.Totals()
	f.Columns[0].Distinct = f.Rows
	return f
}

// Describe is that of a [format.Reader].
func Describe(p *mr.Piece, _ mr.Options) (*format.File, error) {
	table, err := sorted.OpenSnapshot(p, p.Size)
	if err != nil {
		return nil, err
	}
	return describe(p, table), nil
}

// scan calls fn for the rows of a piece that lie in some ranges or, for nil, all of them.
func scan(t *mr.Task, p *mr.Piece, table *sorted.Snapshot, ranges []cells.Range, fn func(string, []cells.Cell) error) (err error) {
	own, some := table.Keys(p.Offset, p.Length)
	selected, _ := cells.RangeOf(p.Path) // the location has been parsed
	if own = own.Within(selected); ranges == nil {
		ranges = []cells.Range{{}}
	}
	stack := table.Stack(0, len(table.Runs))
	for i := 0; some && err == nil && i < len(ranges); i++ {
		failure := stack.Scan(t.Context(), own.Within(ranges[i]), func(key string, row []cells.Cell) bool {
			err = fn(key, row)
			return err == nil
		})
		err = cmp.Or(failure, err)
	}
	return err
}

// Survey makes text of the columns to which a put has written what is not of their type.
func Survey(t *mr.Task, p *mr.Piece) (*format.File, error) {
	table, err := sorted.OpenSnapshot(p, p.Size)
	if err != nil {
		return nil, err
	}
	f := describe(p, table)
	_, stored := columnsOf(table.Schema)
	doubtful, parsers := map[string]int{}, make([]parser, len(stored))
	for i, c := range f.Columns {
		if c.Provisional {
			doubtful[stored[i]], parsers[i] = i, newParser(c.Type, true)
		}
	}
	return f, scan(t, p, table, nil, func(key string, row []cells.Cell) error {
		for _, c := range cells.Select(row, nil, 1) {
			if i, ok := doubtful[c.Column]; ok {
				if _, fits := parsers[i].parse(c.Value); !fits {
					f.Columns[i].Type, f.Columns[i].Because = column.Text.Type(), fmt.Sprintf("row %.60q of %s has %.60q", key, p.Path, c.Value)
					delete(doubtful, c.Column)
				}
			}
		}
		return nil
	})
}

// Scan is that of a [format.Reader], for the keys in some ranges or, with nil, all.
func Scan(p *mr.Piece, request *format.Request, keys []cells.Range, fn func(format.Rows) error) error {
	table, err := sorted.OpenSnapshot(p, p.Size)
	if err != nil {
		return err
	}
	columns, stored := columnsOf(table.Schema)
	b := &batch{path: p.Path, request: request, slots: make([]int, len(request.Fields)), byName: map[string]int{}}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	for i, field := range request.Fields {
		at := format.Find(names, field.Name)
		switch b.parsers = append(b.parsers, newParser(field.Type, at >= 0 && columns[at].Provisional)); {
		case at == 0:
		case at > 0 && table.Schema.More:
			b.slots[i], b.whole = wholeSlot, true
		case at > 0 && b.byName[stored[at]] > 0:
			b.slots[i] = b.byName[stored[at]]
		default:
			if b.slots[i] = wholeSlot + 1 + i; at > 0 {
				b.byName[stored[at]] = b.slots[i]
			}
		}
	}
	b.texts, b.vectors = make([][]text, wholeSlot+1+len(b.slots)), make([]column.Vector, len(b.slots))
	err = scan(request.Task, p, table, keys, func(key string, row []cells.Cell) error {
		if b.add(key, row); b.rows < column.BatchRows && len(b.data) < batchBytes {
			return nil
		}
		defer b.clear()
		return fn(b)
	})
	if err == nil && b.rows > 0 {
		return fn(b)
	}
	return err
}

const (
	batchBytes         = 1 << 20
	keySlot, wholeSlot = 0, 1
)

// A batch is [format.Rows] that holds the text of the cells that are wanted, in a slot for each column.
type batch struct {
	path    string
	request *format.Request
	slots   []int // of each field
	parsers []parser
	byName  map[string]int
	recent  []named // the cells of the last row, which the next is likely to have too
	whole   bool

	rows    int
	data    []byte
	texts   [][]text // by slot and row; a slot's last rows may be left off
	vectors []column.Vector
}

type named struct {
	name string
	slot int // or 0 if it is not wanted
}

// A text is a range of a batch's data. The zero one is NULL.
type text struct{ start, end uint32 }

func (b *batch) clear() {
	b.rows, b.data = 0, b.data[:0]
	for i := range b.texts {
		b.texts[i] = b.texts[i][:0]
	}
}

// note gives the row in hand, in a slot, the data from a position on.
func (b *batch) note(slot, start int) {
	for len(b.texts[slot]) < b.rows {
		b.texts[slot] = append(b.texts[slot], text{})
	}
	b.texts[slot] = append(b.texts[slot], text{uint32(start), uint32(len(b.data))})
}

// add puts the key first, so that no value begins at 0.
func (b *batch) add(key string, row []cells.Cell) {
	start := len(b.data)
	b.data = append(b.data, key...)
	if b.note(keySlot, start); b.whole {
		start = len(b.data)
		b.data = cells.AppendColumns(b.data, row)
		b.note(wholeSlot, start)
	}
	for i := 0; i < len(row) && len(b.byName) > 0; i++ {
		c := &row[i]
		if i >= len(b.recent) || b.recent[i].name != c.Column {
			b.recent = append(b.recent[:i], named{strings.Clone(c.Column), b.byName[c.Column]})
		}
		if slot := b.recent[i].slot; slot > 0 && len(b.texts[slot]) <= b.rows { // or else it is an older version
			start = len(b.data)
			b.data = append(b.data, c.Value...)
			b.note(slot, start)
		}
	}
	b.rows++
}

func (b *batch) Len() int { return b.rows }

func (b *batch) Column(i int, rows []int32) (*column.Vector, error) {
	v, ty, texts, data := &b.vectors[i], b.request.Fields[i].Type, b.texts[b.slots[i]], column.Borrow(b.data)
	v.Reset(ty, ty.Storage(), len(rows))
	for n, row := range rows {
		if int(row) >= len(texts) || texts[row].end == 0 {
			v.Set(n, column.NullValue)
			continue
		}
		cell := data[texts[row].start:texts[row].end]
		value, fits := b.parsers[i].parse(cell)
		if !fits {
			return nil, b.misfit(i, row, cell)
		}
		v.Set(n, value)
	}
	return v, nil
}

func (b *batch) misfit(i int, row int32, cell string) error {
	key, field := b.texts[keySlot][row], b.request.Fields[i]
	err := fmt.Errorf("%s: row %.60q has %.60q as %s, which is not %s", b.path, b.data[key.start:key.end], cell, field.Name, field.Type)
	if b.request.Provisional {
		return fmt.Errorf("%w: %w", format.ErrMisfit, err)
	}
	return mr.Fatal(err)
}

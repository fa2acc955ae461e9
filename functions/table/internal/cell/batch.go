package cell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Field is a column of a [Batch].
type Field struct {
	column.Field
	Convention

	// Convert takes a cell as the file has it, which is not empty. Its error is a [*Fault].
	Convert func(raw string) (column.Value, error)
	// Bare says that a cell that begins with no quote, apostrophe or space is its own text.
	Bare bool

	// Cells has a place for each row, which the reader fills. An empty one is NULL.
	Cells []string
	// Slack says that each is followed by the memory that package slack needs.
	Slack bool
	// Copied says that the cells are only passed on, so that codes would not help.
	Copied bool

	coder        coder
	roomy        bool // the task has memory for a large coder
	vector, some column.Vector
	whole        bool // vector has all the rows
}

// A Piece is what a batch needs of an [mr.Piece].
type Piece interface {
	Reject(line int64, record []byte, reason error) error
	Position(line int64) string
}

// A Batch holds rows as their file has them, and is the [format.Rows] that
// converts them as they are asked for.
type Batch struct {
	Fields  []Field
	Records []string // one for each row
	Lines   []int64

	// Size is how many rows the reader has put in. Each slice has a place for [Batch.Room].
	Size int

	request *format.Request
	piece   Piece
	deliver func(format.Rows) error
}

// NewBatch returns a batch that hands its rows to fn.
func NewBatch(fields []Field, r *format.Request, piece Piece, fn func(format.Rows) error) *Batch {
	for i := range fields {
		fields[i].roomy = r.Task != nil && int64(len(fields))*maxCoder <= r.Task.Memory/8
	}
	return &Batch{Fields: fields, request: r, piece: piece, deliver: fn}
}

// Room returns how many rows the batch has places for.
func (b *Batch) Room() int { return len(b.Lines) }

// MakeRoom is called when the batch has none. It grows a small one, and flushes a large one.
func (b *Batch) MakeRoom() error {
	const fewest, mostCells = 32, 1 << 18
	if b.Room() == column.BatchRows || b.Room()*len(b.Fields) >= mostCells {
		return b.Flush()
	}
	more := max(3*b.Room(), fewest)
	b.Records, b.Lines = append(b.Records, make([]string, more)...), append(b.Lines, make([]int64, more)...)
	for i := range b.Fields {
		b.Fields[i].Cells = append(b.Fields[i].Cells, make([]string, more)...)
	}
	return nil
}

// Flush hands on the rows, without those that are rejected, and empties the batch.
func (b *Batch) Flush() error {
	err := b.screen()
	if err == nil && b.Size > 0 {
		err = b.deliver(b)
	}
	b.Size = 0
	return err
}

// screen converts at once the fields whose cells may be rejected, since no row can be taken back.
func (b *Batch) screen() error {
	r := b.request
	var reasons map[int]error
	for i := range b.Fields {
		f := &b.Fields[i]
		if f.whole = false; f.Role == Inferred && (r.Provisional || r.Task != nil && r.Task.MaxRejects == 0) {
			continue
		}
		err := f.convert(column.All(b.Size), func(row int, fault *Fault) error {
			if fault.Near && f.Role != Declared && r.Provisional {
				return b.fail(f, row, fault)
			}
			if reasons == nil {
				reasons = map[int]error{}
			}
			reasons[row] = cmp.Or(reasons[row], fmt.Errorf("%s: %w", f.Name, fault))
			return nil
		})
		if f.whole = true; err != nil {
			return err
		}
	}
	if reasons == nil {
		return nil
	}
	kept := 0
	for row := range b.Size {
		if reason := reasons[row]; reason != nil {
			if err := b.piece.Reject(b.Lines[row], []byte(b.Records[row]), reason); err != nil {
				return err
			}
			continue
		}
		b.Records[kept], b.Lines[kept] = b.Records[row], b.Lines[row]
		for i := range b.Fields {
			b.Fields[i].Cells[kept], b.Fields[i].whole = b.Fields[i].Cells[row], false
		}
		kept++
	}
	b.Size = kept
	return nil
}

func (b *Batch) fail(f *Field, row int, fault *Fault) error {
	if b.request.Provisional {
		return fmt.Errorf("%w: %s: %w", format.ErrMisfit, f.Name, fault)
	}
	return mr.Fatal(fmt.Errorf("%s: %s: %w", b.piece.Position(b.Lines[row]), f.Name, fault))
}

// Len implements [format.Rows].
func (b *Batch) Len() int { return b.Size }

// Column implements [format.Rows].
func (b *Batch) Column(i int, rows []int32) (*column.Vector, error) {
	f := &b.Fields[i]
	switch {
	case f.whole && len(rows) == b.Size:
		return &f.vector, nil
	case f.whole:
		f.some.Gather(&f.vector, rows)
		return &f.some, nil
	}
	err := f.convert(rows, func(row int, fault *Fault) error { return b.fail(f, row, fault) })
	f.whole = err == nil && len(rows) == b.Size
	return &f.vector, err
}

// convert fills the field's vector. A cell with a fault is NULL, if blame lets it pass.
func (f *Field) convert(rows []int32, blame func(row int, fault *Fault) error) error {
	if f.Type.Kind == column.Text && f.Slack && !f.Copied && f.coder.code(f, rows) {
		return nil
	}
	v, held := &f.vector, f.Type.Storage()
	if f.Type.Kind == column.Decimal {
		held = column.Ints
	}
	v.Reset(f.Type, held, len(rows))
	for i := 0; i < len(rows); i++ {
		if i += f.plain(i, rows[i:]); i == len(rows) {
			break
		}
		value := column.NullValue
		if raw := f.Cells[rows[i]]; raw != "" {
			var err error
			if value, err = f.Convert(raw); err != nil {
				fault, _ := errors.AsType[*Fault](err)
				if err := blame(int(rows[i]), fault); err != nil {
					return err
				}
				value = column.NullValue
			}
		}
		if f.Type.Kind == column.Decimal && v.Held == column.Ints {
			var narrow bool
			if value.Int, narrow = value.Digits().Narrow(); !narrow {
				*v = *v.Plain(&column.Vector{Wides: v.Wides, Ints: slices.Clip(v.Ints)})
			}
		}
		v.Set(i, value)
	}
	return nil
}

// plain takes a fast path for the vector's values from one on, and returns how many it set.
func (f *Field) plain(from int, rows []int32) int {
	v := &f.vector
	switch kind := f.Type.Kind; {
	case !f.Bare:
	case kind == column.Text:
		return plainTexts(v.Texts[from:], f.Cells, rows)
	case f.layout != "":
	case kind == column.Int, kind == column.Decimal && v.Held == column.Ints:
		fraction := int(f.Type.Scale)
		if f.mark != '.' {
			fraction = 0
		}
		return plainDecimals(v.Ints[from:], f.Cells, rows, f.Type, fraction, f.Slack)
	case kind == column.Double && f.mark == '.':
		return plainDoubles(v.Floats[from:], f.Cells, rows)
	case kind == column.Date:
		return plainDates(v.Ints[from:], f.Cells, rows)
	case kind == column.Timestamp, kind == column.TimestampTZ:
		return plainInstants(v.Ints[from:], f.Cells, rows, kind == column.TimestampTZ)
	}
	return 0
}

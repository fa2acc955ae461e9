package column

import (
	"slices"
	"unsafe"
)

// BatchRows is the most rows of a batch that passes between operators.
const BatchRows = 2048

// A Batch is some rows, as columns of that length. It may have no column.
//
// Whoever is handed a batch or a vector only borrows it: it may not be changed,
// and it is valid, with the bytes of its Texts, until the call returns or its
// maker is called again. A [Builder] makes copies that last.
type Batch struct {
	Len     int
	Columns []*Vector
}

// A Vector is a column of values. Held names the one slice that has them.
// That is the type's own storage, except that any Decimal may be in Ints while
// its values fit, and that Texts may be in Codes.
type Vector struct {
	Type Type
	Held Storage

	// Nulls is empty if no value is NULL. Otherwise it marks them, and their
	// places hold anything that is safe to read: any number, a valid code.
	Nulls []bool

	Ints   []int64
	Floats []float64
	Texts  []string
	Wides  []Wide

	Codes []int32
	Dict  *Dict
}

// A Dict is what codes stand for. It is not empty, and may have repeats. It
// never changes and its bytes are its own, so it may be kept, and what is worked
// out from it holds for as long as vectors have the same pointer.
type Dict struct{ Texts []string }

// Len returns the number of values.
func (v *Vector) Len() int {
	switch v.Held {
	case Floats:
		return len(v.Floats)
	case Texts:
		return len(v.Texts)
	case Wides:
		return len(v.Wides)
	case Codes:
		return len(v.Codes)
	}
	return len(v.Ints)
}

// HasNulls reports whether Nulls is in use.
func (v *Vector) HasNulls() bool { return len(v.Nulls) > 0 }

// IsNull reports whether value i is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// Text returns value i of a vector of Texts or Codes.
func (v *Vector) Text(i int) string {
	if v.Held == Codes {
		return v.Dict.Texts[v.Codes[i]]
	}
	return v.Texts[i]
}

// Wide returns value i of a vector of Wides or Ints.
func (v *Vector) Wide(i int) Wide {
	if v.Held == Wides {
		return v.Wides[i]
	}
	return Widen(v.Ints[i])
}

// Value returns value i, whose Text is borrowed.
func (v *Vector) Value(i int) Value {
	if v.IsNull(i) {
		return NullValue
	}
	switch v.Type.Storage() {
	case Floats:
		return Value{Float: v.Floats[i]}
	case Texts:
		return Value{Text: v.Text(i)}
	case Wides:
		return Value{Wide: v.Wide(i)}
	}
	return Value{Int: v.Ints[i]}
}

// Resize returns s with a length of n, and any content.
func Resize[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n, max(n, min(2*cap(s), BatchRows)))
}

// Zeros is make for a table that is read before it is written. A new page that is first read
// is faulted in twice, and the second time interrupts every core.
func Zeros[T any](n int) []T {
	s := make([]T, n)
	for i := 0; i < n; i += max(4096/int(unsafe.Sizeof(s[0])), 1) {
		s[i] = *new(T)
	}
	return s
}

// Reset makes v hold n values that are not NULL, for its owner to fill in. It
// reuses v's slices, so v must not be the target of [Vector.Slice].
func (v *Vector) Reset(t Type, held Storage, n int) {
	v.Type, v.Held, v.Nulls, v.Dict = t, held, v.Nulls[:0], nil
	switch held {
	case Floats:
		v.Floats = Resize(v.Floats, n)
	case Texts:
		v.Texts = Resize(v.Texts, n)
	case Wides:
		v.Wides = Resize(v.Wides, n)
	case Codes:
		v.Codes = Resize(v.Codes, n)
	default:
		v.Ints = Resize(v.Ints, n)
	}
}

// SetNull makes value i NULL.
func (v *Vector) SetNull(i int) {
	if len(v.Nulls) == 0 {
		v.Nulls = Resize(v.Nulls, v.Len())
		clear(v.Nulls)
	}
	v.Nulls[i] = true
}

// Set fills in value i of a vector in its type's own storage. It borrows the text.
func (v *Vector) Set(i int, value Value) {
	if value.Null {
		v.SetNull(i)
	} else if v.HasNulls() {
		v.Nulls[i] = false
	}
	switch v.Held {
	case Floats:
		v.Floats[i] = value.Float
	case Texts:
		v.Texts[i] = value.Text
	case Wides:
		v.Wides[i] = value.Wide
	default:
		v.Ints[i] = value.Int
	}
}

// Repeat returns a vector of one value, n times.
func Repeat(t Type, value Value, n int) *Vector {
	v := &Vector{Type: t, Held: t.Storage()}
	if value.Null {
		v.Nulls = slices.Repeat([]bool{true}, n)
	}
	narrow, fits := value.Digits().Narrow()
	switch {
	case v.Held == Floats:
		v.Floats = slices.Repeat([]float64{value.Float}, n)
	case v.Held == Texts:
		v.Held, v.Codes, v.Dict = Codes, make([]int32, n), &Dict{[]string{value.Text}}
	case t.Kind == Interval || !fits:
		v.Wides = slices.Repeat([]Wide{value.Wide}, n)
	default:
		v.Held, v.Ints = Ints, slices.Repeat([]int64{narrow}, n)
	}
	return v
}

// Slice makes v a view of src's values from one position up to another.
func (v *Vector) Slice(src *Vector, from, to int) {
	view := Vector{Type: src.Type, Held: src.Held, Dict: src.Dict}
	if src.HasNulls() {
		view.Nulls = src.Nulls[from:to:to]
	}
	switch src.Held {
	case Floats:
		view.Floats = src.Floats[from:to:to]
	case Texts:
		view.Texts = src.Texts[from:to:to]
	case Wides:
		view.Wides = src.Wides[from:to:to]
	case Codes:
		view.Codes = src.Codes[from:to:to]
	default:
		view.Ints = src.Ints[from:to:to]
	}
	*v = view
}

// Gather makes v hold src's values at some positions. It borrows their texts.
func (v *Vector) Gather(src *Vector, rows []int32) {
	v.Reset(src.Type, src.Held, len(rows))
	v.Dict = src.Dict
	v.GatherNulls(src, rows)
	switch src.Held {
	case Floats:
		Gather(v.Floats, src.Floats, rows)
	case Texts:
		Gather(v.Texts, src.Texts, rows)
	case Wides:
		Gather(v.Wides, src.Wides, rows)
	case Codes:
		Gather(v.Codes, src.Codes, rows)
	default:
		Gather(v.Ints, src.Ints, rows)
	}
}

// GatherNulls is the part of Gather that marks NULLs.
func (v *Vector) GatherNulls(src *Vector, rows []int32) {
	if src.HasNulls() {
		v.Nulls = Resize(v.Nulls, len(rows))
		if Gather(v.Nulls, src.Nulls, rows); !slices.Contains(v.Nulls, true) {
			v.Nulls = v.Nulls[:0]
		}
	}
}

// Gather sets dst[i] to src[rows[i]].
func Gather[T any](dst, src []T, rows []int32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Plain returns v in its type's own storage: v itself, or else scratch.
func (v *Vector) Plain(scratch *Vector) *Vector {
	own := v.Type.Storage()
	if v.Held == own {
		return v
	}
	scratch.Reset(v.Type, own, v.Len())
	scratch.Nulls = append(scratch.Nulls, v.Nulls...)
	if v.Held == Codes {
		Gather(scratch.Texts, v.Dict.Texts, v.Codes)
		return scratch
	}
	for i, n := range v.Ints {
		scratch.Wides[i] = Widen(n)
	}
	return scratch
}

// Gather makes b hold some rows of src. It borrows their texts.
func (b *Batch) Gather(src *Batch, rows []int32) {
	for i, v := range b.shape(len(src.Columns), len(rows)) {
		v.Gather(src.Columns[i], rows)
	}
}

// Slice makes b a view of src's rows from one position up to another.
func (b *Batch) Slice(src *Batch, from, to int) {
	for i, v := range b.shape(len(src.Columns), to-from) {
		v.Slice(src.Columns[i], from, to)
	}
}

func (b *Batch) shape(columns, rows int) []*Vector {
	for len(b.Columns) < columns {
		b.Columns = append(b.Columns, new(Vector))
	}
	b.Len, b.Columns = rows, b.Columns[:columns]
	return b.Columns
}

// Each calls fn with views of b's rows, at most [BatchRows] at a time.
func (b *Batch) Each(fn func(*Batch) error) error {
	var view Batch
	for from := 0; from < b.Len; from += BatchRows {
		view.Slice(b, from, min(from+BatchRows, b.Len))
		if err := fn(&view); err != nil {
			return err
		}
	}
	return nil
}

var allRows = func() (rows [BatchRows]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// All returns the positions of a batch's n rows, which are not to be changed.
func All(n int) []int32 { return allRows[:n:n] }

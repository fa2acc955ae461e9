package column

import (
	"slices"
	"unsafe"
)

// An Arena keeps copies of texts in a few large allocations.
type Arena struct {
	chunk       []byte
	bytes, used int64
}

const minChunk, maxChunk = 256, 256 << 10

// Keep returns a copy of s that lasts until Reset.
func (a *Arena) Keep(s string) string {
	if len(s) > cap(a.chunk)-len(a.chunk) {
		a.chunk = make([]byte, 0, max(len(s), min(max(2*cap(a.chunk), minChunk), maxChunk)))
		a.bytes += int64(cap(a.chunk))
	}
	at := len(a.chunk)
	a.used += int64(len(s))
	a.chunk = append(a.chunk, s...)
	return Borrow(a.chunk[at:])
}

// Bytes returns the memory that the arena has taken.
func (a *Arena) Bytes() int64 { return a.bytes }

// Reset ends the life of every copy, and reuses their memory.
func (a *Arena) Reset() { *a = Arena{chunk: a.chunk[:0], bytes: int64(cap(a.chunk))} }

// Borrow returns b as a string, which is valid while b is unchanged.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Lend returns s as bytes, which must not be changed.
func Lend(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// A Builder gathers copies of values into a vector of any length. It keeps
// codes for as long as they are of one dictionary, and decimals narrow for as
// long as they fit.
type Builder struct {
	Vector
	arena Arena
}

// NewBuilder returns an empty builder.
func NewBuilder(t Type) *Builder {
	b := &Builder{Vector: Vector{Type: t}}
	b.Clear()
	return b
}

// Clear empties the builder, and ends the life of what it held.
func (b *Builder) Clear() {
	held := b.Type.Storage()
	if b.Type.Kind == Decimal {
		held = Ints
	}
	b.Reset(b.Type, held, 0)
	b.arena.Reset()
}

// Append adds src's values at some positions or, for nil, all of them.
func (b *Builder) Append(src *Vector, rows []int32) {
	had, n := b.Len(), len(rows)
	if rows == nil {
		n = src.Len()
	}
	if n == 0 {
		return
	}
	if had == 0 && src.Held == Codes {
		b.Held, b.Codes, b.Dict = Codes, b.Codes[:0], src.Dict
	} else if b.Held != src.Held && src.Held != Ints || b.Dict != src.Dict {
		b.plain()
	}
	if src.HasNulls() {
		b.Nulls = appendRows(pad(b.Nulls, had), src.Nulls, rows)
	} else if b.HasNulls() {
		b.Nulls = pad(b.Nulls, had+n)
	}
	switch b.Held {
	case Ints:
		b.Ints = appendRows(b.Ints, src.Ints, rows)
	case Floats:
		b.Floats = appendRows(b.Floats, src.Floats, rows)
	case Codes:
		b.Codes = appendRows(b.Codes, src.Codes, rows)
	case Wides:
		b.Wides = grow(b.Wides, n)
		for i := range n {
			b.Wides = append(b.Wides, src.Wide(at(rows, i)))
		}
	default:
		b.Texts = grow(b.Texts, n)
		for i := range n {
			text := ""
			if row := at(rows, i); !src.IsNull(row) {
				text = b.arena.Keep(src.Text(row))
			}
			b.Texts = append(b.Texts, text)
		}
	}
}

// Add adds one value.
func (b *Builder) Add(v Value) {
	narrow, fits := v.Digits().Narrow()
	if b.Held == Codes || !fits {
		b.plain()
	}
	if v.Null || b.HasNulls() {
		b.Nulls = append(pad(b.Nulls, b.Len()), v.Null)
	}
	switch b.Held {
	case Floats:
		b.Floats = append(b.Floats, v.Float)
	case Texts:
		b.Texts = append(b.Texts, b.arena.Keep(v.Text))
	case Wides:
		b.Wides = append(b.Wides, v.Digits())
	default:
		b.Ints = append(b.Ints, narrow)
	}
}

// plain moves what the builder holds to its type's own storage.
func (b *Builder) plain() {
	coded := b.Held == Codes
	b.Vector = *b.Plain(&Vector{Texts: b.Texts, Wides: b.Wides})
	if coded { // or each dictionary would stay in memory, uncounted
		for i, text := range b.Texts {
			b.Texts[i] = b.arena.Keep(text)
		}
	}
}

// Bytes returns the memory that the builder has taken, apart from a dictionary.
func (b *Builder) Bytes() int64 {
	return b.arena.bytes + int64(cap(b.Nulls)+4*cap(b.Codes)+8*(cap(b.Ints)+cap(b.Floats))+16*(cap(b.Texts)+cap(b.Wides)))
}

func at(rows []int32, i int) int {
	if rows == nil {
		return i
	}
	return int(rows[i])
}

// grow makes room for n more, by doubling: append's smaller steps copy too often.
func grow[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}

func pad(marks []bool, n int) []bool { return append(marks, make([]bool, n-len(marks))...) }

func appendRows[T any](dst, src []T, rows []int32) []T {
	if rows == nil {
		return append(grow(dst, len(src)), src...)
	}
	had := len(dst)
	dst = grow(dst, len(rows))[:had+len(rows)]
	Gather(dst[had:], src, rows)
	return dst
}

// A Store gathers copies of rows. Its Batch may be of any length.
type Store struct {
	Batch
	builders []*Builder
}

// NewStore returns an empty store of columns of some types.
func NewStore(types []Type) *Store {
	s := &Store{}
	for _, t := range types {
		b := NewBuilder(t)
		s.builders, s.Columns = append(s.builders, b), append(s.Columns, &b.Vector)
	}
	return s
}

// Append adds src's rows at some positions or, for nil, all of them.
func (s *Store) Append(src *Batch, rows []int32) {
	for i, b := range s.builders {
		b.Append(src.Columns[i], rows)
	}
	if s.Len += len(rows); rows == nil {
		s.Len += src.Len
	}
}

// Add adds one row.
func (s *Store) Add(row ...Value) {
	for i, b := range s.builders {
		b.Add(row[i])
	}
	s.Len++
}

// Clear empties the store, and ends the life of what it held.
func (s *Store) Clear() {
	for _, b := range s.builders {
		b.Clear()
	}
	s.Len = 0
}

// Bytes returns the memory that the store has taken.
func (s *Store) Bytes() (n int64) {
	for _, b := range s.builders {
		n += b.Bytes()
	}
	return n
}

// Used returns about how many bytes the rows take, without the room that is kept for more.
func (s *Store) Used() (n int64) {
	for _, b := range s.builders {
		n += b.arena.used + int64(s.Len)*[...]int64{Ints: 8, Floats: 8, Texts: 16, Wides: 16, Codes: 4}[b.Held]
	}
	return n
}

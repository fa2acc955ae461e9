package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"
	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
)

// A dictionary grows to either limit, and the values after that are plain.
const (
	dictionaryEntries = 1 << 16
	dictionaryBytes   = 1 << 20
)

// An encoder turns a chunk's values into codes or the PLAIN encoding. Booleans take a byte each.
type encoder struct {
	*leaf
	plain []byte
	codes []int32
	coded bool

	entries []byte  // the dictionary
	ends    []int32 // of its entries
	numbers map[int64]int32
	texts   map[string]int32

	least, most column.Value
	seen, nan   bool

	words []int64
}

func (e *encoder) reset() {
	clear(e.numbers)
	clear(e.texts)
	e.entries, e.ends, e.coded, e.seen, e.nan = e.entries[:0], e.ends[:0], e.physical != spec.Boolean, false, false
}

func (e *encoder) full() bool {
	return len(e.ends) >= dictionaryEntries || len(e.entries) >= dictionaryBytes
}

// enter gives a code to the entry that was just appended.
func (e *encoder) enter() int32 {
	e.ends = append(e.ends, int32(len(e.entries)))
	return int32(len(e.ends) - 1)
}

// dropDictionary makes the values plain, of which none has been written yet.
func (e *encoder) dropDictionary() {
	for _, code := range e.codes {
		start := int32(0)
		if code > 0 {
			start = e.ends[code-1]
		}
		e.plain = append(e.plain, e.entries[start:e.ends[code]]...)
	}
	e.codes, e.entries, e.ends, e.coded = e.codes[:0], e.entries[:0], e.ends[:0], false
}

func (e *encoder) note(least, most column.Value) {
	if !e.seen || column.Compare(e.typ, least, e.least) < 0 {
		e.least, e.least.Text = least, strings.Clone(least.Text)
	}
	if !e.seen || column.Compare(e.typ, most, e.most) > 0 {
		e.most, e.most.Text = most, strings.Clone(most.Text)
	}
	e.seen = true
}

// encode takes values that are not NULL.
func (e *encoder) encode(v *column.Vector) error {
	switch n := v.Len(); {
	case n == 0:
	case e.typ.Storage() == column.Ints:
		least, most := slices.Min(v.Ints), slices.Max(v.Ints)
		if e.physical == spec.Int32 && (least < math.MinInt32 || most > math.MaxInt32) {
			return fmt.Errorf("a value is out of the range of %s", e.typ)
		}
		e.note(column.Value{Int: least}, column.Value{Int: most})
		e.encodeWords(v.Ints)
	case e.typ.Storage() == column.Floats:
		least, most := slices.Min(v.Floats), slices.Max(v.Floats)
		e.note(column.Value{Float: least}, column.Value{Float: most})
		e.nan, e.words = e.nan || math.IsNaN(least), column.Resize(e.words, n)
		for i, f := range v.Floats {
			e.words[i] = e.floatWord(f)
		}
		e.encodeWords(e.words)
	case e.typ.Storage() == column.Texts:
		return e.encodeTexts(v)
	default:
		var room [16]byte
		for i := range n {
			value := v.Value(i)
			stored, err := e.appendWide(room[:0], value.Wide)
			if err != nil {
				return err
			}
			if e.encodeText(column.Borrow(stored)) {
				e.note(value, value)
			}
		}
	}
	return nil
}

func (l *leaf) floatWord(f float64) int64 {
	if l.physical == spec.Float {
		return int64(math.Float32bits(float32(f)))
	}
	return int64(math.Float64bits(f))
}

func (l *leaf) appendWord(dst []byte, word int64) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(word))[:len(dst)+max(l.width, 1)]
}

func (l *leaf) appendWide(dst []byte, w column.Wide) ([]byte, error) {
	if l.typ.Kind == column.Decimal {
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(w.Hi)), w.Lo), nil
	}
	s := w.Span()
	if min(int64(s.Months), int64(s.Days), s.Micros) < 0 || s.Micros%1000 != 0 || s.Micros/1000 > math.MaxUint32 {
		return nil, fmt.Errorf("its intervals are positive and of whole milliseconds, up to 1193 hours, and this is %s; cast it to text",
			column.String(l.typ, column.Value{Wide: w}))
	}
	for _, part := range [...]uint32{uint32(s.Months), uint32(s.Days), uint32(s.Micros / 1000)} {
		dst = binary.LittleEndian.AppendUint32(dst, part)
	}
	return dst, nil
}

func (e *encoder) encodeWords(words []int64) {
	switch {
	case e.coded:
		for _, word := range words {
			code, ok := e.numbers[word]
			if !ok {
				e.entries = e.appendWord(e.entries, word)
				code = e.enter()
				e.numbers[word] = code
			}
			e.codes = append(e.codes, code)
		}
	case e.width == 8:
		e.plain = append(e.plain, unsafecast.Slice[byte](words)...)
	default:
		for _, word := range words {
			e.plain = e.appendWord(e.plain, word)
		}
	}
}

func (e *encoder) encodeTexts(v *column.Vector) error {
	least, most := v.Text(0), v.Text(0)
	for i := range v.Len() {
		s := v.Text(i)
		if !e.encodeText(s) {
			continue
		}
		if e.typ.Kind != column.Bytes && !utf8.ValidString(s) {
			return column.ErrNotUTF8
		}
		least, most = min(least, s), max(most, s)
	}
	e.note(column.Value{Text: least}, column.Value{Text: most})
	return nil
}

// encodeText returns false for a text that it has had before.
func (e *encoder) encodeText(s string) bool {
	if !e.coded {
		e.plain = e.appendText(e.plain, s)
		return true
	}
	code, known := e.texts[s]
	if !known {
		e.entries = e.appendText(e.entries, s)
		code = e.enter()
		e.texts[column.Borrow(e.entries[len(e.entries)-len(s):])] = code
	}
	e.codes = append(e.codes, code)
	return !known
}

func (l *leaf) appendText(dst []byte, s string) []byte {
	if l.width == 0 {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(s)))
	}
	return append(dst, s...)
}

// bounds returns nothing where they would mislead or be long.
func (e *encoder) bounds() (least, most []byte) {
	const longest = 1 << 10
	switch storage := e.typ.Storage(); {
	case !e.seen, e.nan, e.typ.Kind == column.Interval, max(len(e.least.Text), len(e.most.Text)) > longest:
		return nil, nil
	case storage == column.Ints:
		return e.appendWord(nil, e.least.Int), e.appendWord(nil, e.most.Int)
	case storage == column.Floats: // the least zero is -0, and the greatest +0
		low := e.least.Float
		if low == 0 {
			low = math.Copysign(0, -1)
		}
		return e.appendWord(nil, e.floatWord(low)), e.appendWord(nil, e.floatWord(e.most.Float+0))
	case storage == column.Wides:
		least, _ = e.appendWide(nil, e.least.Wide)
		most, _ = e.appendWide(nil, e.most.Wide)
		return least, most
	}
	return []byte(e.least.Text), []byte(e.most.Text)
}

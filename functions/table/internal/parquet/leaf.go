package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/google/uuid"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A leaf is a column as it is stored: values of one physical type, with levels.
type leaf struct {
	nesting
	typ      column.Type
	physical spec.Type
	width    int // of a value in bytes, or 0 for booleans and byte arrays
	unsigned bool

	// finish, if set, turns physical values into those of the type. Values of more
	// than a number's bytes come to it as Texts.
	finish func(*column.Vector) error
}

func newLeaf(e *spec.SchemaElement, at nesting) (*leaf, error) {
	l := &leaf{nesting: at, physical: e.Type.V}
	if !e.Type.Valid || l.physical < spec.Boolean || l.physical > spec.FixedLenByteArray ||
		l.physical == spec.FixedLenByteArray && e.TypeLength.V <= 0 {
		return nil, damaged("column %q has no type", at.path)
	}
	l.width = [...]int{0, 4, 8, 12, 4, 8, 0, int(e.TypeLength.V)}[l.physical]
	l.typ.Kind = [...]column.Kind{column.Bool, column.Int, column.Int, column.Timestamp, column.Float, column.Double, column.Bytes, column.Bytes}[l.physical]
	logical := annotation(e)
	if d, ok := logical.(*spec.DecimalType); ok && (l.typ.Kind == column.Int || l.typ.Kind == column.Bytes) {
		if d.Scale < 0 || d.Precision < max(d.Scale, 1) {
			return nil, damaged("column %q is a DECIMAL(%d,%d)", at.path, d.Precision, d.Scale)
		}
		l.asDecimal(int(d.Precision), int(d.Scale))
	} else if _, ok := logical.(*spec.NullType); ok && l.typ.Kind == column.Int {
		l.typ.Kind = column.Null
	}
	switch {
	case l.typ.Kind == column.Int:
		l.annotateInt(logical)
	case l.typ.Kind == column.Bytes:
		l.annotateBytes(logical)
	case l.physical == spec.Int96:
		l.finish = fromTexts(int96)
	}
	return l, nil
}

func (l *leaf) asDecimal(precision, scale int) {
	binary := l.typ.Kind == column.Bytes
	l.typ = column.DecimalOf(precision, scale)
	switch {
	case !binary:
	case precision > column.MaxDigits:
		l.typ = column.Double.Type()
		l.finish = fromTexts(func(s string) column.Value { return column.Value{Float: format.HugeDecimal(s, scale)} })
	case l.width == 0 || l.width > 8:
		l.finish = decimals
	}
}

func (l *leaf) annotateInt(logical any) {
	var unit spec.TimeUnitValue
	switch t := logical.(type) {
	case *spec.IntType:
		if l.unsigned = !t.IsSigned; l.unsigned && l.physical == spec.Int64 {
			l.typ, l.finish = column.DecimalOf(20, 0), unsigneds
		}
	case *spec.DateType:
		l.typ.Kind = column.Date
	case *spec.TimeType:
		if unit = t.Unit.Value; unit != nil {
			l.typ.Kind = column.Time
		}
	case *spec.TimestampType:
		switch unit = t.Unit.Value; {
		case unit == nil:
		case t.IsAdjustedToUTC:
			l.typ.Kind = column.TimestampTZ
		case unit.Duration() == time.Nanosecond:
			l.typ.Kind, unit = column.TimestampNS, nil
		default:
			l.typ.Kind = column.Timestamp
		}
	}
	if unit != nil && unit.Duration() != time.Microsecond {
		l.finish = func(v *column.Vector) (err error) {
			for i := 0; i < len(v.Ints) && err == nil; i++ {
				v.Ints[i], err = format.Micros(v.Ints[i], unit.Duration())
			}
			return err
		}
	}
}

func (l *leaf) annotateBytes(logical any) {
	switch logical.(type) {
	case *spec.StringType, *spec.EnumType:
		l.typ.Kind = column.Text
	case *spec.JsonType:
		l.typ.Kind = column.JSON
	case *spec.UUIDType:
		if l.width == len(uuid.UUID{}) {
			l.typ.Kind, l.finish = column.Text, fromTexts(format.UUID)
		}
	case *spec.Float16Type:
		if l.width == 2 {
			l.typ.Kind = column.Float
			l.finish = fromTexts(func(s string) column.Value {
				return column.Value{Float: float64(float16.Frombits(binary.LittleEndian.Uint16([]byte(s))).Float32())}
			})
		}
	case intervalType:
		if l.width == format.DurationBytes {
			l.typ.Kind, l.finish = column.Interval, fromTexts(format.Duration)
		}
	}
}

func fromTexts(value func(string) column.Value) func(*column.Vector) error {
	return func(v *column.Vector) error {
		texts := v.Texts
		v.Reset(v.Type, v.Type.Storage(), len(texts))
		for i, s := range texts {
			v.Set(i, value(s))
		}
		return nil
	}
}

// int96 reads the nanoseconds of a day, and the day's Julian number.
func int96(s string) column.Value {
	const epoch = 2440588
	nanos, day := int64(binary.LittleEndian.Uint64([]byte(s))), int32(binary.LittleEndian.Uint32([]byte(s[8:])))
	return column.Value{Int: (int64(day)-epoch)*column.MicrosPerDay + nanos/1000}
}

// decimals leaves them narrow if all fit.
func decimals(v *column.Vector) error {
	v.Reset(v.Type, column.Wides, len(v.Texts))
	v.Ints = column.Resize(v.Ints, len(v.Texts))
	narrow := true
	for i, s := range v.Texts {
		w, ok := format.BigEndian(s)
		n, fits := w.Narrow()
		if !fits && (!v.Type.MayBeWide() || !w.Fits(column.MaxDigits)) || !ok {
			return errors.New("a decimal has more digits than its type")
		}
		v.Wides[i], v.Ints[i], narrow = w, n, narrow && fits
	}
	if narrow {
		v.Held = column.Ints
	}
	return nil
}

func unsigneds(v *column.Vector) error {
	var all int64
	for _, n := range v.Ints {
		all |= n
	}
	if uint64(all) > math.MaxInt64 {
		v.Reset(v.Type, column.Wides, len(v.Ints))
		for i, n := range v.Ints {
			v.Wides[i] = column.Wide{Lo: uint64(n)}
		}
	}
	return nil
}

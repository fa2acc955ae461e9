package parquet

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

var errNullKey = errors.New("a map has a key that is NULL")

// A layout is the schema of a file that is being written.
type layout struct {
	elements []spec.SchemaElement
	paths    [][]string // of the leaves
}

func (l *layout) group(e spec.SchemaElement, path []string, fields []column.Field) error {
	if len(fields) == 0 {
		return errors.New("a Parquet file cannot hold a table or a struct without columns")
	}
	e.NumChildren.Set(int32(len(fields)))
	l.elements = append(l.elements, e)
	for i, name := range format.Distinct(format.Names(fields)) {
		if !utf8.ValidString(name) {
			return fmt.Errorf("the name %q: %w", name, column.ErrNotUTF8)
		}
		if err := l.field(path, name, fields[i].Type, spec.Optional); err != nil {
			return err
		}
	}
	return nil
}

func (l *layout) field(path []string, name string, t column.Type, repetition spec.FieldRepetitionType) error {
	e := annotated(t)
	e.Name, e.RepetitionType, path = name, thrift.New(repetition), append(slices.Clip(path), name)
	repeated := func(name string, children int32) []string {
		e.NumChildren.Set(1)
		l.elements = append(l.elements, e, spec.SchemaElement{Name: name, RepetitionType: thrift.New(spec.Repeated), NumChildren: thrift.New(children)})
		return append(path, name)
	}
	switch t.Kind {
	case column.Struct:
		return l.group(e, path, t.Fields)
	case column.List:
		return l.field(repeated("list", 1), "element", t.Element(), spec.Optional)
	case column.Map:
		path = repeated("key_value", 2)
		return errors.Join(l.field(path, "key", t.Element().Part(0), spec.Required), l.field(path, "value", t.Element().Part(1), spec.Optional))
	}
	l.elements, l.paths = append(l.elements, e), append(l.paths, path)
	return nil
}

// annotated returns how a type is stored, with the converted type that older readers go by.
func annotated(t column.Type) (e spec.SchemaElement) {
	const none = -1
	set := func(physical spec.Type, logical spec.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.Type, e.LogicalType.Value = thrift.Null[spec.Type]{V: physical, Valid: physical != none}, logical
		e.ConvertedType = thrift.Null[deprecated.ConvertedType]{V: converted, Valid: converted != none}
	}
	micros := spec.TimeUnit{Value: &spec.MicroSeconds{}}
	switch t.Kind {
	case column.Bool:
		set(spec.Boolean, nil, none)
	case column.Null, column.Int:
		set(spec.Int64, nil, none)
	case column.Decimal:
		set(spec.Int64, &spec.DecimalType{Scale: int32(t.Scale), Precision: int32(t.Precision)}, deprecated.Decimal)
		e.Scale, e.Precision = thrift.New(int32(t.Scale)), thrift.New(int32(t.Precision))
		if t.MayBeWide() {
			e.Type.V, e.TypeLength = spec.FixedLenByteArray, thrift.New[int32](16)
		} else if t.Precision <= 9 {
			e.Type.V = spec.Int32
		}
	case column.Float:
		set(spec.Float, nil, none)
	case column.Double:
		set(spec.Double, nil, none)
	case column.Text:
		set(spec.ByteArray, &spec.StringType{}, deprecated.UTF8)
	case column.Bytes:
		set(spec.ByteArray, nil, none)
	case column.JSON:
		set(spec.ByteArray, &spec.JsonType{}, deprecated.Json)
	case column.Date:
		set(spec.Int32, &spec.DateType{}, deprecated.Date)
	case column.Time:
		set(spec.Int64, &spec.TimeType{Unit: micros}, deprecated.TimeMicros)
	case column.Timestamp, column.TimestampTZ:
		set(spec.Int64, &spec.TimestampType{IsAdjustedToUTC: t.Kind == column.TimestampTZ, Unit: micros}, deprecated.TimestampMicros)
	case column.TimestampNS:
		set(spec.Int64, &spec.TimestampType{Unit: spec.TimeUnit{Value: &spec.NanoSeconds{}}}, none)
	case column.Interval:
		set(spec.FixedLenByteArray, nil, deprecated.Interval)
		e.TypeLength.Set(format.DurationBytes)
	case column.List:
		set(none, &spec.ListType{}, deprecated.List)
	case column.Map:
		set(none, &spec.MapType{}, deprecated.Map)
	}
	return e
}

package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A shape reads the values of one of a schema's types.
type shape struct {
	column.Type
	read func(*input) column.Value
}

// parseSchema returns a record's fields, or else one column named value.
func parseSchema(text string) (names []string, columns []shape, err error) {
	schema, err := avro.Parse(text, avro.WithLaxNames(nil))
	if err != nil {
		return nil, nil, fmt.Errorf("its Avro schema cannot be read: %w", err)
	}
	root := schema.Root().ExpandReferences()
	if root.Type != "record" {
		return members([]avro.SchemaField{{Name: "value", Type: *root}})
	}
	return members(root.Fields)
}

func members(fields []avro.SchemaField) (names []string, shapes []shape, err error) {
	for _, f := range fields {
		s, err := shapeOf(&f.Type)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		names, shapes = append(names, f.Name), append(shapes, s)
	}
	return names, shapes, nil
}

func shapeOf(n *avro.SchemaNode) (shape, error) {
	switch n.Type {
	case "null":
		return shape{read: func(*input) column.Value { return column.NullValue }}, nil
	case "boolean":
		return shape{column.Bool.Type(), func(in *input) column.Value { return column.BoolValue(in.fixed(1) != "\x00") }}, nil
	case "int", "long":
		return integer(n.LogicalType), nil
	case "float":
		return sized(column.Float, 4, func(s string) column.Value {
			return column.Value{Float: float64(math.Float32frombits(binary.LittleEndian.Uint32([]byte(s))))}
		}), nil
	case "double":
		return sized(column.Double, 8, func(s string) column.Value {
			return column.Value{Float: math.Float64frombits(binary.LittleEndian.Uint64([]byte(s)))}
		}), nil
	case "string":
		return text, nil
	case "bytes", "fixed":
		return bytesOf(n), nil
	case "enum":
		return shape{column.Text.Type(), func(in *input) (v column.Value) {
			if i, ok := in.index(len(n.Symbols)); ok {
				v.Text = n.Symbols[i]
			}
			return v
		}}, nil
	case "array":
		item, err := shapeOf(n.Items)
		return collection(column.ListOf(item.Type), item), err
	case "map":
		value, err := shapeOf(n.Values)
		return collection(column.MapOf(text.Type, value.Type), record([]string{"key", "value"}, []shape{text, value})), err
	case "record", "error":
		names, shapes, err := members(n.Fields)
		return record(names, shapes), err
	case "union":
		return union(n.Branches)
	}
	return shape{}, fmt.Errorf("the Avro type %s holds itself, which a column cannot", n.Type)
}

var text = shape{column.Type{Kind: column.Text}, func(in *input) column.Value { return column.Value{Text: in.text()} }}

func sized(kind column.Kind, size int, value func(string) column.Value) shape {
	return shape{kind.Type(), func(in *input) column.Value {
		if s := in.fixed(int64(size)); in.err == nil {
			return value(s)
		}
		return column.NullValue
	}}
}

func integer(logical string) shape {
	kind, unit := column.Int, time.Microsecond
	switch logical {
	case "date":
		kind = column.Date
	case "time-millis", "time-micros":
		kind = column.Time
	case "timestamp-millis", "timestamp-micros":
		kind = column.TimestampTZ
	case "timestamp-nanos":
		kind, unit = column.TimestampTZ, time.Nanosecond
	case "local-timestamp-millis", "local-timestamp-micros":
		kind = column.Timestamp
	case "local-timestamp-nanos":
		kind = column.TimestampNS
	}
	if kind != column.Int && strings.HasSuffix(logical, "-millis") {
		unit = time.Millisecond
	}
	return shape{kind.Type(), func(in *input) column.Value {
		n, err := format.Micros(in.long(), unit)
		if err != nil {
			in.fail(err)
		}
		return column.Value{Int: n}
	}}
}

func bytesOf(n *avro.SchemaNode) shape {
	read, fixed := (*input).text, n.Type == "fixed"
	if fixed {
		read = func(in *input) string { return in.fixed(int64(n.Size)) }
	}
	switch decimal := n.LogicalType == "decimal" && n.Scale >= 0 && n.Precision >= max(n.Scale, 1); {
	case decimal && n.Precision > column.MaxDigits:
		return shape{column.Double.Type(), func(in *input) column.Value { return column.Value{Float: format.HugeDecimal(read(in), n.Scale)} }}
	case decimal:
		t := column.DecimalOf(n.Precision, n.Scale)
		return shape{t, func(in *input) column.Value {
			digits, ok := format.BigEndian(read(in))
			if !ok || !digits.Fits(n.Precision) {
				in.fail(errors.New("a decimal has more digits than its type"))
			}
			return column.DecimalValue(t, digits)
		}}
	case fixed && n.LogicalType == "duration" && n.Size == format.DurationBytes:
		return sized(column.Interval, n.Size, format.Duration)
	case fixed && n.LogicalType == "uuid" && n.Size == len(uuid.UUID{}):
		return sized(column.Text, n.Size, format.UUID)
	}
	return shape{column.Bytes.Type(), func(in *input) column.Value { return column.Value{Text: read(in)} }}
}

// record and collection return values that last until their next call.
func record(names []string, shapes []shape) shape {
	t := column.StructOf()
	for i, s := range shapes {
		t.Fields = append(t.Fields, column.Field{Name: names[i], Type: s.Type})
	}
	var packed []byte
	return shape{t, func(in *input) column.Value {
		packed = packed[:0]
		for _, s := range shapes {
			packed = column.Pack(packed, s.Type, s.read(in))
		}
		return column.Value{Text: column.Borrow(packed)}
	}}
}

func collection(t column.Type, item shape) shape {
	var packed []byte
	return shape{t, func(in *input) column.Value {
		packed = packed[:0]
		in.each(func() {
			if packed = column.Pack(packed, item.Type, item.read(in)); len(packed) > format.MaxRowBytes {
				in.fail(fmt.Errorf("a list takes more than %d MiB", format.MaxRowBytes>>20))
			}
		})
		return column.Value{Text: column.Borrow(packed)}
	}}
}

// union has the type that holds all its branches, as a column has that files store differently.
func union(branches []avro.SchemaNode) (u shape, err error) {
	shapes, conversions := make([]shape, len(branches)), make([]format.Conversion, len(branches))
	for i := range branches {
		if shapes[i], err = shapeOf(&branches[i]); err != nil {
			return u, err
		}
		u.Type, _ = format.Widest(u.Type, shapes[i].Type)
	}
	for i, s := range shapes {
		conversions[i] = format.Converter(s.Type, u.Type)
	}
	u.read = func(in *input) column.Value {
		i, ok := in.index(len(shapes))
		if !ok {
			return column.NullValue
		}
		v, err := conversions[i](shapes[i].read(in))
		if err != nil {
			in.fail(err)
			return column.NullValue
		}
		return v
	}
	return u, nil
}

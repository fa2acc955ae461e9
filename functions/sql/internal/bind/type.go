package bind

import (
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/suggest"
	"example.com/drover/functions/table/column"
)

// typeNames has the names of the types that take no parameters, or ignore them.
var typeNames = [...]struct {
	names string
	is    column.Type
}{
	{"boolean bool logical", column.Type{Kind: column.Bool}},
	{"bigint integer int smallint tinyint int1 int2 int4 int8 int16 int32 int64 long short signed " +
		"utinyint usmallint uinteger uint8 uint16 uint32", column.Type{Kind: column.Int}},
	{"ubigint uint64", column.Type{Kind: column.Decimal, Precision: 20}},
	{"hugeint uhugeint int128", column.Type{Kind: column.Decimal, Precision: column.MaxDigits}},
	{"float real float4", column.Type{Kind: column.Float}},
	{"double float8", column.Type{Kind: column.Double}},
	{"varchar text string char character bpchar nvarchar uuid", column.Type{Kind: column.Text}},
	{"blob bytea binary varbinary", column.Type{Kind: column.Bytes}},
	{"json", column.Type{Kind: column.JSON}},
	{"date", column.Type{Kind: column.Date}},
	{"time", column.Type{Kind: column.Time}},
	{"timestamp datetime timestamp_us", column.Type{Kind: column.Timestamp}},
	{"timestamp_ns", column.Type{Kind: column.TimestampNS}},
	{"timestamptz", column.Type{Kind: column.TimestampTZ}},
	{"interval", column.Type{Kind: column.Interval}},
}

func (b *binder) typeOf(t *syntax.Type) column.Type {
	b.descend(t.At)
	defer b.ascend()
	parts := each(t.Parts, b.typeOf)
	var nested column.Type
	switch {
	case t.Name == "list" && len(parts) == 1:
		nested = column.ListOf(parts[0])
	case t.Name == "map" && len(parts) == 2:
		nested = column.MapOf(parts[0], parts[1])
	case t.Name == "struct" && len(parts) > 0:
		nested = structOf(t.Members, parts)
	default:
		return plainType(t)
	}
	b.checkType(t.At, nested)
	return nested
}

func structOf(names []syntax.Name, types []column.Type) column.Type {
	fields, seen := make([]column.Field, len(names)), map[string]bool{}
	for i, name := range names {
		if seen[name.Text] {
			logical.Fail(name.At, "the struct has two members named %q", name.Text)
		}
		fields[i], seen[name.Text] = column.Field{Name: name.Text, Type: types[i]}, true
	}
	return column.StructOf(fields...)
}

func plainType(t *syntax.Type) column.Type {
	switch t.Name {
	case "decimal", "numeric", "dec":
		return decimalType(t)
	case "list", "map", "struct":
		logical.Fail(t.At, "nested types are written as BIGINT[], MAP(VARCHAR, BIGINT) and STRUCT(a BIGINT, b VARCHAR)")
	case "timetz", "timestamp_s", "timestamp_ms", "bit", "bitstring", "bignum", "varint", "variant", "geometry":
		logical.Fail(t.At, "the type %s is not supported", strings.ToUpper(t.Name))
	case "float":
		if len(t.Sizes) == 1 && t.Sizes[0] > 24 { // bits
			return column.Double.Type()
		}
	case "timestamp":
		if len(t.Sizes) == 1 && t.Sizes[0] > 6 { // digits of a second
			return column.TimestampNS.Type()
		} else if len(t.Sizes) == 1 && t.Sizes[0] <= 3 {
			logical.Fail(t.At, "TIMESTAMP(%d) is not supported; use TIMESTAMP and date_trunc", t.Sizes[0])
		}
	}
	known := []string{"decimal", "numeric"}
	for _, entry := range typeNames {
		names := strings.Fields(entry.names)
		if slices.Contains(names, t.Name) {
			return entry.is
		}
		known = append(known, names...)
	}
	logical.Fail(t.At, "no type %q%s", t.Name, suggest.Nearest(t.Name, known))
	return column.Type{}
}

func decimalType(t *syntax.Type) column.Type {
	if t.Sizes == nil {
		return column.DecimalOf(18, 3)
	}
	sizes := append(slices.Clone(t.Sizes), 0)
	if len(t.Sizes) > 2 || sizes[0] < 1 || sizes[0] > column.MaxDigits || sizes[1] > sizes[0] {
		logical.Fail(t.At, "DECIMAL takes a precision from 1 to %d, and a scale that is no greater", column.MaxDigits)
	}
	return column.DecimalOf(sizes[0], sizes[1])
}

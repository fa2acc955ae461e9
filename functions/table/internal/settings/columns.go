package settings

import (
	"fmt"
	"strings"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A Column is an entry of --columns. Its type is Null unless one is given.
type Column = column.Field

var kinds = map[string]column.Kind{
	"boolean": column.Bool, "bool": column.Bool,
	"bigint": column.Int, "integer": column.Int, "int": column.Int, "smallint": column.Int, "tinyint": column.Int,
	"double": column.Double, "float": column.Double, "real": column.Double,
	"varchar": column.Text, "text": column.Text, "string": column.Text, "char": column.Text, "json": column.JSON,
	"date": column.Date, "time": column.Time, "timestamp": column.Timestamp, "datetime": column.Timestamp,
	"timestamp_ns": column.TimestampNS, "timestamptz": column.TimestampTZ, "timestampwithtimezone": column.TimestampTZ,
}

func parseColumns(list string) (columns []Column, err error) {
	for rest, more := list, list != ""; more; {
		var entry string
		entry, rest, more = strings.Cut(rest, ",")
		if _, typ, _ := strings.Cut(entry, ":"); strings.Contains(typ, "(") && !strings.Contains(typ, ")") {
			var scale string
			scale, rest, more = strings.Cut(rest, ",")
			entry += "," + scale
		}
		c := Column{Name: strings.TrimSpace(entry)}
		if i := strings.LastIndexByte(entry, ':'); i >= 0 {
			var ok bool
			c.Name = strings.TrimSpace(entry[:i])
			if c.Type, ok = parseType(entry[i+1:]); !ok {
				return nil, fmt.Errorf("--columns %q: the types are BOOLEAN, BIGINT, DECIMAL(P,S), DOUBLE, VARCHAR, JSON, DATE, TIME, TIMESTAMP and TIMESTAMPTZ", entry)
			}
		}
		if c.Name == "" {
			return nil, fmt.Errorf("--columns %q: a name is empty", list)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func parseType(text string) (column.Type, bool) {
	name, size, sized := strings.Cut(strings.ToLower(strings.ReplaceAll(text, " ", "")), "(")
	if name != "decimal" && name != "numeric" {
		kind, ok := kinds[name]
		return kind.Type(), ok
	}
	precision, scale := column.NarrowDigits, 3
	if sized {
		if _, err := fmt.Sscanf(strings.Replace(size, ")", ",0)", 1), "%d,%d", &precision, &scale); err != nil {
			return column.Type{}, false
		}
	}
	return column.DecimalOf(precision, scale), precision >= 1 && precision <= column.MaxDigits && scale >= 0 && scale <= precision
}

// Declared returns the type that --columns gives a column, or else Null.
func (s *Settings) Declared(name string) column.Type {
	if i := format.Find(format.Names(s.Columns), name); i >= 0 {
		return s.Columns[i].Type
	}
	return column.Type{}
}

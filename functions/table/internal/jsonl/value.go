package jsonl

import (
	"fmt"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/cell"
)

var plainJSON = cell.Of(&noSettings, "").InJSON()

// valueOf converts a sound value, unless the type [holds] it. Its error is a [*cell.Fault].
func valueOf(c *cell.Convention, t column.Type, raw string) (column.Value, error) {
	kind := sortOf(raw)
	switch {
	case kind == 0:
		return column.NullValue, nil
	case t.Kind == column.JSON:
		return column.Value{Text: raw}, nil
	case t.Kind == column.Text, t.Kind == column.Bytes && c.Role == cell.Inferred:
		return column.Value{Text: textOf(raw)}, nil
	case c.Role != cell.Inferred, t.IsNumber() && kind == numbers, t.Kind == column.Bool && kind == truths:
		return c.Value(t, textOf(raw))
	case kind == texts && t.Kind >= column.Date && t.Kind <= column.TimestampTZ:
		if v, err := c.Value(t, textOf(raw)); !v.Null {
			return v, err
		}
	}
	return column.Value{}, &cell.Fault{Reason: fmt.Sprintf("%.60s is not of the type %s", raw, t)}
}

// holds reports whether a type is that of a container such as raw.
func holds(t *column.Type, raw string) bool {
	return t.Kind == column.List && raw[0] == '[' || t.Kind == column.Struct && raw[0] == '{'
}

package cells

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"
)

// AppendJSON appends a row as {"row": KEY, "columns": {NAME: VALUE}}, with the newest
// values. With versions, "cells" lists every one with its time. What is not UTF-8 is
// given in base64, under the same field's name with _base64.
func AppendJSON(dst []byte, r Row, versions bool) []byte {
	dst = appendField(append(dst, '{'), "row", r.Key)
	dst, binary := appendColumns(append(dst, `,"columns":`...), r.Cells, false)
	if binary {
		dst, _ = appendColumns(append(dst, `,"columns_base64":`...), r.Cells, true)
	}
	if versions {
		dst = append(dst, `,"cells":[`...)
		for i, c := range r.Cells {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = strconv.AppendInt(append(appendField(append(dst, '{'), "column", c.Column), `,"time":`...), c.Time, 10)
			dst = append(appendField(append(dst, ','), "value", c.Value), '}')
		}
		dst = append(dst, ']')
	}
	return append(dst, '}')
}

// AppendColumns appends what [AppendJSON] gives as "columns".
func AppendColumns(dst []byte, row []Cell) []byte {
	dst, _ = appendColumns(dst, row, false)
	return dst
}

// appendColumns appends an object of the columns that are binary or of the rest, and reports whether it has left any out.
func appendColumns(dst []byte, row []Cell, binary bool) (_ []byte, more bool) {
	dst = append(dst, '{')
	for i, c := range row {
		if i > 0 && c.Column == row[i-1].Column {
			continue
		}
		if binary == (utf8.ValidString(c.Column) && utf8.ValidString(c.Value)) {
			more = true
			continue
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		dst = appendString(append(appendString(dst, c.Column, binary), ':'), c.Value, binary)
	}
	return append(dst, '}'), more
}

func appendField(dst []byte, name, text string) []byte {
	binary := !utf8.ValidString(text)
	if dst = append(append(dst, '"'), name...); binary {
		dst = append(dst, "_base64"...)
	}
	return appendString(append(dst, `":`...), text, binary)
}

func appendString(dst []byte, text string, binary bool) []byte {
	if dst = append(dst, '"'); binary {
		return append(base64.StdEncoding.AppendEncode(dst, []byte(text)), '"')
	}
	const hex = "0123456789abcdef"
	start := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst, start = append(append(dst, text[start:i]...), '\\'), i
		case c < ' ':
			dst, start = append(append(dst, text[start:i]...), '\\', 'u', '0', '0', hex[c>>4], hex[c&15]), i+1
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// ParseTime reads the time of a version: microseconds since 1970, a date, or RFC 3339.
func ParseTime(text string) (int64, error) {
	micros, err := strconv.ParseInt(text, 10, 64)
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if err != nil {
			var t time.Time
			t, err = time.Parse(layout, text)
			micros = t.UnixMicro()
		}
	}
	if err != nil || micros < 1 || micros > MaxTime {
		return 0, fmt.Errorf("%.40q is not a time after 1970, such as 2026-01-31T12:00:00Z or a count of microseconds", text)
	}
	return micros, nil
}

package column

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"unicode/utf8"
)

// ErrNotUTF8 is the error for text that JSON, Parquet or a workbook cannot hold.
var ErrNotUTF8 = errors.New("the text is not UTF-8; name the input's encoding with --encoding")

// AppendJSON appends a value as JSON on one line. What JSON has no type for,
// such as a date or an infinity, becomes its text.
func AppendJSON(dst []byte, t Type, v Value) ([]byte, error) {
	switch {
	case v.Null:
		return append(dst, "null"...), nil
	case t.Kind == Bool, t.IsNumber() && !math.IsInf(v.Float, 0) && !math.IsNaN(v.Float):
		return AppendText(dst, t, v), nil
	case t.Kind == JSON:
		if !utf8.ValidString(v.Text) {
			return dst, ErrNotUTF8
		}
		buffer := bytes.NewBuffer(dst)
		err := json.Compact(buffer, []byte(v.Text))
		return buffer.Bytes(), err
	case t.Kind == Text:
		return AppendJSONText(dst, v.Text)
	case t.IsNested():
		return appendNestedJSON(dst, t, v)
	}
	return AppendJSONText(dst, String(t, v))
}

// AppendJSONText appends a JSON string.
func AppendJSONText(dst []byte, s string) ([]byte, error) {
	if !utf8.ValidString(s) {
		return dst, ErrNotUTF8
	}
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return append(append(append(dst, '"'), s...), '"'), nil
	}
	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(s)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

func appendNestedJSON(dst []byte, t Type, v Value) (_ []byte, err error) {
	brackets := "{}"
	if t.Kind == List {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, part := range Parts(nil, t, v) {
		if i > 0 {
			dst = append(dst, ',')
		}
		partType := t.Part(i)
		switch t.Kind {
		case Struct:
			dst, err = AppendJSONText(dst, t.Fields[i].Name)
		case Map:
			pair := Parts(nil, partType, part)
			dst, err = AppendJSONText(dst, String(partType.Part(0), pair[0]))
			partType, part = partType.Part(1), pair[1]
		}
		if err != nil {
			return dst, err
		}
		if t.Kind != List {
			dst = append(dst, ':')
		}
		if dst, err = AppendJSON(dst, partType, part); err != nil {
			return dst, err
		}
	}
	return append(dst, brackets[1]), nil
}

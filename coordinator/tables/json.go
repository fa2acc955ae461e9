package tables

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/table/cells"
)

// RowJSON is what [cells.AppendJSON] writes.
type RowJSON struct {
	Row           string            `json:"row,omitempty"`
	RowBase64     []byte            `json:"row_base64,omitempty" doc:"In its place, a key that is not UTF-8."`
	Columns       map[string]string `json:"columns" doc:"The newest value of each."`
	ColumnsBase64 map[string][]byte `json:"columns_base64,omitempty" doc:"Those whose name or value is not UTF-8, with both in base64."`
	Cells         []CellJSON        `json:"cells,omitempty" doc:"Every version, if versions were asked for."`
}

// A CellJSON is one version of a column.
type CellJSON struct {
	Column       string `json:"column,omitempty"`
	ColumnBase64 []byte `json:"column_base64,omitempty"`
	Time         int64  `json:"time" doc:"In microseconds since 1970."`
	Value        string `json:"value,omitempty"`
	ValueBase64  []byte `json:"value_base64,omitempty"`
}

// A ChangeJSON is a change to one row. Any [RowJSON] is one, which writes that row.
type ChangeJSON struct {
	Row           string                     `json:"row,omitempty" doc:"In a batch."`
	RowBase64     []byte                     `json:"row_base64,omitempty"`
	Delete        bool                       `json:"delete,omitempty" doc:"Deletes the row, before any cells are written."`
	Columns       map[string]json.RawMessage `json:"columns,omitempty" doc:"A string is stored as it is, and any other value as its JSON. Null deletes the column or family or, with a time, that version."`
	ColumnsBase64 map[string]*[]byte         `json:"columns_base64,omitempty" doc:"The same, with names and values in base64."`
	Time          json.RawMessage            `json:"time,omitempty" doc:"Of the versions: microseconds since 1970, or RFC 3339. By default the present."`
	Cells         []CellJSON                 `json:"cells,omitempty" doc:"Versions, each with its time. They take the place of columns."`
}

// At gives every cell of a change a time.
func At(change api.Row, time int64) api.Row {
	for i := range change.Cells {
		change.Cells[i].Time = time
	}
	return change
}

// checkNames keeps an empty name, as an unset variable leaves it, from standing for the whole row.
func checkNames(columns []string) error {
	if slices.Contains(columns, "") {
		return errors.New("a column's name is empty")
	}
	return nil
}

// text returns a string's content, and any other value as it is written.
func text(value json.RawMessage) (content string) {
	if json.Unmarshal(value, &content) != nil {
		return string(value)
	}
	return content
}

func (c *ChangeJSON) change(time int64) (row api.Row, err error) {
	row.Key = cmp.Or(c.Row, string(c.RowBase64))
	if c.Time != nil {
		if time, err = cells.ParseTime(text(c.Time)); err != nil {
			return row, err
		}
	}
	var puts []api.Cell
	add := func(name, value string, deleted bool) {
		if cell := (api.Cell{Column: name, Value: value, Time: time, Deleted: deleted}); deleted {
			row.Cells, err = append(row.Cells, cell), cmp.Or(err, checkNames([]string{name}))
		} else if c.Cells == nil {
			puts = append(puts, cell)
		}
	}
	if c.Delete {
		row.Cells = append(row.Cells, api.Cell{Deleted: true, Time: time})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Columns)) {
		add(name, text(c.Columns[name]), string(c.Columns[name]) == "null")
	}
	for encoded, value := range c.ColumnsBase64 {
		name, fault := base64.StdEncoding.DecodeString(encoded)
		if fault != nil {
			return row, fmt.Errorf("columns_base64: the name %.40q is not base64", encoded)
		}
		add(string(name), string(*cmp.Or(value, new([]byte))), value == nil)
	}
	for _, v := range c.Cells {
		puts = append(puts, api.Cell{Column: cmp.Or(v.Column, string(v.ColumnBase64)), Value: cmp.Or(v.Value, string(v.ValueBase64)), Time: v.Time})
	}
	row.Cells = append(row.Cells, puts...)
	return row, err
}

// errNotText spares a value the replacement characters that decoding would put in it.
var errNotText = errors.New("the JSON is not UTF-8, or has half a surrogate pair; give other bytes as row_base64 and columns_base64")

// escapes matches a pair of surrogates, one alone as a submatch, or any other escape.
var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f])|.)`)

func isText(body []byte) bool {
	if bytes.Contains(body, []byte(`\ud`)) || bytes.Contains(body, []byte(`\uD`)) {
		for rest := body; ; {
			at := escapes.FindSubmatchIndex(rest)
			if at == nil {
				break
			} else if rest = rest[at[1]:]; at[2] >= 0 {
				return false
			}
		}
	}
	return utf8.Valid(body)
}

func strict(body []byte) *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder
}

func withoutMark(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\ufeff")) }

// parseChange reads a change to the row of a key.
func parseChange(body []byte, key string, time int64) (api.Row, error) {
	if body = withoutMark(body); !isText(body) {
		return api.Row{}, errNotText
	}
	var c ChangeJSON
	decoder := strict(body)
	if err := decoder.Decode(&c); err != nil || decoder.More() {
		return api.Row{}, fmt.Errorf(`the body is not {"columns": {"NAME": "VALUE"}}: %w`, cmp.Or(err, errors.New("more follows")))
	}
	row, err := c.change(time)
	if row.Key != "" && row.Key != key {
		return row, fmt.Errorf("the body names the row %.60q, and the path %.60q", row.Key, key)
	}
	row.Key = key
	return row, err
}

// ParseChanges reads changes that are lines of JSON, or an array.
func ParseChanges(body []byte) (changes []api.Row, err error) {
	if body = withoutMark(body); !isText(body) {
		return nil, errNotText
	}
	decoder := strict(body)
	array := bytes.HasPrefix(bytes.TrimSpace(body), []byte("["))
	if array {
		_, _ = decoder.Token()
	}
	for decoder.More() {
		var c ChangeJSON
		var row api.Row
		if err = decoder.Decode(&c); err == nil {
			row, err = c.change(0)
		}
		if err != nil {
			return nil, fmt.Errorf("change %d: %w", len(changes)+1, err)
		}
		changes = append(changes, row)
	}
	if array {
		_, err = decoder.Token()
	}
	if _, end := decoder.Token(); err != nil || !errors.Is(end, io.EOF) {
		return nil, fmt.Errorf("the JSON is malformed after change %d", len(changes))
	}
	return changes, nil
}

package table_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// typed reads a file's column v as a query does, and returns its type and values, or its doubt.
func typed(t *testing.T, text, options string) (c format.Column, values []string, surveyed bool) {
	t.Helper()
	o := optionsOf(options)
	job := mrtest.Job{Inputs: mrtest.Text(text), SplitSize: len(text)/3 + 20}
	var files []*format.File
	each := func(fn func(*mr.Piece, *format.File) error) error {
		_, err := eachPiece(job, o, func(_ *mr.Task, p *mr.Piece, f *format.File) error { return fn(p, f) })
		return err
	}
	err := each(func(_ *mr.Piece, f *format.File) error { files = []*format.File{f}; return nil })
	for err == nil {
		columns, _ := table.Merge(files)
		var names []string
		for _, other := range columns {
			if names = append(names, other.Name); other.Name == "v" {
				c = other
			}
		}
		if values = nil; c.Doubt != "" {
			break
		}
		request := &format.Request{Options: o, Fields: []column.Field{{Name: "v", Type: c.Type}}, Known: names, Provisional: columns[0].Provisional && !surveyed}
		err = each(func(p *mr.Piece, f *format.File) error {
			return scanned(p, f.Kind, request, "NULL", func(row []string) { values = append(values, row[0]) })
		})
		if !errors.Is(err, format.ErrMisfit) {
			break
		}
		surveyed, err = true, each(func(p *mr.Piece, f *format.File) error {
			found, err := table.Reader(f.Kind).Survey(p, o)
			files = append(files, found)
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return c, values, surveyed
}

func csvOf(cells string) string {
	lines := []string{"k,v\n"}
	for cell := range strings.SplitSeq(cells, "|") {
		if strings.Contains(cell, ",") {
			cell = `"` + cell + `"`
		}
		lines = append(lines, "1,"+cell+"\n")
	}
	return strings.Join(lines, "")
}

func jsonOf(values string) string {
	return `{"k":1,"v":` + strings.ReplaceAll(values, "|", "}\n"+`{"k":1,"v":`) + "}\n"
}

func TestTypesChangeNoValue(t *testing.T) {
	check := func(text, options, want string) {
		t.Helper()
		c, values, _ := typed(t, text, options)
		if got := fmt.Sprint(c.Type, " ", strings.Join(values, "|"), c.Doubt); got != want && (c.Doubt == "" || !strings.Contains(c.Doubt, want)) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	for _, cells := range []string{
		"00501|10001", "+1 555|+44", "+15550100|+15550101", "555 123 456|555 123 457", "12E3|45", "192.168.100.200", "1.2.10|1.2.11", "1|x", "NA|x", "1|true",
		"1.5|1,5", "1:30|2:15", "2024-01-02T03:04:05.123456789Z", "31/02/2024", "0.123456789012345678901234567890123456789012",
	} {
		check(csvOf(cells), "", "VARCHAR "+cells)
	}
	for cells, want := range map[string]string{
		"1|-2|NA|N/A|NULL|-||9223372036854775807": "BIGINT 1|-2|NULL|NULL|NULL|NULL|NULL|9223372036854775807",
		"12345678901234567890123|1":               "DECIMAL(38,0) 12345678901234567890123|1",
		"1|2.50|(3)|+4":                           "DECIMAL(18,2) 1.00|2.50|-3.00|4.00",
		"1,234.5|1,234":                           "DECIMAL(18,1) 1234.5|1234.0",
		"1,5|2,25":                                "DECIMAL(18,2) 1.50|2.25",
		"1e-3|0.30000000000000004|NaN|-inf":       "DOUBLE 0.001|0.30000000000000004|nan|-inf",
		"1e-3|9007199254740993":                   "DECIMAL(38,3) 0.001|9007199254740993.000",
		"TRUE|false":                              "BOOLEAN true|false",
		"1 Mar 2024|Dec 9, 2023|2024/03/05":       "DATE 2024-03-01|2023-12-09|2024-03-05",
		"01/03/2024|13/03/2024":                   "DATE 2024-03-01|2024-03-13",
		"1/3/2024 2:30 PM|1/13/2024 12:00 AM":     "TIMESTAMP 2024-01-03 14:30:00|2024-01-13 00:00:00",
		"01.03.2024":                              "DATE 2024-03-01",
		"2024-03-01|2024-03-01T01:00+02:00":       "TIMESTAMP WITH TIME ZONE 2024-03-01 00:00:00+00|2024-02-29 23:00:00+00",
		"2024-03-01 00:00:00.123456789":           "TIMESTAMP_NS 2024-03-01 00:00:00.123456789",
		"09:30|23:59:59.5":                        "TIME 09:30:00|23:59:59.5",
		`x|""|`:                                   "VARCHAR x||NULL",
		"01/03/2024|02/01/2024":                   `1.txt line 2: v: "01/03/2024" may be more than one date: give --date-format`,
		"1/13/24":                                 "--date-format",
		"1|1,234":                                 `1.txt line 3: v: "1,234" may have a decimal or a thousands separator`,
	} {
		check(csvOf(cells), "", want)
	}
	check(csvOf("01/03/24"), "date-format=%d/%m/%y", "DATE 2024-03-01")
	check(csvOf("20240301"), "date-format=%Y%m%d", "DATE 2024-03-01")
	check(csvOf("1,234"), "decimal=point", "BIGINT 1234")
	check(csvOf("1|-999"), "null=-999", "BIGINT 1|NULL")
	check(csvOf("007"), "columns=v:decimal(5,1)", "DECIMAL(5,1) 7.0")
	check("\"k\",\"v\"\n\"1\",\"\"\n\"2\",\"x\"\n", "", "VARCHAR NULL|x")
	for values, want := range map[string]string{
		`1|null|9007199254740993`:     "BIGINT 1|NULL|9007199254740993",
		`0.1|1.234`:                   "DECIMAL(18,3) 0.100|1.234",
		`"1"|"NA"|""`:                 "VARCHAR 1|NA|",
		`1|"a"|[1]`:                   `JSON 1|"a"|[1]`,
		`"2024-03-01"`:                "DATE 2024-03-01",
		`[1,null]|[]`:                 "BIGINT[] [1, NULL]|[]",
		`{"a":1}|{"b":["x"],"a":2.5}`: "STRUCT(a DECIMAL(18,1), b VARCHAR[]) {'a': 1.0, 'b': NULL}|{'a': 2.5, 'b': [x]}",
		`{ "a" : [ {"x":1, "y":"\u0000\""} , {"y":"b","\u0078":2}, {} ], "b":null }|{"b":{"c":[]}}`: `STRUCT(a STRUCT(x BIGINT, y VARCHAR)[], b STRUCT(c NULL[])) {'a': [{'x': 1, 'y': '` + "\x00" + `"'}, {'x': 2, 'y': b}, {'x': NULL, 'y': NULL}], 'b': NULL}|{'a': NULL, 'b': {'c': []}}`,
		`{}`:                           "JSON {}",
		`1e999`:                        "JSON 1e999",
		`[{"a":true},{"a":"x\u00e9"}]`: `STRUCT(a JSON)[] [{'a': true}, {'a': "x\u00e9"}]`,
	} {
		check(jsonOf(values), "", want)
	}
}

func TestALateCellWidensItsColumn(t *testing.T) {
	const rows = 9000
	for _, c := range []struct {
		file                      func(string) string
		early, late, want, reason string
	}{
		{csvOf, "1", "2.25", "DECIMAL(21,2) 1.00 2.25", ""},
		{csvOf, "1", "007", "VARCHAR 1 007", `1.txt line 9002 has "007"`},
		{csvOf, "NA", "9", "BIGINT NULL 9", ""},
		{csvOf, "NA", "SE", "VARCHAR NA SE", ""},
		{csvOf, "2024-01-02", "2024-01-02 03:04", "TIMESTAMP 2024-01-02 00:00:00 2024-01-02 03:04:00", ""},
		{jsonOf, "1", `"x"`, `JSON 1 "x"`, `1.txt line 9001 has "x"`},
		{jsonOf, `{"a":1}`, `{"b":2}`, "STRUCT(a BIGINT, b BIGINT) {'a': 1, 'b': NULL} {'a': NULL, 'b': 2}", ""},
		{jsonOf, "1", `2,"new":3`, "BIGINT 1 2", ""},
	} {
		got, values, surveyed := typed(t, c.file(strings.Repeat(c.early+"|", rows)+c.late), "")
		if len(values) != rows+1 || fmt.Sprint(got.Type, " ", values[0], " ", values[rows]) != c.want || got.Because != c.reason || !surveyed {
			t.Errorf("%s after %s: got %+v, %d rows, the last %v", c.late, c.early, got, len(values), values[max(len(values)-1, 0):])
		}
	}
}

func TestAnArrayOnOneLongLineIsStreamed(t *testing.T) {
	const rows = 130000
	_, values, _ := typed(t, "["+strings.Repeat(`{"v":"\u00e9 true"},`, rows)+`{"v":null}]`, "")
	if len(values) != rows+1 || values[rows-1] != "é true" {
		t.Errorf("got %d rows", len(values))
	}
}

func TestTextWriters(t *testing.T) {
	fields := []column.Field{{Name: "t", Type: column.Text.Type()}, {Name: "n", Type: column.DecimalOf(5, 1)}}
	rows := column.NewStore([]column.Type{fields[0].Type, fields[1].Type})
	for _, text := range []string{"", "a,b", "=1", "@SUM(A1)", "+1 (555) 0100", "-a|b"} {
		rows.Add(column.Value{Text: text}, column.Value{Int: -15, Null: text != ""})
	}
	for kind, want := range map[format.Kind]string{
		format.CSV:  "t,n\n\"\",-1.5\n\"a,b\",\n'=1,\n'@SUM(A1),\n+1 (555) 0100,\n\"'-a|b\",\n",
		format.TSV:  "t\tn\n\"\"\t-1.5\na,b\t\n'=1\t\n'@SUM(A1)\t\n+1 (555) 0100\t\n'-a|b\t\n",
		format.JSON: `{"t":"","n":-1.5}` + "\n" + `{"t":"a,b","n":null}` + "\n" + `{"t":"=1","n":null}` + "\n",
	} {
		var out bytes.Buffer
		var guarded int64
		w, err := table.NewWriter(kind, &out, fields, table.WriteOptions{Guarded: func(n int64) { guarded += n }})
		if err = errors.Join(err, w.Write(&rows.Batch), w.Close()); err != nil || !strings.HasPrefix(out.String(), want) || kind != format.JSON && guarded != 3 {
			t.Errorf("%s: got %q, %d guarded, %v", kind, &out, guarded, err)
		}
	}
	rows.Add(column.Value{Text: "\xfc"}, column.NullValue)
	if w, _ := table.NewWriter(format.JSON, new(bytes.Buffer), fields, table.WriteOptions{}); !errors.Is(w.Write(&rows.Batch), column.ErrNotUTF8) {
		t.Error("JSON took text that is not UTF-8")
	}
}

func TestTextsKeepTheirValuesAsCodes(t *testing.T) {
	for _, distinct := range []int{3, 900, 6000} {
		var cells, want []string
		for i := range 20000 {
			text := []string{"", "a,", "x\x00", strings.Repeat("long", i/19000*4+1)}[i%4]
			if text != "" {
				text += fmt.Sprint(i * 7 % distinct)
			}
			cells, want = append(cells, text), append(want, cmp.Or(text, "NULL"))
		}
		if _, got, _ := typed(t, csvOf(strings.Join(cells, "|")), ""); !slices.Equal(got, want) {
			t.Errorf("%d distinct texts were read as others", distinct)
		}
	}
}

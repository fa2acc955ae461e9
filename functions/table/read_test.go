package table_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/table"
)

func format(cells [][]byte) string { return fmt.Sprintf("%q", cells) }

// dump reads files in parallel, and returns their rows in order, then their rejects.
func dump(q table.Query, job mrtest.Job) ([]string, error) {
	job.MaxRejects = 1 << 20
	read := mr.Stage{Name: "read", Read: &mr.Read{}, Run: func(t *mr.Task) error {
		return t.Pieces(func(p *mr.Piece) error {
			return q.Read(p, func(r *table.Row) error {
				_, err := fmt.Fprintln(t, format(r.Cells))
				return err
			})
		})
	}}
	fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{q.Scan("scan"), read}}, nil }}
	result, err := mrtest.Run(fn, job)
	if err != nil {
		return nil, err
	}
	rows := strings.FieldsFunc(result.Output(), func(r rune) bool { return r == '\n' })
	for _, r := range result.Rejects {
		rows = append(rows, fmt.Sprintf("line %d: %s", r.Line, r.Reason))
	}
	return rows, nil
}

// everySplit checks that the splits and chunks make no difference, and returns
// the rows and rejects, or the error, as one text.
func everySplit(t *testing.T, q table.Query, text string) string {
	t.Helper()
	var first string
	for size := range len(text) + 1 {
		rows, err := dump(q, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: size, ChunkSize: size % 2})
		got := strings.Join(rows, " ")
		if err != nil {
			got = err.Error()
		}
		if size == 0 {
			first = got
		} else if got != first {
			t.Fatalf("in splits of %d bytes:\n%s\nwhole:\n%s", size, got, first)
		}
	}
	return first
}

var colours = table.Query{Columns: []string{"colour", "unit_price"}}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = `["red" "1"] ["sea, green" "2"]`
	for name, text := range map[string]string{
		"clean":            "colour,unit_price\nred,1\n\"sea, green\",2\n",
		"other order":      "\uFEFFUnit Price,x,COLOUR\r\n1,,red\r\n2,,\"sea, green\"",
		"semicolons":       "colour;unit_price;x\nred;1;1,5\nsea, green;2;2,5\n",
		"tabs":             "colour\tunit_price\nred\t1\nsea, green\t2\n",
		"bars":             "colour|unit_price\rred|1\rsea, green|2\r",
		"sep line":         "sep=:\ncolour:unit_price\nred:1\nsea, green:2\n",
		"title":            "Sales, by colour, 2024\n\ncolour;unit_price\nred;1\nsea, green;2\n",
		"title like names": "Colour\ncolour,unit_price\nred,1\n\"sea, green\",2\n",
		"padded title":     "Sales,,\nOn,Monday,\n,,\ncolour,unit_price,x\nred,1,\n\"sea, green\",2,\n",
		"quoted title":     "\"Sales\nby colour\"\n\"colour\",\"unit\nprice\"\n\"red\",\"1\"\n\"sea, green\",\"2\"\n",
		"blank rows":       "\n \ncolour,unit_price\n\nred,1\n,\n \t\n\"\",\"\"\n\"sea, green\",2\n\n,,,\n",
		"padding":          "colour , unit_price\n red , 1\n \"sea, green\" , 2 \n",
		"trailing":         "colour,unit_price,\nred,1,\n\"sea, green\",2\n",
		"trailing in rows": "colour,unit_price\nred,1,\n\"sea, green\",2,\n",
		"appended":         "colour,unit_price\nred,1\ncolour,unit_price\n\uFEFFcolour,unit_price\n\"sea, green\",2\n",
		"json":             "\n{\"colour\":\"r\\u0065d\",\"unit_price\":1}\n\n { \"Unit Price\": \"2\", \"x\": [{}], \"Colour\": \"sea, green\" }\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := everySplit(t, colours, text); got != want {
				t.Errorf("got %s", got)
			}
			var rows []string
			err := table.ReadAll(iotest.OneByteReader(strings.NewReader(text)), "a", colours, func(r *table.Row) error {
				rows = append(rows, format(r.Cells))
				return nil
			})
			if got := strings.Join(rows, " "); got != want || err != nil {
				t.Errorf("as a stream: got %s, %v", got, err)
			}
		})
	}
}

func TestRowsAndFaults(t *testing.T) {
	for _, c := range []struct {
		name, text, want string
		format           table.Format
	}{
		{name: "line break", text: "id,t\n1,\"x\ny\"\n2,z\n", want: `["1" "x\ny"] ["2" "z"]`},
		{name: "rows inside a cell", text: "id,t\n1,\"\n2,\"\"\n\n3,\"\n\"\n\",4\n", want: `["1" "\n2,\"\n\n3,"] ["\n" "4"]`},
		{name: "stray quote", text: "id,t\n1,5\" disk\n2,z\n", want: `["1" "5\" disk"] ["2" "z"]`},
		{name: "ragged", text: "id,t\n1\n2,\"\n\"\n3,a,b\n4,\n", want: `["2" "\n"] ["4" ""] line 2: the row has 1 cell, and the header has 2 line 5: the row has 3 cells, and the header has 2`},
		{name: "after quote", text: "id,t\n1,\"a\"b\n", want: "line 2: text follows a cell's closing quote"},
		{name: "no quotes", text: "id\tt\n1\t\"a\n2\t\"\"\n", format: table.Format{NoQuotes: true}, want: `["1" "\"a"] ["2" "\"\""]`},
		{name: "open quote", text: "id,t\n1,a\n2,\"b\n3,c\n", want: "1.txt line 3: a quote that opens in this row is never closed"},
		{name: "spaces are data", text: "id,t\n1, a \n", want: `["1" " a "]`},
		{name: "formulas", text: "id,t\n'=1,''=1\n'a,'-1\n", want: `["=1" "'=1"] ["'a" "'-1"]`},
		{name: "verbatim", text: "id, t\n'=1, a\nid, t\n", format: table.Format{Verbatim: true}, want: `["'=1" " a"] ["id" " t"]`},
		{name: "totals", text: "id,x,t\nTotal,,1\n\nb,c,2\nTotal,,3\n,,\n", want: `["Total" "1"] ["b" "2"] line 5: the last row looks like totals`},
		{name: "null", text: "id,t\n1,NA\n", format: table.Format{Nulls: []string{"NA"}}, want: `["1" ""]`},
		{name: "header line", text: "t,id\nid,t\n1,2\n", format: table.Format{HeaderLine: 2}, want: `["1" "2"]`},
		{name: "names among the data", text: "a,b\n1,2\nid,t\n3,4\n", want: `1.txt: no column "id"`},
		{name: "nearest", text: "Title\nzebra,idx,t\n1,2,3\n", want: `1.txt: no column "id"; the nearest are "idx", "t", "zebra"`},
		{name: "allow missing", text: "t,u\n1,2\n", format: table.Format{AllowMissing: true}, want: `["" "1"]`},
		{name: "twins", text: "id,T,t\n1,2,3\n", want: `["1" "3"]`},
		{name: "same name", text: "id,t,t\n1,2,3\n", want: `two columns are named "t"`},
		{name: "json twins", text: `{"id":1,"T":2,"t":3}` + "\n" + `{"T":4,"id":null}`, want: `["1" "3"] ["" ""]`},
		{name: "json faults", text: `{"id":1,"t":[1, 2]}` + "\n{\"id\":\n7\n{\"t\":1,\"t\":2}\n", want: `["1" "[1, 2]"] line 2: the line ends inside a JSON object: each row must be on one line line 3: the line is not a JSON object line 4: the row has two keys`},
		{name: "json nearest", text: `{"idx":1,"t":2}`, want: `no column "id"; the nearest are "idx"`},
		{name: "json comment", text: "// made today\n" + `{"id":1,"t":2}`, want: `["1" "2"] line 1: the line is not a JSON object`},
		{name: "json array", text: "[\n {\"id\":1}]", want: "this is a JSON array"},
		{name: "json over lines", text: "{\n \"id\":1\n}", want: "line 1: the line ends inside a JSON object"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := everySplit(t, table.Query{Columns: []string{"id", "t"}, Format: c.format}, c.text)
			if !strings.Contains(got, c.want) || strings.HasSuffix(c.want, "]") && got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

// With no column asked for, only its shape tells a header from a title.
func TestHeaderWithoutNames(t *testing.T) {
	for text, want := range map[string]int{
		"":                                     0,
		"\n,,\n":                               0,
		"a,b\n":                                0,
		"a\n1\n\"\"\n2\n":                      3,
		"a,b,c\n1,,\n2,,\n":                    2,
		",a\n0,x\n1,y\n":                       2,
		"a,b,,,\nx,y,,,\n":                     1,
		"a;b\n1,5;2,5\n3,5;4,5\n":              2,
		"Title\na,b\n1,2\n":                    1,
		"Title,\na,b\n1,2\n":                   1,
		"Title\n\nplace,2020,2021\nx,1,2\n":    1,
		"Title,,\nOn,Monday,\na,b,c\n1,2,3\n":  1,
		"On,Monday\na,b,c\n1,2,3\n4,5,6\n":     2,
		"# made by x, y, z\na,b\nx,y\nu,v\n":   2,
		"Sales, all, 2024\na;b\n1;2\n3;4\n5;6": 3,
	} {
		if got := everySplit(t, table.Query{}, text); got != strings.TrimSpace(strings.Repeat("[] ", want)) {
			t.Errorf("%q: got %s, want %d rows", text, got, want)
		}
	}
	if got := everySplit(t, table.Query{}, "a,b\n1,2,3\n4,5,6\n"); !strings.HasPrefix(got, "line 2: the row has 3 cells") {
		t.Errorf("a short header: got %s", got)
	}
}

func TestLimits(t *testing.T) {
	q := table.Query{Columns: []string{"a"}}
	for want, text := range map[string]string{
		"more than 16384 columns":          "a" + strings.Repeat(",b", table.MaxColumns) + "\n",
		"no header in the first 250 lines": strings.Repeat("\n", 250) + "a,b\n",
		"nests more than 1000 deep":        `{"a":` + strings.Repeat("[", 1<<20),
	} {
		if _, err := dump(q, mrtest.Job{Inputs: mrtest.Text(text)}); err == nil || !strings.Contains(err.Error(), want) || !mr.IsFatal(err) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReadAllNamesTheLine(t *testing.T) {
	var utf16 []byte
	for _, c := range []byte("a,b\r\n1,\"\r\n\"\r\n2,\r\n3\r\n") {
		utf16 = append(utf16, c, 0)
	}
	var lines []int64
	q := table.Query{Columns: []string{"a", "c"}, Optional: 1}
	err := table.ReadAll(strings.NewReader("\xff\xfe"+string(utf16)), "m.csv", q, func(r *table.Row) error {
		lines = append(lines, r.Line)
		return nil
	})
	if !slices.Equal(lines, []int64{2, 4}) || err == nil || !strings.HasPrefix(err.Error(), "m.csv line 5: ") {
		t.Errorf("got %v, %v", lines, err)
	}
}

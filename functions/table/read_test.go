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
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// A query reads some columns as text, with options such as "no-quotes null=NA".
type query struct {
	columns []string
	options string
}

func optionsOf(text string) mr.Options {
	o := mr.Options{}
	for option := range strings.FieldsSeq(text) {
		name, value, ok := strings.Cut(option, "=")
		if o[name] = []string{value}; !ok {
			o[name] = []string{"true"}
		}
	}
	return o
}

// eachPiece calls fn for the pieces of files that hold anything, once their rows' starts are known.
func eachPiece(job mrtest.Job, o mr.Options, fn func(*mr.Task, *mr.Piece, *format.File) error) (*mrtest.Result, error) {
	stage := func(name string, scan bool, body func(*mr.Task, *mr.Piece, *format.File) error) mr.Stage {
		return mr.Stage{Name: name, Read: &mr.Read{Scan: scan}, Run: func(t *mr.Task) error {
			return t.Pieces(func(p *mr.Piece) error {
				f, err := table.Describe(p, o)
				switch {
				case err != nil:
					return err
				case scan && (f == nil || f.Kind != format.CSV):
					return p.Transition(0)
				case f == nil:
					return nil
				}
				return body(t, p, f)
			})
		}}
	}
	starts := stage("starts", true, func(_ *mr.Task, p *mr.Piece, _ *format.File) error { return table.Starts(p, o) })
	return mrtest.Run(&mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
		return &mr.Plan{Stages: []mr.Stage{starts, stage("read", false, fn)}}, nil
	}}, job)
}

// scanned calls fn with each row of a piece, in which NULL is some text.
func scanned(p *mr.Piece, kind format.Kind, r *format.Request, null string, fn func([]string)) error {
	return table.Reader(kind).Scan(p, r, func(rows format.Rows) error {
		all := make([][]string, rows.Len())
		for i, f := range r.Fields {
			v, err := rows.Column(i, column.All(rows.Len()))
			if err != nil {
				return err
			}
			for row := range all {
				if all[row] = append(all[row], column.String(f.Type, v.Value(row))); v.IsNull(row) {
					all[row][i] = null
				}
			}
		}
		for _, row := range all {
			fn(row)
		}
		return nil
	})
}

// dump reads files in parallel, and returns their rows in order, then their rejects.
func dump(q query, job mrtest.Job) ([]string, error) {
	job.MaxRejects = 1 << 20
	request := &format.Request{Options: optionsOf(q.options), Names: []string{"t", "T"}}
	for _, name := range q.columns {
		request.Fields = append(request.Fields, column.Field{Name: name, Type: column.Text.Type()})
	}
	result, err := eachPiece(job, request.Options, func(t *mr.Task, p *mr.Piece, f *format.File) error {
		return scanned(p, f.Kind, request, "", func(row []string) { _, _ = fmt.Fprintf(t, "%q\n", row) })
	})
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
func everySplit(t *testing.T, q query, text string) string {
	t.Helper()
	var first string
	for _, size := range []int{0, 1, 5, 16} {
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

var colours = []string{"colour", "unit_price"}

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
			if got := everySplit(t, query{columns: colours}, text); got != want {
				t.Errorf("got %s", got)
			}
			var rows []string
			err := table.ReadAll(iotest.OneByteReader(strings.NewReader(text)), "a", colours, 0, func(cells []string, _ int64) error {
				rows = append(rows, fmt.Sprintf("%q", cells))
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
		options          string
	}{
		{name: "line break", text: "id,t\n1,\"x\ny\"\n2,z\n", want: `["1" "x\ny"] ["2" "z"]`},
		{name: "rows inside a cell", text: "id,t\n1,\"\n2,\"\"\n\n3,\"\n\"\n\",4\n", want: `["1" "\n2,\"\n\n3,"] ["\n" "4"]`},
		{name: "stray quote", text: "id,t\n1,5\" disk\n2,z\n", want: `["1" "5\" disk"] ["2" "z"]`},
		{name: "ragged", text: "id,t\n1\n2,\"\n\"\n3,a,b\n4,\n", want: `["2" "\n"] ["4" ""] line 2: the row has 1 cell, and the header has 2; if it leaves off empty cells give --short-rows, and for lines below the table, --skip-footer line 5: the row has 3 cells, and the header has 2`},
		{name: "after quote", text: "id,t\n1,\"a\"b\n", want: "line 2: text follows a cell's closing quote"},
		{name: "no quotes", text: "id\tt\n1\t\"a\n2\t\"\"\n", options: "no-quotes", want: `["1" "\"a"] ["2" "\"\""]`},
		{name: "open quote", text: "id,t\n1,a\n2,\"b\n3,c\n", want: "1.txt line 3: a quote that opens in this row is never closed"},
		{name: "spaces are data", text: "id,t\n1, a \n", want: `["1" " a "]`},
		{name: "formulas", text: "id,t\n'=1,''=1\n'a,'-1\n", want: `["=1" "'=1"] ["'a" "'-1"]`},
		{name: "verbatim", text: "id, t\n'=1, a\nid, t\n", options: "verbatim", want: `["'=1" " a"] ["id" " t"]`},
		{name: "totals", text: "id,x,t\nTotal,,1\n\nb,c,2\nTotal,,3\n,,\n", want: `["Total" "1"] ["b" "2"] line 5: the row looks like totals below the table: leave it out with --skip-footer 1,`},
		{name: "null", text: "id,t\n1,NA\n", options: "null=NA", want: `["1" ""]`},
		{name: "header line", text: "t,id\nid,t\n1,2\n", options: "header-line=2", want: `["1" "2"]`},
		{name: "twins", text: "id,T,t\n1,2,3\n", want: `["1" "3"]`},
		{name: "json twins", text: `{"id":1,"T":2,"t":3}` + "\n" + `{"T":4,"id":null}`, want: `["1" "3"] ["" ""]`},
		{name: "json faults", text: `{"id":1,"t":[1, 2]}` + "\n{\"id\":\n7\n{\"t\":1,\"t\":2}\n", want: `["1" "[1, 2]"] line 2: the line ends inside a JSON object: each row must be on one line, as the first is line 3: the line is not a JSON object line 4: the row has two keys`},
		{name: "json comment", text: "// made today\n" + `{"id":1,"t":2}`, want: `["1" "2"] line 1: the line is not a JSON object`},
		{name: "json array", text: "[\n {\"id\":1}]", want: `["1" ""]`},
		{name: "json over lines", text: "{\n \"id\":1\n}", want: `["1" ""]`},
		{name: "dashes", text: "id|t\n--|----\n1|a\n", want: `["1" "a"]`},
		{name: "another order", text: "id,t\n1,a\n2,b\nt,id\nc,3\n", want: "line 4: the row is the header in another order"},
		{name: "quotes left off", text: "id,t\n1,hello, you\n2,bye, now\n", want: "line 2: the row has 3 cells"},
		{name: "comments", text: "# a \"b\nid,t\n#1,\"a\n2,\"\n#\"\n", options: "comment=#", want: `["2" "\n#"]`},
		{name: "a comment unasked", text: "id,t\n1,a\n# run 2\n2,b\n", want: "give --comment '#'"},
		{name: "backslashes", text: "id,t\n1,\"a \\\"b\\\", \\\\\"\n2,\"\\\"\n\"\n", want: `["1" "a \"b\", \\"] ["2" "\"\n"]`},
		{name: "a backslash as data", text: "id,t\n1,\"c:\\\"\n", want: `["1" "c:\\"]`},
		{name: "quotes as data", text: "id\tt\n1\t\"Blue\n2\tx\n3\t7\"\n", want: `["1" "\"Blue"] ["2" "x"] ["3" "7\""]`},
		{name: "quotes that swallow", text: "id,t,n\n1,\"a,1\n2,b,2\n3,c\",3\n", want: "line 2: a quoted cell spans lines that look like rows"},
		{name: "quotes that are meant", text: "id,t,n\n1,\"a,1\n2,b,2\n3,c\",3\n", options: `escape="`, want: `["1" "a,1\n2,b,2\n3,c"]`},
		{name: "short rows", text: "id,x,t\n1,2,a\n3\n4,5\n", options: "short-rows", want: `["1" "a"] ["3" ""] ["4" ""]`},
		{name: "footer", text: "id,t\n1,\"a\nb\"\n2,c\nmade by \"x\n\n,\"y\n\n", options: "skip-footer=2", want: `["1" "a\nb"] ["2" "c"]`},
		{name: "totals and a note", text: "id,x,t\n1,a,5\n,Total,5\nSource: us,,\n", want: "line 3: the row looks like totals below the table: leave it out with --skip-footer 2"},
		{name: "totals without a label", text: "id,t\na,1\nb,2\nc,3\nd,4\n,10\n", want: "line 6: the row looks like totals"},
		{name: "a note", text: "id,t\n1,a\n2,b\nAll figures are rough,\n", want: "line 4: the row looks like a note"},
		{name: "a firm called Total", text: "id,x,t\nShell,oil,1\nTotal,oil,2\n", want: `["Shell" "1"] ["Total" "2"]`},
		{name: "row names", text: "\"id\",\"t\"\n\"a\",1,\"x\"\n\"b\",2,\"y\"\n", want: `["1" "x"] ["2" "y"]`},
		{name: "names given", text: "1,a\n2,b\n", options: "columns=id,t", want: `["1" "a"] ["2" "b"]`},
		{name: "names replaced", text: "n,m\n1,a\n", options: "columns=id,t", want: `["1" "a"]`},
		{name: "names in doubt", text: "n,m\nx,a\n", options: "columns=id,t", want: "give --no-header if it is data"},
		{name: "a type belied", text: "id,t,d\n1,a,2024-01-02\n2,b,soon\n", options: "columns=d:date", want: `["1" "a"] line 3: d: "soon" is not a date`},
		{name: "one column", text: "id\n\n1\n\n \n2\n\"\"\n\n\n", want: `["" ""] ["1" ""] ["" ""] ["" ""] ["2" ""] ["" ""]`},
		{name: "one column, double spaced", text: "id\n\n1\n\n2\n\n", want: `["1" ""] ["2" ""]`},
		{name: "empty cells kept", text: "id,t\n1,a\n,\n\n2,b\n", options: "verbatim", want: `["1" "a"] ["" ""] ["2" "b"]`},
		{name: "second table", text: "id,t\n1,a\n2,b\n\nshop,town\nx,y\nu,v\nw,z\n", want: "line 5: the row looks like the header of a second table"},
		{name: "second table with a title", text: "id,t\na,1\nb,2\nReturns,\nshop,n\nx,3\n", want: "line 5: the row looks like the header of a second table"},
		{name: "second table of text", text: "id,t\na,b\nc,d\n\nid,town\nx,y\n", want: "line 5: the row looks like the header of a second table"},
		{name: "second table left out", text: "id,t\n1,a\n\nshop,n\nx,3\n", options: "skip-footer=2", want: `["1" "a"]`},
		{name: "groups of rows", text: "id,t\na,b\n\nc,d\n\nid,t\ne,f\n", want: `["a" "b"] ["c" "d"] ["e" "f"]`},
		{name: "json strung together", text: "{\"id\":1}{\"id\":2}\n\uFEFF{\"t\":3}", want: `["1" ""] ["2" ""] ["" "3"]`},
		{name: "json array cut short", text: "[{\"id\":1},\n{\"id\":2}", want: "line 3: the file ends inside a JSON array"},
		{name: "json array of numbers", text: "[1, 2]", want: "line 1: a row must be a JSON object"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got := everySplit(t, query{[]string{"id", "t"}, c.options}, c.text)
			if !strings.Contains(got, c.want) || strings.HasSuffix(c.want, "]") && got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestSecondTableBeyondTheSample(t *testing.T) {
	above := "id,t\n" + strings.Repeat("1,a\n", 1001)
	text := above + "\n,\nReturns,\n\nshop,n\nx,3\n"
	for size := len(above); size <= len(text); size++ {
		_, err := dump(query{}, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: size, ChunkSize: size % 2 * 64})
		if err == nil || !strings.Contains(err.Error(), "line 1007: the row looks like the header of a second table") {
			t.Errorf("in splits of %d bytes: %v", size, err)
		}
	}
}

// With no column asked for, only its shape tells a header from a title. With -1 it cannot.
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
		"?,a,3\n5,b,4\n6,c,1\n":                3,
		"1,2,3\n":                              1,
		"1,a,10\n2,b,20\n":                     2,
		"Title\n\n1.5,a\n2.5,b\n":              2,
		"2024-01-01,NA\n2024-01-02,3\n":        2,
		"1999,5\n2000,7\n2001,6\n":             3,
		"n\n1,5\n2,5\n":                        2,
		"name,n,\na,1,\nb,2,x\n":               2,
		"name,,,\nann,7,2,3\nbob,4,2,1\n":      2,
		"# x,y\n1,2\n":                         1,
		"Export of Monday, 3 June\nk,n\na,1\n": 1,
		"Year,2024\nk,n\na,1\nb,2\n":           -1,
		"Title\n\nplace,2020,2021\nx,1,2\n":    -1,
		"gene,0.5,1,2\na,9,3,4\nb,2,8,1\n":     -1,
		"0,1,2\n5,4,3\n":                       -1,
		"name,,,\nann,x,y,z\nbob,u,v,w\n":      -1,
		"ann,red\nbob,red\ncy,blue\n":          -1,
		"k,n\nunit,kg\na,1\nb,2\n":             -1,
		"Title,,\nOn,Monday,\na,b,c\n1,2,3\n":  1,
		"On,Monday\na,b,c\n1,2,3\n4,5,6\n":     2,
		"# made by x, y, z\na,b\nx,y\nu,v\n":   2,
		"Sales, all, 2024\na;b\n1;2\n3;4\n5;6": 3,
	} {
		if got := everySplit(t, query{}, text); want < 0 && !strings.Contains(got, "--header-line") || want >= 0 && got != strings.TrimSpace(strings.Repeat("[] ", want)) {
			t.Errorf("%q: got %s, want %d rows", text, got, want)
		}
	}
	if got := everySplit(t, query{columns: []string{"2021"}}, "place,2020,2021\nx,1,2\n"); got != `["2"]` {
		t.Errorf("years that are named: got %s", got)
	}
	if got := everySplit(t, query{}, "a,b\n1,2,3\n4,5,6\n"); !strings.HasPrefix(got, "line 2: the row has 3 cells") {
		t.Errorf("a short header: got %s", got)
	}
}

func TestLimits(t *testing.T) {
	q := query{columns: []string{"a"}}
	for want, text := range map[string]string{
		"more than 16384 columns":          "a" + strings.Repeat(",b", format.MaxColumns) + "\n",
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
	err := table.ReadAll(strings.NewReader("\xff\xfe"+string(utf16)), "m.csv", []string{"a", "c"}, 1, func(_ []string, line int64) error {
		lines = append(lines, line)
		return nil
	})
	if !slices.Equal(lines, []int64{2, 4}) || err == nil || !strings.HasPrefix(err.Error(), "m.csv line 5: ") {
		t.Errorf("got %v, %v", lines, err)
	}
}

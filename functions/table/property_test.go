package table_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

var abc = query{[]string{"a", "b", "c"}, `header-line=1 escape="`}

// readAll takes a reject for an error.
func readAll(q query, text string) (rows []string, err error) {
	rows, err = dump(q, mrtest.Job{Inputs: mrtest.Text(text)})
	if n := len(rows); n > 0 && strings.HasPrefix(rows[n-1], "line ") {
		return nil, errors.New(rows[n-1])
	}
	return rows, err
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	pieces := []string{"x", "12", ",", ";", "\t", "|", `"`, "\n", " ", "é", "\x00", "some longer text"}
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rune(",;\t|"[r.IntN(4)]), r.IntN(2) == 0
		records, want := [][]string{{"c", "a", "b"}}, []string{}
		kinds := 1 + r.IntN(len(pieces))
		for range r.IntN(1 << r.IntN(13)) {
			record := []string{"", "", ""}
			for range r.IntN(12) {
				record[r.IntN(3)] += pieces[r.IntN(kinds)]
			}
			if r.IntN(2000) == 0 {
				record[0] = strings.Repeat(record[0], 5000)
			}
			records = append(records, record)
			want = append(want, fmt.Sprintf("%q", []string{record[1], record[2], record[0]}))
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		job := mrtest.Job{Inputs: mrtest.Text(text.String()), SplitSize: 1 + text.Len()/(1+r.IntN(12)), ChunkSize: 1 << r.IntN(17)}
		if got, err := dump(query{abc.columns, abc.options + " verbatim"}, job); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %d rows, want %d: %v", seed, len(got), len(want), err)
		}
	}
}

// FuzzCSV checks that splits change nothing, even in malformed text, and that
// what encoding/csv accepts means the same here.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"1,2,3\n", "\"a\n\"\"\",,\"\"\nx\"y, \"z\" ,\n", "\"a\"b\"\n,\"\n", "total,,1\n\n\"", "total,\"\",1\n\"\n\",,\n"} {
		f.Add(seed, uint8(3))
	}
	r := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"1,2,3\n", ",", ",", `"`, `"`, `"x"`, "\n", "\n", " ", "x", "'=x", "total,,1\n", "a,b,c\n", "\t"}
	for range 100 {
		var body string
		for range r.IntN(16) {
			body += pieces[r.IntN(len(pieces))]
		}
		f.Add(body, uint8(r.IntN(12)))
	}
	f.Fuzz(func(t *testing.T, body string, size uint8) {
		for _, text := range []string{body, "a,b,c\n" + body} {
			q := query{abc.columns[:2], []string{"", "comment=x", "skip-footer=1", `escape=\`, "short-rows"}[size%5]}
			whole, wholeErr := dump(q, mrtest.Job{Inputs: mrtest.Text(text)})
			split, err := dump(q, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: 1 + int(size) + len(text)/16, ChunkSize: int(size % 4)})
			if !slices.Equal(split, whole) || (err == nil) != (wholeErr == nil) {
				t.Fatalf("split: %q, %v\nwhole: %q, %v", split, err, whole, wholeErr)
			}
		}
		text := "a,b,c\n" + body
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || strings.ContainsAny(text, "\r\uFEFF") {
			return
		}
		var want []string
		for _, record := range records[1:] {
			want = append(want, fmt.Sprintf("%q", record))
		}
		got, err := readAll(query{abc.columns, abc.options + " verbatim separator=,"}, text)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":"\ud83d\ude00\n\ud83d","b":[{"c":-1.5e+3},true]}`, `{ "a" : null }`, `{"a":01}`, `{"a":"\`, `{"\u0061":{}},`} {
		f.Add(seed)
	}
	q := query{[]string{"a"}, "format=jsonl"}
	f.Fuzz(func(t *testing.T, line string) {
		got, err := readAll(q, line)
		lenient := strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r == 'N' || r == 'I' || r == '\uFEFF' }) ||
			!strings.HasPrefix(line, "{") || regexp.MustCompile(`}[ ,]*({|,$|, *$)`).MatchString(line)
		if lenient || !utf8.ValidString(line) || strings.TrimSpace(line) == "" || err != nil && !strings.Contains(err.Error(), "JSON object") && !strings.Contains(err.Error(), "invalid") {
			return
		}
		var object map[string]json.RawMessage
		if valid := json.Unmarshal([]byte(line), &object) == nil && object != nil; valid != (err == nil) {
			t.Fatalf("valid is %v, but got %v", valid, err)
		}
		raw, ok := object["a"]
		if !ok || err != nil {
			return
		}
		var want string
		if json.Unmarshal(raw, &want) != nil {
			want = string(raw)
		}
		if !slices.Equal(got, []string{fmt.Sprintf("%q", []string{want})}) {
			t.Fatalf("got %s, want %q", got, want)
		}
	})
}

// FuzzWrite checks that a written cell is no formula, and reads back as it was.
func FuzzWrite(f *testing.F) {
	for _, seed := range []string{"=1+1", "'=1", "''@a", "-5", "-1+cmd|' /C calc'!A0", "+44 20", "\t=1", "-", "a\"b\n", " x ", "a;b", "-1,5", "\t-1"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, cell []byte) {
		var out bytes.Buffer
		w, _ := table.NewWriter(format.CSV, &out, nil, table.WriteOptions{})
		text := func(s string) *column.Vector { return column.Repeat(column.Text.Type(), column.Value{Text: s}, 1) }
		if err := w.Write(&column.Batch{Len: 1, Columns: []*column.Vector{text("x"), text("y"), text(string(cell))}}); err != nil {
			t.Fatal(err)
		}
		line := out.Bytes()
		record, err := csv.NewReader(bytes.NewReader(line)).Read()
		if err != nil || len(record) != 3 {
			t.Fatalf("%q is not CSV: %v", line, err)
		}
		if seen := record[2]; regexp.MustCompile(`^(=.|[-+@\t\r].*([|!]|[A-Z]\())`).MatchString(seen) {
			t.Fatalf("%q is a formula", seen)
		}
		got, err := readAll(query{abc.columns, abc.options + " separator=,"}, "a,b,c\n"+string(line))
		if want := fmt.Sprintf("%q", []string{"x", "y", string(cell)}); !bytes.Contains(cell, []byte("\r")) && (err != nil || !slices.Equal(got, []string{want})) {
			t.Fatalf("%q read back as %s, %v", line, got, err)
		}
	})
}

// FuzzLayout checks that any text gives rows that are on its lines, or is refused.
func FuzzLayout(f *testing.F) {
	for _, seed := range []string{"T\n\na;b\n1,5;2\nTotal;3\n", "# c\n\"a\",\"b\"\n\"1\",2,\"x\\\"\"\n", "a\tb\n---\t-\n\"x\t1\n,3\n", "[{\"a\":[1,{\"b\":2}]},\n{}]", "sep=:\na:\n1:\n:1\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := int64(strings.Count(text, "\n") + strings.Count(text, "\r") + 1)
		err := table.ReadAll(strings.NewReader(text), "f", []string{"a", "b", "column_1"}, 3, func(_ []string, line int64) error {
			if line < 0 || line > lines {
				t.Fatalf("a row is at line %d of %d", line, lines)
			}
			return nil
		})
		if err != nil && !mr.IsFatal(err) {
			t.Fatal(err)
		}
	})
}

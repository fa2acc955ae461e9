package table_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/table"
)

var abc = table.Query{Columns: []string{"a", "b", "c"}}

func readAll(q table.Query, text string) (rows []string, err error) {
	err = table.ReadAll(strings.NewReader(text), "a", q, func(r *table.Row) error {
		rows = append(rows, format(r.Cells))
		return nil
	})
	return rows, err
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	pieces := []string{"x", "12", ",", ";", "\t", "|", `"`, "\n", " ", "é", "\x00", "some longer text"}
	for seed := range uint64(150) {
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
			if strings.Trim(strings.Join(record, ""), " \t") != "" {
				want = append(want, fmt.Sprintf("%q", []string{record[1], record[2], record[0]}))
			}
		}
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		job := mrtest.Job{Inputs: mrtest.Text(text.String()), SplitSize: 1 + text.Len()/(1+r.IntN(12)), ChunkSize: 1 << r.IntN(17)}
		if got, err := dump(abc, job); err != nil || !slices.Equal(got, want) {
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
			q := table.Query{Columns: abc.Columns[:2], Format: table.Format{AllowMissing: true}}
			whole, wholeErr := dump(q, mrtest.Job{Inputs: mrtest.Text(text)})
			split, err := dump(q, mrtest.Job{Inputs: mrtest.Text(text), SplitSize: 1 + int(size) + len(text)/16, ChunkSize: int(size % 4)})
			if !slices.Equal(split, whole) || (err == nil) != (wholeErr == nil) {
				t.Fatalf("split: %q, %v\nwhole: %q, %v", split, err, whole, wholeErr)
			}
		}
		text := "a,b,c\n" + body
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil || strings.Contains(text, "\r") {
			return
		}
		var want []string
		for _, record := range records[1:] {
			if strings.Trim(strings.Join(record, ""), " \t") != "" {
				want = append(want, fmt.Sprintf("%q", record))
			}
		}
		got, err := readAll(table.Query{Columns: abc.Columns, Format: table.Format{Verbatim: true}}, text)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":"\ud83d\ude00\n\ud83d","b":[{"c":-1.5e+3},true]}`, `{ "a" : null }`, `{"a":01}`, `{"a":"\`, `{"\u0061":{}},`} {
		f.Add(seed)
	}
	q := table.Query{Columns: []string{"a"}, Format: table.Format{Kind: table.JSONLines, AllowMissing: true}}
	f.Fuzz(func(t *testing.T, line string) {
		got, err := readAll(q, line)
		lenient := strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r == 'N' || r == 'I' || r == '\uFEFF' })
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
		var out table.Format
		line := out.AppendCell([]byte("x,y,"), cell)
		record, err := csv.NewReader(bytes.NewReader(line)).Read()
		if err != nil || len(record) != 3 {
			t.Fatalf("%q is not CSV: %v", line, err)
		}
		if seen := record[2]; len(seen) > 1 && strings.ContainsRune("=+-@\t\r", rune(seen[0])) && !table.IsNumber(cell) {
			t.Fatalf("%q is a formula", seen)
		}
		got, err := readAll(abc, "a,b,c\n"+string(line))
		if want := format([][]byte{{'x'}, {'y'}, cell}); !bytes.Contains(cell, []byte("\r")) && (err != nil || !slices.Equal(got, []string{want})) {
			t.Fatalf("%q read back as %s, %v", line, got, err)
		}
	})
}

package bind_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/sql/internal/bind"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

var update = flag.Bool("update", false, "write what the queries in testdata give")

var params, _ = bind.ParseParams(map[string]string{"n": "2", "day": "2024-03-01", "evil": "'; drop table t; --"})

// catalog has the tables t, u, nested and messy. Every location holds t.
type catalog struct{}

func (catalog) Table(s syntax.Source) (int, []format.Column, error) {
	whole, text := column.Int.Type(), column.Text.Type()
	point := column.StructOf(column.Field{Name: "x", Type: whole}, column.Field{Name: "Tag", Type: text})
	switch s.Name {
	case "t", "":
		return 0, []format.Column{{Name: "a", Type: whole}, {Name: "b", Type: whole}, {Name: "s", Type: text}}, nil
	case "u":
		return 1, []format.Column{{Name: "a", Type: whole}, {Name: "d", Type: column.Date.Type()}}, nil
	case "nested":
		return 2, []format.Column{{Name: "l", Type: column.ListOf(whole)}, {Name: "p", Type: point}, {Name: "j", Type: column.JSON.Type()}}, nil
	case "messy":
		return 3, []format.Column{
			{Name: "Id", Type: whole}, {Name: "ID", Type: whole},
			{Name: "price", Type: text, Because: `sales.csv:7 has "n.a."`},
			{Name: "day", Type: text, Doubt: "the dates of day may have the day or the month first; give --date-format"},
		}, nil
	}
	return 0, nil, fmt.Errorf("no table %q", s.Name)
}

// plan binds a query, and checks the form of its tree or of its error.
func plan(t *testing.T, text string) (*logical.Query, *logical.Error) {
	t.Helper()
	var q *logical.Query
	s, err := syntax.Parse(text)
	if err == nil {
		q, err = bind.Bind(s, catalog{}, params)
	}
	if err != nil {
		placed, ok := errors.AsType[*logical.Error](err)
		if !ok || placed.At < 1 || placed.At > len(text)+1 {
			t.Fatalf("%.200q: the error has no place: %v", text, err)
		}
		return nil, placed
	}
	if err := sound(q); err != nil {
		t.Fatalf("%.200q: %v\n%.5000s", text, err, logical.Explain(q))
	}
	return q, nil
}

// A file of testdata has paragraphs: any comments, a query on one line, and what it gives.
func paragraphs(t testing.TB) map[string][][]string {
	names, _ := filepath.Glob("testdata/*.txt")
	if len(names) == 0 {
		t.Fatal("no testdata")
	}
	files := map[string][][]string{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for paragraph := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
			files[name] = append(files[name], strings.Split(paragraph, "\n"))
		}
	}
	return files
}

func queryLine(lines []string) int {
	return slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") })
}

func TestQueries(t *testing.T) {
	for name, all := range paragraphs(t) {
		t.Run(filepath.Base(name), func(t *testing.T) {
			var written []string
			for _, lines := range all {
				i := queryLine(lines)
				got := strings.Join(lines[:i+1], "\n") + "\n"
				if q, err := plan(t, lines[i]); err != nil {
					got += strings.Repeat(" ", err.At-1) + "^ " + err.Error()
				} else {
					got += "=> " + strings.Join(q.Names, " | ") + "\n" + strings.TrimSpace(logical.Explain(q))
				}
				if want := strings.Join(lines, "\n"); got != want && !*update {
					t.Errorf("got\n%s\nwant\n%s", got, want)
				}
				written = append(written, got)
			}
			if *update {
				if err := os.WriteFile(name, []byte(strings.Join(written, "\n\n")+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

func FuzzBind(f *testing.F) {
	for _, all := range paragraphs(f) {
		for _, lines := range all {
			f.Add(lines[queryLine(lines)])
		}
	}
	f.Fuzz(func(t *testing.T, text string) { _, _ = plan(t, text) })
}

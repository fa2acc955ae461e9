package syntax

import (
	"fmt"
	"path"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/suggest"
	"example.com/drover/functions/table/format"
)

// A Source is a table that a statement reads. It has a Name or a Location.
type Source struct {
	Name     string
	Location string
	Options  map[string][]string // by the command line's names
	At       int
}

// Key is equal for two mentions of one table.
func (s Source) Key() string { return fmt.Sprintf("%q %q %q", s.Name, s.Location, s.Options) }

// source notes that the statement reads a table.
func (p *parser) source(s Source) *Source {
	if key := s.Key(); !p.seen[key] {
		p.seen[key], p.sources = true, append(p.sources, s)
	}
	return &s
}

// located returns the table at a location, named by its file's stem.
func (p *parser) located(s Source) *Table {
	if s.Location == "" {
		logical.Fail(s.At, "the location is empty")
	}
	stem, _, _ := strings.Cut(strings.TrimLeft(path.Base(s.Location), "."), ".")
	return &Table{At: s.At, Source: p.source(s), Alias: Name{Text: stem, At: s.At}}
}

// looksLikeLocation reports whether a name in double quotes stands for a location.
func looksLikeLocation(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".avro", ".xlsx", ".gz", ".zst":
		return true
	}
	return strings.Contains(name, "/")
}

// readerFormat returns what a table function reads, or nothing if it reads no files.
func readerFormat(function string) format.Kind {
	switch function {
	case "read_csv", "read_csv_auto":
		return format.CSV
	case "read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto":
		return format.JSON
	case "read_parquet", "parquet_scan":
		return format.Parquet
	case "read_lines":
		return format.Lines
	case "read_avro":
		return format.Avro
	case "read_xlsx":
		return format.XLSX
	}
	return ""
}

func suggestTableFunction(name string) string {
	return suggest.Nearest(name, []string{
		"read_csv", "read_json", "read_parquet", "read_lines", "read_avro", "read_xlsx", "range", "generate_series", "unnest",
	})
}

// reader reads the arguments of read_csv and its like. Several locations are a union by name.
func (p *parser) reader(function Name, kind format.Kind) *Table {
	p.expect("(")
	locations := elements(p.expr())
	o := options{values: map[string][]string{"format": {string(kind)}}}
	for p.accept(",") && !p.is(")") {
		name := p.label()
		if !p.accept("=>") && !p.accept("=") && !p.accept(":=") {
			p.expected("=> and the option's value")
		}
		o.set(name, p.expr())
	}
	p.expect(")")
	o.finish()

	var t *Table
	union := &Set{At: function.At, Op: "UNION", All: true, ByName: true}
	for _, location := range locations {
		t = p.located(Source{Location: literal(location), Options: o.values, At: location.At})
		union.Inputs = append(union.Inputs, selectAll(t))
	}
	if len(locations) > 1 {
		return &Table{At: function.At, Query: &Query{At: function.At, Set: union}, Alias: function}
	}
	return t
}

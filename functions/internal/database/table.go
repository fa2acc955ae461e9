package database

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/suggest"
)

// A Table is a table or a view.
type Table struct {
	Schema, Name string
	Quoted       string // with its schema
	Exists       bool

	kind string // PostgreSQL's relkind, or MySQL's engine
}

func (t *Table) String() string { return t.Schema + "." + t.Name }

// Beside returns a table of the same schema.
func (t *Table) Beside(c Conn, name string) *Table { return newTable(c, t.Schema, name) }

func newTable(c Conn, schema, name string) *Table {
	return &Table{Schema: schema, Name: name, Quoted: c.Quote(schema) + "." + c.Quote(name)}
}

// Absent returns the error for a table that does not exist.
func Absent(ctx context.Context, c Conn, t *Table) error {
	names, err := firsts(c.Ask(ctx, "SELECT table_name FROM information_schema.tables WHERE table_schema = "+c.Param(1, Column{}), t.Schema))
	return cmp.Or(err, mr.Fatal(fmt.Errorf("there is no table %v%s", t, suggest.Nearest(t.Name, names))))
}

// Find returns the table that a user means by NAME or SCHEMA.NAME, each perhaps in quotes, or else the
// one to create. Letter case matters only where it tells two apart.
func Find(ctx context.Context, c Conn, given string) (*Table, error) {
	if strings.TrimSpace(given) == "" || strings.Contains(given, "\x00") {
		return nil, mr.Fatal(fmt.Errorf("%q cannot name a table", given))
	}
	schema, name := split(given)
	for _, try := range slices.Compact([][2]string{{"", given}, {schema, name}}) {
		found, err := c.tables(ctx, try[0], try[1])
		if err != nil {
			return nil, err
		}
		for _, spell := range []func(string) string{strings.Clone, strings.ToLower} {
			for _, t := range found {
				if t.Name == spell(try[1]) && (try[0] == "" || t.Schema == spell(try[0])) || len(found) == 1 {
					return &t, nil
				}
			}
		}
		if len(found) > 0 {
			return nil, mr.Fatal(fmt.Errorf("the table %q may be %s or %s", given, found[0].Quoted, found[1].Quoted))
		}
	}
	home, err := c.home(ctx, schema)
	switch {
	case err != nil:
		return nil, err
	case home == "" && schema != "":
		return nil, mr.Fatal(fmt.Errorf("there is no table %q, and no schema %q", given, schema))
	case home == "":
		return nil, mr.Fatal(fmt.Errorf("there is no table %q; name its database in the URL, or write SCHEMA.TABLE", given))
	}
	return newTable(c, home, name), nil
}

// split reads a name as a line of CSV whose separator is the dot.
func split(given string) (schema, name string) {
	text := given
	if strings.HasPrefix(text, "`") || strings.HasSuffix(text, "`") {
		text = strings.ReplaceAll(text, "`", `"`)
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = '.'
	switch lines, _ := reader.ReadAll(); {
	case len(lines) != 1 || len(lines[0]) > 2 || slices.Contains(lines[0], ""):
		return "", given
	case len(lines[0]) == 1:
		return "", lines[0][0]
	default:
		return lines[0][0], lines[0][1]
	}
}

// tablesOf makes tables of rows of a schema, a name and a kind.
func tablesOf(c Conn, rows [][]string) (tables []Table) {
	for _, row := range rows {
		t := newTable(c, row[0], row[1])
		t.Exists, t.kind = true, row[2]
		tables = append(tables, *t)
	}
	return tables
}

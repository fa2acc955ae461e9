package sql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
)

// A query is a statement, and where its tables are.
type query struct {
	*syntax.Statement
	params map[string]string

	named     []syntax.Source
	sources   []catalog.Source // one for each of named
	locations []string         // the step's first inputs
}

// givenInput names the table of the inputs that were given to the step.
const givenInput = "input"

func parse(o mr.Options) (*query, error) {
	text := o.String("query")
	statement, err := syntax.Parse(text)
	if err != nil {
		return nil, locate(text, err)
	}
	q := &query{Statement: statement, named: syntax.Sources(statement)}
	if q.params, err = pairs(o, "param"); err != nil {
		return nil, err
	}
	tables, err := pairs(o, "table")
	if err != nil {
		return nil, err
	}
	for _, named := range q.named {
		source := catalog.Source{Name: named.Name + named.Location, Options: mr.Options{}}
		for _, option := range tableOptions {
			if o.Has(option.Name) {
				source.Options[option.Name] = o[option.Name]
			}
		}
		maps.Copy(source.Options, named.Options)
		if location := locationOf(named, tables, o.String("tables")); location != "" {
			source.Inputs, q.locations = []int{len(q.locations)}, append(q.locations, location)
		}
		q.sources = append(q.sources, source)
	}
	return q, nil
}

func pairs(o mr.Options, option string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range o.List(option) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--%s %q: write NAME=%s", option, pair, map[string]string{"param": "VALUE", "table": "LOCATION"}[option])
		}
		values[name] = value
	}
	return values, nil
}

// locationOf returns where a table is, or "" for the step's own inputs.
func locationOf(s syntax.Source, tables map[string]string, folder string) string {
	if s.Location != "" {
		return s.Location
	}
	if location, ok := tables[s.Name]; ok {
		return location
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if strings.EqualFold(name, s.Name) {
			return tables[name]
		}
	}
	switch {
	case strings.EqualFold(s.Name, givenInput):
		return ""
	case folder == "":
		return s.Name // an earlier step
	}
	var name strings.Builder
	for _, r := range s.Name {
		if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); lower != upper {
			fmt.Fprintf(&name, "[%c%c]", lower, upper)
		} else if unicode.IsDigit(r) || r == '_' {
			name.WriteRune(r)
		} else {
			fmt.Fprintf(&name, `\%c`, r)
		}
	}
	return fmt.Sprintf("%s/%s{,.*}", strings.TrimSuffix(folder, "/"), &name)
}

// parse also gives the step's own inputs to the table that names them.
func (j *job) parse() (*query, error) {
	q, err := parse(j.Options)
	for i := 0; err == nil && i < len(q.sources); i++ {
		if source := &q.sources[i]; source.Inputs == nil {
			for input := len(q.locations); input < len(j.InputBytes); input++ {
				source.Inputs = append(source.Inputs, input)
			}
			if source.Inputs == nil {
				err = &logical.Error{At: q.named[i].At, Err: errors.New("the table input is the step's inputs, and it has none")}
			}
		}
	}
	return q, err
}

// locate adds to an error in a query its line and column, and shows that line.
func locate(text string, err error) error {
	var fault *logical.Error
	if !errors.As(err, &fault) || fault.At == 0 || fault.At > len(text)+1 {
		return err
	}
	const around = 60 // characters shown on each side
	before, after := text[:fault.At-1], text[fault.At-1:]
	line := strings.Count(before, "\n") + 1
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	col := utf8.RuneCountInString(before) + 1
	blank := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	left, right := []rune(strings.Map(blank, before)), []rune(strings.Map(blank, after))
	left, right = left[max(len(left)-around, 0):], right[:min(len(right), around)]
	return fmt.Errorf("line %d, column %d: %w\n  %s\n  %*s^", line, col, err, strings.TrimRight(string(left)+string(right), " "), len(left), "")
}

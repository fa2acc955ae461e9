package sql

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/bind"
	"example.com/drover/functions/sql/internal/catalog"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/table/format"
)

// A query is a statement, and which of the step's inputs its tables are.
type query struct {
	*syntax.Statement
	params bind.Params

	named   []syntax.Source
	sources []catalog.Source // one for each of named

	front front
	found map[int][]*format.File // of each table: its files, and their surveyed pieces
}

// Cut returns the first statement of a text, with its semicolon, and the rest, if it has ended.
func Cut(text string) (statement, rest string, ended bool) {
	end := syntax.End(text)
	return text[:end], text[end:], end > 0
}

func parse(o mr.Options) (*query, error) {
	statement, err := syntax.Parse(o.String("query"))
	if err != nil {
		return nil, err
	}
	q := &query{Statement: statement, named: syntax.Sources(statement)}
	values, err := pairs(o, "param")
	if err == nil {
		q.params, err = bind.ParseParams(values)
	}
	return q, err
}

func pairs(o mr.Options, option string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range o.List(option) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" || option == "table" && value == "" {
			return nil, fmt.Errorf("--%s %q: write NAME=%s", option, pair, map[string]string{"param": "VALUE", "table": "LOCATION"}[option])
		}
		if _, twice := values[name]; twice {
			return nil, fmt.Errorf("--%s gives %s twice", option, name)
		}
		values[name] = value
	}
	return values, nil
}

// parse also gives each table its options, and its inputs as [inputs] has ordered them.
func (j *job) parse() (*query, error) {
	if j.front != nil {
		sources := j.front.sources()
		return &query{Statement: &syntax.Statement{Kind: syntax.Select}, named: make([]syntax.Source, len(sources)), sources: sources, front: j.front}, nil
	}
	q, err := parse(j.Options)
	if err != nil {
		return nil, err
	}
	q.sources = make([]catalog.Source, len(q.named))
	next := 0
	for i, named := range q.named {
		source := &q.sources[i]
		source.Name, source.Options = named.Name+named.Location, mr.Options{}
		for _, option := range tableOptions {
			if j.Options.Has(option.Name) {
				source.Options[option.Name] = j.Options[option.Name]
			}
		}
		if maps.Copy(source.Options, named.Options); !isInput(named) {
			source.Inputs, next = []int{next}, next+1
		}
	}
	for i, named := range q.named {
		for input := next; isInput(named) && input < len(j.InputBytes); input++ {
			q.sources[i].Inputs = append(q.sources[i].Inputs, input)
		}
	}
	return q, nil
}

// locate adds to an error in a query its line and column, and shows that line.
func locate(text string, err error) error {
	var fault *logical.Error
	if !errors.As(err, &fault) || fault.At == 0 || text == wholeInput || strings.TrimSpace(text) == "" || fault.At > len(text)+1 {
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
	return fmt.Errorf("line %d, column %d: %w\n  %s\n  %*s^", line, col, err, strings.TrimRight(string(left)+string(right), " "), uniseg.StringWidth(string(left)), "")
}

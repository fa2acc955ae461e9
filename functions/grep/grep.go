// Package grep selects the lines that match a pattern.
package grep

import (
	"fmt"
	"regexp/syntax"

	"example.com/drover/functions/mr"
)

// Function prints the matching lines, in input order.
var Function = &mr.Function{
	Name: "grep", Summary: "Keep the lines that match a pattern", Plan: plan,
	Options: []mr.Option{
		{Name: "pattern", Type: mr.String, Required: true, Help: "a regular expression, in RE2 syntax, with Unicode words"},
		{Name: "ignore-case", Type: mr.Bool, Help: "match letters in either case"},
		{Name: "invert", Type: mr.Bool, Help: "keep the lines that do not match"},
	},
}

func plan(s mr.Setup) (*mr.Plan, error) {
	flags := syntax.Perl
	if s.Options.Bool("ignore-case") {
		flags |= syntax.FoldCase
	}
	re, err := parse(s.Options.String("pattern"), flags)
	if err != nil {
		return nil, fmt.Errorf("--pattern: %w", err)
	}
	run := func(t *mr.Task) error {
		prog, err := syntax.Compile(re.Simplify())
		if err != nil {
			return mr.Fatal(fmt.Errorf("--pattern: %w", err))
		}
		return filter(t, newSearcher(prog), s.Options.Bool("invert"))
	}
	return &mr.Plan{Pure: true, Stages: []mr.Stage{{Name: "map", Read: &mr.Read{}, Run: run}}}, nil
}

func filter(t *mr.Task, s *searcher, invert bool) error {
	var matched int64
	err := t.Chunks(func(c mr.Chunk) error {
		// The lines to keep are moved to the front of the chunk.
		kept, rest := c.Data[:0], c.Data
		for _, end := range s.search(c.Data) {
			end -= len(c.Data) - len(rest)
			start := lineStart(rest, end-1)
			if invert {
				kept = append(kept, rest[:start]...)
			} else {
				kept = append(kept, rest[start:end]...)
			}
			rest = rest[end:]
			matched++
		}
		if invert {
			kept = append(kept, rest...)
		}
		_, err := t.Write(kept)
		return err
	})
	t.Count("lines_matched", matched)
	return err
}

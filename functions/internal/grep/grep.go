// Package grep selects the lines that match a pattern.
package grep

import (
	"bytes"
	"fmt"
	"regexp/syntax"

	"example.com/drover/functions/internal/relay"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
)

// Function prints the matching lines, in input order.
var Function = &mr.Function{
	Name: "grep", Summary: "Keep the lines that match a pattern", Plan: plan,
	Options: []mr.Option{
		{Name: "pattern", Type: mr.String, Required: true, Help: "a regular expression, in RE2 syntax, with Unicode words"},
		{Name: "ignore-case", Type: mr.Bool, Help: "match letters in either case"},
		{Name: "invert", Type: mr.Bool, Help: "keep the lines that do not match"},
		relay.Option,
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
	in, err := relay.New(s)
	if err != nil {
		return nil, err
	}
	run := func(t *mr.Task) error {
		prog, err := syntax.Compile(re.Simplify())
		if err != nil {
			return mr.Fatal(fmt.Errorf("--pattern: %w", err))
		}
		return filter(t, newSearcher(prog), s.Options.Bool("invert"))
	}
	return in.Plan(true, mr.Stage{Name: "map", Read: in.Read(), Run: run}), nil
}

func filter(t *mr.Task, s *searcher, invert bool) error {
	var matched int64
	begun := false
	err := t.Pieces(func(p *mr.Piece) error {
		return p.Chunks(func(c mr.Chunk) error {
			ends := s.search(c.Data)
			first := len(ends) > 0 && ends[0] == lineEnd(c.Data, 0)
			top := !begun && p.Format == mr.Plain && p.Offset == 0 && c.Line == 0 && first != invert && !table.HasTitle(c.Data)
			kept, n := keep(c.Data, ends, p.Format, invert)
			if matched += n; !begun && len(kept) > 0 {
				relay.Began(t, p, top)
				begun = true
			}
			_, err := t.Write(kept)
			return err
		})
	})
	t.Count("lines_matched", matched)
	return err
}

// keep moves the rows to keep to the front of data, given the ends of the lines
// that match. A row matches if any of its lines does.
func keep(data []byte, ends []int, format mr.Format, invert bool) (kept []byte, matched int64) {
	quoted := format.HasHeader() && bytes.IndexByte(data, '"') >= 0
	kept, rest := data[:0], data
	for _, end := range ends {
		if end -= len(data) - len(rest); end <= 0 {
			continue // a further line of the last row
		}
		start := lineStart(rest, end-1)
		if quoted {
			start, end = rowAround(rest, start, format)
		}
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
	return kept, matched
}

func rowAround(rows []byte, at int, format mr.Format) (start, end int) {
	for end <= at {
		size, _ := format.RowEnd(rows[end:])
		start, end = end, end+size
	}
	return start, end
}

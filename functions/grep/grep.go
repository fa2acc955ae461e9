// Package grep selects the lines that match a pattern.
package grep

import (
	"fmt"
	"regexp"

	"example.com/drover/functions/mr"
)

// Function prints the matching lines, in input order.
var Function = &mr.Function{
	Name: "grep", Summary: "Keep the lines that match a pattern", Plan: plan,
	Options: []mr.Option{
		{Name: "pattern", Type: mr.String, Required: true, Help: "a regular expression, in RE2 syntax"},
		{Name: "ignore-case", Type: mr.Bool, Help: "match letters in either case"},
		{Name: "invert", Type: mr.Bool, Help: "keep the lines that do not match"},
	},
}

func plan(s mr.Setup) (*mr.Plan, error) {
	pattern := s.Options.String("pattern")
	if s.Options.Bool("ignore-case") {
		pattern = "(?i)" + pattern
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("--pattern: %w", err)
	}
	invert := s.Options.Bool("invert")
	return mr.MapReduce{Pure: true, Map: func(t *mr.Task, line []byte) error {
		if re.Match(line) != invert {
			t.Emit(line, nil)
		}
		return nil
	}}.Plan(s)
}

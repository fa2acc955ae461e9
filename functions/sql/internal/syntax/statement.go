// Package syntax reads the text of a query: PostgreSQL's syntax, with DuckDB's additions.
package syntax

import "errors"

// A Kind says what a statement does with its query.
type Kind uint8

// The kinds of statements.
const (
	Select Kind = iota
	Describe
	Explain
	ExplainAnalyze
)

// A Statement is a parsed text.
type Statement struct {
	Kind Kind

	// Described is the table, if DESCRIBE names one. The query then selects all its columns.
	Described *Source

	sources []Source
}

// A Source is a table that a statement reads. It has a Name or a Location.
type Source struct {
	Name     string
	Location string
	Options  map[string][]string // by the command line's names
	At       int                 // 1 more than its offset in the text
}

// Parse reads one statement. Its errors are of type [logical.Error].
func Parse(text string) (*Statement, error) { return nil, errors.ErrUnsupported }

// Sources returns each distinct table that a statement reads, in order of appearance.
func Sources(s *Statement) []Source { return s.sources }

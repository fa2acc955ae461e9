// Package syntax reads the text of a query: PostgreSQL's syntax, with DuckDB's
// additions. It never backs up, so its time is linear in the text.
//
// A place, always named At, is 1 more than an offset in the text.
package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// The limits of a statement.
const (
	MaxBytes = 4 << 20

	// MaxDepth bounds how far the parser descends. A chain of operators or joins
	// is read in a loop and may be deeper, so whoever descends a tree counts too.
	MaxDepth = 1000
)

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
	Kind  Kind
	Query *Query
	Bytes int // the length of the text

	// Described is the table, if DESCRIBE names one. Query then selects all its columns.
	Described *Source

	// Composed is set by a function that has written the text itself, which may then call private functions.
	Composed bool

	sources []Source
}

// Parse reads one statement. Its errors are of type [logical.Error].
func Parse(text string) (_ *Statement, err error) {
	defer logical.Catch(&err)
	if len(text) > MaxBytes {
		logical.Fail(1, "the query is longer than %d MiB; put long lists of values in a file, and join it", MaxBytes>>20)
	}
	p := &parser{text: text, tokens: lex(text), commons: map[string][]*Common{}, seen: map[string]bool{}}
	s := p.statement()
	s.Bytes, s.sources = len(text), p.sources
	return s, nil
}

// Sources returns each distinct table that a statement reads, in order of appearance.
func Sources(s *Statement) []Source { return s.sources }

func (p *parser) statement() *Statement {
	s := &Statement{}
	switch {
	case p.accept("explain", "analyze"), p.accept("explain", "analyse"), p.accept("explain", "(", "analyze", ")"):
		s.Kind = ExplainAnalyze
	case p.accept("explain"):
		s.Kind = Explain
	case p.accept("describe"), p.accept("desc"):
		s.Kind = Describe
		p.accept("table")
	case p.peek(0).kind == endToken:
		logical.Fail(1, "the query is empty")
	}
	if s.Kind == Describe && !p.atQuery() && !p.is("(") {
		t := p.table()
		s.Query, s.Described = selectAll(t), t.Source
	} else {
		s.Query = p.query()
	}
	ended := false
	for p.accept(";") {
		ended = true
	}
	if p.peek(0).kind != endToken {
		if ended {
			logical.Fail(p.at(), "several statements are not supported; give one query")
		}
		p.expected("the end of the query")
	}
	return s
}

// refuseStatement names a statement that is not a query, if one starts here.
func (p *parser) refuseStatement() {
	switch word := p.peek(0).word; word {
	case "insert", "create", "copy", "export", "update", "delete", "merge", "truncate", "drop", "alter":
		logical.Fail(p.at(), "%s is not supported: a query only reads, and -o stores its result", strings.ToUpper(word))
	case "pivot", "unpivot", "summarize", "show", "set", "reset", "pragma", "call", "use", "attach", "detach", "install", "load",
		"import", "begin", "commit", "rollback", "prepare", "execute", "vacuum", "analyze", "checkpoint", "grant", "revoke":
		p.refuse(strings.ToUpper(word))
	}
}

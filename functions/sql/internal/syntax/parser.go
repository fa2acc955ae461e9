package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// A parser reads tokens. Its methods end with [logical.Fail] at the first fault.
type parser struct {
	text   string
	tokens []token
	pos    int
	depth  int

	commons map[string][]*Common // those in reach, by name in lower case, the innermost last
	sources []Source
	seen    map[string]bool // the keys of sources
}

func (p *parser) peek(n int) *token { return &p.tokens[min(p.pos+n, len(p.tokens)-1)] }
func (p *parser) at() int           { return p.peek(0).start + 1 }

func (p *parser) next() *token {
	t := p.peek(0)
	p.pos = min(p.pos+1, len(p.tokens)-1)
	return t
}

// is reports whether some words or symbols come next, one after another.
func (p *parser) is(words ...string) bool {
	for i, word := range words {
		if p.peek(i).word != word {
			return false
		}
	}
	return true
}

// accept passes over the words if they come next.
func (p *parser) accept(words ...string) bool {
	if !p.is(words...) {
		return false
	}
	p.pos += len(words)
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		if inWord(rune(word[0])) {
			p.expected(strings.ToUpper(word))
		}
		p.expected(`"` + word + `"`)
	}
}

func (p *parser) expected(what string) {
	t := p.peek(0)
	if t.kind == endToken {
		logical.Fail(p.at(), "expected %s, but the query ends", what)
	}
	logical.Fail(p.at(), "expected %s, but found %.40q", what, p.text[t.start:t.end])
}

// expectedName is expected, where a name would do.
func (p *parser) expectedName(what string) {
	if t := p.peek(0); t.kind == wordToken {
		logical.Fail(p.at(), "expected %s, but found the keyword %s; as a name it needs double quotes", what, strings.ToUpper(t.word))
	}
	p.expected(what)
}

func (p *parser) refuse(what string) { logical.Fail(p.at(), "%s is not supported", what) }

// refuseAny refuses any of some phrases that comes next.
func (p *parser) refuseAny(phrases ...string) {
	for _, phrase := range phrases {
		if first, second, _ := strings.Cut(phrase, " "); p.is(first) && (second == "" || p.is(first, second)) {
			p.refuse(strings.ToUpper(phrase))
		}
	}
}

// TooDeep fails because a query exceeds [MaxDepth].
func TooDeep(at int) { logical.Fail(at, "the query is nested more than %d deep", MaxDepth) }

func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		TooDeep(p.at())
	}
}

func (p *parser) ascend() { p.depth-- }

// list reads one or more of something, with commas between and perhaps after them.
func list[T any](p *parser, one func() T) []T {
	all := []T{one()}
	for p.accept(",") && !p.atListEnd() {
		all = append(all, one())
	}
	return all
}

// enclosed reads a list in parentheses.
func enclosed[T any](p *parser, one func() T) []T {
	p.expect("(")
	all := list(p, one)
	p.expect(")")
	return all
}

// oneOrEnclosed reads one of something, or a list in parentheses.
func oneOrEnclosed[T any](p *parser, one func() T) []T {
	if p.is("(") {
		return enclosed(p, one)
	}
	return []T{one()}
}

func (p *parser) atListEnd() bool {
	switch p.peek(0).word {
	case ")", "]", "}", ";", "from", "where", "group", "having", "window", "qualify":
		return true
	}
	return p.atQueryTail() || p.peek(0).kind == endToken
}

// reserved reports whether a word is a name only in quotes, after AS or after a dot.
func reserved(word string) bool {
	switch word {
	case "all", "and", "any", "array", "as", "asc", "between", "both", "case", "cast", "collate", "create", "cross", "desc",
		"distinct", "else", "end", "except", "false", "fetch", "for", "from", "full", "group", "having", "ilike", "in", "inner",
		"intersect", "into", "is", "isnull", "join", "lateral", "leading", "left", "like", "limit", "natural", "not", "notnull",
		"null", "offset", "on", "or", "order", "outer", "pivot", "qualify", "right", "select", "similar", "some", "table",
		"tablesample", "then", "trailing", "true", "union", "unpivot", "using", "when", "where", "window", "with":
		return true
	}
	return false
}

func (t *token) isLabel() bool { return t.kind == wordToken || t.kind == quotedToken }
func (t *token) isName() bool  { return t.isLabel() && !reserved(t.word) }
func (t *token) name() Name    { return Name{t.value, t.kind == quotedToken, t.start + 1} }

func (p *parser) name() Name {
	if !p.peek(0).isName() {
		p.expectedName("a name")
	}
	return p.next().name()
}

// label reads a name where no keyword could be meant.
func (p *parser) label() Name {
	if t := p.peek(0); !t.isLabel() && (t.kind != stringToken || t.value == "") {
		p.expected("a name")
	}
	return p.next().name()
}

// path reads names with dots between them.
func (p *parser) path() []Name {
	path := []Name{p.name()}
	for p.is(".") && p.peek(1).isLabel() && p.peek(2).word != "(" {
		p.next()
		path = append(path, p.label())
	}
	return path
}

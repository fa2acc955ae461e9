package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/drover/functions/sql/internal/logical"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken // a name in double quotes
	stringToken
	numberToken
	paramToken
	symbolToken
)

type token struct {
	kind       tokenKind
	start, end int    // offsets
	value      string // without quotes and escapes
	word       string // a symbol, or a bare word in lower case
}

// longSymbols has each symbol before those that it starts with.
var longSymbols = [...]string{
	"!~~*", "->>", "!~~", "~~*", "!~*", "->", "::", ":=", "=>", "<=", ">=", "<>", "!=", "==",
	"||", "//", "**", "<<", ">>", "!~", "~~", "~*", "^@", "@>", "<@", "&&",
}

type lexer struct {
	text string
	pos  int
}

// lex returns the tokens of a text, the last of which is its end.
func lex(text string) []token {
	l := lexer{text: text}
	var tokens []token
	for end := 0; ; end = l.pos {
		if l.skipBlanks(); l.pos == len(text) {
			return append(tokens, token{start: end, end: end})
		}
		t := token{start: l.pos}
		t.kind, t.value = l.token()
		if t.end = l.pos; t.kind == wordToken || t.kind == symbolToken {
			t.word = strings.ToLower(t.value)
		}
		tokens = append(tokens, t)
	}
}

// ahead returns a byte after the position, or 0 at the end.
func (l *lexer) ahead(n int) byte {
	if l.pos+n >= len(l.text) {
		return 0
	}
	return l.text[l.pos+n]
}

func (l *lexer) has(prefix string) bool { return strings.HasPrefix(l.text[l.pos:], prefix) }

// while passes over the characters that fit, and returns them.
func (l *lexer) while(fits func(rune) bool) string {
	start := l.pos
	l.pos = len(l.text) - len(strings.TrimLeftFunc(l.text[start:], fits))
	return l.text[start:l.pos]
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }
func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// isForeignQuote reports whether r is a quote of another dialect, or of a word processor.
func isForeignQuote(r rune) bool { return r == '`' || r >= '‘' && r <= '„' }

func inWord(r rune) bool {
	if r >= utf8.RuneSelf {
		return !isBlank(r) && !isForeignQuote(r)
	}
	return r == '_' || unicode.IsLetter(r) || isDigit(byte(r))
}

func (l *lexer) skipBlanks() {
	for {
		switch l.while(isBlank); {
		case l.has("--"):
			l.while(func(r rune) bool { return r != '\n' && r != '\r' })
		case l.has("/*"):
			l.skipComment()
		default:
			return
		}
	}
}

func (l *lexer) skipComment() {
	for start, depth := l.pos, 0; depth > 0 || l.pos == start; l.pos++ {
		switch {
		case l.pos == len(l.text):
			logical.Fail(start+1, "this comment is not closed")
		case l.has("/*"):
			depth, l.pos = depth+1, l.pos+1
		case l.has("*/"):
			depth, l.pos = depth-1, l.pos+1
		}
	}
}

func (l *lexer) token() (tokenKind, string) {
	at := l.pos + 1
	switch r, _ := utf8.DecodeRuneInString(l.text[l.pos:]); {
	case r == '\'':
		return stringToken, l.quoted(false)
	case (r == 'e' || r == 'E') && l.ahead(1) == '\'':
		l.pos++
		return stringToken, l.quoted(true)
	case r == '"':
		name := l.quoted(false)
		if name == "" {
			logical.Fail(at, "a name cannot be empty; empty text is written ''")
		}
		return quotedToken, name
	case r == '$':
		return l.dollar()
	case isDigit(l.ahead(0)), r == '.' && isDigit(l.ahead(1)):
		return numberToken, l.number()
	case inWord(r):
		return wordToken, l.while(func(r rune) bool { return inWord(r) || r == '$' })
	case isForeignQuote(r):
		logical.Fail(at, `%c is not a quote in SQL: write 'text' or "a name"`, r)
	case !strings.ContainsRune("()[]{},;.:+-*/%^<>=~&|@#?!", r):
		logical.Fail(at, "unexpected character %q", r)
	}
	size := 1
	for _, symbol := range longSymbols {
		if l.has(symbol) {
			size = len(symbol)
			break
		}
	}
	l.pos += size
	return symbolToken, l.text[at-1 : l.pos]
}

// quoted reads what is between two quotes, where a doubled one stands for itself.
func (l *lexer) quoted(escapes bool) string {
	start, quote := l.pos, l.ahead(0)
	var value []byte
	for l.pos++; l.pos < len(l.text); {
		switch c := l.ahead(0); {
		case c == quote && l.ahead(1) != quote:
			l.pos++
			return string(value)
		case c == quote:
			value, l.pos = append(value, c), l.pos+2
		case c == '\\' && escapes && l.pos+1 < len(l.text):
			value = l.escape(value)
		default:
			value, l.pos = append(value, c), l.pos+1
		}
	}
	logical.Fail(start+1, "this quote (%c) is not closed", quote)
	return ""
}

// escape appends what a backslash and the characters after it stand for.
func (l *lexer) escape(value []byte) []byte {
	r, multibyte, rest, err := strconv.UnquoteChar(l.text[l.pos:], '\'')
	if err != nil {
		l.pos += 2
		return append(value, l.text[l.pos-1])
	}
	if l.pos = len(l.text) - len(rest); multibyte {
		return utf8.AppendRune(value, r)
	}
	return append(value, byte(r))
}

// dollar reads a parameter, or text between two of $tag$.
func (l *lexer) dollar() (tokenKind, string) {
	start := l.pos
	l.pos++
	name := l.while(inWord)
	if !l.has("$") {
		if name == "" {
			logical.Fail(start+1, "a parameter's name must follow $")
		}
		return paramToken, name
	}
	tag := l.text[start : l.pos+1]
	value, rest, closed := strings.Cut(l.text[l.pos+1:], tag)
	if !closed {
		logical.Fail(start+1, "this quote (%.40s) is not closed", tag)
	}
	l.pos = len(l.text) - len(rest)
	return stringToken, value
}

func (l *lexer) number() string {
	start := l.pos
	digits := func() {
		for isDigit(l.ahead(0)) || l.ahead(0) == '_' && isDigit(l.ahead(1)) {
			l.pos++
		}
	}
	if digits(); l.has(".") {
		l.pos++
		digits()
	}
	if l.has("e") || l.has("E") {
		first := 1
		if l.ahead(1) == '+' || l.ahead(1) == '-' {
			first++
		}
		if isDigit(l.ahead(first)) {
			l.pos += first
			digits()
		}
	}
	// Otherwise a column named 2024_total or 1st would be read as a number and its alias.
	if l.while(inWord) != "" {
		logical.Fail(start+1, "%.40s is not a number; a name that starts with a digit needs double quotes", l.text[start:l.pos])
	}
	return strings.ReplaceAll(l.text[start:l.pos], "_", "")
}

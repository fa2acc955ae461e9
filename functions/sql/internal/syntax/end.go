package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// End returns the offset after the semicolon that ends a text's first statement, or 0 if none does yet.
func End(text string) int {
	l := lexer{text: text}
	for l.pos < len(text) {
		from := l.pos
		switch ended, err := l.passToken(); {
		case ended:
			return l.pos
		case err != nil && strings.HasSuffix(err.Error(), "is not closed"):
			return 0
		case err != nil: // the parser will say so
			l.pos = max(l.pos, from+1)
		}
	}
	return 0
}

func (l *lexer) passToken() (semicolon bool, err error) {
	defer logical.Catch(&err)
	if l.skipBlanks(); l.pos == len(l.text) {
		return false, nil
	}
	kind, value := l.token()
	return kind == symbolToken && value == ";", nil
}

package delimited

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/drover/functions/table/internal/cell"
)

// A cell that a spreadsheet would run is written behind an apostrophe, which keeps
// it text. Reading takes one apostrophe off whatever begins as a formula does, so
// a cell that has apostrophes there already gets another, and reads back as it was.

// runs reports whether a spreadsheet would run a cell.
func runs(text string) bool {
	if !beginsFormula(text) {
		return false
	}
	if text[0] == '=' || strings.ContainsAny(text, "|!") {
		return true
	}
	for rest, found := text, true; found; {
		var before string
		if before, rest, found = strings.Cut(rest, "("); found {
			if last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, "0123456789._")); unicode.IsLetter(last) {
				return true // it holds a call
			}
		}
	}
	return false
}

func beginsFormula(text string) bool {
	if len(text) < 2 {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r':
		return true
	case '+', '-':
		return !cell.IsNumber(text)
	}
	return false
}

func isGuarded(text string) bool {
	return text != "" && text[0] == '\'' && beginsFormula(strings.TrimLeft(text, "'"))
}

func (l *layout) unguard(text string) string {
	if !l.Verbatim && isGuarded(text) {
		return text[1:]
	}
	return text
}

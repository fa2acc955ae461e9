package each

import (
	"strings"
	"unicode"
)

// The variables through which the shell gets the paths as data.
const (
	inVariable  = "DROVER_EACH_IN"
	outVariable = "DROVER_EACH_OUT"
)

// listVariable names a file that lists the inputs of a group.
const listVariable = "DROVER_INPUT_LIST"

// plain replaces what could mean something to a shell or another language.
func plain(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("./-_", r) {
			return r
		}
		return '_'
	}, name)
}

// expand replaces {in} and {out}. Where one is a word of its own, in quotes or
// not, it becomes a variable, which the shell never parses. Anywhere else it may
// be parsed again, as in sh -c 'cat {in}', so it becomes a plain path.
// A group's {in} is several of either, and wordsIn has its variables.
func expand(template, wordsIn, plainIn, plainOut string) string {
	reparsed := strings.Contains(template, "eval") || strings.Contains(template, "<<") || strings.Contains(template, "`")
	var script strings.Builder
	open := []byte{0} // the unclosed quotes and parentheses
	for i := 0; i < len(template); {
		inside, rest := open[len(open)-1], template[i:]
		quoted := inside == '\'' || inside == '"'
		if !quoted && !reparsed && (i == 0 || isBreak(template[i-1])) {
			if n, words := wholeWord(rest, wordsIn); n > 0 {
				script.WriteString(words)
				i += n
				continue
			}
		}
		n, text := 1, rest[:1]
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "{in}"):
			n, text = len("{in}"), plainIn
		case strings.HasPrefix(rest, "{out}"):
			n, text = len("{out}"), plainOut
		case quoted && c == inside, inside == '(' && c == ')':
			open = open[:len(open)-1]
		case inside == '\'':
		case c == '\\' && len(rest) > 1:
			n, text = 2, rest[:2]
		case strings.HasPrefix(rest, "$("):
			n, text, open = 2, rest[:2], append(open, '(')
		case !quoted && (c == '\'' || c == '"' || c == '('):
			open = append(open, c)
		}
		script.WriteString(text)
		i += n
	}
	return script.String()
}

// wholeWord returns the length and the replacement of a placeholder that is the
// first word of text, or 0.
func wholeWord(text, wordsIn string) (int, string) {
	for placeholder, words := range map[string]string{"{in}": wordsIn, "{out}": `"$` + outVariable + `"`} {
		for _, quote := range []string{"", `"`, "'"} {
			if rest, ok := strings.CutPrefix(text, quote+placeholder+quote); ok && (rest == "" || isBreak(rest[0])) {
				return len(text) - len(rest), words
			}
		}
	}
	return 0, ""
}

func isBreak(c byte) bool { return strings.IndexByte(" \t\n|&;()<>", c) >= 0 }

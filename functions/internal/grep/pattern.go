package grep

import (
	"fmt"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parse reads a pattern in RE2 syntax, but gives \w, \s and the POSIX classes
// their Unicode meanings.
//
// The library's parser keeps no trace of a class's name, and would take
// milliseconds to fold the cases of one that was spelt out. So each set that names
// a class is hidden in a group, which is filled in after parsing.
func parse(pattern string, flags syntax.Flags) (*syntax.Regexp, error) {
	// Errors quote what the user wrote, and from here on the pattern is known to be sound.
	re, err := syntax.Parse(pattern, flags)
	if err != nil {
		return nil, err
	}
	prefix := "set"
	for strings.Contains(pattern, prefix) {
		prefix += "_"
	}
	var text strings.Builder
	sets := map[string]set{}
	for rest := pattern; rest != ""; {
		s, n := readAtom(rest)
		switch atom := rest[:n]; {
		case atom == `\<` || atom == `\>`:
			return nil, fmt.Errorf(`%s is the edge of a word in GNU grep, but a plain %s in RE2: write \b or %[2]s`, atom, atom[1:])
		case s.names == nil:
			text.WriteString(atom)
		default:
			group := prefix + strconv.Itoa(len(sets))
			sets[group] = s
			text.WriteString("(?P<" + group + ">[" + s.others + "])")
		}
		rest = rest[n:]
	}
	if len(sets) == 0 {
		return re, nil
	}
	if re, err = syntax.Parse(text.String(), flags); err != nil {
		return nil, err
	}
	return re, fill(re, sets)
}

// A set is a bracket expression, or an escape such as \w.
type set struct {
	negated bool
	names   []string // keys of namedClasses, after a ^ for the complement
	others  string   // the remaining members, to go between brackets
}

// readAtom returns the size of what a sound pattern starts with and, if that is a set, the set.
func readAtom(pattern string) (s set, size int) {
	if strings.HasPrefix(pattern, `\Q`) {
		_, after, _ := strings.Cut(pattern, `\E`)
		return s, len(pattern) - len(after)
	}
	if pattern[0] != '[' {
		size = charSize(pattern)
		s.add(pattern[:size])
		return s, size
	}
	var rest string
	rest, s.negated = strings.CutPrefix(pattern[1:], "^")
	for s.others == "" || rest[0] != ']' {
		n := memberSize(rest)
		s.add(rest[:n])
		rest = rest[n:]
	}
	return s, len(pattern) - len(rest) + 1
}

var escapeNames = map[string]string{`\w`: "word", `\W`: "^word", `\s`: "space", `\S`: "^space"}

func (s *set) add(member string) {
	name := escapeNames[member]
	if strings.HasPrefix(member, "[:") {
		name = strings.Trim(member, "[:]")
	}
	switch {
	case namedClasses[strings.TrimPrefix(name, "^")] != nil:
		// An empty class keeps its neighbours from joining into a range.
		s.names, member = append(s.names, name), `\P{Any}`
	case member[0] == '^':
		member = `\` + member
	}
	s.others += member
}

// memberSize measures the class, range or character that text, within brackets, starts with.
func memberSize(text string) int {
	if name, ok := strings.CutPrefix(text, "[:"); ok && strings.Contains(name, ":]") {
		return strings.Index(name, ":]") + len("[::]")
	}
	n := charSize(text)
	isClass := text[0] == '\\' && strings.ContainsAny(text[1:2], "dDsSwWpP")
	if !isClass && text[n] == '-' && text[n+1] != ']' {
		n += 1 + charSize(text[n+1:])
	}
	return n
}

// charSize measures the character or escape that text starts with.
func charSize(text string) int {
	if text[0] != '\\' {
		_, size := utf8.DecodeRuneInString(text)
		return size
	}
	switch c := text[1]; {
	case (c == 'x' || c == 'p' || c == 'P') && text[2] == '{':
		return strings.IndexByte(text, '}') + 1
	case c == 'x':
		return len(`\xFF`)
	case c == 'p' || c == 'P':
		return len(`\pL`)
	}
	afterOctal := strings.TrimLeft(text[1:], "01234567")
	return min(max(len(text)-len(afterOctal), len(`\n`)), len(`\777`))
}

// fill replaces each group that stands for a set.
func fill(re *syntax.Regexp, sets map[string]set) error {
	s, found := sets[re.Name]
	if !found {
		for _, sub := range re.Sub {
			if err := fill(sub, sets); err != nil {
				return err
			}
		}
		return nil
	}
	// Whatever the parser has made of the other members, it is one instruction.
	others, err := syntax.Compile(re.Sub[0])
	if err != nil {
		return err
	}
	c := class(runeRanges(&others.Inst[others.Start]))
	for _, name := range s.names {
		name, negated := strings.CutPrefix(name, "^")
		if re.Flags&syntax.FoldCase != 0 && (name == "upper" || name == "lower") {
			name = "alpha" // as in GNU grep; the other classes hold both cases of a letter or neither
		}
		named := namedClasses[name]()
		if negated {
			named = named.complement()
		}
		c = c.union(named)
	}
	if s.negated {
		c = c.complement()
	}
	*re = syntax.Regexp{Op: syntax.OpCharClass, Rune: c}
	return nil
}

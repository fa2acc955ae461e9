package scalar

import (
	"errors"
	"strings"
	"unicode/utf8"

	"example.com/drover/functions/sql/internal/logical"
)

func addLike(r registry) {
	for _, names := range []string{logical.Like + ", ~~, like_escape", "ilike, ~~*, ilike_escape"} {
		r.add(names, of{tText, tText}, tBool, prepared(prepareLike, 1).safe())
		r.add(names, of{tText, tText, tText}, tBool, prepared(prepareLike, 1, 2).safe())
	}
}

// A stretch is the part of a pattern between two %: texts, with a _ between each and the next.
type stretch []string

func parseLike(pattern, escape string) ([]stretch, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errors.New("the escape of LIKE must be one character")
	}
	var stretches []stretch
	var current stretch
	var text []byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case escape != "" && strings.HasPrefix(pattern[i:], escape):
			if i += len(escape); i == len(pattern) {
				return nil, errors.New("the pattern of LIKE ends with its escape")
			}
			text = append(text, pattern[i])
		case c == '%':
			stretches, current, text = append(stretches, append(current, string(text))), nil, nil
		case c == '_':
			current, text = append(current, string(text)), nil
		default:
			text = append(text, c)
		}
	}
	return append(stretches, append(current, string(text))), nil
}

func prepareLike(call *expr) (body, error) {
	escape := ""
	if len(call.Args) > 2 {
		escape = call.Args[2].Value.Text
	}
	stretches, err := parseLike(call.Args[1].Value.Text, escape)
	if err != nil {
		return body{}, err
	}
	m, folds := matcher{stretches: stretches}, call.Name != logical.Like
	for _, texts := range stretches {
		for i := 0; folds && i < len(texts); i++ {
			texts[i] = strings.ToLower(texts[i])
		}
		m.rare = append(m.rare, rarest(texts[0]))
	}
	if folds {
		return pure1(func(s string) int64 { return bit(m.matches(strings.ToLower(s))) }), nil
	}
	return pure1(func(s string) int64 { return bit(m.matches(s)) }), nil
}

type matcher struct {
	stretches []stretch
	rare      []int // for each, where its first text has the byte to search by
}

// matches fits the first stretch to the start and the last to the end, and
// each other as early as it can. So it never goes back.
func (m *matcher) matches(s string) bool {
	ok, last := true, len(m.stretches)-1
	if p := m.stretches[0]; !p.isEmpty() {
		s, ok = p.cutPrefix(s)
	}
	if !ok || last == 0 {
		return ok && s == ""
	}
	if p := m.stretches[last]; !p.isEmpty() {
		s, ok = p.cutSuffix(s)
	}
	for i := 1; i < last && ok; i++ {
		s, ok = m.stretches[i].cutFirst(s, m.rare[i])
	}
	return ok
}

// rarest returns the position of the byte that prose has least often.
func rarest(text string) (at int) {
	const rising = "zqxjkvbpygfwmucldrhsnioate "
	for i := range len(text) {
		if strings.IndexByte(rising, text[i]) < strings.IndexByte(rising, text[at]) {
			at = i
		}
	}
	return at
}

// search is strings.Index, which is slow on short texts. It first tries the places of one rare byte.
func search(s, part string, rare int) int {
	const tries = 4
	from := 0
	for i := 0; i < tries && part != ""; i++ {
		if len(s)-from < len(part) {
			return -1
		}
		at := strings.IndexByte(s[from+rare:], part[rare])
		if at < 0 {
			return -1
		} else if from += at; strings.HasPrefix(s[from:], part) {
			return from
		}
		from++
	}
	if at := strings.Index(s[from:], part); at >= 0 {
		return from + at
	}
	return -1
}

func (p stretch) isEmpty() bool { return len(p) == 1 && p[0] == "" }

func (p stretch) cutPrefix(s string) (_ string, ok bool) {
	s, ok = strings.CutPrefix(s, p[0])
	for i := 1; i < len(p) && ok; i++ {
		_, size := utf8.DecodeRuneInString(s)
		s, ok = strings.CutPrefix(s[size:], p[i])
		ok = ok && size > 0
	}
	return s, ok
}

func (p stretch) cutSuffix(s string) (_ string, ok bool) {
	s, ok = strings.CutSuffix(s, p[len(p)-1])
	for i := len(p) - 2; i >= 0 && ok; i-- {
		_, size := utf8.DecodeLastRuneInString(s)
		s, ok = strings.CutSuffix(s[:len(s)-size], p[i])
		ok = ok && size > 0
	}
	return s, ok
}

// cutFirst returns what follows the first match.
func (p stretch) cutFirst(s string, rare int) (string, bool) {
	for {
		at := search(s, p[0], rare)
		if at < 0 {
			return s, false
		} else if rest, ok := p.cutPrefix(s[at:]); ok || at == len(s) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s[at:])
		s = s[at+size:]
	}
}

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
	if call.Name == logical.Like {
		return pure1(func(s string) int64 { return bit(matchLike(s, stretches)) }), nil
	}
	for _, texts := range stretches {
		for i, text := range texts {
			texts[i] = strings.ToLower(text)
		}
	}
	return pure1(func(s string) int64 { return bit(matchLike(strings.ToLower(s), stretches)) }), nil
}

// matchLike fits the first stretch to the start and the last to the end, and
// each other as early as it can. So it never goes back.
func matchLike(s string, stretches []stretch) bool {
	s, ok := stretches[0].cutPrefix(s)
	last := len(stretches) - 1
	if !ok || last == 0 {
		return ok && s == ""
	}
	s, ok = stretches[last].cutSuffix(s)
	for i := 1; i < last && ok; i++ {
		s, ok = stretches[i].cutFirst(s)
	}
	return ok
}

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
func (p stretch) cutFirst(s string) (string, bool) {
	for {
		at := strings.Index(s, p[0])
		if at < 0 {
			return s, false
		} else if rest, ok := p.cutPrefix(s[at:]); ok || at == len(s) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s[at:])
		s = s[at+size:]
	}
}

package scalar

import (
	"errors"
	"strconv"
	"strings"

	"example.com/drover/functions/table/column"
)

// Parser returns the cast from text to a type, which reports whether it has succeeded.
func Parser(to column.Type) func(string) (column.Value, bool) {
	convert := parserOf(to, false)
	return func(text string) (value, bool) {
		if convert == nil {
			return value{}, false
		}
		return convert(value{Text: text})
	}
}

// parserOf returns the cast from text to a type.
func parserOf(to column.Type, try bool) converter {
	var parse func(string) (value, bool)
	switch to.Kind {
	case tNull:
		return nil
	case tText:
		return unchanged
	case tJSON:
		return func(v value) (value, bool) { return v, isJSON(v.Text) }
	case tBytes:
		return func(v value) (value, bool) { return parseBytes(v.Text) }
	case tBool:
		parse = parseBool
	case tInt, tDecimal:
		parse = func(s string) (value, bool) { return parseExact(s, to) }
	case tFloat, tDouble:
		parse = func(s string) (value, bool) { return parseFloat(s, to) }
	case tTime:
		parse = parseTime
	case tInterval:
		parse = parseInterval
	case tList, tStruct, tMap:
		parse = nestedParser(to, try)
	default:
		parse = func(s string) (value, bool) { return parseMoment(s, to.Kind) }
	}
	return func(v value) (value, bool) { return parse(strings.TrimSpace(v.Text)) }
}

func parseBool(s string) (value, bool) {
	switch strings.ToLower(s) {
	case "true", "t", "yes", "y", "1":
		return column.BoolValue(true), true
	case "false", "f", "no", "n", "0":
		return column.BoolValue(false), true
	}
	return value{}, false
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// dropUnderscores removes those that stand between digits, if all do.
func dropUnderscores(s string) string {
	for i := range len(s) {
		if s[i] == '_' && (i == 0 || i == len(s)-1 || !isDigit(s[i-1]) || !isDigit(s[i+1])) {
			return s
		}
	}
	return strings.ReplaceAll(s, "_", "")
}

func parseExact(s string, t column.Type) (value, bool) {
	if t.Kind == tInt {
		base := 10
		if len(s) > 2 && s[0] == '0' && (s[1]|' ' == 'x' || s[1]|' ' == 'b') {
			base = 0
		}
		if n, err := strconv.ParseInt(s, base, 64); err == nil {
			return value{Int: n}, true
		}
	}
	digits, ok := parseDigits(dropUnderscores(s), int(t.Scale))
	return exactValue(t, digits, ok)
}

// parseDigits reads a number such as -1.5e3, rounded to a scale.
func parseDigits(s string, scale int) (n wide, ok bool) {
	s, negative := strings.CutPrefix(s, "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	if at := strings.IndexAny(s, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(s[at+1:], 10, 16)
		if err != nil {
			return n, false
		}
		s, scale = s[:at], scale+int(exponent)
	}
	whole, fraction, _ := strings.Cut(s, ".")
	count, kept := len(whole)+len(fraction), len(whole)+scale
	ok = count > 0
	for i := 0; i < count && ok; i++ {
		c := s[i+int(bit(i >= len(whole)))]
		switch {
		case !isDigit(c):
			return n, false
		case i < kept:
			n, _ = n.Mul(column.Widen(10))
			n, _ = n.Add(column.Widen(int64(c - '0')))
			ok = n.Fits(column.MaxDigits - int(bit(i+1 < min(kept, count))))
		case i == kept && c >= '5':
			n, _ = n.Add(column.Widen(1))
		}
	}
	if ok && kept > count {
		n, ok = n.Rescale(kept - count)
	}
	if negative {
		n = n.Neg()
	}
	return n, ok
}

func parseFloat(s string, t column.Type) (value, bool) {
	size := 64 >> bit(t.Kind == tFloat)
	s = dropUnderscores(s)
	if strings.EqualFold(s, "-nan") {
		s = s[1:]
	}
	x, err := strconv.ParseFloat(s, size)
	return value{Float: x}, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(s, "xX_")
}

// parseBytes reads ASCII, in which \xFF stands for any byte.
func parseBytes(s string) (value, bool) {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' {
			if i += 3; i >= len(s) || s[i-2] != 'x' {
				return value{}, false
			}
			n, err := strconv.ParseUint(s[i-1:i+1], 16, 8)
			if c = byte(n); err != nil {
				return value{}, false
			}
		} else if c >= 0x80 {
			return value{}, false
		}
		out = append(out, c)
	}
	return value{Text: column.Borrow(out)}, true
}

// nestedParser reads [1, 2], {'a': 1} or {a=1}, as a cast to text writes them.
func nestedParser(t column.Type, try bool) func(string) (value, bool) {
	parts := t
	if t.Kind == tMap {
		parts = t.Element()
	}
	parsers := make([]converter, len(parts.Fields))
	for i, field := range parts.Fields {
		if parsers[i] = parserOf(field.Type, try); parsers[i] == nil {
			parsers[i] = func(v value) (value, bool) { return v, false }
		}
	}
	read := func(i int, s string) (value, bool) {
		if s = strings.TrimSpace(s); strings.EqualFold(s, "null") {
			return column.NullValue, true
		}
		return parsers[i](value{Text: unquote(s)})
	}
	return func(s string) (value, bool) {
		brackets := "{}"
		if t.Kind == tList {
			brackets = "[]"
		}
		if len(s) < 2 || s[0] != brackets[0] || s[len(s)-1] != brackets[1] {
			return value{}, false
		}
		items, ok := splitItems(s[1:len(s)-1], ',')
		if !ok {
			return value{}, false
		}
		if t.Kind == tStruct {
			if items, ok = byMember(t, items); !ok {
				return value{}, false
			}
		}
		return build(t, len(items), try, func(i int) (value, bool) {
			if t.Kind != tMap {
				return read(min(i, len(parsers)-1), items[i])
			}
			pair, _ := splitItems(items[i], '=')
			if len(pair) != 2 {
				return value{}, false
			}
			return build(parts, 2, false, func(i int) (value, bool) { return read(i, pair[i]) })
		})
	}
}

// byMember puts the values of items such as 'a': 1 in the order of a struct's members.
func byMember(t column.Type, items []string) ([]string, bool) {
	values := make([]string, len(t.Fields))
	for i := range values {
		values[i] = "null"
	}
	for _, item := range items {
		pair, _ := splitItems(item, ':')
		if len(pair) < 2 {
			return nil, false
		}
		i := member(t, unquote(strings.TrimSpace(pair[0])))
		if i < 0 {
			return nil, false
		}
		values[i] = item[len(pair[0])+1:]
	}
	return values, true
}

// splitItems splits at the separators that are outside quotes and brackets.
func splitItems(s string, separator byte) (items []string, ok bool) {
	if strings.TrimSpace(s) == "" {
		return nil, true
	}
	depth, start, quote := 0, 0, byte(0)
	for i := 0; i < len(s) && depth >= 0; i++ {
		switch c := s[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'', c == '"':
			quote = c
		case c == '[', c == '{', c == '(':
			depth++
		case c == ']', c == '}', c == ')':
			depth--
		case c == separator && depth == 0:
			items, start = append(items, s[start:i]), i+1
		}
	}
	return append(items, s[start:]), depth == 0 && quote == 0
}

func unquote(s string) string {
	if len(s) < 2 || s[0] != s[len(s)-1] || s[0] != '\'' && s[0] != '"' {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 1; i < len(s)-1; i++ {
		if s[i] == '\\' {
			i++
		}
		out = append(out, s[i])
	}
	return column.Borrow(out)
}

package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/drover/functions/table/column"
)

// addRegexps registers the functions of regular expressions. Each takes a text
// and a pattern first, and options last.
func addRegexps(r registry) {
	none, texts := textLiteral(""), column.ListOf(tText.Type())
	matches := func(re *regexp.Regexp, _ *expr) (body, error) { return test1(re.MatchString), nil }
	r.add("regexp_matches, regexp_like", of{tText, tText, tText}, tBool, withRegexp(matches, 1, 2)).optional(none)
	r.add(fullMatch, of{tText, tText, tText}, tBool, withRegexp(matches, 1, 2)).optional(none)
	r.add("regexp_extract", of{tText, tText, tInt, tText}, tText, withRegexp(extractGroup, 1, 2, 3)).optional(intLiteral(0), none)
	r.add("regexp_extract", of{tText, tText, tList, tText}, tAny, withRegexp(extractGroups, 1, 2, 3)).optional(none).bound(bindGroupNames)
	r.add("regexp_extract_all", of{tText, tText, tInt, tText}, tAny, withRegexp(extractAll, 1, 2, 3)).optional(intLiteral(0), none).giving(texts)
	r.add(regexpReplace, of{tText, tText, tText, tText}, tText, withRegexp(replaceMatches, 1, 2, 3)).optional(none)
	r.add("regexp_split_to_array, string_split_regex, str_split_regex", of{tText, tText, tText}, tAny, withRegexp(splitAtMatches, 1, 2)).optional(none).giving(texts)
	r.add("regexp_escape", of{tText}, tText, pure1(regexp.QuoteMeta))
}

const fullMatch, regexpReplace = "regexp_full_match", "regexp_replace"

func regexpOptions(call *expr) string { return call.Args[len(call.Args)-1].Value.Text }

func withRegexp(build func(*regexp.Regexp, *expr) (body, error), fixed ...int) body {
	return prepared(func(call *expr) (body, error) {
		re, err := compileRegexp(call)
		if err != nil {
			return body{}, err
		}
		return build(re, call)
	}, fixed...).safe()
}

func compileRegexp(call *expr) (*regexp.Regexp, error) {
	pattern, flags := call.Args[1].Value.Text, ""
	for _, option := range regexpOptions(call) {
		switch {
		case option == 'i', option == 's':
			flags += "(?" + string(option) + ")"
		case option == 'c':
			flags += "(?-i)"
		case option == 'm', option == 'n', option == 'p':
			flags += "(?-s)"
		case option == 'l':
			pattern = regexp.QuoteMeta(call.Args[1].Value.Text)
		case option != 'g' || call.Name != regexpReplace:
			return nil, fmt.Errorf("%s has no option %q", call.Name, option)
		}
	}
	re, err := regexp.Compile(flags + pattern)
	if err == nil && call.Name == fullMatch {
		return regexp.Compile(`^(?:` + re.String() + `)$`)
	}
	return re, err
}

func checkGroup(re *regexp.Regexp, group int64) error {
	if group < 0 || group > int64(re.NumSubexp()) {
		return fmt.Errorf("the pattern %s has no group %d", quoted(tText.Type(), value{Text: re.String()}), group)
	}
	return nil
}

// captured returns a group of a match, which is NULL if the group took no part.
func captured(s string, match []int, group int) value {
	if 2*group >= len(match) || match[2*group] < 0 {
		return column.NullValue
	}
	return value{Text: s[match[2*group]:match[2*group+1]]}
}

func extractGroup(re *regexp.Regexp, call *expr) (body, error) {
	group := call.Args[2].Value.Int
	return pure1(func(s string) string { return captured(s, re.FindStringSubmatchIndex(s), int(group)).Text }), checkGroup(re, group)
}

func bindGroupNames(call *expr) (*expr, error) {
	names := call.Args[2]
	if !isLiteral(names) || names.Type.Element().Kind != tText || names.Value.Text == "" {
		return nil, errors.New("regexp_extract needs a constant list of names for the groups")
	}
	var fields []column.Field
	for _, name := range column.Parts(nil, names.Type, *names.Value) {
		fields = append(fields, column.Field{Name: name.Text, Type: tText.Type()})
	}
	return structOf(call, fields)
}

func extractGroups(re *regexp.Regexp, call *expr) (body, error) {
	groups := make([]string, len(call.Type.Fields))
	return checked1(func(f *frame, s string) string {
		match := re.FindStringSubmatchIndex(s)
		for i := range groups {
			groups[i] = captured(s, match, i+1).Text
		}
		return f.textList(groups) // a struct is packed as a list is
	}), checkGroup(re, int64(len(groups)))
}

func extractAll(re *regexp.Regexp, call *expr) (body, error) {
	group := call.Args[2].Value.Int
	return checked1(func(f *frame, s string) string {
		f.parts = f.parts[:0]
		for _, match := range re.FindAllStringSubmatchIndex(s, -1) {
			f.parts = append(f.parts, captured(s, match, int(group)))
		}
		return f.nest(f.parts).Text
	}), checkGroup(re, group)
}

func replaceMatches(re *regexp.Regexp, call *expr) (body, error) {
	var template []byte // with ${1} for \1
	with := call.Args[2].Value.Text
	for i := 0; i < len(with); i++ {
		switch c := with[i]; {
		case c == '$':
			template = append(template, "$$"...)
		case c != '\\':
			template = append(template, c)
		case i+1 < len(with) && isDigit(with[i+1]):
			if err := checkGroup(re, int64(with[i+1]-'0')); err != nil {
				return body{}, err
			}
			template, i = append(template, '$', '{', with[i+1], '}'), i+1
		case i+1 < len(with) && with[i+1] == '\\':
			template, i = append(template, c), i+1
		default:
			return body{}, errors.New(`in a replacement, \ must be followed by a group's number or by \`)
		}
	}
	most := 1
	if strings.Contains(regexpOptions(call), "g") {
		most = -1
	}
	return checked1(func(f *frame, s string) string {
		out, done := f.buf[:0], 0
		for _, match := range re.FindAllStringSubmatchIndex(s, most) {
			had := len(out) + match[1] - done
			out, done = re.ExpandString(append(out, s[done:match[0]]...), column.Borrow(template), s, match), match[1]
			if !f.grow(int64(len(out)-had), 1) {
				return ""
			}
		}
		return f.keep(append(out, s[done:]...))
	}), nil
}

func splitAtMatches(re *regexp.Regexp, _ *expr) (body, error) {
	return checked1(func(f *frame, s string) string {
		if s == "" {
			return f.textList([]string{s})
		}
		return f.textList(re.Split(s, -1))
	}), nil
}

package scalar

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"example.com/drover/functions/table/column"
)

func addFormats(r registry) {
	r.add("format", of{tText, tAny}, tText, formatting(braces)).repeated()
	r.add("printf", of{tText, tAny}, tText, formatting(percents)).repeated()
}

// braces and percents match an escape, a placeholder, or a stray mark. Their groups have the names of a placeholder's parts.
var (
	braces = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?P<escape>\{\{|\}\})|\{(?P<index>\d*)(?::(?:(?P<fill>[^{}])?(?P<align>[<>^]))?` +
			`(?P<flags>[-+ ]?#?0?)(?P<width>\d*)(?P<comma>[,_]?)(?P<precision>\.\d+)?(?P<verb>[bdoxXeEfFgGs]?))?\}|(?P<stray>[{}])`)
	})
	percents = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?P<escape>%%)|%(?:(?P<position>\d+)\$)?(?P<flags>[-+ #0]*)(?P<comma>[,_]?)` +
			`(?P<width>\d*)(?P<precision>\.\d+)?[hl]*(?P<verb>[bcdiuoxXeEfFgGs])|(?P<stray>%)`)
	})
)

// A placeholder says how to write one argument, after some plain text.
type placeholder struct {
	before                                     string
	arg, width                                 int
	fill, align, flags, comma, precision, verb string
}

func formatting(syntax func() *regexp.Regexp) body {
	return prepared(func(call *expr) (body, error) {
		placeholders, tail, err := parseFormat(syntax(), call)
		return general(func(f *frame, args []value) value {
			out := f.buf[:0]
			for _, p := range placeholders {
				if !f.grow(int64(p.width), 1) {
					return value{}
				}
				out = append(append(out, p.before...), p.padded(p.text(f.argType(p.arg), args[p.arg]))...)
			}
			return value{Text: f.keep(append(out, tail...))}
		}), err
	}, 0).safe()
}

func parseFormat(syntax *regexp.Regexp, call *expr) (placeholders []placeholder, plain string, err error) {
	format, done := call.Args[0].Value.Text, 0
	for _, match := range syntax.FindAllStringSubmatchIndex(format, -1) {
		part := func(name string) string {
			if group := syntax.SubexpIndex(name); group > 0 {
				return captured(format, match, group).Text
			}
			return ""
		}
		if plain, done = plain+format[done:match[0]], match[1]; part("escape") != "" {
			plain += part("escape")[:1]
			continue
		}
		p := placeholder{
			before: plain, arg: len(placeholders) + 1, fill: part("fill"), align: part("align"),
			flags: part("flags"), comma: part("comma"), precision: part("precision"), verb: part("verb"),
		}
		if n, err := strconv.ParseInt(part("index")+part("position"), 10, 32); err == nil {
			p.arg = int(n + bit(part("index") != ""))
		}
		p.width, _ = strconv.Atoi(part("width"))
		const mostDigits = 4
		switch {
		case part("stray") != "" || len(p.precision) > len(".")+mostDigits:
			return nil, "", fmt.Errorf("%s cannot read the placeholder at %s", call.Name, quoted(tText.Type(), value{Text: format[match[0]:]}))
		case p.arg < 1 || p.arg >= len(call.Args):
			return nil, "", fmt.Errorf("%s has no argument for %s", call.Name, format[match[0]:done])
		case !p.settle(call.Args[p.arg].Type, call.Name == "printf"):
			return nil, "", fmt.Errorf("%s cannot write a %s as %s", call.Name, call.Args[p.arg].Type, format[match[0]:done])
		}
		placeholders, plain = append(placeholders, p), ""
	}
	return placeholders, plain + format[done:], nil
}

// settle fills in what a placeholder leaves to its argument's type, and reports whether the two agree.
func (p *placeholder) settle(t column.Type, printf bool) bool {
	switch {
	case printf && strings.Contains(p.flags, "-"), !printf && p.align == "" && !t.IsNumber():
		p.align = "<"
	case p.align == "" && strings.Contains(p.flags, "0") && t.IsNumber():
		p.align, p.fill = "=", "0"
	}
	p.flags = strings.NewReplacer("-", "", "0", "").Replace(p.flags)
	switch {
	case p.verb == "i", p.verb == "u", p.verb == "" && (t.Kind == tInt || isHuge(t)):
		p.verb = "d"
	case p.verb == "" && t.IsNumber() && p.precision != "":
		p.verb = "g"
	case p.verb == "":
		p.verb = "s"
	case strings.Contains("gG", p.verb):
		p.precision = cmp.Or(p.precision, ".6")
	}
	return p.verb == "s" || t.Kind <= tInt || isHuge(t) || t.IsNumber() && strings.Contains("eEfFgG", p.verb)
}

func (p *placeholder) text(t column.Type, v value) string {
	var arg any
	switch {
	case p.verb == "s":
		arg = column.String(t, v)
	case p.verb == "c":
		arg = rune(v.Digits().Lo)
	case !strings.Contains("eEfFgG", p.verb):
		arg = v.Digits().Big()
	case t.Storage() == column.Floats:
		arg = v.Float
	default:
		arg = v.Digits().Float(int(t.Scale))
	}
	s := fmt.Sprintf("%"+p.flags+p.precision+p.verb, arg)
	if p.comma != "" && t.IsNumber() {
		start := len(s) - len(strings.TrimLeft(s, "+- "))
		for at := len(s) - len(strings.TrimLeft(s[start:], "0123456789")) - 3; at > start; at -= 3 {
			s = s[:at] + p.comma + s[at:]
		}
	}
	return s
}

func (p *placeholder) padded(s string) string {
	missing, fill := max(p.width-int(runes(s)), 0), cmp.Or(p.fill, " ")
	switch p.align {
	case "<":
		return s + strings.Repeat(fill, missing)
	case "^":
		return strings.Repeat(fill, missing/2) + s + strings.Repeat(fill, missing-missing/2)
	case "=":
		digits := strings.TrimLeft(s, "+- ")
		return s[:len(s)-len(digits)] + strings.Repeat(fill, missing) + digits
	}
	return strings.Repeat(fill, missing) + s
}

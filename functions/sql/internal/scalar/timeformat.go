package scalar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"example.com/drover/functions/table/column"
)

func addTimeFormats(r registry) {
	for _, t := range stamps() {
		r.add("strftime", of{t, tText}, tText, prepared(prepareStrftime, 1).safe())
		r.macro("strftime", of{tText, t}, func(args []*expr) (*expr, error) { return Call("strftime", args[1], args[0]) })
	}
	for _, formats := range []column.Kind{tText, tList} {
		r.add("strptime", of{tText, formats}, tAny, prepared(prepareStrptime, 1)).bound(bindStrptime)
		r.add("try_strptime", of{tText, formats}, tAny, prepared(prepareStrptime, 1).safe()).bound(bindStrptime)
	}
}

// directives splits a format into directives, such as %Y and %-d, and single
// other bytes. DuckDB's shorthands are written out.
func directives(format string) (pieces []string, err error) {
	for rest := format; rest != ""; {
		size := 1
		if strings.HasPrefix(rest, "%-") {
			size = 3
		} else if rest[0] == '%' {
			size = 2
		}
		if size > len(rest) || size > 1 && !strings.Contains("aAbBcdfgGhHIjmMnpSTuUVwWxXyYzZ%eFsRD", rest[size-1:size]) {
			return nil, fmt.Errorf("the time format '%s' has an unknown directive, %s", format, rest[:min(size, len(rest))])
		}
		switch piece := rest[:size]; piece {
		case "%c":
			rest = "%x %X" + rest[size:]
		case "%x", "%F":
			rest = "%Y-%m-%d" + rest[size:]
		case "%D":
			rest = "%m/%d/%y" + rest[size:]
		default:
			pieces, rest = append(pieces, piece), rest[size:]
		}
	}
	return pieces, nil
}

func prepareStrftime(call *expr) (body, error) {
	pieces, err := directives(call.Args[1].Value.Text)
	layouts := []string{""} // each but the last ends in microseconds, of which milliseconds are wanted
	for _, piece := range pieces {
		last := &layouts[len(layouts)-1]
		switch piece {
		case "%g":
			*last += "%f"
			layouts = append(layouts, "")
		case "%n":
			*last += "%f000"
		case "%z":
			*last += "+00"
		case "%Z":
			if call.Args[0].Type.Kind == tInstant {
				*last += "UTC"
			}
		default:
			*last += piece
		}
	}
	return checked1(func(f *frame, at int64) string {
		out := timefmt.AppendFormat(f.buf[:0], utc(at), layouts[0])
		for _, layout := range layouts[1:] {
			out = timefmt.AppendFormat(out[:len(out)-3], utc(at), layout)
		}
		return f.keep(out)
	}), err
}

// A timeLayout is a format for reading, as the library spells it.
type timeLayout struct {
	format                            string
	hasDay, hasYearDay, offset, named bool
}

func timeLayouts(formats *expr) (layouts []timeLayout, err error) {
	texts := []value{*formats.Value}
	if formats.Type.Kind == tList {
		texts = column.Parts(nil, formats.Type, *formats.Value)
	}
	for _, text := range texts {
		pieces, err := directives(strings.Join(strings.Fields(text.Text), " "))
		if err != nil {
			return nil, err
		}
		var l timeLayout
		for _, piece := range pieces {
			switch piece = strings.Replace(piece, "%-", "%", 1); piece {
			case " ":
				piece = "%t" // any white space
			case "%g":
				piece = "%f"
			case "%n":
				return nil, errors.New("strptime does not support %n; cast the text to TIMESTAMP_NS")
			}
			l.format += piece
			l.hasDay, l.hasYearDay = l.hasDay || piece == "%d" || piece == "%e", l.hasYearDay || piece == "%j"
			l.offset, l.named = l.offset || piece == "%z", l.named || piece == "%Z"
		}
		layouts = append(layouts, l)
	}
	return layouts, nil
}

func bindStrptime(call *expr) (*expr, error) {
	formats := call.Args[1]
	if !isLiteral(formats) || formats.Type.Kind == tList && formats.Type.Element().Kind != tText {
		return nil, fmt.Errorf("%s needs a constant format, or a list of them", call.Name)
	}
	layouts, err := timeLayouts(formats)
	call.Type = tTimestamp.Type()
	for _, l := range layouts {
		if l.offset || l.named {
			call.Type = tInstant.Type()
		}
	}
	return call, err
}

func prepareStrptime(call *expr) (body, error) {
	layouts, err := timeLayouts(call.Args[1])
	return checked1(func(f *frame, s string) int64 {
		for _, l := range layouts {
			if at, ok := l.parse(strings.TrimSpace(s)); ok {
				return at
			}
		}
		f.try = call.Name != "strptime"
		f.fail("the text is not a time in that format")
		return 0
	}), err
}

func (l timeLayout) parse(s string) (int64, bool) {
	t, err := timefmt.ParseInLocation(s, l.format, time.UTC)
	if err != nil || t.Year() > 9999 || t.Year() < -9999 {
		return 0, false
	}
	// The library carries 30 February over into March. Read as a day of a
	// leap year's January, the text shows which day it really names.
	if l.hasDay && t.Day() <= 3 || l.hasYearDay && t.YearDay() == 1 {
		if named, err := timefmt.Parse(s+"|2000|1", l.format+"|%Y|%m"); err != nil || named.Day() != t.Day() {
			return 0, false
		}
	}
	if l.named && !l.offset { // the library takes any name for UTC
		name, _ := t.Zone()
		zone, err := loadZone(name)
		if err != nil {
			return 0, false
		}
		return fromWallClock(t.UnixMicro(), zone), true
	}
	return t.UnixMicro(), true
}

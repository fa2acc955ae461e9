package cell

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/drover/functions/table/column"
)

// An Order says which comes first in a date such as 01/03/2024.
type Order uint8

// The orders.
const (
	EitherFirst Order = iota
	DayFirst
	MonthFirst
)

// A date is a moment as it is written.
type date struct {
	column.Moment
	shows   Order // it has no other meaning
	dotted  bool
	unclear bool // it has several meanings, and Moment is none of them
}

// dateParts matches three parts, perhaps after a weekday, and what follows them.
var dateParts = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(\d{1,4}|[A-Za-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d\d?|[A-Za-z]{3,9})(?:st|nd|rd|th)?,?([-/. ]) ?(\d{1,4})(?:(?:,? +|[T:])(\d\d?:.*))?$`)
})

// readDate reads the dates that people write. Without an order, some are unclear.
func readDate(text string, order Order) (d date, ok bool) {
	if d.Moment, ok = column.ParseMoment(text); ok {
		return d, true
	}
	if len(text) < len("1/1/24") || len(text) > 60 || !strings.ContainsAny(text, "0123456789") {
		return d, false
	}
	p := dateParts().FindStringSubmatch(text)
	if p == nil {
		return d, false
	}
	first, second, year := part(p[1]), part(p[3]), part(p[5])
	var month, day int
	switch named := p[1][0] > '9' || p[3][0] > '9'; {
	case p[5][0] > '9' || p[1][0] > '9' && p[3][0] > '9' || !named && (p[2] != p[4] || p[2] == " "):
		return d, false
	case len(p[1]) == 4 && p[1][0] <= '9':
		if year, month, day = first, second, year; !named && p[2] == "." && len(p[3]+p[5]) < 4 { // a version
			return d, false
		}
	case len(p[5]) == 2 && (named || p[2] == "/"): // of which century, and is it the year?
		d.unclear = true
		return d, min(first, second) >= 1 && min(first, second) <= 12
	case len(p[5]) != 4:
		return d, false
	case named && p[1][0] > '9':
		month, day = first, second
	case named:
		day, month = first, second
	default:
		if d.dotted = p[2] == "."; first > 12 {
			d.shows = DayFirst
		} else if second > 12 {
			d.shows = MonthFirst
		}
		if order == EitherFirst {
			order, d.unclear = d.shows, d.shows == EitherFirst && first != second
		}
		if day, month = first, second; order == MonthFirst {
			month, day = first, second
		}
	}
	if month < 1 || month > 12 || day < 1 || day > column.MonthDays(year, month) {
		return d, false
	}
	if p[6] != "" {
		if d.Moment, ok = readTime(p[6]); !ok {
			return d, false
		}
	}
	d.Days = column.Days(year, month, day)
	return d, true
}

// part returns a number, or that of a month's name, or else 0.
func part(text string) int {
	if text[0] <= '9' {
		n, _ := strconv.Atoi(text)
		return n
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) && (len(text) == len(name) || len(text) == 3 || month == time.September) {
			return int(month)
		}
	}
	return 0
}

// readTime reads a time of day, on either clock and perhaps with a zone.
func readTime(text string) (column.Moment, bool) {
	const halfDay = int64(12 * time.Hour)
	text = strings.Replace(strings.ToUpper(text), "GMT", "UTC", 1)
	clock, pm := strings.CutSuffix(text, "PM")
	clock, am := strings.CutSuffix(clock, "AM")
	m, ok := column.ParseMoment("1970-01-01 " + strings.TrimSpace(clock))
	if am || pm {
		ok = ok && m.Nanos < halfDay+int64(time.Hour)
		if m.Nanos %= halfDay; pm {
			m.Nanos += halfDay
		}
	}
	return m, ok
}

// readLayout reads a date by --date-format.
func readLayout(layout, text string) (m column.Moment, ok bool) {
	t, err := time.Parse(layout, text)
	if err != nil && strings.Contains(layout, "Z0700") {
		t, err = time.Parse(strings.Replace(layout, "Z0700", "Z07:00", 1), text)
	}
	if err != nil {
		return m, false
	}
	_, offset := t.Zone()
	m = column.Moment{Offset: int64(offset), HasZone: strings.Contains(layout, "Z07"), HasTime: strings.Contains(layout, "15") || strings.Contains(layout, "3")}
	var seconds int64
	m.Days, seconds = column.FloorDiv(t.Unix()+m.Offset, 24*60*60)
	m.Nanos = seconds*1e9 + int64(t.Nanosecond())
	return m, true
}

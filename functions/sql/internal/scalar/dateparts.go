package scalar

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/drover/functions/table/column"
)

// A unit is a length of time, and the part of a timestamp or interval that counts it.
type unit struct {
	name, plural string
	others       string // further names
	span         column.Span
	ofTime       func(time.Time) int
	ofSpan       func(column.Span) int64
}

var units = sync.OnceValue(func() []unit {
	type span = column.Span
	months := func(n int32) func(span) int64 { return func(s span) int64 { return int64(s.Months / n) } }
	micros := func(within, n int64) func(span) int64 { return func(s span) int64 { return s.Micros % within / n } }
	era := func(years int) func(time.Time) int {
		return func(t time.Time) int {
			if t.Year() > 0 {
				return (t.Year()-1)/years + 1
			}
			return t.Year()/years - 1
		}
	}
	return []unit{
		{"year", "years", "y yr yrs", span{Months: 12}, time.Time.Year, months(12)},
		{"month", "months", "mon mons", span{Months: 1}, func(t time.Time) int { return int(t.Month()) }, func(s span) int64 { return int64(s.Months % 12) }},
		{"day", "days", "d dayofmonth", span{Days: 1}, time.Time.Day, func(s span) int64 { return int64(s.Days) }},
		{"hour", "hours", "h hr hrs", span{Micros: microsPerHour}, time.Time.Hour, func(s span) int64 { return s.Micros / microsPerHour }},
		{"minute", "minutes", "m min mins", span{Micros: microsPerMinute}, time.Time.Minute, micros(microsPerHour, microsPerMinute)},
		{"second", "seconds", "s sec secs", span{Micros: microsPerSecond}, time.Time.Second, micros(microsPerMinute, microsPerSecond)},
		{"millisecond", "milliseconds", "ms msec msecs msecond mseconds", span{Micros: 1000}, func(t time.Time) int { return t.Second()*1e3 + t.Nanosecond()/1e6 }, micros(microsPerMinute, 1000)},
		{"microsecond", "microseconds", "us usec usecs usecond useconds", span{Micros: 1}, func(t time.Time) int { return t.Second()*1e6 + t.Nanosecond()/1e3 }, micros(microsPerMinute, 1)},
		{"week", "weeks", "w weekofyear", span{Days: 7}, func(t time.Time) int { _, week := t.ISOWeek(); return week }, nil},
		{"quarter", "quarters", "", span{Months: 3}, func(t time.Time) int { return int(t.Month()+2) / 3 }, func(s span) int64 { return int64(s.Months%12/3 + 1) }},
		{"decade", "decades", "dec decs", span{Months: 120}, func(t time.Time) int { return t.Year() / 10 }, months(120)},
		{"century", "centuries", "c cent", span{Months: 1200}, era(100), months(1200)},
		{"millennium", "millennia", "mil mils millenniums", span{Months: 12000}, era(1000), months(12000)},
	}
})

func unitOf(name string) (unit, error) {
	lower := strings.ToLower(name)
	for _, u := range units() {
		if lower == u.name || lower == u.plural || slices.Contains(strings.Fields(u.others), lower) {
			return u, nil
		}
	}
	return unit{}, fmt.Errorf("%q is not a unit of time, such as year, month, day or hour", name)
}

// otherParts are the parts of a timestamp that are not units, by their functions' names.
var otherParts = sync.OnceValue(func() map[string]func(time.Time) int {
	weekday := func(t time.Time) int { return int(t.Weekday()) }
	return map[string]func(time.Time) int{
		"dayofweek":  weekday,
		"weekday":    weekday,
		"isodow":     func(t time.Time) int { return (weekday(t)+6)%7 + 1 },
		"dayofyear":  time.Time.YearDay,
		"dayofmonth": time.Time.Day,
		"weekofyear": func(t time.Time) int { _, week := t.ISOWeek(); return week },
		"isoyear":    func(t time.Time) int { year, _ := t.ISOWeek(); return year },
		"yearweek":   func(t time.Time) int { year, week := t.ISOWeek(); return year*100 + week },
		"era":        func(t time.Time) int { return int(bit(t.Year() > 0)) },
	}
})

func utc(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

func addDateParts(r registry) {
	r.add("year", of{tDate}, tInt, batched(years))
	ofStamps := func(name string, part func(time.Time) int) body {
		b := pure1(func(at int64) int64 { return int64(part(utc(at))) })
		for _, t := range stamps() {
			r.add(name, of{t}, tInt, b)
		}
		return b
	}
	for _, u := range units() {
		if b := ofStamps(u.name, u.ofTime); u.span.Micros != 0 {
			r.add(u.name, of{tTime}, tInt, b)
		}
		if u.ofSpan != nil {
			r.add(u.name, of{tInterval}, tInt, pure1(func(w wide) int64 { return u.ofSpan(w.Span()) }))
		}
	}
	for name, part := range otherParts() {
		ofStamps(name, part)
	}
	r.macro("date_part, datepart", of{tText, tAny}, datePart)

	for _, t := range []column.Kind{tTimestamp, tInstant, tTime} {
		r.add("epoch", of{t}, tDouble, pure1(func(at int64) float64 { return float64(at) / microsPerSecond }))
		r.add("epoch_ms", of{t}, tInt, pure1(func(at int64) int64 { return at / 1000 }))
		r.add("epoch_us", of{t}, tInt, batched(relabel))
		r.add("epoch_ns", of{t}, tInt, checked1(func(f *frame, at int64) int64 { return orFail(f)(multiplyAdd(at, 1000, 0)) }).safe())
	}
	r.add("epoch_ns", of{tNanos}, tInt, batched(relabel))
	r.add("epoch", of{tInterval}, tDouble, pure1(func(w wide) float64 {
		const daysPerYear = 365.25
		s := w.Span()
		days := float64(s.Months/12)*daysPerYear + float64(s.Months%12*column.DaysPerMonth) + float64(s.Days)
		return days*(column.MicrosPerDay/microsPerSecond) + float64(s.Micros)/microsPerSecond
	}))
	r.add("epoch_ms", of{tInterval}, tInt, checked1(func(f *frame, w wide) int64 {
		return orFail(f)(w.Span().Length().Narrow()) / 1000
	}).safe())
}

func datePart(args []*expr) (*expr, error) {
	if !isLiteral(args[0]) {
		return nil, fmt.Errorf("date_part needs a constant for the part, such as 'year'")
	}
	name := strings.ToLower(args[0].Value.Text)
	switch u, err := unitOf(name); {
	case err == nil:
		name = u.name
	case name == "dow":
		name = "dayofweek"
	case name == "doy":
		name = "dayofyear"
	case name != "epoch" && otherParts()[name] == nil:
		return nil, err
	}
	return Call(name, args[1])
}

// years finds the years of dates by Neri and Schneider's method: it counts
// centuries and then years, each starting in March, from a day before any date.
func years(f *frame) {
	const eras, daysPerEra, daysPerFourYears, epochFromMarch, marchToJanuary = 1 << 14, 146097, 1461, 719468, 306
	days, out := cells[int64](f, 0), results[int64](f)
	for i, day := range days {
		quarters := 4*uint64(day+epochFromMarch+eras*daysPerEra) + 3
		century, rest := quarters/daysPerEra, uint32(quarters%daysPerEra)|3
		out[i] = int64(100*century) + int64(rest/daysPerFourYears) + bit(rest%daysPerFourYears/4 >= marchToJanuary) - 400*eras
	}
}

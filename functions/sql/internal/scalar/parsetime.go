package scalar

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a worker may have no zone files
	"unicode"

	"example.com/drover/functions/table/column"
)

// looseMoment matches what DuckDB takes beyond ISO 8601: other separators,
// years of any length, short minutes and seconds, and the names of zones.
var looseMoment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-?\d{2,6})[-/ \\](\d\d?)[-/ \\](\d\d?)` +
		`(?:(?:T| +)(\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d{0,9})\d*)?)?(?: ?(Z|[-+][\d:]+)| ([A-Za-z][\w/+-]*))?)?$`)
})

// readMoment also returns the zone that the text names, if it does.
func readMoment(s string) (m column.Moment, zone *time.Location, ok bool) {
	if m, ok = column.ParseMoment(s); ok || strings.EqualFold(s, "epoch") {
		return m, nil, true
	}
	p := looseMoment().FindStringSubmatch(s)
	if p == nil {
		return m, nil, false
	}
	var n [7]int
	for i := 1; i < len(n); i++ {
		n[i], _ = strconv.Atoi(p[i])
	}
	m, ok = column.ParseMoment(fmt.Sprintf("1970-01-01 %02d:%02d:%02d.%.9s%s", n[4], n[5], n[6], p[7]+"0", p[8]))
	days, valid := dayOf(int64(n[1]), int64(n[2]), int64(n[3]))
	if m.Days = days; p[9] != "" {
		var err error
		zone, err = loadZone(p[9])
		ok = ok && err == nil
	}
	return m, zone, ok && valid
}

// parseMoment reads a date or timestamp. Only a type with a zone heeds the text's.
func parseMoment(s string, kind column.Kind) (v value, ok bool) {
	m, zone, ok := readMoment(s)
	switch {
	case !ok:
	case kind == tDate:
		v.Int = m.Days
	case kind == tNanos:
		v.Int, ok = multiplyAdd(m.Days, ticksPerDay(tNanos), m.Nanos)
	case kind == tTimestamp:
		v.Int, ok = multiplyAdd(m.Days, column.MicrosPerDay, m.Nanos/1000)
	default:
		if v.Int, ok = multiplyAdd(m.Days, column.MicrosPerDay, m.Nanos/1000-m.Offset*microsPerSecond); zone != nil {
			v.Int = fromWallClock(v.Int, zone)
		}
	}
	return v, ok
}

func parseTime(s string) (value, bool) {
	m, _, ok := readMoment("1970-01-01 " + s)
	if !ok {
		m, _, ok = readMoment(s)
	}
	return value{Int: m.Nanos / 1000}, ok
}

// zones has each zone that was asked for, of which there are only so many.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	for _, spelling := range []string{name, strings.ToUpper(name)} {
		// The names that Go has for the machine's own zone would make workers disagree.
		if zone, err := time.LoadLocation(strings.Clone(spelling)); err == nil && name != "" && name != "Local" && name != "localtime" {
			zones.Store(strings.Clone(name), zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("there is no time zone %q; use a name such as Europe/Paris", name)
}

func offsetAt(instant int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * microsPerSecond
}

// fromWallClock returns when a zone's clocks show a time: the later instant if
// they do twice, and by the earlier offset if they skip it.
func fromWallClock(wall int64, zone *time.Location) int64 {
	if after := offsetAt(wall+column.MicrosPerDay, zone); offsetAt(wall-after, zone) == after {
		return wall - after
	}
	return wall - offsetAt(wall-column.MicrosPerDay, zone)
}

// parseInterval reads amounts with units, as 1 year 2.5 days, then perhaps 01:02:03, or "ago".
func parseInterval(s string) (value, bool) {
	s, ago := strings.CutSuffix(strings.ToLower(strings.TrimPrefix(s, "@")), " ago")
	var sum column.Span
	s = strings.TrimSpace(s)
	ok := s != ""
	for ok && s != "" {
		var amount, name string
		amount, s = cutWhile(s, func(r rune) bool { return strings.ContainsRune("0123456789.:-", r) })
		name, s = cutWhile(s, unicode.IsLetter)
		var term column.Span
		if name == "" {
			term.Micros, ok = parseDuration(amount)
		} else {
			term, ok = parseTerm(amount, name)
		}
		if ok {
			sum, ok = addSpans(sum, term, 1-2*bit(ago))
		}
	}
	return value{Wide: sum.Wide()}, ok
}

func cutWhile(s string, belongs func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(s, belongs)
	return s[:len(s)-len(rest)], strings.TrimSpace(rest)
}

// parseDuration reads a time of day that may have a sign and any number of hours.
func parseDuration(s string) (int64, bool) {
	s, negative := strings.CutPrefix(s, "-")
	hours, rest, _ := strings.Cut(s, ":")
	h, err := strconv.ParseUint(hours, 10, 31)
	within, ok := parseTime("0:" + rest)
	return (int64(h)*microsPerHour + within.Int) * (1 - 2*bit(negative)), ok && err == nil
}

func parseTerm(amount, name string) (column.Span, bool) {
	u, err := unitOf(name)
	if err != nil {
		return column.Span{}, false
	}
	if n, err := strconv.ParseInt(amount, 10, 64); err == nil {
		return addSpans(column.Span{}, u.span, n)
	}
	x, err := strconv.ParseFloat(amount, 64)
	if u.span.Months >= 12 { // a part of a year is whole months
		span, ok := scaleSpan(column.Span{Months: 1}, math.Trunc(x*float64(u.span.Months)))
		return span, ok && err == nil
	}
	span, ok := scaleSpan(u.span, x)
	return span, ok && err == nil
}

package column

import (
	"math"
	"time"
)

// These stand for infinity, and their negatives for -infinity, as in DuckDB's Parquet files.
const (
	InfiniteDate      = math.MaxInt32
	InfiniteTimestamp = math.MaxInt64
)

// Days returns the Date of a day of the Gregorian calendar. Months and days
// beyond their range carry over.
func Days(year, month, day int) int64 {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

const secondsPerDay = 24 * 60 * 60

// Civil returns the year, month and day of a Date.
func Civil(days int64) (year, month, day int) {
	year, m, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	return year, int(m), day
}

var monthDays = [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// MonthDays returns the length of a month, from 1 to 12.
func MonthDays(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return monthDays[month]
}

// FloorDiv divides by a positive number, rounding down, as from a Timestamp to
// its Date and Time.
func FloorDiv(n, by int64) (quotient, remainder int64) {
	if quotient, remainder = n/by, n%by; remainder < 0 {
		return quotient - 1, remainder + by
	}
	return quotient, remainder
}

// A Moment is a date, perhaps with a time of day and a zone's offset.
type Moment struct {
	Days    int64
	Nanos   int64 // since midnight
	Offset  int64 // seconds ahead of UTC
	HasTime bool
	HasZone bool
}

// Micros returns the moment as a Timestamp, in UTC if it has a zone.
func (m Moment) Micros() int64 { return m.Days*MicrosPerDay + m.Nanos/1000 - m.Offset*1_000_000 }

// ParseMoment reads ISO 8601: 2024-03-01, or that with a T or a space, a time of
// day, and perhaps Z, UTC or an offset. Months, days and hours may have one digit.
func ParseMoment(s string) (m Moment, ok bool) {
	c := cursor{s, true}
	year, month, day := c.number(4, 4), c.after('-', 1, 2), c.after('-', 1, 2)
	if !c.ok || month < 1 || month > 12 || day < 1 || day > MonthDays(year, month) {
		return m, false
	}
	if m.Days = Days(year, month, day); c.rest == "" {
		return m, true
	}
	if !c.take(' ') && !c.take('T') {
		return m, false
	}
	m.HasTime, m.Nanos = true, c.clock()
	if m.HasZone = c.rest != ""; m.HasZone {
		m.Offset = c.zone()
	}
	return m, c.ok && c.rest == ""
}

// ParseClock reads a time of day, as 14:30 or 14:30:05.25, and returns its nanoseconds.
func ParseClock(s string) (int64, bool) {
	c := cursor{s, true}
	nanos := c.clock()
	return nanos, c.ok && c.rest == ""
}

// A cursor reads on after a fault, and remembers it.
type cursor struct {
	rest string
	ok   bool
}

func (c *cursor) take(b byte) bool {
	if c.rest == "" || c.rest[0] != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) number(least, most int) (n int) {
	i := 0
	for ; i < most && i < len(c.rest) && c.rest[i]-'0' <= 9; i++ {
		n = n*10 + int(c.rest[i]-'0')
	}
	c.rest, c.ok = c.rest[i:], c.ok && i >= least
	return n
}

func (c *cursor) after(b byte, least, most int) int {
	c.ok = c.take(b) && c.ok
	return c.number(least, most)
}

func (c *cursor) clock() int64 {
	hour, minute, second, nanos := c.number(1, 2), c.after(':', 2, 2), 0, 0
	if c.take(':') {
		if second = c.number(2, 2); c.take('.') {
			had := len(c.rest)
			nanos = c.number(1, 9)
			nanos *= int(powers[9-had+len(c.rest)].Lo)
		}
	}
	total := int64(hour*3600+minute*60+second)*1e9 + int64(nanos)
	c.ok = c.ok && minute < 60 && second < 60 && total <= secondsPerDay*1e9
	return total
}

func (c *cursor) zone() int64 {
	if c.take(' '); c.rest == "Z" || c.rest == "UTC" {
		c.rest = ""
		return 0
	}
	sign := 1
	if c.take('-') {
		sign = -1
	} else if !c.take('+') {
		c.ok = false
	}
	hours, minutes := c.number(2, 2), 0
	if c.take(':') || c.rest != "" {
		minutes = c.number(2, 2)
	}
	c.ok = c.ok && hours < 24 && minutes < 60
	return int64(sign * (hours*3600 + minutes*60))
}

package scalar

import (
	"math"
	"time"

	"example.com/drover/functions/table/column"
)

func addDates(r registry) {
	// Whoever plans a query puts one instant in place of every call of now.
	r.add("now, current_timestamp, get_current_timestamp, transaction_timestamp", of{}, tInstant, batched(func(f *frame) {
		out, now := results[int64](f), time.Now().UnixMicro()
		for i := range out {
			out[i] = now
		}
	}))
	nowAs := func(kind column.Kind) func([]*expr) (*expr, error) {
		return func([]*expr) (*expr, error) {
			now, _ := Call("now")
			return Cast(now, kind.Type(), false)
		}
	}
	r.macro("current_date, today", of{}, nowAs(tDate))
	r.macro("current_time, localtime, current_localtime", of{}, nowAs(tTime))
	r.macro("localtimestamp, current_localtimestamp", of{}, nowAs(tTimestamp))
	r.macro("date", of{tAny}, func(args []*expr) (*expr, error) { return Cast(args[0], tDate.Type(), false) })

	for _, t := range stamps() {
		r.add("date_trunc, datetrunc", of{tText, t}, t, compiled(0, unitOf, truncating).safe())
		r.add("date_diff, datediff", of{tText, t, t}, tInt, between(boundaries))
		r.add("date_sub, datesub", of{tText, t, t}, tInt, between(wholeUnits))
		r.add("age", of{t, t}, tInterval, pure2(age))
		r.macro("age", of{t}, func(args []*expr) (*expr, error) {
			today, _ := Call("today")
			return Call("age", today, args[0])
		})
		r.add("last_day", of{t}, tDate, pure1(func(at int64) int64 {
			year, month, _ := utc(at).Date()
			return column.Days(year, int(month)+1, 0)
		}))
		r.add("dayname", of{t}, tText, pure1(func(at int64) string { return utc(at).Weekday().String() }))
		r.add("monthname", of{t}, tText, pure1(func(at int64) string { return utc(at).Month().String() }))
	}
	for _, t := range []column.Kind{tTimestamp, tInstant, tDate} {
		r.add("time_bucket", of{tInterval, t}, t, general(timeBucket))
		r.add("time_bucket", of{tInterval, t, t}, t, general(timeBucket))
		r.add("time_bucket", of{tInterval, t, tInterval}, t, general(timeBucket))
	}
	r.add("timezone", of{tText, tTimestamp}, tInstant, compiled(0, loadZone, func(zone *time.Location) body {
		return pure2(func(_ string, wall int64) int64 { return fromWallClock(wall, zone) })
	}).safe())
	r.add("timezone", of{tText, tInstant}, tTimestamp, compiled(0, loadZone, func(zone *time.Location) body {
		return pure2(func(_ string, at int64) int64 { return at + offsetAt(at, zone) })
	}).safe())

	r.add("make_date", of{tInt, tInt, tInt}, tDate, checked3(makeDate))
	r.add("make_time", of{tInt, tInt, tDouble}, tTime, checked3(makeTime))
	r.add("make_timestamp", of{tInt, tInt, tInt, tInt, tInt, tDouble}, tTimestamp, general(func(f *frame, a []value) value {
		day, micros := makeDate(f, a[0].Int, a[1].Int, a[2].Int), makeTime(f, a[3].Int, a[4].Int, a[5].Float)
		return value{Int: orFail(f)(multiplyAdd(day, column.MicrosPerDay, micros))}
	}))
	r.add("make_timestamp", of{tInt}, tTimestamp, batched(relabel))
	r.add("epoch_ms, make_timestamp_ms", of{tInt}, tTimestamp, checked1(func(f *frame, ms int64) int64 {
		return orFail(f)(multiplyAdd(ms, 1000, 0))
	}))
	r.add("to_timestamp", of{tDouble}, tInstant, checked1(func(f *frame, seconds float64) int64 {
		return orFail(f)(wholeNumber(math.RoundToEven(seconds * microsPerSecond)))
	}))
}

func makeDate(f *frame, year, month, day int64) int64 {
	days, ok := dayOf(year, month, day)
	if !ok {
		f.fail("there is no such day")
	}
	return days
}

func makeTime(f *frame, hour, minute int64, seconds float64) int64 {
	micros := hour*microsPerHour + minute*microsPerMinute + int64(math.Round(seconds*microsPerSecond))
	if uint64(hour) > 24 || uint64(minute) > 59 || !(seconds >= 0 && seconds <= 60) || micros > column.MicrosPerDay {
		f.fail("there is no such time of day")
	}
	return micros
}

// fixedMicros returns the length of a span without months.
func fixedMicros(s column.Span) (int64, bool) {
	return multiplyAdd(int64(s.Days), column.MicrosPerDay, s.Micros)
}

// monthNumber counts months from the start of year 0.
func monthNumber(at int64) int64 {
	year, month, _ := utc(at).Date()
	return int64(year)*12 + int64(month) - 1
}

func monthStart(number int64) (int64, bool) {
	return multiplyAdd(column.Days(0, int(number)+1, 1), column.MicrosPerDay, 0)
}

// roundDown returns the last of origin + k*step that is not after n.
func roundDown(n, step, origin int64) (int64, bool) {
	_, phase := column.FloorDiv(origin, step)
	_, over := column.FloorDiv(n, step)
	_, over = column.FloorDiv(over-phase, step)
	return n - over, n-over <= n
}

// aMonday is 3 January 2000, from which weeks and other buckets are counted.
const aMonday = 10959 * column.MicrosPerDay

func truncating(u unit) body {
	length, _ := fixedMicros(u.span)
	return checked2(func(f *frame, _ string, at int64) int64 {
		if length > 0 {
			return orFail(f)(roundDown(at, length, aMonday))
		}
		month, _ := roundDown(monthNumber(at), int64(u.span.Months), 0)
		return orFail(f)(monthStart(month))
	})
}

// timeBucket takes a width, a moment, and perhaps an origin or an offset.
func timeBucket(f *frame, args []value) value {
	tick := column.MicrosPerDay / ticksPerDay(f.call.Type.Kind)
	width, at := args[0].Wide.Span(), orFail(f)(multiplyAdd(args[1].Int, tick, 0))
	origin, offset := int64(aMonday), column.Span{}
	if len(args) > 2 && f.argType(2).Kind == tInterval {
		offset = args[2].Wide.Span()
	} else if len(args) > 2 {
		origin = orFail(f)(multiplyAdd(args[2].Int, tick, 0))
	}
	at = orFail(f)(shift(at, offset, -1))
	switch length, ok := fixedMicros(width); {
	case ok && width.Months == 0 && length > 0:
		at = orFail(f)(roundDown(at, length, origin))
	case ok && width.Months > 0 && length == 0:
		month, _ := roundDown(monthNumber(at), int64(width.Months), monthNumber(origin))
		at = orFail(f)(monthStart(month))
	default:
		f.fail("the width must be positive, and either months or days and time")
	}
	at, _ = column.FloorDiv(orFail(f)(shift(at, offset, 1)), tick)
	return value{Int: at}
}

// between makes the body of a function that counts units from one timestamp to another.
func between(count func(u column.Span, from, to int64) int64) body {
	return compiled(0, unitOf, func(u unit) body {
		return checked3(func(f *frame, _ string, from, to int64) int64 {
			orFail(f)(multiplyAdd(from, -1, to))
			return count(u.span, from, to)
		})
	}).safe()
}

// boundaries counts the starts of a unit that are passed; but a week is any seven midnights.
func boundaries(u column.Span, from, to int64) int64 {
	step, per := u.Micros, int64(1)
	if u.Months > 0 {
		from, to, step = monthNumber(from), monthNumber(to), int64(u.Months)
	} else if u.Days > 0 {
		step, per = column.MicrosPerDay, int64(u.Days)
	}
	from, _ = column.FloorDiv(from, step)
	to, _ = column.FloorDiv(to, step)
	return (to - from) / per
}

func wholeUnits(u column.Span, from, to int64) int64 {
	if length, _ := fixedMicros(u); length > 0 {
		return (to - from) / length
	} else if from > to {
		return -wholeUnits(u, to, from)
	}
	months := monthNumber(to) - monthNumber(from)
	reached, _ := shift(from, column.Span{Months: 1}, months)
	return (months - bit(reached > to)) / int64(u.Months)
}

// age subtracts field by field, and borrows the days of the earlier month.
func age(to, from int64) wide {
	if to < from {
		negated, _ := addSpans(column.Span{}, age(from, to).Span(), -1)
		return negated.Wide()
	}
	_, end := column.FloorDiv(to, column.MicrosPerDay)
	_, start := column.FloorDiv(from, column.MicrosPerDay)
	year, month, day := utc(from).Date()
	s := column.Span{Months: int32(monthNumber(to) - monthNumber(from)), Days: int32(utc(to).Day() - day), Micros: end - start}
	if s.Micros < 0 {
		s.Micros, s.Days = s.Micros+column.MicrosPerDay, s.Days-1
	}
	if s.Days < 0 {
		s.Days, s.Months = s.Days+int32(column.MonthDays(year, int(month))), s.Months-1
	}
	return s.Wide()
}

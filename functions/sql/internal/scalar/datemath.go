package scalar

import (
	"math"

	"example.com/drover/functions/table/column"
)

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute

	maxYear = 5_000_000 // a date's days fit 32 bits
)

// stamps are the kinds that functions of timestamps take. The session's zone is UTC, so they work alike.
func stamps() []column.Kind { return []column.Kind{tTimestamp, tInstant} }

func addDateArithmetic(r registry) {
	r.add("-, subtract", of{tDate, tDate}, tInt, batched(exactArithmetic))
	for _, op := range []struct {
		names string
		sign  int64
	}{{"+, add", 1}, {"-, subtract", -1}} {
		sign := op.sign
		for _, t := range stamps() {
			r.add(op.names, of{t, tInterval}, t, checked2(func(f *frame, at int64, by wide) int64 {
				return orFail(f)(shift(at, by.Span(), sign))
			}).safe())
		}
		r.add(op.names, of{tDate, tInt}, tDate, checked2(func(f *frame, day, n int64) int64 {
			f.fits(isInt32(n) && isInt32(day+sign*n))
			return day + sign*n
		}).safe())
		r.add(op.names, of{tTime, tInterval}, tTime, pure2(func(at int64, by wide) int64 {
			_, within := column.FloorDiv(at+sign*(by.Span().Micros%column.MicrosPerDay), column.MicrosPerDay)
			return within
		}))
		r.add(op.names, of{tInterval, tInterval}, tInterval, checked2(func(f *frame, a, b wide) wide {
			return f.span(addSpans(a.Span(), b.Span(), sign))
		}).safe())
	}
	for _, t := range stamps() {
		r.add("-, subtract", of{t, t}, tInterval, checked2(func(f *frame, a, b int64) wide {
			micros := orFail(f)(multiplyAdd(b, -1, a))
			return column.Span{Days: int32(micros / column.MicrosPerDay), Micros: micros % column.MicrosPerDay}.Wide()
		}).safe())
	}
	r.add("+, add", of{tDate, tTime}, tTimestamp, checked2(func(f *frame, day, micros int64) int64 {
		return orFail(f)(multiplyAdd(day, column.MicrosPerDay, micros))
	}).safe())
	r.add("-", of{tInterval}, tInterval, checked1(func(f *frame, a wide) wide {
		return f.span(addSpans(column.Span{}, a.Span(), -1))
	}).safe())
	r.add("*, multiply", of{tInterval, tInt}, tInterval, checked2(func(f *frame, a wide, n int64) wide {
		return f.span(addSpans(column.Span{}, a.Span(), n))
	}).safe())
	r.add("*, multiply", of{tInterval, tDouble}, tInterval, checked2(func(f *frame, a wide, x float64) wide {
		return f.span(scaleSpan(a.Span(), x))
	}).safe())
	r.add("/", of{tInterval, tDouble}, tInterval, checked2(func(f *frame, a wide, x float64) wide {
		if isZero(f, x) {
			return a
		}
		return f.span(mapSpan(a.Span(), func(part float64) float64 { return part / x }))
	}).safe())

	swapped := func(call *expr) (*expr, error) { return Call(call.Name, call.Args[1], call.Args[0]) }
	for _, params := range []of{{tInterval, tTimestamp}, {tInterval, tInstant}, {tInterval, tTime}, {tInt, tDate}, {tTime, tDate}} {
		r.add("+, add", params, tAny, body{}).bound(swapped)
	}
	r.add("*, multiply", of{tInt, tInterval}, tAny, body{}).bound(swapped)
	r.add("*, multiply", of{tDouble, tInterval}, tAny, body{}).bound(swapped)
	r.macro("date_add, dateadd", of{tAny, tAny}, func(args []*expr) (*expr, error) { return Call("+", args...) })

	for _, u := range units() {
		r.add("to_"+u.plural, of{tInt}, tInterval, checked1(func(f *frame, n int64) wide {
			return f.span(addSpans(column.Span{}, u.span, n))
		}).safe())
		r.add("to_"+u.plural, of{tDouble}, tInterval, checked1(func(f *frame, x float64) wide {
			if u.span.Micros != microsPerSecond && u.span.Micros != 1000 {
				x = math.Trunc(x)
			}
			return f.span(scaleSpan(u.span, x))
		}).safe())
	}
}

// orFail returns a function that passes on a result, and fails if that overflowed.
func orFail(f *frame) func(int64, bool) int64 {
	return func(n int64, ok bool) int64 {
		f.fits(ok)
		return n
	}
}

func (f *frame) span(s column.Span, ok bool) wide {
	f.fits(ok)
	return s.Wide()
}

func isInt32(n int64) bool { return n == int64(int32(n)) }

// dayOf returns a Date, and whether the calendar has it.
func dayOf(year, month, day int64) (int64, bool) {
	if year < -maxYear || year > maxYear || month < 1 || month > 12 || day < 1 || day > int64(column.MonthDays(int(year), int(month))) {
		return 0, false
	}
	return column.Days(int(year), int(month), int(day)), true
}

// shift adds a span to a timestamp so many times. A day that the new month lacks becomes its last.
func shift(at int64, by column.Span, times int64) (int64, bool) {
	days, micros := column.FloorDiv(at, column.MicrosPerDay)
	if by.Months != 0 {
		y, m, d := column.Civil(days)
		year, month := column.FloorDiv(int64(y*12+m-1)+times*int64(by.Months), 12)
		days = column.Days(int(year), int(month+1), min(d, column.MonthDays(int(year), int(month+1))))
	}
	at, ok := multiplyAdd(days+times*int64(by.Days), column.MicrosPerDay, micros)
	at, fits := multiplyAdd(by.Micros, times, at)
	return at, ok && fits
}

// addSpans returns a + b*times, and false if that overflows.
func addSpans(a, b column.Span, times int64) (column.Span, bool) {
	months, ok1 := multiplyAdd(int64(b.Months), times, int64(a.Months))
	days, ok2 := multiplyAdd(int64(b.Days), times, int64(a.Days))
	micros, ok3 := multiplyAdd(b.Micros, times, a.Micros)
	return column.Span{Months: int32(months), Days: int32(days), Micros: micros}, ok1 && ok2 && ok3 && isInt32(months) && isInt32(days)
}

func scaleSpan(s column.Span, factor float64) (column.Span, bool) {
	return mapSpan(s, func(part float64) float64 { return part * factor })
}

// mapSpan scales each part of a span. Fractions of months become days, and those of days time.
func mapSpan(s column.Span, scale func(float64) float64) (column.Span, bool) {
	const secondsPerDay = column.MicrosPerDay / microsPerSecond
	toMillionths := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, ofMonth := math.Modf(scale(float64(s.Months)))
	days, ofDay := math.Modf(scale(float64(s.Days)))
	moreDays, moreOfDay := math.Modf(toMillionths(ofMonth * column.DaysPerMonth))
	seconds := toMillionths((ofDay + moreOfDay) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	days += moreDays + carried
	micros, ok := wholeNumber(math.RoundToEven(scale(float64(s.Micros)) + (seconds-carried*secondsPerDay)*microsPerSecond))
	return column.Span{Months: int32(months), Days: int32(days), Micros: micros}, ok && max(math.Abs(months), math.Abs(days)) <= math.MaxInt32
}

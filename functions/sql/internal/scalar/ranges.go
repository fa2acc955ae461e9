package scalar

import "example.com/drover/functions/table/column"

// addRanges registers range, which stops short of its end, and generate_series, which does not.
func addRanges(r registry) {
	for _, name := range []string{"range", "generate_series"} {
		r.macro(name, of{tInt}, func(args []*expr) (*expr, error) { return Call(name, intLiteral(0), args[0]) })
		r.add(name, of{tInt, tInt, tInt}, tAny, general(series)).optional(intLiteral(1)).giving(column.ListOf(tInt.Type()))
		for _, t := range stamps() {
			r.add(name, of{t, t, tInterval}, tAny, general(series)).giving(column.ListOf(t.Type()))
		}
	}
}

func series(f *frame, args []value) value {
	const packedSize = 9
	at, end, step, span := args[0].Int, args[1].Int, args[2].Int, args[2].Wide.Span()
	rises := max(step, int64(span.Months), int64(span.Days), span.Micros) > 0
	falls := min(step, int64(span.Months), int64(span.Days), span.Micros) < 0
	if rises && falls {
		f.fail("the step has parts of both signs")
		return value{}
	}
	if rises || falls {
		stride := float64(step) + span.Length().Float(0)
		if !f.grow(int64(min(max((float64(end)-float64(at))/stride, 0), maxBytes)), packedSize) {
			return value{}
		}
	}
	packed, element, closed := f.buf[:0], f.call.Type.Element(), f.call.Name != "range"
	for ok := rises || falls; ok && (at == end && closed || at != end && at < end == rises); {
		if packed = column.Pack(packed, element, value{Int: at}); step != 0 {
			at, ok = multiplyAdd(step, 1, at)
		} else {
			at, ok = shift(at, span, 1)
		}
	}
	return value{Text: f.keep(packed)}
}

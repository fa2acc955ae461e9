package format

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/google/uuid"

	"example.com/drover/functions/table/column"
)

// This file reads the values that Parquet and Avro store alike.

// BigEndian reads a decimal's digits in two's complement, and says whether they fit.
func BigEndian(s string) (w column.Wide, fits bool) {
	if len(s) == 16 {
		return column.Wide{Hi: int64(binary.BigEndian.Uint64([]byte(s))), Lo: binary.BigEndian.Uint64([]byte(s[8:]))}, true
	}
	if s != "" {
		w = column.Widen(int64(int8(s[0])) >> 7)
	}
	for i := range len(s) {
		if w.Hi>>55 != w.Hi>>63 {
			return w, false
		}
		w = column.Wide{Hi: w.Hi<<8 | int64(w.Lo>>56), Lo: w.Lo<<8 | uint64(s[i])}
	}
	return w, true
}

// HugeDecimal reads a decimal of more digits than a Decimal has, as a Double.
func HugeDecimal(s string, scale int) float64 {
	n := new(big.Int).SetBytes([]byte(s))
	if s != "" && int8(s[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(s))))
	}
	const mostScale = 1000 // which leaves nothing of any number that a Double holds
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(scale, mostScale))), nil)
	f, _ := new(big.Rat).SetFrac(n, unit).Float64()
	return f
}

// DurationBytes is the length of what [Duration] reads.
const DurationBytes = 12

// Duration reads an Interval from its months, days and milliseconds.
func Duration(s string) column.Value {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32([]byte(s[4*i:])) }
	return column.Value{Wide: column.Span{Months: int32(part(0)), Days: int32(part(1)), Micros: 1000 * int64(part(2))}.Wide()}
}

// UUID spells one of 16 bytes.
func UUID(s string) column.Value { return column.Value{Text: uuid.UUID([]byte(s)).String()} }

// Micros turns a count of milli-, micro- or nanoseconds into whole microseconds.
func Micros(n int64, unit time.Duration) (int64, error) {
	switch {
	case unit == time.Microsecond:
		return n, nil
	case unit == time.Nanosecond:
		n, _ = column.FloorDiv(n, 1000)
		return n, nil
	case n > math.MaxInt64/1000 || n < math.MinInt64/1000:
		return 0, fmt.Errorf("a time of %d milliseconds is out of range", n)
	}
	return n * 1000, nil
}

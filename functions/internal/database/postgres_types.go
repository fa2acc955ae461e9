package database

import (
	bin "encoding/binary"
	"errors"
	"math"

	"example.com/drover/functions/table/column"
)

// The numbers of the types that need more than their kind to be read.
const (
	textOID    = 25
	oidOID     = 26
	numericOID = 1700
	jsonbOID   = 3802
)

var (
	postgresKinds = map[uint32]column.Kind{
		16: column.Bool, 17: column.Bytes, 20: column.Int, 21: column.Int, 23: column.Int, oidOID: column.Int,
		114: column.JSON, jsonbOID: column.JSON, 700: column.Float, 701: column.Double, numericOID: column.Decimal,
		1082: column.Date, 1083: column.Time, 1114: column.Timestamp, 1184: column.TimestampTZ, 1186: column.Interval,
	}
	// postgresElements has the arrays that are lists, by the types of their elements: those above but for intervals, and text, char and varchar.
	postgresElements = map[uint32]uint32{
		1000: 16, 1001: 17, 1016: 20, 1005: 21, 1007: 23, 199: 114, 3807: jsonbOID, 1021: 700, 1022: 701, 1231: numericOID,
		1182: 1082, 1183: 1083, 1115: 1114, 1185: 1184, 1009: 25, 1014: 1042, 1015: 1043,
	}
)

// postgresColumn returns the column of a type with a modifier. What has no kind here is text.
func postgresColumn(oid uint32, modifier int32) (c Column) {
	if element, ok := postgresElements[oid]; ok {
		if c = postgresColumn(element, modifier); c.survey != nil {
			return postgresColumn(0, 0)
		}
		c.Type, c.survey = column.ListOf(c.Type), []string{"max((array_ndims({}) > 1 OR array_lower({}, 1) <> 1)::int)"}
		return c
	}
	c.oid, c.Type = oid, column.Text.Type()
	if kind, ok := postgresKinds[oid]; ok {
		c.Type = kind.Type()
	}
	switch precision, scale := numericModifier(modifier); {
	case c.Type.Kind == column.Interval: // what Parquet's intervals hold
		const clock = "({} - date_trunc('day', {}))"
		c.survey = []string{"max(({}::text ~ '-|infinity' OR " + clock + " >= '1193 hours' OR extract(microseconds FROM {})::bigint % 1000 <> 0)::int)"}
	case c.Type.Kind != column.Decimal:
	case modifier >= 0 && precision <= column.MaxDigits && 0 <= scale && scale <= precision:
		c.Type = column.DecimalOf(precision, scale)
	default: // NaN and the infinities have no scale
		c.survey = []string{"max(CASE WHEN scale({}) IS NOT NULL THEN length(trunc(abs({}))::text) WHEN {} IS NOT NULL THEN 99 END)", "max(scale({}))"}
	}
	return c
}

func numericModifier(modifier int32) (precision, scale int) {
	modifier -= 4
	return int(modifier >> 16), int(modifier << 21 >> 21)
}

// epochDays is from 1970 to PostgreSQL's own epoch.
const epochDays = 10957

var errDamaged = errors.New("bytes that do not fit its type")

// decodePostgreSQL reads a value in binary or, for Text and JSON, as text. It borrows the cell.
func decodePostgreSQL(t *column.Type, oid uint32, cell []byte) (v column.Value, err error) {
	if cell == nil {
		return column.NullValue, nil
	}
	switch t.Kind {
	case column.Text, column.JSON, column.Bytes:
		return column.Value{Text: column.Borrow(cell)}, nil
	case column.Decimal:
		digits, err := decodeNumeric(cell, int(t.Scale))
		return column.DecimalValue(*t, digits), err
	case column.List:
		return decodeArray(t.Element(), oid, cell)
	}
	switch len(cell) {
	case 1:
		v.Int = int64(cell[0])
	case 2:
		v.Int = int64(int16(bin.BigEndian.Uint16(cell)))
	case 4:
		v.Int = int64(int32(bin.BigEndian.Uint32(cell)))
	case 8:
		v.Int = int64(bin.BigEndian.Uint64(cell))
	case 16:
		span := column.Span{Micros: int64(bin.BigEndian.Uint64(cell)), Days: int32(bin.BigEndian.Uint32(cell[8:])), Months: int32(bin.BigEndian.Uint32(cell[12:]))}
		return column.Value{Wide: span.Wide()}, nil
	default:
		return v, errDamaged
	}
	switch t.Kind {
	case column.Int:
		if oid == oidOID {
			v.Int = int64(uint32(v.Int))
		}
	case column.Float:
		v = column.Value{Float: float64(math.Float32frombits(uint32(v.Int)))}
	case column.Double:
		v = column.Value{Float: math.Float64frombits(uint64(v.Int))}
	case column.Date:
		v.Int, err = fromEpoch(v.Int, epochDays, column.InfiniteDate)
	case column.Timestamp, column.TimestampTZ:
		v.Int, err = fromEpoch(v.Int, epochDays*column.MicrosPerDay, column.InfiniteTimestamp)
	}
	return v, err
}

func fromEpoch(n, epoch, infinity int64) (int64, error) {
	switch {
	case n == infinity:
		return infinity, nil
	case n == -infinity-1:
		return -infinity, nil
	case n >= infinity-epoch:
		return 0, errors.New("a time after the year 294246")
	}
	return n + epoch, nil
}

// negative is the sign of such a numeric.
const negative = 0x4000

// decodeNumeric reads a count of digits in base 10,000, the power of the first, a sign, a scale, and those digits.
func decodeNumeric(cell []byte, scale int) (w column.Wide, err error) {
	if len(cell) < 8 || len(cell) != 8+2*int(bin.BigEndian.Uint16(cell)) {
		return w, errDamaged
	}
	sign := bin.BigEndian.Uint16(cell[4:])
	if sign&^negative != 0 {
		return w, errors.New("NaN or an infinity")
	}
	// Places is by how many the digit in hand is to be shifted.
	places, fits := scale+4*int(int16(bin.BigEndian.Uint16(cell[2:]))), true
	for rest := cell[8:]; len(rest) > 0 && fits; rest, places = rest[2:], places-4 {
		digit := int64(bin.BigEndian.Uint16(rest))
		switch {
		case places < -3 || places >= column.MaxDigits:
			fits = false
		case places < 0:
			unit := int64(column.Power(-places).Lo)
			w, _ = w.Add(column.Widen(digit / unit))
			fits = digit%unit == 0
		case places <= column.NarrowDigits-4:
			w, _ = w.Add(column.Widen(digit * int64(column.Power(places).Lo)))
		default:
			var shifted column.Wide
			shifted, fits = column.Power(places).Mul(column.Widen(digit))
			w, _ = w.Add(shifted)
		}
	}
	if !fits || !w.Fits(column.MaxDigits) {
		return w, errors.New("a number with more digits")
	} else if sign == negative {
		w = w.Neg()
	}
	return w, nil
}

// decodeArray reads the number of dimensions, two words, the bounds of each dimension, and the elements after their lengths.
func decodeArray(element column.Type, oid uint32, cell []byte) (column.Value, error) {
	if len(cell) < 12 || bin.BigEndian.Uint32(cell) > 1 || len(cell) < 12+8*int(cell[3]) {
		return column.Value{}, errors.New("an array of several dimensions")
	}
	var packed []byte
	for rest := cell[12+8*int(cell[3]):]; len(rest) >= 4; {
		var item []byte
		size := int(int32(bin.BigEndian.Uint32(rest)))
		if rest = rest[4:]; size > len(rest) {
			return column.Value{}, errDamaged
		} else if size >= 0 {
			item, rest = rest[:size], rest[size:]
		}
		if oid == jsonbOID && size > 0 {
			item = item[1:] // its version
		}
		v, err := decodePostgreSQL(&element, oid, item)
		if err != nil {
			return v, err
		}
		packed = column.Pack(packed, element, v)
	}
	return column.Value{Text: column.Borrow(packed)}, nil
}

package database

import (
	"bytes"
	bin "encoding/binary"
	"fmt"
	"math"

	"example.com/drover/functions/table/column"
)

// These stand around the rows of a binary COPY.
const binaryStart, binaryEnd = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"

// plainOIDs has, for each kind that can be sent in binary, the type that holds all its values.
var plainOIDs = map[column.Kind]uint32{
	column.Bool: 16, column.Int: 20, column.Decimal: numericOID, column.Float: 700, column.Double: 701, column.Text: textOID,
	column.Date: 1082, column.Timestamp: 1114, column.TimestampTZ: 1184,
}

// takesBinary reports whether the server would have nothing to convert or round.
func (s Slot) takesBinary(t column.Type) bool {
	switch {
	case s.array, s.oid == 0, s.class == clock && s.places < 6:
		return false
	case t.Kind == column.Int:
		return s.oid == 20 || s.oid == 21 || s.oid == 23 || s.oid == numericOID
	case t.Kind == column.Text:
		return s.oid == textOID || s.oid == 1042 || s.oid == 1043
	}
	return s.oid == plainOIDs[t.Kind]
}

// addBinary adds the number of cells, and each after its length.
func (l *copier) addBinary(columns []*column.Vector, row int) (slot int, err error) {
	dst := bin.BigEndian.AppendUint16(l.lines, uint16(len(columns)))
	for i, v := range columns {
		dst = bin.BigEndian.AppendUint32(dst, math.MaxUint32) // NULL
		start := len(dst)
		switch s, kind := &l.slots[i], v.Type.Kind; {
		case v.IsNull(row):
			continue
		case s.oid == numericOID:
			if l.cell, err = s.appendValue(l.cell[:0], &v.Type, v.Value(row)); err != nil {
				return i, err
			}
			dst = appendNumeric(dst, l.cell)
		case kind == column.Text:
			dst = append(dst, v.Text(row)...)
		case kind == column.Double:
			dst = bin.BigEndian.AppendUint64(dst, math.Float64bits(v.Floats[row]))
		case kind == column.Float:
			dst = bin.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats[row])))
		case kind == column.Bool:
			dst = append(dst, byte(v.Ints[row]))
		case kind == column.Date:
			dst = bin.BigEndian.AppendUint32(dst, uint32(toEpoch(v.Ints[row], epochDays, column.InfiniteDate)))
		case kind != column.Int:
			dst = bin.BigEndian.AppendUint64(dst, uint64(toEpoch(v.Ints[row], epochDays*column.MicrosPerDay, column.InfiniteTimestamp)))
		case s.oid == 20:
			dst = bin.BigEndian.AppendUint64(dst, uint64(v.Ints[row]))
		case s.oid == 23 && v.Ints[row] == int64(int32(v.Ints[row])):
			dst = bin.BigEndian.AppendUint32(dst, uint32(v.Ints[row]))
		case s.oid == 21 && v.Ints[row] == int64(int16(v.Ints[row])):
			dst = bin.BigEndian.AppendUint16(dst, uint16(v.Ints[row]))
		default:
			return i, fmt.Errorf("%d is out of range for type %s", v.Ints[row], s.declared)
		}
		bin.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	l.lines = dst
	return 0, nil
}

// toEpoch reverses [fromEpoch]. For what is too early to count, it gives a number that the server refuses.
func toEpoch(n, epoch, infinity int64) int64 {
	switch n {
	case infinity:
		return infinity
	case -infinity:
		return -infinity - 1
	}
	return max(n, epoch-infinity) - epoch
}

// appendNumeric turns the text of an integer or a decimal into what [decodeNumeric] reads.
func appendNumeric(dst, text []byte) []byte {
	sign := 0
	if text[0] == '-' {
		sign, text = negative, text[1:]
	}
	whole, fraction, _ := bytes.Cut(text, []byte{'.'})
	before, after := (len(whole)+3)/4, (len(fraction)+3)/4
	for _, word := range [...]int{before + after, before - 1, sign, len(fraction)} {
		dst = bin.BigEndian.AppendUint16(dst, uint16(word))
	}
	for at, digit, end := len(whole)-4*before, uint16(0), len(whole)+4*after; at < end; at++ {
		if digit *= 10; at >= 0 && at < len(whole) {
			digit += uint16(whole[at] - '0')
		} else if place := at - len(whole); place >= 0 && place < len(fraction) {
			digit += uint16(fraction[place] - '0')
		}
		if (end-at)%4 == 1 {
			dst, digit = bin.BigEndian.AppendUint16(dst, digit), 0
		}
	}
	return dst
}

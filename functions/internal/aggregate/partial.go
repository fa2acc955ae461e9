package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"example.com/drover/functions/mr"
)

// A partial is one measure over some rows: two words, and for some kinds a
// body. The first word is a small number's integer, or the body's length. The
// second holds the scale, the kind and how many cells were added. All zeros
// stands for no cells.
type partial []byte

const (
	headSize = 16

	scaleBits  = 14
	kindBits   = 3
	countShift = scaleBits + kindBits
	oneCell    = 1 << countShift
	shapeMask  = oneCell - 1 // the scale and the kind
)

type kind uint8

// The kinds from large on have a body.
const (
	empty kind = iota
	small      // a number whose integer fits an int64
	mixed      // an extreme of values that cannot be compared
	large      // any number
	date       // an instant in dateKeySize bytes that sort, then the cell
	text
)

func appendHead(dst []byte, first, second uint64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, first), second)
}

func shape(k kind, scale int) uint64 { return uint64(k)<<scaleBits | uint64(scale) }

func (p partial) first() uint64  { return binary.LittleEndian.Uint64(p) }
func (p partial) second() uint64 { return binary.LittleEndian.Uint64(p[8:]) }
func (p partial) kind() kind     { return kind(p.second() & shapeMask >> scaleBits) }
func (p partial) scale() int     { return int(p.second() & (1<<scaleBits - 1)) }
func (p partial) cells() uint64  { return p.second() >> countShift }
func (p partial) body() []byte   { return p[headSize:] }
func (p partial) isNumber() bool { return p.kind() == small || p.kind() == large }

// firstPartial returns the partial at the start of b.
func firstPartial(b []byte) partial {
	if p := partial(b); p.kind() >= large {
		return p[:headSize+p.first()]
	}
	return b[:headSize]
}

// merge is the fold of values. It works in place unless a partial changes size.
func (a *aggregation) merge(acc, value []byte) []byte {
	mr.AppendInt(acc[:0], mr.DecodeInt(acc)+mr.DecodeInt(value))
	at, value := mr.IntSize, value[mr.IntSize:]
	for _, m := range a.measures {
		p, q := firstPartial(acc[at:]), firstPartial(value)
		value = value[len(q):]
		if m.operation == add && p.kind() == small && (p.second()^q.second())&shapeMask == 0 {
			if sum, ok := addSmall(int64(p.first()), int64(q.first())); ok {
				appendHead(p[:0], uint64(sum), p.second()+q.second()&^shapeMask)
				at += headSize
				continue
			}
		}
		acc = m.operation.merge(acc, at, p, q)
		at += len(firstPartial(acc[at:]))
	}
	return acc
}

// merge merges q into p, which is at that position in acc.
func (o operation) merge(acc []byte, at int, p, q partial) []byte {
	switch {
	case q.kind() == empty:
		return acc
	case p.kind() == empty:
	case o == add:
		return addNumbers(acc, at, p, q)
	case p.kind() != q.kind() && (!p.isNumber() || !q.isNumber()):
		var head [headSize]byte
		q = appendHead(head[:0], 0, shape(mixed, 0))
		return slices.Replace(acc, at, at+len(p), q...)
	default:
		if order := compare(q, p); order == 0 || (order < 0) != (o == least) {
			return acc
		}
	}
	return slices.Replace(acc, at, at+len(p), q...)
}

func compare(p, q partial) int {
	if !p.isNumber() {
		return bytes.Compare(p.body(), q.body())
	}
	if x, y, ok := alignSmall(p, q); ok {
		return cmp.Compare(x, y)
	}
	return compareLarge(p, q)
}

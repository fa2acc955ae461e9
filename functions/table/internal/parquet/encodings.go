package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	spec "github.com/parquet-go/parquet-go/format"
)

var errDelta = errors.New("a page's deltas are malformed")

// toPlain turns a page of at most so many values into the PLAIN encoding, in a buffer from [borrow].
func toPlain(l *leaf, encoding spec.Encoding, data []byte, most int) ([]byte, error) {
	bytes := l.physical == spec.ByteArray || l.physical == spec.FixedLenByteArray
	switch {
	case encoding == spec.ByteStreamSplit && l.width > 0:
		out, err := new(bytestreamsplit.Encoding).DecodeFixedLenByteArray(borrow(len(data)), data, l.width)
		return out, err
	case encoding == spec.DeltaBinaryPacked && (l.physical == spec.Int32 || l.physical == spec.Int64):
		out, _, err := deltas(data, l.width, most)
		return out, err
	case bytes && (encoding == spec.DeltaLengthByteArray || encoding == spec.DeltaByteArray):
		return deltaArrays(l, data, encoding == spec.DeltaByteArray, most)
	}
	return nil, fmt.Errorf("the encoding %s (%d) is not supported for %s", encoding, encoding, l.physical)
}

// deltas decodes numbers of a width in bytes, and returns what follows them. It
// walks their blocks first, since the library trusts the counts and keeps the rest.
func deltas(data []byte, width, most int) (numbers, rest []byte, err error) {
	rest, ok := data, true
	number := func() uint64 {
		n, size := binary.Uvarint(rest)
		ok, rest = ok && size > 0, rest[max(size, 0):]
		return n
	}
	block, parts, count, _ := number(), number(), number(), number()
	if !ok || parts == 0 || block > 1<<16 || block < parts || count > uint64(min(most, maxPage/8)) {
		return nil, nil, errDelta
	}
	for left, each := int(count)-1, int(block/parts); left > 0; {
		if number(); !ok || int(parts) > len(rest) {
			return nil, nil, errDelta
		}
		widths, size := rest[:parts], int(parts)
		for ; left > 0 && len(widths) > 0; left, widths = left-each, widths[1:] {
			if int(widths[0]) > 64 {
				return nil, nil, errDelta
			}
			size += each * int(widths[0]) / 8
		}
		if size > len(rest)+each*8 { // a writer may leave off the last part's unused end
			return nil, nil, errDelta
		}
		rest = rest[min(size, len(rest)):]
	}
	// DuckDB gives numbers of 32 bits deltas of 33.
	numbers = borrow(int(count) * 8)
	long, err := new(delta.BinaryPackedEncoding).DecodeInt64(unsafecast.Slice[int64](numbers), data)
	if numbers = numbers[:int(count)*width]; width == 4 && err == nil {
		short := unsafecast.Slice[int32](numbers)
		for i, n := range long {
			short[i] = int32(n)
		}
	}
	return numbers, rest, err
}

// deltaArrays decodes byte arrays, each of which may begin with some of the one before.
func deltaArrays(l *leaf, data []byte, shared bool, most int) (out []byte, err error) {
	var first, second []byte
	defer func() { giveBack(&first); giveBack(&second) }()
	if shared {
		if first, data, err = deltas(data, 4, most); err != nil {
			return nil, err
		}
	}
	if second, data, err = deltas(data, 4, most); err != nil {
		return nil, err
	}
	if !shared {
		first = borrow(len(second))
		clear(first)
	}
	prefixes, suffixes := unsafecast.Slice[uint32](first), unsafecast.Slice[uint32](second)
	if len(prefixes) != len(suffixes) {
		return nil, errDelta
	}
	size, left, length := 0, len(data), 0
	for i, suffix := range suffixes {
		known := length
		length, left = int(prefixes[i])+int(suffix), left-int(suffix)
		if size += 4 + length; int(prefixes[i]) > known || left < 0 || size > maxPage || l.width > 0 && length != l.width {
			return nil, errDelta
		}
	}
	out = borrow(size)[:0]
	last := 0
	for i, suffix := range suffixes {
		if l.width == 0 {
			out = binary.LittleEndian.AppendUint32(out, prefixes[i]+suffix)
		}
		start := len(out)
		out = append(append(out, out[last:last+int(prefixes[i])]...), data[:suffix]...)
		data, last = data[suffix:], start
	}
	return out, nil
}

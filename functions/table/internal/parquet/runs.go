package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"
)

// runs reads levels or codes, which are stored as runs of one number and runs of
// packed bits. Unlike the library's decoder it goes a batch at a time, and skips
// for nothing. Its data has [padding] bytes of spare capacity.
type runs struct {
	data  []byte
	width int // in bits, up to 32

	left   int    // of the current run
	value  int32  // which it repeats,
	packed []byte // unless it has these bits
	at     int    // and has given so many numbers
}

// next starts a run, if none is under way.
func (r *runs) next() error {
	for r.left == 0 {
		header, n := binary.Uvarint(r.data)
		if n <= 0 || header >= 1<<32 {
			return errShort
		}
		data, size := r.data[n:], (r.width+7)/8
		r.left, r.value, r.packed, r.at = int(header>>1), 0, nil, 0
		switch {
		case header&1 == 0 && size > len(data):
			return errShort
		case header&1 == 0:
			value := uint64(binary.LittleEndian.Uint32(data[:4])) & (1<<(8*size) - 1)
			if r.value = int32(value); value>>r.width != 0 {
				return errors.New("a run's number is too wide")
			}
		case r.width == 0:
			r.left *= 8
		default: // some writers leave off the end of the last eight
			size = min(r.left*r.width, len(data))
			if r.packed = data[:size]; size == r.left*r.width {
				r.left *= 8
			} else {
				r.left = size * 8 / r.width
			}
		}
		r.data = data[size:]
	}
	return nil
}

// repeats reports whether the next n numbers are all one value, and then skips them.
func (r *runs) repeats(value int32, n int) (bool, error) {
	if err := r.next(); err != nil || r.packed != nil || r.value != value || r.left < n {
		return false, err
	}
	r.left -= n
	return true, nil
}

func (r *runs) skip(n int) error {
	for n > 0 {
		if err := r.next(); err != nil {
			return err
		}
		step := min(n, r.left)
		n, r.left, r.at = n-step, r.left-step, r.at+step
	}
	return nil
}

func (r *runs) read(dst []int32) error {
	for len(dst) > 0 {
		if err := r.next(); err != nil {
			return err
		}
		part := dst[:min(len(dst), r.left)]
		dst, r.left = dst[len(part):], r.left-len(part)
		if r.packed == nil {
			for i, value := 0, r.value; i < len(part); i++ {
				part[i] = value
			}
			continue
		}
		for ; r.at%8 != 0 && len(part) > 0; r.at, part = r.at+1, part[1:] {
			bit := r.at * r.width
			part[0] = int32(binary.LittleEndian.Uint64(r.packed[bit/8:bit/8+8]) >> (bit % 8) & (1<<r.width - 1))
		}
		if len(part) > 0 {
			bitpack.Unpack(part, r.packed[r.at/8*r.width:], uint(r.width))
			r.at += len(part)
		}
	}
	return nil
}

package ccitt

import (
	"encoding/binary"
	"math/bits"
)

// A Row lists, in rising order, the pixels whose colour differs from that of
// the pixel before. Rows start white, so even entries begin black runs.
type Row []int32

// Scan appends to r the changes of width packed pixels, of which 1 is black.
func (r Row) Scan(packed []byte, width int) Row {
	var before uint64 // the last pixel of the word before, in the top bit
	for x := 0; x < width; x += 64 {
		var w uint64
		if rest := packed[x/8:]; len(rest) >= 8 {
			w = binary.BigEndian.Uint64(rest)
		} else {
			var last [8]byte
			copy(last[:], rest)
			w = binary.BigEndian.Uint64(last[:])
		}
		for edges := w ^ (w>>1 | before); edges != 0; {
			n := bits.LeadingZeros64(edges)
			if x+n >= width {
				break
			}
			r = append(r, int32(x+n))
			edges &^= 1 << (63 - n)
		}
		before = w << 63
	}
	return r
}

// Paint is the reverse of Scan.
func (r Row) Paint(packed []byte, width int) {
	clear(packed)
	for i := 0; i < len(r); i += 2 {
		x, end := int(r[i]), width
		if i+1 < len(r) {
			end = int(r[i+1])
		}
		for x < end {
			n := min(8-x%8, end-x)
			packed[x/8] |= byte(0xff) << (8 - n) >> (x % 8)
			x += n
		}
	}
}

// withoutEmptyRuns drops the pairs of changes that fall on one pixel.
func (r Row) withoutEmptyRuns() Row {
	kept := r[:0]
	for _, x := range r {
		if n := len(kept); n > 0 && kept[n-1] == x {
			kept = kept[:n-1]
		} else {
			kept = append(kept, x)
		}
	}
	return kept
}

// fenced adds changes at the row's end, so that the coders can look past the
// last real one without a test. The vector code reads up to eleven of them.
func (r Row) fenced(w int32) Row { return append(r, w, w, w, w, w, w, w, w, w, w, w, w) }

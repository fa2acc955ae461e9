package dct

import (
	"bytes"
	"image"
	"image/jpeg"
	"io"
	"math/bits"
	"slices"
	"sync"
)

// A code is a Huffman code of size bits.
type code struct {
	bits uint32
	size uint
}

// A codebook has a code for every symbol, which a part's own tables may not.
type codebook struct {
	tables [2][4][]byte
	codes  [2][2][256]code // DC and AC; first and other components; symbol
}

// standard holds the example tables of T.81, which the library's encoder writes.
var standard = sync.OnceValue(func() *codebook {
	var sample bytes.Buffer
	_ = jpeg.Encode(&sample, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // writing to memory cannot fail
	m, _ := ParseHeader(sample.Bytes())
	book := &codebook{tables: m.huffman}
	for class := range book.codes {
		for id := range book.codes[class] {
			table := m.huffman[class][id]
			eachCode(table, func(index int, bits uint32, size uint) {
				book.codes[class][id][table[16+index]] = code{bits, size}
			})
		}
	}
	return book
})

// Joins reports whether the blocks of m and other can stand in one image.
func (m *Image) Joins(other *Image) bool {
	return m.Sequential() && other.Sequential() &&
		slices.EqualFunc(m.Components, other.Components, func(a, b Component) bool {
			return a.H == b.H && a.V == b.V && bytes.Equal(m.quant[a.Quant], other.quant[b.Quant])
		})
}

// A Joiner writes one image from the blocks of many. Only the Huffman codes
// change.
type Joiner struct {
	*codebook
	w       io.Writer
	whole   Image
	out     []byte
	last    [4]int32 // each component's DC value
	pending uint64   // its low n bits are not yet in out
	n       uint
}

// NewJoiner starts an image of the given size, for parts that join like. ycbcr
// is as for [Image.Write].
func NewJoiner(w io.Writer, like *Image, width, height int, ycbcr bool) *Joiner {
	j := &Joiner{codebook: standard(), w: w}
	j.whole = Image{Width: width, Height: height, process: like.process, quant: like.quant, huffman: j.tables}
	for i, c := range like.Components {
		c.ID = byte(i + 1)
		j.whole.Components = append(j.whole.Components, c)
	}
	j.whole.scan = scanHeader(j.whole.Components, func(i int) int { return min(i, 1) })
	j.out = j.whole.header(len(like.Components) == 3, ycbcr)
	return j
}

// Add checks and appends the top rows of parts, which stand side by side, width
// pixels apart. Except at the image's edges, width and rows must be whole
// units. With an error it returns the index of the part at fault.
func (j *Joiner) Add(parts []*Image, width, rows int) (int, error) {
	total, down := j.whole.units(j.whole.Width, rows)
	each, _ := j.whole.units(width, rows)
	scanners := make([]*scanner, len(parts))
	for i, part := range parts {
		s, err := newScanner(part)
		if err != nil {
			return i, err
		}
		scanners[i] = s
		across, all := part.units(part.Width, part.Height)
		if all < down || across < min(each, total-i*each) {
			return i, errTruncated
		}
	}
	for y, more := 0, true; more; y++ {
		more = false
		for i, s := range scanners {
			across, all := s.m.units(s.m.Width, s.m.Height)
			if y >= all {
				continue
			}
			more = true
			for x := range across {
				out := j
				if y >= down || x >= each || i*each+x >= total {
					out = nil // padding is only checked
				}
				if err := s.unit(out); err != nil {
					return i, err
				}
			}
		}
		if err := j.flush(); err != nil {
			return 0, err
		}
	}
	for i, s := range scanners {
		if err := s.finish(); err != nil {
			return i, err
		}
	}
	return 0, nil
}

// Close ends the image.
func (j *Joiner) Close() error {
	j.put(code{0x7f, 7}, 0, 0)
	j.out = append(j.out, 0xff, eoi)
	return j.flush()
}

func (j *Joiner) flush() error {
	_, err := j.w.Write(j.out)
	j.out = j.out[:0]
	return err
}

// putDC reports false for a value that no 8-bit image has.
func (j *Joiner) putDC(component int, value int32) bool {
	difference := value - j.last[component]
	j.last[component] = value
	size := uint(bits.Len32(uint32(max(difference, -difference))))
	if difference < 0 {
		difference += 1<<size - 1
	}
	j.put(j.codes[0][min(component, 1)][size], uint32(difference), size)
	return size <= 11
}

// put writes a code and the size bits of value that follow it.
func (j *Joiner) put(c code, value uint32, size uint) {
	j.pending = (j.pending<<c.size|uint64(c.bits))<<size | uint64(value)
	for j.n += c.size + size; j.n >= 8; j.n -= 8 {
		b := byte(j.pending >> (j.n - 8))
		if j.out = append(j.out, b); b == 0xff {
			j.out = append(j.out, 0)
		}
	}
}

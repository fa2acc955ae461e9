package dct

import (
	"bytes"
	"encoding/binary"
	"errors"
)

var (
	errCode    = errors.New("invalid JPEG code")
	errSurplus = errors.New("the JPEG data is longer than its image")
	errHuffman = errors.New("a JPEG Huffman table is missing or damaged")
)

const (
	quickBits = 10
	// slack follows an interval's data: more than one block can take.
	slack = 64*4 + 16
)

// A decoding is a Huffman table laid out for reading.
type decoding struct {
	quick   [1 << quickBits]uint16 // by next bits: size<<8 | symbol, or 0 for longer codes
	limit   [17]int32              // by size: the first code that is too large
	offset  [17]int32              // by size: from a code to its place in symbols
	symbols []byte
}

// eachCode calls fn for each code of a table, and reports whether it is valid.
func eachCode(table []byte, fn func(index int, code uint32, size uint)) bool {
	if table == nil {
		return false
	}
	index, code := 0, uint32(0)
	for size := uint(1); size <= 16; size++ {
		for range table[size-1] {
			if code >= 1<<size {
				return false
			}
			fn(index, code, size)
			index++
			code++
		}
		code <<= 1
	}
	return true
}

func (d *decoding) init(table []byte) bool {
	return eachCode(table, func(index int, code uint32, size uint) {
		d.symbols = table[16:]
		d.limit[size], d.offset[size] = int32(code)+1, int32(index)-int32(code)
		if size <= quickBits {
			for i := range uint32(1) << (quickBits - size) {
				d.quick[code<<(quickBits-size)|i] = uint16(size)<<8 | uint16(d.symbols[index])
			}
		}
	})
}

// long is quick for the codes that it lacks. It returns 0 for an invalid one.
func (d *decoding) long(next uint64) uint16 {
	for size := quickBits + 1; size <= 16; size++ {
		if code := int32(next >> (64 - size)); code < d.limit[size] {
			return uint16(size)<<8 | uint16(d.symbols[code+d.offset[size]])
		}
	}
	return 0
}

// A scanner walks the units of a sequential image.
type scanner struct {
	m        *Image
	dc, ac   [4]decoding
	last     [4]int32 // each component's DC value
	rest     []byte   // the data after this restart interval
	bits     []byte   // this interval without its stuffing
	pos, end uint     // in bits
	units    int
	marker   byte // the last restart marker
}

func newScanner(m *Image) (*scanner, error) {
	s := &scanner{m: m, rest: m.data}
	for i, c := range m.Components {
		id, dc, ac := m.scan[1+2*i], m.scan[2+2*i]>>4, m.scan[2+2*i]&15
		if id != c.ID || dc > 3 || ac > 3 {
			return nil, errHeader
		}
		if !s.dc[i].init(m.huffman[0][dc]) || !s.ac[i].init(m.huffman[1][ac]) {
			return nil, errHuffman
		}
	}
	if m.Restart == 0 {
		s.bits = make([]byte, 0, len(m.data)+slack)
	}
	s.load()
	return s, nil
}

// load takes in the data up to the next marker.
func (s *scanner) load() {
	s.bits = s.bits[:0]
	for {
		n := bytes.IndexByte(s.rest, 0xff)
		if n < 0 {
			n = len(s.rest)
		}
		s.bits, s.rest = append(s.bits, s.rest[:n]...), s.rest[n:]
		if len(s.rest) < 2 || s.rest[1] != 0 {
			break
		}
		s.bits, s.rest = append(s.bits, 0xff), s.rest[2:]
	}
	s.pos, s.end, s.last = 0, uint(len(s.bits))*8, [4]int32{}
	s.bits = append(s.bits, make([]byte, slack)...)
}

// finishInterval checks that only padding is left before the next marker.
// Damage seldom leaves the codes ending in just the right place.
func (s *scanner) finishInterval() error {
	for _, b := range s.bits[(s.pos+7)/8 : s.end/8] {
		if b != 0 && b != 0xff {
			return errSurplus
		}
	}
	return nil
}

// finish checks that the image ends after the last unit that was read.
func (s *scanner) finish() error {
	if next := s.atMarker(); len(next) > 3 && next[0]&^7 == rst0 && next[1] != 0xff {
		return errSurplus
	}
	return s.finishInterval()
}

// atMarker returns the data from the code of the marker that ended the interval.
func (s *scanner) atMarker() []byte {
	rest := s.rest
	for len(rest) > 0 && rest[0] == 0xff {
		rest = rest[1:]
	}
	return rest
}

func (s *scanner) restart() error {
	if err := s.finishInterval(); err != nil {
		return err
	}
	next := s.atMarker()
	if len(next) == 0 || next[0] == eoi {
		return errTruncated
	}
	want := rst0 | (s.marker+1)&7
	if s.marker == 0 {
		if want = rst0; s.m.partial {
			want |= next[0] & 7
		}
	}
	if next[0] != want {
		return errors.New("a JPEG restart marker is missing")
	}
	s.marker, s.rest = want, next[1:]
	s.load()
	return nil
}

// unit reads the next unit, and copies it to out unless that is nil.
func (s *scanner) unit(out *Joiner) error {
	if s.m.Restart > 0 && s.units > 0 && s.units%s.m.Restart == 0 {
		if err := s.restart(); err != nil {
			return err
		}
	}
	s.units++
	for i, c := range s.m.Components {
		for range c.H * c.V {
			ok := s.block(i, out)
			if s.pos > s.end || !ok && s.pos+16 > s.end {
				return errTruncated
			}
			if !ok {
				return errCode
			}
		}
	}
	return nil
}

func (s *scanner) block(component int, out *Joiner) bool {
	table, data, pos := &s.dc[component], s.bits, s.pos
	k := 0 // the coefficient that comes next
	for k < 64 {
		next := binary.BigEndian.Uint64(data[pos>>3:]) << (pos & 7)
		e := table.quick[next>>(64-quickBits)]
		if e == 0 {
			if e = table.long(next); e == 0 {
				s.pos = pos
				return false
			}
		}
		symbol, size, extra := byte(e), uint(e>>8), uint(e&15)
		value := uint32(next << (size & 63) >> 32 >> (32 - extra))
		pos += size + extra
		if k == 0 {
			difference := int32(value)
			if extra > 0 && value>>(extra-1) == 0 {
				difference -= 1<<extra - 1
			}
			s.last[component] += difference
			if symbol > 11 || out != nil && !out.putDC(component, s.last[component]) {
				return false
			}
			table, k = &s.ac[component], 1
			continue
		}
		if extra > 10 || extra == 0 && symbol != 0 && symbol != 0xf0 {
			return false
		}
		if out != nil {
			out.put(out.codes[1][min(component, 1)][symbol], value, extra)
		}
		if symbol == 0 {
			break
		}
		k += int(symbol>>4) + 1
	}
	s.pos = pos
	return k <= 64
}

// Check reads every code of the image, and drops whatever follows its end.
func (m *Image) Check() error {
	if !m.Sequential() {
		_, err := m.decode(MaxDecodedPixels)
		return err
	}
	s, err := newScanner(m)
	if err != nil {
		return err
	}
	across, down := m.units(m.Width, m.Height)
	for range across * down {
		if err := s.unit(nil); err != nil {
			return err
		}
	}
	m.data = m.data[:len(m.data)-len(s.rest)]
	return s.finish()
}

// units returns how many units cover the given pixels.
func (m *Image) units(width, height int) (across, down int) {
	w, h := m.Unit()
	return (width + w - 1) / w, (height + h - 1) / h
}

// Package dct checks JPEG streams and joins them into one without touching
// their coefficients, so that no quality is lost.
package dct

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// JPEG markers.
const (
	sof0  = 0xc0
	sof1  = 0xc1
	sof2  = 0xc2
	dht   = 0xc4
	sof15 = 0xcf
	rst0  = 0xd0
	soi   = 0xd8
	eoi   = 0xd9
	sos   = 0xda
	dqt   = 0xdb
	dri   = 0xdd
	app0  = 0xe0
	app14 = 0xee
)

// MaxSide is the most pixels across or down that common decoders accept.
const MaxSide = 65500

var (
	errHeader    = errors.New("the JPEG header is damaged")
	errTruncated = errors.New("the JPEG data is cut short")
)

// An Image is a parsed JPEG stream. It refers to the bytes it was parsed from.
type Image struct {
	Width, Height int
	Components    []Component
	Restart       int  // units between restart markers, or 0
	Transformed   bool // a JFIF or Adobe marker says that the colours are YCbCr or YCCK
	Plain         bool // an Adobe marker or the components' names say that they are not

	process byte         // the frame's marker
	quant   [4][]byte    // precision, then values
	huffman [2][4][]byte // DC and AC tables: 16 counts, then symbols
	scan    []byte       // the first scan's header
	data    []byte       // all that follows it
	partial bool         // a part of a longer scan, so restart markers start anywhere
}

// A Component is one channel of an image.
type Component struct {
	ID    byte
	H, V  int // blocks across and down in a unit (MCU)
	Quant byte
}

// HasStart reports whether data begins as a JPEG stream does.
func HasStart(data []byte) bool { return bytes.HasPrefix(data, []byte{0xff, soi}) }

// Parse reads the headers of a stream, whose tables may be in another.
func Parse(tables, data []byte) (*Image, error) {
	if !HasStart(data) {
		return nil, errors.New("the data is not JPEG")
	}
	m, err := ParseHeader(tables)
	if err != nil {
		return nil, err
	}
	m.Restart = 0 // only tables carry over
	if err := m.read(data); err != nil {
		return nil, err
	}
	return m, m.complete()
}

// ParseHeader reads a stream that may stop short of its scan.
func ParseHeader(data []byte) (*Image, error) {
	m := new(Image)
	return m, m.read(data)
}

// Part returns the image of the given size that data codes under m's headers.
// Old-style JPEG in TIFF stores its strips so.
func (m Image) Part(data []byte, width, height int) (*Image, error) {
	if len(data) > 2 && data[0] == 0xff && data[1]&^7 == rst0 {
		data = data[2:]
	}
	if len(data) > 2 && data[0] == 0xff && data[1] != 0 {
		if err := m.read(data); err != nil {
			return nil, err
		}
		data = m.data
	}
	if m.scan == nil {
		m.scan = scanHeader(m.Components, func(i int) int {
			if m.huffman[0][i] == nil {
				return min(i, 1) // the usual sharing between chroma components
			}
			return i
		})
	}
	m.Width, m.Height, m.data, m.partial = width, height, data, true
	return &m, m.complete()
}

// Bare returns the headers of a baseline image from loose tables, one of each
// kind for each component. The first component has h by v blocks in a unit.
func Bare(quant, dc, ac [][]byte, h, v int) (*Image, error) {
	m := &Image{process: sof1}
	if len(quant) > 4 || len(dc) != len(quant) || len(ac) != len(quant) {
		return nil, errHeader
	}
	for i := range quant {
		if len(quant[i]) < 64 || !validSampling(h, v) {
			return nil, errHeader
		}
		m.quant[i] = append([]byte{0}, quant[i][:64]...)
		m.huffman[0][i], m.huffman[1][i] = cutHuffman(dc[i]), cutHuffman(ac[i])
		m.Components = append(m.Components, Component{byte(i + 1), h, v, byte(i)})
		h, v = 1, 1
	}
	return m, nil
}

// read takes in marker segments, up to the first scan's data or the end.
func (m *Image) read(data []byte) error {
	for len(data) >= 2 {
		marker := data[1]
		switch {
		case data[0] != 0xff:
			if len(bytes.TrimLeft(data, "\x00")) == 0 {
				return nil
			}
			return errHeader
		case marker == 0xff:
			data = data[1:]
			continue
		case marker == soi:
			data = data[2:]
			continue
		case marker == eoi:
			return nil
		case len(data) < 4:
			return errTruncated
		}
		end := 2 + int(binary.BigEndian.Uint16(data[2:]))
		if end < 4 || end > len(data) {
			return errHeader
		}
		body := data[4:end]
		data = data[end:]
		if marker == sos {
			m.scan, m.data = body, data
			return nil
		}
		if err := m.segment(marker, body); err != nil {
			return err
		}
	}
	return nil
}

func (m *Image) segment(marker byte, body []byte) error {
	switch {
	case marker == dqt:
		for len(body) > 0 {
			precision, id := body[0]>>4, body[0]&15
			end := 1 + 64<<(precision&1)
			if precision > 1 || id > 3 || end > len(body) {
				return errHeader
			}
			m.quant[id], body = append([]byte{precision}, body[1:end]...), body[end:]
		}
	case marker == dht:
		for len(body) > 0 {
			class, id, table := body[0]>>4, body[0]&15, cutHuffman(body[1:])
			if class > 1 || id > 3 || table == nil {
				return errHeader
			}
			m.huffman[class][id], body = table, body[1+len(table):]
		}
	case marker == dri && len(body) == 2:
		m.Restart = int(binary.BigEndian.Uint16(body))
	case marker == app0 && bytes.HasPrefix(body, []byte("JFIF\x00")):
		m.Transformed = true
	case marker == app14 && len(body) >= 12 && bytes.HasPrefix(body, []byte("Adobe")):
		m.Transformed, m.Plain = body[11] != 0, body[11] == 0
	case marker >= sof0 && marker <= sof2:
		return m.frame(marker, body)
	case marker > sof2 && marker <= sof15:
		return errors.New("lossless, hierarchical and arithmetic JPEG are not supported")
	case marker < app0:
		return errHeader
	}
	return nil
}

func (m *Image) frame(marker byte, body []byte) error {
	if len(body) < 6 || len(body) != 6+3*int(body[5]) || body[5] > 4 {
		return errHeader
	}
	if body[0] != 8 {
		return fmt.Errorf("%d-bit JPEG is not supported", body[0])
	}
	m.process, m.Components = marker, nil
	m.Height, m.Width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	for c := range slices.Chunk(body[6:], 3) {
		h, v := int(c[1]>>4), int(c[1]&15)
		if !validSampling(h, v) || c[2] > 3 {
			return errHeader
		}
		if body[5] == 1 {
			h, v = 1, 1 // a lone component's unit is one block, whatever it says
		}
		m.Components = append(m.Components, Component{c[0], h, v, c[2]})
	}
	m.Plain = m.Plain || body[5] == 3 && body[6] == 'R' && body[9] == 'G' && body[12] == 'B'
	return nil
}

func validSampling(h, v int) bool { return h >= 1 && h <= 4 && v >= 1 && v <= 4 }

// cutHuffman returns the table at the start of b, or nil if it is incomplete.
func cutHuffman(b []byte) []byte {
	if len(b) < 16 {
		return nil
	}
	end := 16
	for _, n := range b[:16] {
		end += int(n)
	}
	if end > min(len(b), 16+256) {
		return nil
	}
	return b[:end]
}

// complete checks that the headers say all that decoding needs.
func (m *Image) complete() error {
	if m.scan == nil {
		return errTruncated
	}
	if len(m.Components) == 0 || m.Width == 0 || m.Height == 0 || len(m.scan) == 0 || len(m.scan) != 4+2*int(m.scan[0]) {
		return errHeader
	}
	if max(m.Width, m.Height) > MaxSide {
		return fmt.Errorf("a JPEG stream of more than %d pixels a side is not supported", MaxSide)
	}
	blocks := 0
	unitW, unitH := m.Unit()
	for _, c := range m.Components {
		if m.quant[c.Quant] == nil {
			return errors.New("a JPEG quantization table is missing")
		}
		if blocks += c.H * c.V; blocks > 10 || unitW/8%c.H != 0 || unitH/8%c.V != 0 {
			return errors.New("the JPEG subsampling is not supported")
		}
	}
	return nil
}

// Unit returns the size in pixels of the smallest piece that is coded whole.
func (m *Image) Unit() (width, height int) {
	for _, c := range m.Components {
		width, height = max(width, 8*c.H), max(height, 8*c.V)
	}
	return width, height
}

// Sequential reports whether one scan holds the whole image.
func (m *Image) Sequential() bool { return m.process != sof2 && int(m.scan[0]) == len(m.Components) }

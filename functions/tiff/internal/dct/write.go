package dct

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/jpeg"
	"io"
)

// MaxDecodedPixels limits the streams that must be decoded whole, in memory.
const MaxDecodedPixels = 32_000_000

// Write writes the image as a stream that stands alone, without its comments
// and other application data. ycbcr says what three components mean.
func (m *Image) Write(w io.Writer, ycbcr bool) error {
	_, err := io.Copy(w, m.stream(len(m.Components) == 3, ycbcr))
	return err
}

func (m *Image) stream(adobe, ycbcr bool) io.Reader {
	end := []byte{0xff, eoi}
	if !m.Sequential() {
		end = nil // the data has its own, without which scans may be missing
	}
	return io.MultiReader(bytes.NewReader(m.header(adobe, ycbcr)), bytes.NewReader(m.data), bytes.NewReader(end))
}

// header returns all that comes before the first scan's data. An Adobe marker
// stops decoders from guessing the colour model. Some take it to mean that
// four components are inverted, so it is not always wanted.
func (m *Image) header(adobe, ycbcr bool) []byte {
	b := []byte{0xff, soi}
	add := func(marker byte, body ...byte) {
		b = append(binary.BigEndian.AppendUint16(append(b, 0xff, marker), uint16(len(body)+2)), body...)
	}
	if adobe {
		body := []byte("Adobe\x00\x64\x00\x00\x00\x00\x00")
		if ycbcr {
			body[11] = 1
		}
		add(app14, body...)
	}
	for id, table := range m.quant {
		if table != nil {
			add(dqt, append([]byte{table[0]<<4 | byte(id)}, table[1:]...)...)
		}
	}
	frame := []byte{8, byte(m.Height >> 8), byte(m.Height), byte(m.Width >> 8), byte(m.Width), byte(len(m.Components))}
	for _, c := range m.Components {
		frame = append(frame, c.ID, byte(c.H<<4|c.V), c.Quant)
	}
	add(m.process, frame...)
	for class, tables := range m.huffman {
		for id, table := range tables {
			if table != nil {
				add(dht, append([]byte{byte(class<<4 | id)}, table...)...)
			}
		}
	}
	if m.Restart > 0 {
		add(dri, byte(m.Restart>>8), byte(m.Restart))
	}
	scan := m.scan
	if m.Sequential() { // some writers leave the range of coefficients zero
		scan = append(bytes.Clone(scan[:len(scan)-3]), 0, 63, 0)
	}
	add(sos, scan...)
	return b
}

// scanHeader describes one scan of all components, each with the Huffman
// tables that table picks.
func scanHeader(components []Component, table func(i int) int) []byte {
	b := []byte{byte(len(components))}
	for i, c := range components {
		b = append(b, c.ID, byte(table(i))*0x11)
	}
	return append(b, 0, 63, 0)
}

func (m *Image) decode(maxPixels int) (image.Image, error) {
	if m.Width*m.Height > maxPixels {
		return nil, fmt.Errorf("a JPEG stream of %d by %d pixels would have to be decoded whole; the limit for that is %d pixels",
			m.Width, m.Height, maxPixels)
	}
	// Every block takes at least a bit, so little data cannot claim much memory.
	if across, down := m.units(m.Width, m.Height); across*down > 8*len(m.data) {
		return nil, errTruncated
	}
	return jpeg.Decode(m.stream(true, false))
}

// Samples checks and decodes the image. It returns the components of each
// pixel in turn, with no colour conversion.
func (m *Image) Samples(maxPixels int) ([]byte, error) {
	if m.Sequential() {
		if err := m.Check(); err != nil {
			return nil, err
		}
	}
	decoded, err := m.decode(maxPixels)
	if err != nil {
		return nil, err
	}
	var pix []byte
	var stride, step int
	var flip byte
	switch d := decoded.(type) {
	case *image.Gray:
		pix, stride, step = d.Pix, d.Stride, 1
	case *image.RGBA:
		pix, stride, step = d.Pix, d.Stride, 4
	case *image.CMYK: // which the library has inverted
		pix, stride, step, flip = d.Pix, d.Stride, 4, 0xff
	default:
		return nil, errHeader
	}
	samples := make([]byte, 0, m.Width*m.Height*len(m.Components))
	for y := range m.Height {
		for x := range m.Width {
			for _, v := range pix[y*stride+x*step:][:len(m.Components)] {
				samples = append(samples, v^flip)
			}
		}
	}
	return samples, nil
}

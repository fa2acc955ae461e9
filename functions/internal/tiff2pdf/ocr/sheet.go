package ocr

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/zeebo/xxh3"

	"example.com/drover/functions/internal/tiff2pdf/picture"
)

// Limits on a picture. Tesseract counts in 16 bits, and needs about ten bytes a pixel.
const (
	MaxSide   = 32_000
	MaxPixels = 150_000_000
)

// A Sheet is an upright gray picture with square pixels, to be read.
type Sheet struct {
	*picture.Picture
	DPI float64
	Ink bool // it has only black and white
}

// Key is the same for two sheets only if some languages would find the same in both.
func (s Sheet) Key(languages string) string {
	return fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprint(languages, " ", s.Width, s.dpi(), s.Ink, xxh3.Hash128(s.Pix))).Bytes())
}

func (s Sheet) dpi() int { return max(int(math.Round(s.DPI)), 1) }

// save writes the sheet to a new file in a folder, as a TIFF without compression,
// which is what Tesseract reads fastest.
func (s Sheet) save(dir string) (path string, err error) {
	file, err := os.CreateTemp(dir, "sheet-*.tif")
	if err != nil {
		return "", err
	}
	w := bufio.NewWriterSize(file, 256<<10) // which keeps its first error
	s.encode(w)
	return file.Name(), errors.Join(w.Flush(), file.Close())
}

func (s Sheet) encode(w io.Writer) {
	const long, rational, resolutionAt, pixelsAt = 4, 5, 8, 144
	bits, blackIsZero := 8, 1
	if s.Ink {
		bits, blackIsZero = 1, 0
	}
	packed := make([]byte, (s.Width*bits+7)/8)
	le := binary.LittleEndian
	head := le.AppendUint32(le.AppendUint32([]byte("II*\x00\x10\x00\x00\x00"), uint32(s.dpi())), 1)
	tags := [][3]int{
		{256, long, s.Width},
		{257, long, s.Height},
		{258, long, bits},
		{262, long, blackIsZero},
		{273, long, pixelsAt},
		{279, long, len(packed) * s.Height},
		{282, rational, resolutionAt},
		{283, rational, resolutionAt},
		{296, long, 2}, // inches
	}
	head = le.AppendUint16(head, uint16(len(tags)))
	for _, tag := range tags {
		head = le.AppendUint32(le.AppendUint32(le.AppendUint16(le.AppendUint16(head, uint16(tag[0])), uint16(tag[1])), 1), uint32(tag[2]))
	}
	_, _ = w.Write(append(head, make([]byte, pixelsAt-len(head))...))
	for y := range s.Height {
		row := s.Row(y)
		if s.Ink {
			picture.Pack(packed, row, 128)
			row = packed
		}
		_, _ = w.Write(row)
	}
}

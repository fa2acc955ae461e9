package tiff2pdf

import (
	"image"
	"image/jpeg"
	"io"

	"example.com/drover/functions/internal/tiff2pdf/pdf"
	"example.com/drover/functions/internal/tiff2pdf/picture"
	"example.com/drover/functions/tiff"
	"example.com/drover/functions/tiff/ccitt"
)

const (
	accessQuality   = 60
	maxAccessSide   = 65_000 // JPEG counts in 16 bits
	maxAccessPixels = 32_000_000

	// Black and white stays so, being a fifth of the size of JPEG. Print is not
	// legible that way at a lower resolution, and thin strokes need a light threshold.
	minInkDPI = 150
	inkLevel  = 150
)

// accessImage adds a scan to the access copy. It is never enlarged.
func (c *converter) accessImage(p *tiff.Page, s *scan) product {
	across, down := s.inches()
	dpi, ink := float64(c.accessDPI), picture.IsInk(p)
	if ink {
		dpi = max(dpi, minInkDPI)
	}
	size := pixelsAt(across, down, min(dpi, finest(across, down, maxAccessSide, maxAccessPixels)))
	size = image.Pt(min(size.X, p.Width), min(size.Y, p.Height))
	if fits, _ := p.FitsJPEG(); size == s.pixels && (fits || p.Bilevel()) { // coding it again would only lose
		return product{finish: func() (err error) {
			s.access, err = writeImage(&c.access, &source{Page: p})
			return err
		}}
	}
	scaler := picture.NewScaler(s.pixels, size, picture.HasColour(p))
	return product{scaler, func() (err error) {
		small := scaler.Picture()
		m := pdf.Image{Width: size.X, Height: size.Y, Colours: 1, Bits: 8}
		if small.Colour {
			m.Colours = 3
		}
		if m.Space = c.access.Space(m.Colours, nil); p.Model.Colours() == m.Colours && p.Model < tiff.CIELab && p.Model != tiff.Palette {
			m.Space = space(&c.access, p, m.Colours)
		}
		if ink {
			m.Bits = 1
			s.access, err = c.access.Group4(m, false, func(w io.Writer) error { return writeGroup4(w, small) })
			return err
		}
		s.access, err = c.access.JPEG(m, small.Colour, func(w io.Writer) error {
			return jpeg.Encode(w, small.Image(), &jpeg.Options{Quality: accessQuality})
		})
		return err
	}}
}

func writeGroup4(w io.Writer, p *picture.Picture) error {
	var e ccitt.Encoder
	var row ccitt.Row
	e.Reset(p.Width)
	packed := make([]byte, (p.Width+7)/8)
	for y := range p.Height {
		picture.Pack(packed, p.Row(y), inkLevel)
		row = row[:0].Scan(packed, p.Width)
		e.Add(row)
	}
	e.Close()
	_, err := w.Write(e.Out)
	return err
}

package tiff2pdf

import (
	"errors"
	"math/bits"
	"slices"

	"example.com/drover/functions/internal/tiff2pdf/icc"
	"example.com/drover/functions/internal/tiff2pdf/pdf"
	"example.com/drover/functions/tiff"
)

// writeImage writes a page's pixels as one image, in the coding that keeps
// them exactly and costs least.
func writeImage(w *pdf.Writer, p *source) (pdf.Ref, error) {
	m := describe(w, p.Page)
	if p.Bilevel() {
		m.Decode = nil
		return w.Group4(m, p.BlackIsOne(), p.WriteGroup4)
	}
	if fits, err := p.FitsJPEG(); err != nil {
		return 0, err
	} else if fits {
		if p.Model == tiff.YCbCr {
			m.Decode = stretch(p.Page)
		}
		return w.JPEG(m, p.Model == tiff.YCbCr, p.WriteJPEG)
	}
	if p.Alpha > 0 {
		var err error
		if m.Mask, err = writeMask(w, p); err != nil {
			return 0, err
		}
	}
	return w.Flate(m, colourRows(p, m))
}

// storedBits returns the least size of PDF sample that holds one of n bits.
func storedBits(n int) int { return 1 << bits.Len(uint(n-1)) }

// describe says how PDF is to read the page's colours.
func describe(w *pdf.Writer, p *tiff.Page) pdf.Image {
	m := pdf.Image{Width: p.Width, Height: p.Height, Colours: p.Model.Colours(), Bits: storedBits(p.Bits)}
	switch p.Model {
	case tiff.CIELab, tiff.ICCLab:
		m.Space = pdf.Lab(p.Bits)
	case tiff.Palette:
		if m.Space = space(w, p, 3); p.Bits > 8 {
			m.Colours = 3 // too many for a PDF palette, so each pixel gets its colour
		} else {
			m.Space = pdf.Indexed(m.Space, palette(p))
		}
	case tiff.WhiteIsZero:
		m.Space, m.Decode = space(w, p, 1), []float64{1, 0}
	case tiff.BlackIsZero:
		m.Space, m.Decode = space(w, p, 1), stretch(p)
	default:
		m.Space = space(w, p, m.Colours)
	}
	return m
}

// stretch returns the Decode array that takes a page's levels to black and
// white, or nil if they are there.
func stretch(p *tiff.Page) []float64 {
	black, white := p.Levels()
	if black == 0 && white == 255 {
		return nil
	}
	return slices.Repeat([]float64{-black / (white - black), (255 - black) / (white - black)}, p.Model.Colours())
}

func space(w *pdf.Writer, p *tiff.Page, colours int) pdf.Space {
	var profile []byte
	if p.Profile != nil {
		var err error
		if profile, err = icc.Check(p.Profile, colours); err != nil {
			p.Repair("left out the ICC profile: %v", err)
		}
	}
	return w.Space(colours, profile)
}

func palette(p *tiff.Page) []byte {
	var colours []byte
	exact := true
	for _, entry := range p.Palette {
		for _, v := range entry {
			colours = append(colours, byte(v>>8))
			exact = exact && (byte(v) == 0 || byte(v) == byte(v>>8))
		}
	}
	if !exact {
		p.Repair("cut the palette's colours from 16 bits to the 8 that a PDF palette has")
	}
	return colours
}

// writeMask reads the page once more, for its opacity alone, which saves
// holding either channel in memory.
func writeMask(w *pdf.Writer, p *source) (pdf.Ref, error) {
	m := pdf.Image{Width: p.Width, Height: p.Height, Colours: 1, Bits: storedBits(p.Bits), Space: pdf.Gray}
	if p.Premultiplied {
		switch p.Model { // the matte is the colour whose samples are all zero
		case tiff.WhiteIsZero:
			m.Matte = []float64{1}
		case tiff.BlackIsZero, tiff.RGB, tiff.CMYK:
			m.Matte = make([]float64, p.Model.Colours())
		default:
			return 0, errors.New("premultiplied opacity is not supported with a palette or Lab")
		}
	}
	return w.Flate(m, repacked(p, m, func(row []byte, first, _ int) uint16 {
		return widen(tiff.Sample(row, first+p.Alpha, p.Bits), p.Bits, m.Bits)
	}))
}

// rows is what [pdf.Writer.Flate] takes.
type rows = func(add func(row []byte) error) error

func colourRows(p *source, m pdf.Image) rows {
	if p.Samples == m.Colours && p.Samples == p.Model.Colours() && p.Bits == m.Bits && p.Model != tiff.CIELab {
		return p.Rows
	}
	return repacked(p, m, func(row []byte, first, colour int) uint16 {
		if p.Model == tiff.Palette {
			index := tiff.Sample(row, first, p.Bits)
			if m.Colours == 1 {
				return index
			}
			return p.Palette[index][colour]
		}
		v := tiff.Sample(row, first+colour, p.Bits)
		if p.Model == tiff.CIELab && colour > 0 {
			v ^= 1 << (p.Bits - 1) // a* and b* are signed
		}
		return widen(v, p.Bits, m.Bits)
	})
}

// repacked builds the rows of m sample by sample. pick is told where in the
// page's row the pixel starts, and which of m's colours is wanted.
func repacked(p *source, m pdf.Image, pick func(row []byte, first, colour int) uint16) rows {
	return func(add func([]byte) error) error {
		out := make([]byte, (m.Width*m.Colours*m.Bits+7)/8)
		return p.Rows(func(row []byte) error {
			clear(out)
			for x := range m.Width {
				for colour := range m.Colours {
					tiff.PutSample(out, x*m.Colours+colour, m.Bits, pick(row, x*p.Samples, colour))
				}
			}
			return add(out)
		})
	}
}

// widen scales a sample to more bits. Distinct values stay distinct.
func widen(v uint16, from, to int) uint16 {
	if from == to {
		return v
	}
	top := uint32(1)<<from - 1
	return uint16((uint32(v)*(1<<to-1) + top/2) / top)
}

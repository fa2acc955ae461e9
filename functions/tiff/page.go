package tiff

import (
	"errors"
	"fmt"
	"slices"
)

// A Model says what a page's samples mean. TIFF calls it the photometric
// interpretation.
type Model int

// The models that are read.
const (
	WhiteIsZero Model = 0
	BlackIsZero Model = 1
	RGB         Model = 2
	Palette     Model = 3
	CMYK        Model = 5
	YCbCr       Model = 6
	CIELab      Model = 8
	ICCLab      Model = 9
)

// Colours returns how many samples of a pixel give its colour, or 0 for a
// model that is not read.
func (m Model) Colours() int {
	switch m {
	case WhiteIsZero, BlackIsZero, Palette:
		return 1
	case RGB, YCbCr, CIELab, ICCLab:
		return 3
	case CMYK:
		return 4
	}
	return 0
}

// A Page is one image of a file.
type Page struct {
	Width, Height int
	Bits          int // in a sample, 1 to 16
	Samples       int // in a pixel: the colours, then any others
	Model         Model
	Palette       [][3]uint16
	Alpha         int  // which sample is opacity, or 0
	Premultiplied bool // the colours have been multiplied by it
	Profile       []byte

	Orientation int     // 1 to 8
	XRes, YRes  float64 // as stated, which may be nothing or nonsense
	PerInch     float64 // what makes them dots per inch, or 0 if they have no unit

	// Repairs says what was wrong and what was done. Reading the pixels adds to it.
	Repairs []string

	d           *directory
	compression int
	predictor   bool
	reversed    bool   // the low bit of each stored byte comes first
	coding      coding // of YCbCr, or of its luma alone
	mustConvert bool   // a JPEG decoder's colours would be wrong, even if stretched
	maxDecoded  int    // the pixels of a JPEG strip, if more than usual may be decoded
	layout
}

// Repair adds to p.Repairs, once.
func (p *Page) Repair(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Repairs, text) {
		p.Repairs = append(p.Repairs, text)
	}
}

func newPage(d *directory) (*Page, error) {
	p := &Page{
		d:           d,
		coding:      jfif,
		Width:       d.int(tagWidth, 0),
		Height:      d.int(tagHeight, 0),
		Orientation: d.int(tagOrientation, 1),
		XRes:        d.floats(tagXResolution, 0)[0],
		YRes:        d.floats(tagYResolution, 0)[0],
		compression: d.int(tagCompression, uncompressed),
		reversed:    d.int(tagFillOrder, 1) == 2,
	}
	switch d.int(tagResolutionUnit, 2) {
	case 2:
		p.PerInch = 1
	case 3:
		p.PerInch = 2.54
	}
	if p.Orientation < 1 || p.Orientation > 8 {
		p.Repair("orientation %d is not defined; took the page as upright", p.Orientation)
		p.Orientation = 1
	}
	for _, step := range []func() error{p.checkSize, p.readSamples, p.readModel, p.readCompression, p.readLayout, p.readJPEG, p.readCoding} {
		err := step()
		if d.err != nil {
			return nil, d.err
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Page) checkSize() error {
	switch {
	case p.Width == 0 || p.Height == 0:
		return errors.New("the image has no width or no height")
	case p.Width*p.Height > MaxPixels || max(p.Width, p.Height) > MaxSide:
		return fmt.Errorf("%d by %d pixels is over the limit of %d pixels a page and %d a side", p.Width, p.Height, MaxPixels, MaxSide)
	case p.d.int(tagImageDepth, 1) > 1:
		return errors.New("three-dimensional images are not supported")
	}
	return nil
}

func (p *Page) readSamples() error {
	p.Bits, p.Samples = p.d.int(tagBitsPerSample, 1), p.d.int(tagSamplesPerPixel, 1)
	if p.Samples < 1 || p.Samples > maxSamples {
		return fmt.Errorf("%d samples a pixel are not supported", p.Samples)
	}
	for _, format := range p.d.uints(tagSampleFormat, p.Samples) {
		if format != 1 && format != 4 {
			return errors.New("signed and floating-point samples are not supported")
		}
	}
	if p.Bits < 1 || p.Bits > 16 {
		return fmt.Errorf("%d bits a sample are not supported", p.Bits)
	}
	for _, bits := range p.d.uints(tagBitsPerSample, p.Samples) {
		if bits != uint64(p.Bits) {
			return errors.New("samples of unequal sizes are not supported")
		}
	}
	return nil
}

func (p *Page) readModel() error {
	p.Model = Model(p.d.int(tagPhotometric, -1))
	if p.Model < 0 {
		switch {
		case p.isFax():
			p.Model = WhiteIsZero
		case p.compression == oldJPEG && p.Samples == 3:
			p.Model = YCbCr
		default:
			return errors.New("the photometric interpretation is missing, so black cannot be told from white")
		}
		p.Repair("no photometric interpretation; took the usual one for the compression")
	}
	if p.Model == YCbCr && p.Samples == 1 && p.isJPEG() {
		p.Model = BlackIsZero // luma alone
	}
	colours := p.Model.Colours()
	switch {
	case colours == 0:
		return fmt.Errorf("photometric interpretation %d is not supported", p.Model)
	case p.Samples < colours:
		return fmt.Errorf("photometric interpretation %d needs %d samples a pixel, not %d", p.Model, colours, p.Samples)
	case p.Model == CMYK && p.d.int(tagInkSet, 1) != 1:
		return errors.New("inks other than CMYK are not supported")
	case p.Model == YCbCr && (p.Bits != 8 || p.Samples != 3):
		return errors.New("YCbCr is supported only as three samples of 8 bits")
	case p.Model >= CIELab && p.Bits != 8 && (p.Bits != 16 || p.Model == ICCLab):
		return fmt.Errorf("this kind of Lab is not supported at %d bits a sample", p.Bits)
	}
	for i, kind := range p.d.uints(tagExtraSamples, p.Samples-colours) {
		if p.Alpha == 0 && (kind == 1 || kind == 2) {
			p.Alpha, p.Premultiplied = colours+i, kind == 1
		}
	}
	if n := p.Samples - colours - min(p.Alpha, 1); n > 0 {
		p.Repair("left out %d of %d channels, being neither colour nor opacity", n, p.Samples)
	}
	p.Profile, _ = p.d.values(tagICCProfile, 16<<20)
	if p.Model == Palette {
		return p.readPalette()
	}
	return nil
}

func (p *Page) readPalette() error {
	n := 1 << p.Bits
	list := p.d.uints(tagColorMap, 3*n+1)
	if len(list) != 3*n {
		return fmt.Errorf("the palette is missing, or does not have %d colours", n)
	}
	scale := uint64(1)
	if top := slices.Max(list); top > 0 && top < 256 {
		scale = 257
		p.Repair("the palette has 8-bit values; scaled them to 16")
	}
	p.Palette = make([][3]uint16, n)
	for i, v := range list {
		p.Palette[i%n][i/n] = uint16(v * scale)
	}
	return nil
}

package tiff

import (
	"errors"
	"math"
	"slices"
)

// A coding says how YCbCr stands for RGB.
type coding struct {
	weights [3]float64 // of red, green and blue in luma
	levels  [6]float64 // luma's black and white, then each chroma's zero and peak
}

// jfif is TIFF's usual coding, and the only one that JPEG decoders know.
var jfif = coding{[3]float64{0.299, 0.587, 0.114}, [6]float64{0, 255, 128, 255, 128, 255}}

// Levels returns the values that stand for black and white in the samples of
// luma alone, and in the colours that a decoder makes of WriteJPEG's stream.
func (p *Page) Levels() (black, white float64) { return p.coding.levels[0], p.coding.levels[1] }

// readCoding settles the coding of a page that the file calls YCbCr, or that
// is old-style JPEG, whose writers often said RGB and meant YCbCr.
func (p *Page) readCoding() error {
	called := Model(p.d.int(tagPhotometric, -1)) == YCbCr
	if tagged := called && p.Model != RGB || p.Model == YCbCr && p.compression == oldJPEG; !tagged {
		return nil
	}
	c := &p.coding
	copy(c.weights[:], p.d.floats(tagYCbCrCoefficients, c.weights[:]...))
	copy(c.levels[:], p.d.floats(tagReferenceBlackWhite, c.levels[:]...))
	if !p.isJPEG() {
		return nil
	}
	// Most readers of JPEG ignore these tags, so writers' mistakes in them go unnoticed.
	if w := c.weights; p.Samples == 1 || near(w[:], jfif.weights[:], 0.002) {
		c.weights = jfif.weights
	} else if slices.Min(w[:]) <= 0 || !near([]float64{w[0] + w[1] + w[2]}, []float64{1}, 0.01) {
		c.weights = jfif.weights
		p.Repair("the YCbCr coefficients %.4g cannot be true; took JPEG's usual ones", w)
	}
	if l := c.levels; near(l[:], jfif.levels[:], 1) {
		c.levels = jfif.levels
	} else if !near(l[:], jfif.levels[:], 64) {
		c.levels = jfif.levels
		p.Repair("the reference levels %.4g cannot be true; took JPEG's usual ones", l)
	}
	if *c != jfif && p.planes == 1 {
		p.weighCoding()
	}
	return nil
}

func near(a, b []float64, slack float64) bool {
	return slices.EqualFunc(a, b, func(a, b float64) bool { return math.Abs(a-b) <= slack })
}

const (
	// stretchSlack is the error in a colour that is no more than JPEG decoders' own.
	stretchSlack = 2
	// JPEG's ripples go past black and white, but seldom by overshoot for flatRun pixels on end.
	overshoot = 8
	flatRun   = 8
)

// weighCoding looks at the pixels of JPEG data with an unusual coding. PDF can
// stretch a decoder's red, green and blue, which is exact for grays and drifts as
// colours get stronger, so it depends on the picture whether the data can be copied.
func (p *Page) weighCoding() {
	stated, err := newYCbCr(p, p.coding)
	usual, _ := newYCbCr(p, jfif)
	black, white := p.Levels()
	var stretched [256]int
	for v := range stretched {
		stretched[v] = int(min(max(math.Round((float64(v)-black)*255/(white-black)), 0), 255))
	}
	var run, beyond, worst int
	if err == nil {
		err = p.jpegPixels(func(pixel []byte) {
			if luma := float64(pixel[0]); luma >= black-overshoot && luma <= white+overshoot {
				run = 0
			} else if run++; run >= flatRun {
				beyond++
			}
			if len(pixel) == 3 {
				got := usual.pixel(pixel[0], pixel[1], pixel[2])
				for i, want := range stated.pixel(pixel[0], pixel[1], pixel[2]) {
					worst = max(worst, stretched[got[i]]-int(want), int(want)-stretched[got[i]])
				}
			}
		})
	}
	switch {
	case err != nil: // damage will be found again when the page is written
		if p.mustConvert = p.coding.weights != jfif.weights; !p.mustConvert && p.Samples == 3 {
			p.Repair("the JPEG data could not be decoded to apply its reference levels exactly; stretched its colours")
		}
	case p.compression == newJPEG && beyond > p.Width*p.Height/20:
		// libtiff codes such data at full range, whatever tag it is given to write.
		p.Repair("the JPEG data goes beyond the reference levels %.4g; followed the data", p.coding.levels)
		p.coding.levels = jfif.levels
		p.mustConvert = p.coding != jfif
	default:
		p.mustConvert = worst > stretchSlack
	}
}

// A ycbcr turns lines of YCbCr into rows of RGB.
type ycbcr struct {
	p *Page
	// What each sample adds to a colour, in 65536ths.
	luma, crRed, crGreen, cbGreen, cbBlue [256]int32
	rgb                                   []byte
}

func newYCbCr(p *Page, from coding) (*ycbcr, error) {
	k, ref := from.weights, from.levels
	c := &ycbcr{p: p, rgb: make([]byte, 3*p.Width)}
	valid := true
	fixed := func(v float64) int32 {
		valid = valid && math.Abs(v) < 8192
		return int32(math.Round(v * 65536))
	}
	for i := range 256 {
		v := float64(i)
		blue := (v - ref[2]) * 127 / (ref[3] - ref[2]) * (2 - 2*k[2])
		red := (v - ref[4]) * 127 / (ref[5] - ref[4]) * (2 - 2*k[0])
		c.luma[i] = fixed((v-ref[0])*255/(ref[1]-ref[0]) + 0.5)
		c.crRed[i], c.crGreen[i] = fixed(red), fixed(-red*k[0]/k[1])
		c.cbBlue[i], c.cbGreen[i] = fixed(blue), fixed(-blue*k[2]/k[1])
	}
	if !valid {
		return nil, errors.New("the YCbCr coefficients or reference levels are not valid")
	}
	return c, nil
}

// row converts row dy of a line.
func (c *ycbcr) row(line []byte, dy int) []byte {
	h, lumas := c.p.subH, c.p.subH*c.p.subV
	for x := range c.p.Width {
		unit := line[x/h*(lumas+2):]
		*(*[3]byte)(c.rgb[3*x:]) = c.pixel(unit[dy*h+x%h], unit[lumas], unit[lumas+1])
	}
	return c.rgb
}

func (c *ycbcr) pixel(luma, cb, cr byte) [3]byte {
	clamp := func(v int32) byte { return byte(min(max(v>>16, 0), 255)) }
	y := c.luma[luma]
	return [3]byte{clamp(y + c.crRed[cr]), clamp(y + c.crGreen[cr] + c.cbGreen[cb]), clamp(y + c.cbBlue[cb])}
}

package picture

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"example.com/drover/functions/tiff"
)

// HasColour reports whether a page may show more than grays.
func HasColour(p *tiff.Page) bool {
	return p.Model.Colours() > 1 || slices.ContainsFunc(p.Palette, func(c [3]uint16) bool { return c[0] != c[1] || c[1] != c[2] })
}

// IsInk reports whether a page has nothing but black and white.
func IsInk(p *tiff.Page) bool { return p.Bilevel() && p.Model != tiff.Palette }

// Feed returns a function that takes each of [tiff.Page.Rows], and gives it to some
// scalers. Only a page with colour can feed those that take it. Profiles are not applied.
func Feed(p *tiff.Page, scalers ...*Scaler) func(row []byte) {
	t := newTones(p)
	gray, colour := make([]byte, p.Width+7), make([]byte, 4*p.Width)
	plain := p.Samples == 1 && p.Model != tiff.Palette
	wantsGray := slices.ContainsFunc(scalers, func(s *Scaler) bool { return !s.Colour() })
	return func(row []byte) {
		if plain {
			t.grays(gray, row)
		} else if t.colours(colour, row); wantsGray {
			for x := range p.Width {
				c := colour[4*x:][:3]
				gray[x] = byte((77*int(c[0]) + 150*int(c[1]) + 29*int(c[2]) + 128) >> 8)
			}
		}
		for _, s := range scalers {
			if s.Colour() {
				s.Add(colour)
			} else {
				s.Add(gray[:p.Width])
			}
		}
	}
}

// tones turns a page's samples into levels.
type tones struct {
	*tiff.Page
	level  []byte      // of each value of a sample
	eights [256]uint64 // the levels of a byte of a bilevel page
}

func newTones(p *tiff.Page) *tones {
	t := &tones{Page: p, level: make([]byte, 1<<p.Bits)}
	black, white := 0.0, 255.0
	switch p.Model {
	case tiff.WhiteIsZero:
		black, white = white, black
	case tiff.BlackIsZero:
		black, white = p.Levels()
	}
	for v := range t.level {
		t.level[v] = clamp((255*float64(v)/float64(len(t.level)-1) - black) / (white - black))
	}
	for b := range t.eights {
		for bit := range 8 {
			t.eights[b] |= uint64(t.level[b>>bit&1]) << (8 * bit)
		}
	}
	return t
}

// clamp returns the level of a share of white.
func clamp(share float64) byte { return byte(min(max(math.Round(255*share), 0), 255)) }

func (t *tones) grays(dst, row []byte) {
	if t.Bits == 1 {
		for i, b := range row {
			binary.BigEndian.PutUint64(dst[8*i:], t.eights[b])
		}
		return
	}
	for x := range t.Width {
		dst[x] = t.level[tiff.Sample(row, x, t.Bits)]
	}
}

func (t *tones) colours(dst, row []byte) {
	if t.Bits == 8 && t.Samples == 3 && (t.Model == tiff.RGB || t.Model == tiff.YCbCr) {
		for x := range t.Width {
			*(*[4]byte)(dst[4*x:]) = [4]byte{row[3*x], row[3*x+1], row[3*x+2], 255}
		}
		return
	}
	for x := range t.Width {
		var samples [4]uint16
		top, opacity := uint32(len(t.level)-1), 255
		for i := range t.Model.Colours() {
			samples[i] = tiff.Sample(row, x*t.Samples+i, t.Bits)
		}
		if t.Alpha > 0 {
			alpha := uint32(tiff.Sample(row, x*t.Samples+t.Alpha, t.Bits))
			for i := 0; i < len(samples) && t.Premultiplied && alpha > 0; i++ {
				samples[i] = uint16(min(uint32(samples[i])*top/alpha, top))
			}
			opacity = int(255 * alpha / top)
		}
		for i, level := range t.pixel(samples) {
			dst[4*x+i] = byte(255 - ((255-int(level))*opacity+127)/255)
		}
		dst[4*x+3] = 255
	}
}

func (t *tones) pixel(s [4]uint16) (rgb [3]byte) {
	for i := range rgb {
		switch t.Model {
		case tiff.WhiteIsZero, tiff.BlackIsZero:
			rgb[i] = t.level[s[0]]
		case tiff.Palette:
			rgb[i] = byte(t.Palette[s[0]][i] >> 8)
		case tiff.CMYK:
			rgb[i] = byte(int(255-t.level[s[i]]) * int(255-t.level[s[3]]) / 255)
		case tiff.CIELab:
			return fromLab(t.level[s[0]], int8(s[1]>>(t.Bits-8)), int8(s[2]>>(t.Bits-8)))
		case tiff.ICCLab:
			return fromLab(t.level[s[0]], int8(s[1]-128), int8(s[2]-128))
		default:
			rgb[i] = t.level[s[i]]
		}
	}
	return rgb
}

// fromLab returns the sRGB of a colour in L*a*b* under D50.
func fromLab(lightness byte, a, b int8) (rgb [3]byte) {
	linear := func(f float64) float64 {
		if f > 6.0/29 {
			return f * f * f
		}
		return (f - 4.0/29) * 108 / 841
	}
	f := (float64(lightness)*100/255 + 16) / 116
	x, y, z := 0.9642*linear(f+float64(a)/500), linear(f), 0.8249*linear(f-float64(b)/200)
	levels := srgbLevels()
	for i, m := range [3][3]float64{{3.1339, -1.6169, -0.4906}, {-0.9788, 1.9161, 0.0335}, {0.0719, -0.2290, 1.4052}} {
		rgb[i] = levels[int(min(max(m[0]*x+m[1]*y+m[2]*z, 0), 1)*float64(len(levels)-1)+0.5)]
	}
	return rgb
}

// srgbLevels has the level of each of many even steps of light.
var srgbLevels = sync.OnceValue(func() []byte {
	levels := make([]byte, 4096)
	for i := range levels {
		if light := float64(i) / float64(len(levels)-1); light <= 0.0031308 {
			levels[i] = clamp(12.92 * light)
		} else {
			levels[i] = clamp(1.055*math.Pow(light, 1/2.4) - 0.055)
		}
	}
	return levels
})

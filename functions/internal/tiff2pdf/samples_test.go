package tiff2pdf

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/internal/tiff2pdf/icc"
	"example.com/drover/functions/tiff/ccitt"
	tt "example.com/drover/functions/tiff/tifftest"
)

// The size of the test pictures, which is a multiple of nothing.
const wide, high = 83, 53

// A sample is a file and what its page must look like.
type sample struct {
	name   string
	image  tt.Image
	tiffcp string                // arguments with which libtiff rewrites the image
	want   func(x, y, c int) int // 8-bit RGB, or CMYK
	cmyk   bool
	slack  int    // how far off a level may be
	filter string // of the PDF's image
	repair string
}

// grain is a picture in which no two neighbours are alike.
func grain(bits int) func(x, y, s int) int {
	return func(x, y, s int) int { return int(uint32((x+1)*(y+3)*(s+7)+x)*2654435761) >> (32 - bits) }
}

// slope is a picture that JPEG keeps well.
func slope(x, y, s int) int { return []int{40 + 2*x, 220 - 3*y, 30 + x + y, 20 + x}[s] }

func ink(x, y, _ int) int { return (x*x/40 + y*y/9 + grain(4)(x, y, 0)/15) & 1 }

func to8(v, bits int) int { return (v*255 + (1<<bits-1)/2) / (1<<bits - 1) }

func bilevelSamples() (list []sample) {
	for model := range 2 {
		for _, args := range []string{"", "-c g4 -r 999", "-c g4 -r 999 -f lsb2msb", "-c g4 -r 7", "-c g4 -t -w 32 -l 16",
			"-c g3", "-c g3:fill -r 9 -f lsb2msb", "-c g3:2d", "-c g3:2d:fill -r 9", "-c lzw -r 5", "-c packbits -f lsb2msb", "-c zip -8"} {
			list = append(list, sample{name: fmt.Sprint("bilevel ", model, " ", args), image: tt.Raw(wide, high, 1, 1, model, ink), tiffcp: args,
				want: func(x, y, _ int) int { return 255 * (ink(x, y, 0) ^ model ^ 1) }, filter: "CCITTFax"})
		}
	}
	// Each row is 64+16 white pixels, then 3 black.
	rle := tt.Raw(wide, high, 1, 1, 0, ink).With(tt.Tags{tt.Compression: 2}, bytes.Repeat([]byte{0b11011_101, 0b010_10_000}, high))
	return append(list, sample{name: "CCITT RLE", image: rle, want: func(x, _, _ int) int { return 255 * (1 - x/80) }, filter: "CCITTFax"})
}

func toneSamples() (list []sample) {
	add := func(name string, bits, samples, model int, tags tt.Tags, args string, want func(at func(s int) int, c int) int) {
		picture := grain(bits)
		s := sample{name: fmt.Sprint(name, " ", bits, " ", args), image: tt.Raw(wide, high, bits, samples, model, picture).With(tags),
			tiffcp: args, cmyk: model == 5, filter: "Flate"}
		s.want = func(x, y, c int) int { return want(func(s int) int { return to8(picture(x, y, s), bits) }, c) }
		if bits > 8 || tags[tt.ExtraSamples] != nil {
			s.slack = 3 // the renderer works in 8 bits
		}
		list = append(list, s)
	}
	same := func(at func(int) int, c int) int { return at(c) }
	for _, bits := range []int{2, 4, 6, 8, 12, 16} {
		add("gray", bits, 1, 1, nil, "", func(at func(int) int, _ int) int { return at(0) })
		add("negative", bits, 1, 0, nil, "", func(at func(int) int, _ int) int { return 255 - at(0) })
		add("RGB", bits, 3, 2, nil, "", same)
	}
	for _, args := range []string{"-c lzw -r 7", "-c lzw:2 -L", "-c zip:2 -B -r 64", "-c zip -t -w 32 -l 16 -8", "-c packbits -r 1", "-c lzw:2 -t -w 128 -l 32"} {
		add("RGB", 8, 3, 2, nil, args, same)
		add("RGB", 16, 3, 2, nil, args, same)
	}
	add("planes", 8, 3, 2, nil, "-p separate -c lzw:2 -r 9", same)
	add("planes", 8, 4, 5, nil, "-p separate -c zip -t -w 16 -l 16", same)
	add("RGB", 1, 3, 2, nil, "", same)
	add("profile", 8, 3, 2, tt.Tags{tt.ICCProfile: icc.SRGB()}, "", same)
	for _, bits := range []int{8, 16} {
		add("CMYK", bits, 4, 5, nil, "", same)
		add("RGB and alpha", bits, 4, 2, tt.Tags{tt.ExtraSamples: 2}, "-c lzw", func(at func(int) int, c int) int { return 255 - (255-at(c))*at(3)/255 })
		add("gray and alpha", bits, 2, 1, tt.Tags{tt.ExtraSamples: 2}, "", func(at func(int) int, _ int) int { return 255 - (255-at(0))*at(1)/255 })
	}
	for _, bits := range []int{1, 3, 4, 8, 10} {
		colours := make([]int, 3<<bits)
		for i := range colours {
			colours[i] = 257 * grain(8)(i, 0, 0)
		}
		list = append(list, sample{name: fmt.Sprint("palette ", bits), image: tt.Raw(wide, high, bits, 1, 3, grain(bits)).With(tt.Tags{tt.ColorMap: colours}),
			want: func(x, y, c int) int { return colours[c<<bits+grain(bits)(x, y, 0)] >> 8 }})
	}
	premultiplied := func(x, y, s int) int { return []int{slope(x, y, s), 255}[s/3] * (3 * x) / 255 }
	return append(list, sample{name: "premultiplied", image: tt.Raw(wide, high, 8, 4, 2, premultiplied).With(tt.Tags{tt.ExtraSamples: 1}),
		want: func(x, y, c int) int { return premultiplied(x, y, c) + 255 - 3*x }, slack: 2})
}

func colourModelSamples() []sample {
	var units []byte
	for y := 0; y < high; y += 2 {
		for x := 0; x < wide; x += 2 {
			units = append(units, byte(3*x), byte(3*x+3), byte(3*x+1), byte(3*x+4), byte(90+y), byte(160-y))
		}
	}
	return []sample{
		{name: "YCbCr", image: tt.Raw(wide, high, 8, 3, 6, slope).With(tt.Tags{tt.Subsampling: []int{2, 2}}, units), slack: 1,
			want: func(x, y, c int) int {
				r, g, b := color.YCbCrToRGB(byte(3*x+y%2), byte(90+y&^1), byte(160-y&^1))
				return int([]byte{r, g, b}[c])
			}},
	}
}

// photo returns rows of slope as a JPEG stream.
func photo(top, rows, quality int) []byte {
	m := image.NewRGBA(image.Rect(0, 0, wide, rows))
	for i := range m.Pix {
		m.Pix[i] = byte(slope(i/4%wide, top+i/4/wide, i%4))
	}
	var b bytes.Buffer
	_ = jpeg.Encode(&b, m, &jpeg.Options{Quality: quality})
	return b.Bytes()
}

func jpegSamples() (list []sample) {
	add := func(name string, m tt.Image, args, filter string) {
		s := sample{name: "JPEG " + name + " " + args, image: m, tiffcp: args, want: slope, slack: 9, filter: filter, cmyk: name == "CMYK"}
		if strings.Contains(args, "-t") {
			s.slack = 30 // the tiles' black padding bleeds in
		}
		if name == "gray" {
			s.want = func(x, y, _ int) int { return slope(x, y, 0) }
		}
		list = append(list, s)
	}
	rgb := tt.Raw(wide, high, 8, 3, 2, slope)
	for _, layout := range []string{"-r 64", "-r 16", "-t -w 32 -l 16"} {
		add("YCbCr", rgb, "-c jpeg:95 "+layout, "DCT")
		add("RGB", rgb, "-c jpeg:r:95 "+layout, "DCT")
		add("gray", tt.Raw(wide, high, 8, 1, 1, slope), "-c jpeg:95 "+layout, "DCT")
		add("CMYK", tt.Raw(wide, high, 8, 4, 5, slope), "-c jpeg:95 "+layout, "DCT")
	}
	add("planes", rgb, "-c jpeg:r:95 -p separate -r 16", "Flate")

	striped := rgb.With(tt.Tags{tt.Photometric: 6, tt.Compression: 7, tt.RowsPerStrip: 32})
	add("unequal quality", striped.With(nil, photo(0, 32, 95), photo(32, high-32, 90)), "", "Flate")
	add("odd strips", striped.With(tt.Tags{tt.RowsPerStrip: 30}, photo(0, 30, 95), photo(30, high-30, 95)), "", "Flate")

	// The library writes its tables in a fixed order, and a 14-byte scan header.
	old, whole := striped.With(tt.Tags{tt.Compression: 6}), photo(0, high, 95)
	cut := func(stream []byte, marker string) []byte { return stream[bytes.Index(stream, []byte(marker)):] }
	scan := func(top, rows int) []byte { return cut(photo(top, rows, 95), "\xff\xda")[14:] }
	header, quant, codes := whole[:len(whole)-len(cut(whole, "\xff\xda"))], cut(whole, "\xff\xdb")[5:], cut(whole, "\xff\xc4")[5:]
	add("old, whole", old.With(tt.Tags{tt.RowsPerStrip: nil}, whole), "", "DCT")
	add("old, header apart", old.With(tt.Tags{tt.JPEGOffset: [][]byte{header}, tt.JPEGLength: len(header)}, scan(0, 32), scan(32, high-32)), "", "DCT")
	add("old, loose tables", old.With(tt.Tags{
		tt.JPEGQTables:  [][]byte{quant[:64], quant[65:129], quant[65:129]},
		tt.JPEGDCTables: [][]byte{codes[:28], codes[208:236], codes[208:236]},
		tt.JPEGACTables: [][]byte{codes[29:207], codes[237:415], codes[237:415]},
	}, scan(0, 32), scan(32, high-32)), "", "DCT")
	return list
}

// group4 returns the top rows of ink as a Group 4 stream.
func group4(rows int) []byte {
	var e ccitt.Encoder
	e.Reset(wide)
	for row := range slices.Chunk(tt.Raw(wide, rows, 1, 1, 0, ink).Segments[0], (wide+7)/8) {
		e.Add(ccitt.Row(nil).Scan(row, wide))
	}
	e.Close()
	return e.Out
}

// group3 returns a fax page of the given rows: "=" is black from pixel 80, " "
// is blank and "-" ends at pixel 64. The first has no end-of-line code if bare.
func group3(rows string, bare bool) tt.Image {
	data := strings.NewReplacer("=", "\x00\x01\xdd\x50", " ", "\x00\x01\xd8\xc0", "-", "\x00\x01\xd9\xa8").Replace(rows)
	if bare {
		data = data[2:]
	}
	return tt.Raw(wide, high, 1, 1, 0, ink).With(tt.Tags{tt.Compression: 3}, []byte(data))
}

func repairedSamples() []sample {
	rgb, bilevel := tt.Raw(wide, high, 8, 3, 2, slope), tt.Raw(wide, high, 1, 1, 0, ink).With(tt.Tags{tt.Compression: 4}, group4(high))
	inked := func(x, y, _ int) int { return 255 - 255*ink(x, y, 0) }
	barExcept := func(row int) func(x, y, c int) int {
		return func(x, y, _ int) int {
			if x < 80 || y == row {
				return 255
			}
			return 0
		}
	}
	bars := strings.Repeat("=", high-1)
	return []sample{
		{name: "no length", image: bilevel.With(tt.Tags{tt.StripByteCounts: nil}), want: inked, repair: "length of the image data"},
		{name: "no photometric", image: bilevel.With(tt.Tags{tt.Photometric: nil}), want: inked, repair: "no photometric"},
		{name: "filled strip", image: bilevel.With(tt.Tags{tt.RowsPerStrip: 64}, group4(64)), want: inked},
		{name: "orientation 0", image: rgb.With(tt.Tags{tt.Orientation: 0}), want: slope, repair: "orientation 0"},
		{name: "broken profile", image: rgb.With(tt.Tags{tt.ICCProfile: icc.SRGB()[:300]}), want: slope, repair: "ICC profile: it is damaged"},
		{name: "wrong profile", image: rgb.With(tt.Tags{tt.ICCProfile: icc.CMYK()}), want: slope, repair: `is for "CMYK"`},
		{name: "infrared", image: tt.Raw(wide, high, 8, 4, 2, slope).With(tt.Tags{tt.ExtraSamples: 0}), want: slope, repair: "1 of 4 channels"},
		{name: "mislabelled JPEG", image: rgb.With(tt.Tags{tt.Compression: 7}, photo(0, high, 95)), want: slope, slack: 9, repair: "says YCbCr"},
		{name: "short fax row", image: group3("=-"+bars[1:], false), want: barExcept(1), repair: "row 2 of the fax data"},
		{name: "early fax row", image: group3("="+bars, true), want: barExcept(-1)},
		{name: "early blank fax row", image: group3(" "+bars, true), want: barExcept(high - 1), repair: "moved it to the bottom"},
	}
}

// file returns the sample's bytes.
func (s sample) file(t *testing.T) []byte { return recode(t, tt.Encode(s.image), s.tiffcp) }

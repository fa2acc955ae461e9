package tiff

import (
	"bytes"
	"image"
	"image/jpeg"
	"io"
	"runtime"
	"testing"

	"github.com/klauspost/compress/lzw"
	"github.com/klauspost/compress/zlib"

	tt "example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/testenv"
)

func ramp(bits, samples int, model Model) tt.Image {
	return tt.Raw(20, 18, bits, samples, int(model), func(x, y, s int) int { return x/3 + y*s })
}

// readAll takes every way through a file, and fails on a large allocation.
func readAll(t *testing.T, data []byte) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	for n := 0; err == nil && n < 4; n++ {
		var p *Page
		if p, err = f.Next(); err != nil {
			break
		}
		rows := 0
		err := p.Rows(func(row []byte) error {
			if rows++; len(row) != ceilDiv(p.Width*p.Samples*p.Bits, 8) {
				t.Fatalf("a row of %d bytes", len(row))
			}
			return nil
		})
		if err == nil && rows != p.Height {
			t.Fatalf("%d rows of %d", rows, p.Height)
		}
		if fits, _ := p.FitsJPEG(); fits {
			_ = p.WriteJPEG(io.Discard)
		} else if p.Bilevel() {
			_ = p.WriteGroup4(io.Discard)
		}
	}
	runtime.ReadMemStats(&after)
	if n := after.TotalAlloc - before.TotalAlloc; n > 256<<20 {
		t.Fatalf("%d bytes allocated for a file of %d", n, len(data))
	}
}

func FuzzFile(f *testing.F) {
	var photo bytes.Buffer
	_ = jpeg.Encode(&photo, image.NewRGBA(image.Rect(0, 0, 20, 18)), nil)
	bilevel, colour := tt.Encode(ramp(1, 1, WhiteIsZero)), tt.Encode(ramp(8, 3, RGB))
	f.Add(bilevel)
	f.Add(tt.Encode(ramp(4, 2, BlackIsZero).With(tt.Tags{tt.ExtraSamples: 2}), ramp(16, 4, CMYK)))
	f.Add(tt.Encode(ramp(2, 1, Palette).With(tt.Tags{tt.ColorMap: make([]int, 12)})))
	f.Add(tt.Encode(ramp(8, 3, YCbCr).With(tt.Tags{tt.Subsampling: []int{2, 2}})))
	f.Add(tt.Encode(ramp(8, 3, YCbCr).With(tt.Tags{tt.Compression: oldJPEG}, photo.Bytes())))
	if tiffcp := testenv.Find("tiffcp"); tiffcp != "" {
		add := func(file []byte, args ...string) {
			data, err := tt.Recode(tiffcp, file, args...)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(data)
		}
		add(bilevel, "-c", "g4", "-t", "-w", "16", "-l", "16")
		add(bilevel, "-c", "g3:2d", "-r", "5", "-8")
		add(bilevel, "-c", "g3")
		add(colour, "-c", "lzw:2", "-p", "separate", "-r", "4")
		add(colour, "-c", "jpeg", "-t", "-w", "16", "-l", "16")
		add(colour, "-c", "jpeg:r", "-r", "8")
	}
	f.Fuzz(readAll)
}

// fuzzCodec varies the data of a page that is otherwise sound.
func fuzzCodec(f *testing.F, compression int, pack func(io.Writer) io.WriteCloser) {
	page := ramp(8, 1, BlackIsZero)
	var seed bytes.Buffer
	w := pack(&seed)
	_, _ = w.Write(page.Segments[0])
	_ = w.Close()
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		readAll(t, tt.Encode(page.With(tt.Tags{tt.Compression: compression}, data)))
	})
}

func FuzzLZW(f *testing.F) {
	fuzzCodec(f, lzwCodes, func(w io.Writer) io.WriteCloser { return lzw.NewWriter(w, lzw.LSB, 8) })
}

func FuzzDeflate(f *testing.F) {
	fuzzCodec(f, deflate, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) })
}

func FuzzPackBits(f *testing.F) {
	fuzzCodec(f, packBits, func(w io.Writer) io.WriteCloser { return literals{w} })
}

type literals struct{ io.Writer }

func (l literals) Write(p []byte) (int, error) {
	for _, b := range p {
		_, _ = l.Writer.Write([]byte{0, b})
	}
	return len(p), nil
}

func (literals) Close() error { return nil }

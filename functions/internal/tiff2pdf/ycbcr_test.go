package tiff2pdf

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	xtiff "golang.org/x/image/tiff"

	tt "example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/testenv"
)

var (
	rec601, rec709          = []float64{0.299, 0.587, 0.114}, []float64{0.213, 0.715, 0.072}
	fullRange, studioLevels = []float64{0, 255, 128, 255, 128, 255}, []float64{16, 235, 128, 240, 128, 240}
)

// paper is a picture of faint colours that goes from black to white, and is mostly white.
func paper(x, y, s int) int { return min(5*x+[]int{y / 4, y / 8, 0}[s], 255) }

// poster is a picture of strong colours.
func poster(x, y, s int) int { return []int{10 + x/2, 20 + y, 240 - x/2}[s] }

// coded returns some rows of a picture as JPEG, by the formulas of TIFF 6.0.
func coded(picture func(x, y, s int) int, top, rows int, weights, levels []float64) []byte {
	m := image.NewYCbCr(image.Rect(0, 0, wide, rows), image.YCbCrSubsampleRatio444)
	for i := range m.Y {
		at := func(s int) float64 { return float64(picture(i%wide, top+i/wide, s)) }
		code := func(v, peak float64, l []float64) byte { return byte(math.Round(l[0] + v*(l[1]-l[0])/peak)) }
		luma := weights[0]*at(0) + weights[1]*at(1) + weights[2]*at(2)
		m.Y[i] = code(luma, 255, levels)
		m.Cb[i] = code((at(2)-luma)/(2-2*weights[2]), 127, levels[2:])
		m.Cr[i] = code((at(0)-luma)/(2-2*weights[0]), 127, levels[4:])
	}
	return asJPEG(m)
}

func asJPEG(m image.Image) []byte {
	var b bytes.Buffer
	_ = jpeg.Encode(&b, m, &jpeg.Options{Quality: 100})
	return b.Bytes()
}

// codedSamples are JPEG pages whose tags give YCbCr another meaning than JPEG's own.
func codedSamples() (list []sample) {
	page := tt.Raw(wide, high, 8, 3, 6, slope)
	for _, c := range []struct {
		name            string
		picture         func(x, y, s int) int
		weights, levels []float64
		filter          string
	}{
		{"studio paper", paper, rec601, studioLevels, "DCT"},
		{"studio poster", poster, rec601, studioLevels, "Flate"},
		{"709 poster", poster, rec709, fullRange, "Flate"},
		{"709 studio slope", slope, rec709, studioLevels, "Flate"},
	} {
		add := func(name string, compression, rows int, filter string) {
			var strips [][]byte
			for top := 0; top < high; top += rows {
				strips = append(strips, coded(c.picture, top, min(rows, high-top), c.weights, c.levels))
			}
			tags := tt.Tags{tt.Compression: compression, tt.RowsPerStrip: rows, tt.Coefficients: c.weights, tt.ReferenceLevels: c.levels}
			list = append(list, sample{name: name + c.name, image: page.With(tags, strips...), want: c.picture, slack: 6, filter: filter})
		}
		add("old-style ", 6, high, c.filter)
		add("whole ", 7, high, c.filter)
		add("joined ", 7, 32, c.filter)
		add("odd strips of ", 7, 30, "Flate")
	}

	luma := image.NewGray(image.Rect(0, 0, wide, high))
	for i := range luma.Pix {
		luma.Pix[i] = byte(16 + paper(i%wide, 0, 0)*219/255)
	}
	list = append(list, sample{name: "studio luma", filter: "DCT", slack: 3, want: func(x, _, _ int) int { return paper(x, 0, 0) },
		image: tt.Raw(wide, high, 8, 1, 6, slope).With(tt.Tags{tt.Compression: 7, tt.ReferenceLevels: studioLevels}, asJPEG(luma))})

	usual := page.With(tt.Tags{tt.Compression: 7}, coded(paper, 0, high, rec601, fullRange))
	mistagged := func(name string, tags tt.Tags, repair string) {
		list = append(list, sample{name: name, image: usual.With(tags), want: paper, slack: 4, filter: "DCT", repair: repair})
	}
	mistagged("rounded coefficients", tt.Tags{tt.Coefficients: []float64{0.3, 0.586, 0.114}}, "")
	mistagged("mistyped coefficients", tt.Tags{tt.Coefficients: []float64{0.299, 0.587, 0.144}}, "0.144] cannot be true")
	mistagged("the levels of RGB", tt.Tags{tt.ReferenceLevels: []float64{0, 255, 0, 255, 0, 255}}, "cannot be true")
	mistagged("levels that the data exceeds", tt.Tags{tt.ReferenceLevels: studioLevels}, "followed the data")
	mistagged("levels in a file called RGB", tt.Tags{tt.Photometric: 2, tt.ReferenceLevels: studioLevels}, "says YCbCr")
	return list
}

// libtiff heeds the tags only in old-style JPEG.
func TestOldStyleColoursAreLibtiffs(t *testing.T) {
	for _, s := range codedSamples() {
		if !strings.HasPrefix(s.name, "old-style") {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			in, out := filepath.Join(t.TempDir(), "in.tif"), filepath.Join(t.TempDir(), "out.tif")
			if err := os.WriteFile(in, s.file(t), 0o600); err != nil {
				t.Fatal(err)
			}
			if text, err := exec.Command(testenv.Need(t, "tiff2rgba"), "-c", "none", in, out).CombinedOutput(); err != nil {
				t.Fatalf("tiff2rgba: %v: %s", err, text)
			}
			data, _ := os.ReadFile(out)
			m, err := xtiff.Decode(bytes.NewReader(data))
			if err != nil {
				t.Fatal(err)
			}
			checkPixels(t, convert(t, nil, nil, s.file(t)), 1, wide, high, sample{slack: 4, want: func(x, y, c int) int {
				r, g, b, _ := m.At(x, y).RGBA()
				return int([]uint32{r, g, b}[c] >> 8)
			}})
		})
	}
}

func TestStudioLevelsInAStripTooLargeToDecode(t *testing.T) {
	t.Parallel()
	const side = 5664
	m := image.NewYCbCr(image.Rect(0, 0, side, side), image.YCbCrSubsampleRatio420)
	m.Y, m.Cb = bytes.Repeat([]byte{235}, len(m.Y)), bytes.Repeat([]byte{128}, len(m.Cb))
	m.Cr = m.Cb
	d := convert(t, nil, nil, tt.Encode(tt.Raw(1, 1, 8, 3, 6, slope).With(
		tt.Tags{tt.Width: side, tt.Height: side, tt.Compression: 6, tt.ReferenceLevels: studioLevels}, asJPEG(m))))
	if len(d.Repairs) != 1 || !strings.Contains(d.Repairs[0], "stretched") {
		t.Errorf("repairs %q", d.Repairs)
	}
	checkPixels(t, d, 1, 8, 8, sample{slack: 1, want: func(_, _, _ int) int { return 255 }})
}

package tiff2pdf

import (
	"image"
	"image/color"
	"image/jpeg"
	"strings"
	"testing"

	"example.com/drover/functions/internal/tiff2pdf/picture"
	"example.com/drover/functions/tiff"
	tt "example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/testenv"
)

func TestPicturesLookLikeTheirScans(t *testing.T) {
	for _, s := range allSamples() {
		t.Run(s.name, func(t *testing.T) {
			file := s.file(t)
			_, err := readPages(strings.NewReader(string(file)), int64(len(file)), func(_ int, p *tiff.Page) error {
				size := image.Pt(p.Width, p.Height)
				scaler := picture.NewScaler(size, size, picture.HasColour(p))
				if err := (&source{p, picture.Feed(p, scaler)}).finish(); err != nil {
					return err
				}
				m := scaler.Picture().Upright(p.Orientation).Image()
				for i := range wide * high {
					x, y := i%wide, i/wide
					got, _ := color.RGBAModel.Convert(m.At(x, y)).(color.RGBA)
					for n, level := range []byte{got.R, got.G, got.B} {
						want := s.want(x, y, n)
						if s.cmyk {
							want = (255 - want) * (255 - s.want(x, y, 3)) / 255
						}
						if max(int(level)-want, want-int(level)) > s.slack+2 {
							t.Fatalf("colour %d of pixel %d,%d is %d, want %d", n, x, y, level, want)
						}
					}
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// quarters has another level in each, so that any turn or flip shows.
func quarters(width, height, samples, model int) tt.Image {
	return tt.Raw(width, height, 8, samples, model, func(x, y, s int) int { return 20 + 60*(2*x/width) + 120*(2*y/height) + 15*s })
}

func TestCopiesLookLikeTheirPDFs(t *testing.T) {
	jobs := map[string][]byte{"layout=columns": tt.Encode(quarters(1200, 1500, 1, 1), quarters(1200, 1200, 3, 2))}
	for orientation := 1; orientation <= 8; orientation++ {
		jobs["dpi=30"+string(rune('0'+orientation))] = tt.Encode(quarters(600, 200, 3, 2).With(tt.Tags{tt.Orientation: orientation, tt.YResolution: 150.0}))
	}
	for options, file := range jobs {
		made := run(t, jobOf(options+" thumbnail=90 access-dpi=72", file))
		thumbnail, err := jpeg.Decode(strings.NewReader(made["a.thumb.jpg"].Data))
		if err != nil {
			t.Fatal(err)
		}
		w, h := thumbnail.Bounds().Dx(), thumbnail.Bounds().Dy()
		if max(w, h) != 90 || min(w, h) != 60 && min(w, h) != 70 {
			t.Fatalf("%s: the thumbnail is %d by %d", options, w, h)
		}
		if options != "layout=columns" && !strings.Contains(made["a.access.pdf"].Data, "/Width 144/Height 96/") {
			t.Errorf("%s: the access copy is not at 72 dpi", options)
		}
		var drawn [2][]byte
		for i, name := range []string{"a.pdf", "a.access.pdf"} {
			if drawn[i], err = tt.Render(testenv.Need(t, "mutool"), save(t, t.TempDir(), made[name]), 1, w, h, "rgb"); err != nil {
				t.Fatal(err)
			}
		}
		var small, access int
		for i, want := range drawn[0] {
			r, g, b, _ := thumbnail.At(i/3%w, i/3/w).RGBA()
			got := int([]uint32{r, g, b}[i%3] >> 8)
			small, access = small+max(got-int(want), int(want)-got), access+int(max(drawn[1][i], want)-min(drawn[1][i], want))
		}
		if n := len(drawn[0]); small > 5*n || access > 3*n {
			t.Errorf("%s: the thumbnail is off by %d levels, and the access copy by %d", options, small/n, access/n)
		}
	}
}

func TestCopiesAreNeverEnlarged(t *testing.T) {
	made := run(t, jobOf("thumbnail=500 access-dpi=600", tt.Encode(tt.Raw(wide, high, 1, 1, 0, ink))))
	if c, err := jpeg.DecodeConfig(strings.NewReader(made["a.thumb.jpg"].Data)); err != nil || c.Width != wide || c.Height != high {
		t.Errorf("the thumbnail is %+v, %v", c, err)
	}
	if imageStream.FindString(made["a.access.pdf"].Data) != imageStream.FindString(made["a.pdf"].Data) {
		t.Error("the access copy has another image")
	}
	made = run(t, jobOf("access-dpi=72", tt.Encode(tt.Raw(600, 300, 1, 1, 0, func(x, _, _ int) int { return x / 300 }))))
	checkPixels(t, made["a.access.pdf"], 1, 300, 150, sample{want: func(x, _, _ int) int { return 255 - x/150*255 }})
}

package scans

import (
	"image"
	"image/draw"
	"math/rand/v2"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// A page's measures, in pixels at 300 dpi.
const (
	pageWidth  = 2560
	pageHeight = 3300
	margin     = 160
	gutter     = 50
	columns    = 3
)

// newsprint sets a headline and columns of made-up words, slightly blurred.
func newsprint() (*image.Gray, error) {
	typeface, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	page := image.NewGray(image.Rect(0, 0, pageWidth, pageHeight))
	draw.Draw(page, page.Rect, image.White, image.Point{}, draw.Src)
	random := rand.New(rand.NewPCG(18, 51))
	set := func(points float64, box image.Rectangle) error {
		face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: points, DPI: 300})
		if err != nil {
			return err
		}
		pen := font.Drawer{Dst: page, Src: image.Black, Face: face}
		line := int(points * 300 / 72 * 1.3)
		for y := box.Min.Y + line; y <= box.Max.Y; y += line {
			pen.Dot = fixed.P(box.Min.X, y)
			for w := word(random); (pen.Dot.X + pen.MeasureString(w)).Ceil() < box.Max.X; w = word(random) {
				pen.DrawString(w)
			}
		}
		return nil
	}
	if err := set(36, image.Rect(margin, margin/2, pageWidth-margin, 2*margin)); err != nil {
		return nil, err
	}
	const step = (pageWidth - 2*margin + gutter) / columns
	for x := margin; x < pageWidth-margin; x += step {
		if err := set(10, image.Rect(x, 2*margin+gutter, x+step-gutter, pageHeight-margin)); err != nil {
			return nil, err
		}
	}
	blur(page.Pix, 1)
	blur(page.Pix, page.Stride)
	return page, nil
}

func word(random *rand.Rand) string {
	const letters = "eeeeeetttttaaaaooooiiiinnnnsssrrrhhhllddcumfpgwybvk"
	w := make([]byte, 2+random.IntN(7))
	for i := range w {
		w[i] = letters[random.IntN(len(letters))]
	}
	return string(w) + " "
}

// blur mixes each level with the two that follow, step apart.
func blur(levels []byte, step int) {
	for i := range len(levels) - 2*step {
		levels[i] = byte((int(levels[i]) + 2*int(levels[i+step]) + int(levels[i+2*step])) / 4)
	}
}

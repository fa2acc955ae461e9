package tifftest

import (
	"image"
	"image/draw"
	"slices"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// A Press sets words on white pages at 300 dpi.
type Press struct {
	Font          []byte // TrueType
	Points        float64
	Width, Height int
	Margin        int
	RightToLeft   bool // for scripts whose letters do not join
}

// A Word is one that has been printed, and the box of its ink.
type Word struct {
	Text string
	Ink  image.Rectangle
}

// Print returns a page with as many of the words as fit.
func (p Press) Print(words []string) (page *image.Gray, printed []Word, err error) {
	typeface, err := opentype.Parse(p.Font)
	if err != nil {
		return nil, nil, err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: p.Points, DPI: 300})
	if err != nil {
		return nil, nil, err
	}
	page = image.NewGray(image.Rect(0, 0, p.Width, p.Height))
	draw.Draw(page, page.Rect, image.White, image.Point{}, draw.Src)
	pen := font.Drawer{Dst: page, Src: image.Black, Face: face}
	size := int(p.Points * 300 / 72)
	x, y := p.Margin, p.Margin+size
	for _, word := range words {
		shown, width := []rune(word), pen.MeasureString(word).Ceil()
		if x+width > p.Width-p.Margin {
			x, y = p.Margin, y+size*3/2
		}
		if y > p.Height-p.Margin {
			break
		}
		if pen.Dot = fixed.P(x, y); p.RightToLeft {
			if pen.Dot = fixed.P(p.Width-x-width, y); !strings.ContainsAny(word, "0123456789") {
				slices.Reverse(shown)
			}
		}
		ink, _ := pen.BoundString(string(shown))
		pen.DrawString(string(shown))
		printed = append(printed, Word{word, image.Rect(ink.Min.X.Floor(), ink.Min.Y.Floor(), ink.Max.X.Ceil(), ink.Max.Y.Ceil())})
		x += width + size*2/5
	}
	return page, printed, nil
}

// Ink returns a page as an uncompressed bilevel image.
func Ink(page *image.Gray) Image {
	return Raw(page.Rect.Dx(), page.Rect.Dy(), 1, 1, 0, func(x, y, _ int) int { return 1 - int(page.GrayAt(x, y).Y>>7) })
}

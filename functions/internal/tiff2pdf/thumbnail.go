package tiff2pdf

import (
	"image"
	"image/draw"
	"image/jpeg"
	"io"
	"math"

	"example.com/drover/functions/internal/tiff2pdf/picture"
	"example.com/drover/functions/tiff"
)

const thumbnailQuality = 80

// A thumbnail is a small picture of a document's first page.
type thumbnail struct {
	page
	scale  float64 // pixels in a point
	canvas *image.RGBA
	colour bool
}

// newThumbnail returns one whose longer side has some pixels, unless that would enlarge every scan.
func newThumbnail(plan survey, pixels int) *thumbnail {
	t := &thumbnail{page: plan.pages[0]}
	for _, s := range plan.scans[:len(t.scans)] {
		across, down := s.inches()
		t.scale = max(t.scale, float64(s.pixels.X)/across/72, float64(s.pixels.Y)/down/72)
	}
	t.scale = min(t.scale, float64(pixels)/max(t.width, t.height))
	t.canvas = image.NewRGBA(t.area(0, 0, t.width, t.height))
	draw.Draw(t.canvas, t.canvas.Rect, image.White, image.Point{}, draw.Src)
	return t
}

func (t *thumbnail) area(x, y, width, height float64) image.Rectangle {
	at := func(points float64) int { return int(math.Round(points * t.scale)) }
	return image.Rect(at(x), at(y), max(at(x+width), at(x)+1), max(at(y+height), at(y)+1))
}

// part draws the page's scan i.
func (t *thumbnail) part(p *tiff.Page, i int) product {
	s := t.scans[i]
	area := t.area(s.X, s.Y, s.Width, s.Height)
	size := area.Size()
	if p.Orientation >= 5 {
		size.X, size.Y = size.Y, size.X
	}
	scaler := picture.NewScaler(image.Pt(p.Width, p.Height), size, picture.HasColour(p))
	t.colour = t.colour || scaler.Colour()
	return product{scaler, func() error {
		draw.Draw(t.canvas, area, scaler.Picture().Upright(p.Orientation).Image(), image.Point{}, draw.Src)
		return nil
	}}
}

func (t *thumbnail) write(w io.Writer) error {
	var m draw.Image = t.canvas
	if !t.colour {
		m = image.NewGray(t.canvas.Rect)
		draw.Draw(m, t.canvas.Rect, t.canvas, image.Point{}, draw.Src)
	}
	return jpeg.Encode(w, m, &jpeg.Options{Quality: thumbnailQuality})
}

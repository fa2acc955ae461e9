package picture

import (
	"image"

	"golang.org/x/image/draw"
)

// bandPixels is about how many are resampled at a time. The library needs 32 bytes for each.
const bandPixels = 1 << 16

// A Scaler resamples a picture that arrives row by row. It does so across as the rows
// come and down at the end, so it never holds the picture at its full size.
type Scaler struct {
	height int      // of the result
	narrow *Picture // as wide as the result, and as high as the source
	y      int      // rows of it that are done

	band   *Picture // rows that wait; nil if the width stays
	filled int
	across resampler
}

// NewScaler returns a scaler from one size to another.
func NewScaler(from, to image.Point, colour bool) *Scaler {
	s := &Scaler{height: to.Y, narrow: New(to.X, from.Y, colour)}
	if from.X != to.X {
		s.band = New(from.X, min(max(bandPixels/to.X, 1), 64, from.Y), colour)
	}
	return s
}

// NewStretcher returns a gray scaler that only repeats pixels, so that black and white stay so.
func NewStretcher(from, to image.Point) *Scaler {
	s := NewScaler(from, to, false)
	s.across.repeats = true
	return s
}

// Colour reports whether the scaler takes RGBA.
func (s *Scaler) Colour() bool { return s.narrow.Colour }

// Add takes the next row.
func (s *Scaler) Add(row []byte) {
	if s.band == nil {
		copy(s.narrow.Row(s.y), row)
		s.y++
		return
	}
	copy(s.band.Row(s.filled), row)
	if s.filled++; s.filled == s.band.Height || s.y+s.filled == s.narrow.Height {
		s.across.scale(s.narrow, image.Rect(0, s.y, s.narrow.Width, s.y+s.filled), s.band, image.Rect(0, 0, s.band.Width, s.filled))
		s.y, s.filled = s.y+s.filled, 0
	}
}

// Picture returns the result, once every row has been added.
func (s *Scaler) Picture() *Picture {
	from := s.narrow
	if from.Height == s.height {
		return from
	}
	to := New(from.Width, s.height, from.Colour)
	down := resampler{repeats: s.across.repeats}
	for x, step := 0, max(bandPixels/from.Height, 1); x < to.Width; x += step {
		end := min(x+step, to.Width)
		down.scale(to, image.Rect(x, 0, end, to.Height), from, image.Rect(x, 0, end, from.Height))
	}
	return to
}

// A resampler keeps the library's weights from one band to the next.
type resampler struct {
	repeats bool
	scaler  draw.Scaler
	result  *image.RGBA // the only kind that the library writes quickly
}

func (r *resampler) scale(to *Picture, area image.Rectangle, from *Picture, source image.Rectangle) {
	if size := area.Size(); r.result == nil || r.result.Rect.Max != size {
		r.scaler, r.result = draw.CatmullRom.NewScaler(size.X, size.Y, source.Dx(), source.Dy()), image.NewRGBA(image.Rectangle{Max: size})
		if r.repeats {
			r.scaler = draw.NearestNeighbor
		}
	}
	r.scaler.Scale(r.result, r.result.Rect, from.Image(), source, draw.Src, nil)
	for y := range area.Dy() {
		row, scaled := to.Row(area.Min.Y + y)[area.Min.X*to.depth():], r.result.Pix[y*r.result.Stride:][:r.result.Stride]
		if to.Colour {
			copy(row, scaled)
			continue
		}
		for x := range area.Dx() {
			row[x] = scaled[4*x]
		}
	}
}

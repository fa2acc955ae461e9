// Package picture holds a page as it looks on white paper, with 8 bits a sample:
// the pixels from which text, thumbnails and access copies are made.
package picture

import (
	"encoding/binary"
	"image"
	"math"
)

// A Picture is gray, or else opaque RGBA.
type Picture struct {
	Width, Height int
	Colour        bool
	Pix           []byte
}

// New returns a black picture.
func New(width, height int, colour bool) *Picture {
	p := &Picture{Width: width, Height: height, Colour: colour}
	p.Pix = make([]byte, height*p.stride())
	return p
}

func (p *Picture) depth() int {
	if p.Colour {
		return 4
	}
	return 1
}

func (p *Picture) stride() int { return p.Width * p.depth() }

// Row returns the samples of row y.
func (p *Picture) Row(y int) []byte { return p.Pix[y*p.stride():][:p.stride()] }

// Image returns an image that shares the picture's samples.
func (p *Picture) Image() image.Image {
	bounds := image.Rect(0, 0, p.Width, p.Height)
	if p.Colour {
		return &image.RGBA{Pix: p.Pix, Stride: p.stride(), Rect: bounds}
	}
	return &image.Gray{Pix: p.Pix, Stride: p.stride(), Rect: bounds}
}

// Crop returns a copy of the part within an area, or the picture itself if that is empty.
func (p *Picture) Crop(area image.Rectangle) *Picture {
	if area = area.Intersect(image.Rect(0, 0, p.Width, p.Height)); area.Empty() {
		return p
	}
	part := New(area.Dx(), area.Dy(), p.Colour)
	for y := range part.Height {
		copy(part.Row(y), p.Row(area.Min.Y + y)[area.Min.X*p.depth():])
	}
	return part
}

// TurnedLeft has the orientation of a picture after each number of quarter turns against the clock.
var TurnedLeft = [4]int{1, 6, 3, 8}

// Upright returns the picture as it is to be shown, given an orientation as in TIFF.
func (p *Picture) Upright(orientation int) *Picture {
	if orientation == 1 {
		return p
	}
	// The first stored pixel that is shown, and the steps to its neighbours.
	first, across, down := 0, p.depth(), p.stride()
	if orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8 {
		first, across = first+(p.Width-1)*across, -across
	}
	if orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 {
		first, down = first+(p.Height-1)*down, -down
	}
	width, height := p.Width, p.Height
	if orientation >= 5 {
		width, height, across, down = height, width, down, across
	}
	shown := New(width, height, p.Colour)
	for y := range height {
		row, from := shown.Row(y), first+y*down
		for x := range width {
			if p.Colour {
				*(*[4]byte)(row[4*x:]) = [4]byte(p.Pix[from+x*across:])
			} else {
				row[x] = p.Pix[from+x*across]
			}
		}
	}
	return shown
}

// Pack sets a bit, from the high one down, for each level of a gray row that is darker than limit.
func Pack(bits, row []byte, limit byte) {
	for i := range bits {
		eight := row[8*i : min(8*i+8, len(row))]
		if bits[i] = 0; len(eight) == 8 && binary.LittleEndian.Uint64(eight) == math.MaxUint64 { // as most of a page is
			continue
		}
		var b byte
		for x, level := range eight {
			b |= byte((int(level)-int(limit))>>8) & (0x80 >> x)
		}
		bits[i] = b
	}
}

package pdf

import (
	"fmt"
	"math"
)

// PDF/A-2's limits on the sides of a page, in its own units.
const (
	minSide = 3
	maxSide = 14400
)

// A Placement shows an image on a page. Lengths are in points, from the page's
// top left corner.
type Placement struct {
	Image         Ref
	X, Y          float64
	Width, Height float64 // once upright
	Orientation   int     // 1 to 8, as in TIFF and Exif
	Words         []Word
}

// upright has, for each orientation, the matrix that turns a stored image
// upright within the unit square.
var upright = [...][6]float64{
	1: {1, 0, 0, 1, 0, 0},
	2: {-1, 0, 0, 1, 1, 0},
	3: {-1, 0, 0, -1, 1, 1},
	4: {1, 0, 0, -1, 0, 1},
	5: {0, -1, -1, 0, 1, 1},
	6: {0, -1, 1, 0, 0, 1},
	7: {0, 1, 1, 0, 0, 0},
	8: {0, 1, -1, 0, 1, 0},
}

// Page adds a page of the given size in points. It reports whether the page
// was too small for PDF/A, and had to be enlarged.
func (w *Writer) Page(width, height float64, images []Placement) (enlarged bool) {
	// A larger unit lets a page of any size keep that size.
	unit := math.Ceil(max(width, height) / maxSide)
	scale := 1 / unit
	if enlarged = min(width, height)*scale < minSide; enlarged {
		scale = min(minSide/min(width, height), maxSide/max(width, height))
	}
	var content, names []byte
	for i, p := range images {
		m, sx, sy := upright[p.Orientation], p.Width*scale, p.Height*scale
		x, y := p.X*scale, (height-p.Y-p.Height)*scale
		content = fmt.Appendf(content, "q %s cm/I%d Do Q\n", numbers(m[0]*sx, m[1]*sy, m[2]*sx, m[3]*sy, m[4]*sx+x, m[5]*sy+y), i)
		names = fmt.Appendf(names, "/I%d %v", i, p.Image)
	}
	shown := len(content)
	for _, p := range images {
		content = w.appendWords(content, p.Words, p.X*scale, (height-p.Y)*scale, scale)
	}
	var fonts, filter string
	if len(content) > shown {
		fonts, filter, content = fmt.Sprintf("/Font<</T %v>>", w.font.ref), "/Filter/FlateDecode", pack(content)
	}
	entries := fmt.Sprintf("/MediaBox[0 0 %s]", numbers(max(width*scale, minSide), max(height*scale, minSide)))
	if unit > 1 {
		entries += "/UserUnit " + numbers(unit)
	}
	contents := w.bytes(filter, content)
	w.pages = append(w.pages, w.object("<</Type/Page/Parent %v%s/Resources<</XObject<<%s>>%s>>/Contents %v>>", pageTree, entries, names, fonts, contents))
	return enlarged
}

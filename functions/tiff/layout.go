package tiff

import (
	"errors"
	"fmt"
	"slices"

	"example.com/drover/functions/tiff/internal/dct"
)

// A layout says how a page is cut into segments, which are strips or tiles.
// They are numbered across, then down, then by plane.
type layout struct {
	tiled           bool
	segmentWidth    int
	segmentRows     int // as stated, which may be more than the page has
	across, down    int
	planes          int
	subH, subV      int // luma samples for each chroma sample; 1 for other models
	offsets, counts []uint64

	jpegTables []byte
	jpegFirst  *dct.Image // segment 0, whose headers serve the others in old-style JPEG
}

func (p *Page) readLayout() error {
	d := p.d
	p.planes, p.subH, p.subV = 1, 1, 1
	if d.int(tagPlanarConfig, 1) == 2 {
		p.planes = p.Samples
	}
	p.segmentWidth, p.segmentRows = p.Width, d.int(tagRowsPerStrip, 0)
	if p.segmentRows == 0 {
		p.segmentRows = p.Height
	}
	if w := d.int(tagTileWidth, 0); w > 0 {
		p.tiled, p.segmentWidth, p.segmentRows = true, w, d.int(tagTileLength, 0)
		if p.segmentRows == 0 || max(w, p.segmentRows) > MaxSide || w < p.Width && w%8 != 0 {
			return fmt.Errorf("tiles of %d by %d pixels are not valid", w, p.segmentRows)
		}
	}
	p.across, p.down = ceilDiv(p.Width, p.segmentWidth), ceilDiv(p.Height, p.segmentRows)
	if p.tiled && p.across*p.segmentWidth*p.down*p.segmentRows > 2*MaxPixels {
		return fmt.Errorf("the tiles reach far beyond the limit of %d pixels a page", MaxPixels)
	}
	if p.Model == YCbCr && !p.isJPEG() {
		p.subH, p.subV = p.subsampling()
		if valid := []int{1, 2, 4}; !slices.Contains(valid, p.subH) || !slices.Contains(valid, p.subV) ||
			p.subH*p.subV > 1 && (p.planes > 1 || p.predictor) || p.down > 1 && p.segmentRows%p.subV != 0 {
			return fmt.Errorf("YCbCr subsampling of %d by %d is not supported in this layout", p.subH, p.subV)
		}
	}
	return p.readSegments()
}

func (p *Page) subsampling() (h, v int) {
	list := p.d.floats(tagYCbCrSubsampling, 2, 2)
	return int(list[0]), int(list[1])
}

func (p *Page) readSegments() error {
	d, n := p.d, p.across*p.down*p.planes
	if n > maxSegments {
		return fmt.Errorf("%d strips or tiles are over the limit of %d", n, maxSegments)
	}
	if p.offsets, p.counts = d.uints(tagTileOffsets, n+1), d.uints(tagTileByteCounts, n); p.offsets == nil {
		p.offsets, p.counts = d.uints(tagStripOffsets, n+1), d.uints(tagStripByteCounts, n)
	}
	if n == 1 && len(p.offsets) == 1 && p.offsets[0] < d.f.size && (p.counts == nil || p.counts[0] == 0) {
		p.counts = []uint64{d.f.size - p.offsets[0]}
		p.Repair("the length of the image data is missing; read as much as the image needs")
	}
	switch {
	case len(p.offsets) < n || len(p.counts) < n:
		return fmt.Errorf("the image needs %d strips or tiles, and %d are listed", n, min(len(p.offsets), len(p.counts)))
	case len(p.offsets) > n && p.offsets[n] != 0:
		return fmt.Errorf("more strips or tiles are listed than the %d that the image's size allows", n)
	}
	for i := range n {
		err := d.f.within(p.offsets[i], p.counts[i])
		if p.offsets[i] == 0 || p.counts[i] == 0 {
			err = errors.New("it was never written")
		} else if err == nil {
			err = d.f.spend(p.counts[i]) // ahead of time, to refuse quickly
		}
		if err != nil {
			return p.at(i, err)
		}
	}
	return nil
}

// at puts the name of segment i before an error, if there is one.
func (p *Page) at(i int, err error) error {
	if err == nil {
		return nil
	}
	kind := "strip"
	if p.tiled {
		kind = "tile"
	}
	return fmt.Errorf("%s %d of %d: %w", kind, i+1, p.across*p.down*p.planes, err)
}

// top returns the page's row at which segment i starts.
func (p *Page) top(i int) int { return i / p.across % p.down * p.segmentRows }

// visibleRows returns how many rows of segment i lie on the page.
func (p *Page) visibleRows(i int) int { return min(p.segmentRows, p.Height-p.top(i)) }

// spareRows returns how many more rows segment i holds if it was filled up.
// A strip that states a huge height means only that it is the one strip.
func (p *Page) spareRows(i int) int {
	if !p.tiled && p.segmentRows > 2*p.Height+64 {
		return 0
	}
	return p.segmentRows - p.visibleRows(i)
}

// lineBytes returns the size of a line of one plane that is width pixels wide.
// A line is a row, or with subsampling subV rows.
func (p *Page) lineBytes(width int) int {
	if p.subH*p.subV > 1 {
		return ceilDiv(width, p.subH) * (p.subH*p.subV + 2)
	}
	return ceilDiv(width*p.Bits*p.Samples/p.planes, 8)
}

// segment returns the stored bytes of segment i, in buf if they fit.
func (p *Page) segment(buf []byte, i int) ([]byte, error) {
	return p.d.f.read(buf, p.offsets[i], p.counts[i])
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

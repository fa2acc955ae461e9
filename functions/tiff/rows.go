package tiff

import (
	"slices"
)

// Rows calls fn with each row from the top. A row has each pixel's samples
// together, packed from the high bit down, and is fn's to change. YCbCr comes
// as RGB.
func (p *Page) Rows(fn func(row []byte) error) error {
	planes := make([]plane, p.planes)
	for i := range planes {
		planes[i] = plane{p: p, src: p.newSource(), segment: i * p.across * p.down}
	}
	var joined []byte
	if p.planes > 1 {
		joined = make([]byte, ceilDiv(p.Width*p.Samples*p.Bits, 8))
	}
	var toRGB *ycbcr
	if p.Model == YCbCr {
		var err error
		if toRGB, err = newYCbCr(p, p.coding); err != nil {
			return err
		}
	}
	for y := 0; y < p.Height; y += p.subV {
		var line []byte
		for i := range planes {
			var err error
			if line, err = planes[i].next(); err != nil {
				return err
			}
			if joined != nil {
				p.interleave(joined, line, i)
				line = joined
			}
		}
		for dy := range min(p.subV, p.Height-y) {
			row := line
			if toRGB != nil {
				row = toRGB.row(line, dy)
			}
			if err := fn(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxViewed is the pixels of the largest JPEG strip that RowsToView takes: A3 at 600 dpi has 70 million.
const maxViewed = 100_000_000

// RowsToView is Rows for a page that has been copied, and so may be in a larger JPEG strip.
func (p *Page) RowsToView(fn func(row []byte) error) error {
	p.maxDecoded = maxViewed
	return p.Rows(fn)
}

func (p *Page) interleave(row, line []byte, plane int) {
	if plane == 0 {
		clear(row)
	}
	for x := range p.Width {
		PutSample(row, x*p.Samples+plane, p.Bits, Sample(line, x, p.Bits))
	}
}

// Sample returns sample i of a packed row.
func Sample(row []byte, i, bits int) uint16 {
	if bits == 8 {
		return uint16(row[i])
	}
	var v uint32
	end := (i + 1) * bits
	for _, b := range row[i*bits/8 : (end+7)/8] {
		v = v<<8 | uint32(b)
	}
	return uint16(v >> (-end & 7) & (1<<bits - 1))
}

// PutSample sets sample i of a packed row, where it must have been zero.
func PutSample(row []byte, i, bits int, sample uint16) {
	end := (i + 1) * bits
	v := uint32(sample) << (-end & 7)
	for at := (end - 1) / 8; v != 0; at-- {
		row[at] |= byte(v)
		v >>= 8
	}
}

// A plane gives the lines of one plane, at the page's full width. Strips are
// decoded line by line, and tiles a band at a time.
type plane struct {
	p       *Page
	src     source
	segment int // the first of the current band
	y       int // lines given from the band
	line    []byte
	band    []byte // its tiles, one after another
}

func (pl *plane) next() ([]byte, error) {
	p := pl.p
	size, lines := p.lineBytes(p.segmentWidth), ceilDiv(p.visibleRows(pl.segment), p.subV)
	if pl.line == nil {
		if p.across > 1 && p.across*size*p.planes*min(p.segmentRows, p.Height) > maxHeld {
			return nil, errHeld
		}
		pl.line = make([]byte, size*p.across)
	}
	if p.across == 1 {
		if err := pl.read(pl.line, pl.segment, pl.y, lines); err != nil {
			return nil, err
		}
	} else {
		if pl.y == 0 {
			if err := pl.readBand(size, lines); err != nil {
				return nil, err
			}
		}
		for tile := range p.across {
			copy(pl.line[tile*size:], pl.band[(tile*lines+pl.y)*size:][:size])
		}
	}
	if pl.y++; pl.y == lines {
		pl.segment, pl.y = pl.segment+p.across, 0
	}
	return pl.line[:p.lineBytes(p.Width)], nil
}

// readBand grows the band only as data turns up to fill it.
func (pl *plane) readBand(size, lines int) error {
	pl.band = pl.band[:0]
	for tile := range pl.p.across {
		for y := range lines {
			n := len(pl.band)
			pl.band = slices.Grow(pl.band, size)[:n+size]
			if err := pl.read(pl.band[n:], pl.segment+tile, y, lines); err != nil {
				return err
			}
		}
	}
	return nil
}

// read decodes line y of a segment, opening and finishing the segment in turn.
func (pl *plane) read(dst []byte, segment, y, lines int) (err error) {
	if y == 0 {
		err = pl.src.open(segment)
	}
	if err == nil {
		err = pl.src.line(dst)
	}
	if err == nil && y == lines-1 {
		err = pl.src.finish()
	}
	return pl.p.at(segment, err)
}

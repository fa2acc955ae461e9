package tiff

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"example.com/drover/functions/tiff/ccitt"
)

// maxLostRows is how many rows of a Group 3 page may be incomplete. Telephone
// lines lose the odd row; more than this is a damaged page.
const maxLostRows = 4

// Bilevel reports whether a pixel is one bit.
func (p *Page) Bilevel() bool { return p.Bits == 1 && p.Samples == 1 }

// A faxSource reads the CCITT compressions.
type faxSource struct {
	p       *Page
	decoder ccitt.Decoder
	data    []byte // of the segment, high bit first
	segment int
	y       int // the page's row that comes next
	lost    int
	shifted bool // the first row was passed over
}

func (s *faxSource) open(i int) (err error) {
	p := s.p
	if s.data, err = p.segment(s.data, i); err != nil {
		return err
	}
	if p.reversed {
		reverseBits(s.data)
	}
	coding := ccitt.Group4
	switch p.compression {
	case faxRLE:
		coding = ccitt.ByteAligned
	case faxRLEWords:
		coding = ccitt.ShortAligned
	case faxGroup3:
		if coding = ccitt.Group3; p.d.int(tagT4Options, 0)&1 != 0 {
			coding = ccitt.Group3Mixed
		}
	}
	s.segment, s.y = i, p.top(i)
	s.decoder.Reset(s.data, coding, p.segmentWidth, p.visibleRows(i))
	// T.4 counts rows from the first end-of-line code, as other readers do. A row
	// before it is kept all the same, unless it is blank.
	if coding == ccitt.Group3 && p.across*p.down == 1 && s.data[0] != 0 {
		if row, err := s.decoder.Next(); err == nil && len(row) == 0 {
			s.shifted = true
			p.Repair("a blank row comes before the fax data's first end-of-line code; moved it to the bottom")
		} else {
			s.decoder.Reset(s.data, coding, p.segmentWidth, p.visibleRows(i))
		}
	}
	return p.d.err
}

func (s *faxSource) row() (ccitt.Row, error) {
	if s.y++; s.shifted && s.y == s.p.Height && s.decoder.AtEnd() {
		return nil, nil
	}
	row, err := s.decoder.Next()
	if err == nil {
		return row, nil
	}
	if s.p.compression == faxGroup3 && (errors.Is(err, ccitt.ErrShortRow) || errors.Is(err, ccitt.ErrEnded)) {
		if s.lost++; s.lost <= maxLostRows {
			s.p.Repair("row %d of the fax data is incomplete; left the rest of that row blank", s.y)
			return row, nil
		}
	}
	return nil, fmt.Errorf("row %d: %w", s.y, err)
}

func (s *faxSource) line(dst []byte) error {
	row, err := s.row()
	row.Paint(dst, s.p.segmentWidth)
	return err
}

// finish insists that the rows end where the segment does. Damaged codes often
// still decode, but seldom to the right number of rows.
func (s *faxSource) finish() error {
	if s.decoder.Literal {
		s.p.Repair("the fax data relies on empty runs, which viewers misread; coded it afresh")
	}
	if s.decoder.AtEnd() {
		return nil
	}
	for range s.p.spareRows(s.segment) {
		if _, err := s.decoder.Next(); err != nil {
			return errSurplus
		}
	}
	if !s.decoder.AtEnd() {
		return errSurplus
	}
	return nil
}

// faxRows calls fn with each row of a page of CCITT strips.
func (s *faxSource) faxRows(fn func(ccitt.Row) error) error {
	p := s.p
	for i := range p.down {
		if err := s.open(i); err != nil {
			return p.at(i, err)
		}
		for range p.visibleRows(i) {
			row, err := s.row()
			if err != nil {
				return p.at(i, err)
			}
			if err := fn(row); err != nil {
				return err
			}
		}
		if err := s.finish(); err != nil {
			return p.at(i, err)
		}
	}
	return nil
}

// faxBuffers is kept from page to page, as most of an archive needs nothing else.
type faxBuffers struct {
	source  faxSource
	encoder ccitt.Encoder
}

var faxPool = sync.Pool{New: func() any { return new(faxBuffers) }}

// BlackIsOne reports whether the black runs of WriteGroup4 stand for white, or
// for a palette's second colour.
func (p *Page) BlackIsOne() bool { return p.Model == Palette || p.Model == BlackIsZero && p.isFax() }

// WriteGroup4 writes a bilevel page as one Group 4 stream. The stored stream is
// copied if it is one that every decoder reads alike.
func (p *Page) WriteGroup4(w io.Writer) error {
	b := faxPool.Get().(*faxBuffers)
	defer faxPool.Put(b)
	s, e := &b.source, &b.encoder
	*s = faxSource{p: p, decoder: s.decoder, data: s.data}

	if p.compression == faxGroup4 && !p.tiled && p.down == 1 {
		if err := s.faxRows(func(ccitt.Row) error { return nil }); err != nil {
			return err
		}
		if !s.decoder.Irregular {
			_, err := w.Write(s.data[:s.decoder.Used()])
			return err
		}
	}

	e.Reset(p.Width)
	drain := func() (err error) {
		if len(e.Out) >= 64<<10 {
			_, err = w.Write(e.Out)
			e.Out = e.Out[:0]
		}
		return err
	}
	var err error
	if p.isFax() && !p.tiled {
		err = s.faxRows(func(row ccitt.Row) error {
			e.AddFrom(&s.decoder, row)
			return drain()
		})
	} else {
		var row ccitt.Row
		err = p.Rows(func(packed []byte) error {
			if p.Model == BlackIsZero && !p.isFax() { // the codes suit ink as the black runs
				for i := range packed {
					packed[i] ^= 0xff
				}
			}
			row = row[:0].Scan(packed, p.Width)
			e.Add(row)
			return drain()
		})
	}
	if err != nil {
		return err
	}
	e.Close()
	_, err = w.Write(e.Out)
	return err
}

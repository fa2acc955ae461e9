package tiff2pdf

import (
	"errors"
	"fmt"
	"math"

	"example.com/drover/functions/internal/tiff2pdf/ocr"
	"example.com/drover/functions/internal/tiff2pdf/pdf"
	"example.com/drover/functions/mr"
)

// layOut returns pages that have the scans in their order.
func (c *converter) layOut(scans []*scan) []page {
	placements := make([]pdf.Placement, len(scans))
	for i, s := range scans {
		placements[i] = s.Placement
	}
	if c.columns {
		return inColumns(placements)
	}
	return ownPages(placements)
}

// A leaf is a page, and what is known of each scan on it.
type leaf struct {
	page
	number int // from 1
	from   []*scan
	texts  []*ocr.Text // if the scans were read
}

// finish writes the pages of the PDFs, and the other companions.
func (c *converter) finish() error {
	d := c.doc
	sidecars := newSidecars(d, c.columns)
	rest := c.scans
	for i, p := range c.layOut(c.scans) {
		l := leaf{page: p, number: i + 1, from: rest[:len(p.scans)]}
		if rest, d.Pages = rest[len(p.scans):], l.number; c.reading != nil {
			if err := c.addText(&l); err != nil {
				return err
			}
			sidecars.add(&l)
		}
		if !d.Current && c.master.Page(p.width, p.height, p.scans) {
			d.Repairs = append(d.Repairs, fmt.Sprintf("enlarged page %d of the PDF to the least size that PDF/A allows", l.number))
		}
		if d.Companion(accessExt) != nil {
			for k, s := range l.from {
				p.scans[k].Image = s.access
			}
			c.access.Page(p.width, p.height, p.scans)
		}
		clear(p.scans) // which frees their words
	}
	meta := c.metadata()
	errs := []error{sidecars.close()}
	if !d.Current {
		errs = append(errs, c.master.Close(meta))
	}
	if d.Companion(accessExt) != nil {
		errs = append(errs, c.access.Close(meta))
	}
	if c.thumbnail != nil {
		errs = append(errs, c.thumbnail.write(d.Companion(thumbnailExt)))
	}
	return errors.Join(errs...)
}

// addText gives a leaf's scans their words, and lists those.
func (c *converter) addText(l *leaf) error {
	entry, confidence := mr.PageOCR{Page: l.number, Languages: c.languages}, 0
	for i, s := range l.from {
		text, err := ocr.Unpack(s.text)
		if err != nil {
			return scanError{s, err}
		}
		if !c.doc.Current {
			c.master.Record(s.text)
		}
		l.texts, l.scans[i].Words = append(l.texts, text), layer(text, s.Width, s.Height)
		words, sum := text.Tally()
		entry.Engine, entry.Words, confidence = text.Engine, entry.Words+words, confidence+sum
	}
	entry.Confidence = math.Round(10*float64(confidence)/float64(max(entry.Words, 1))) / 10
	c.doc.OCR = append(c.doc.OCR, entry)
	return nil
}

package tiff2pdf

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"strings"

	"example.com/drover/functions/internal/tiff2pdf/pdf"
	"example.com/drover/functions/internal/tiff2pdf/picture"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/tiff"
)

// A converter makes one document after another. Images go out as they are read;
// only their sizes and words wait for the layout.
type converter struct {
	settings
	task           *mr.Task
	master, access pdf.Writer
	file           []byte

	doc       *mr.Document
	scans     []*scan
	plan      survey
	reading   *reading   // if text is wanted
	thumbnail *thumbnail // if one is
}

// A scan is what is kept of one page of a file.
type scan struct {
	pdf.Placement             // of its image in the master
	file, number  int         // which of the document's files has it, and as which page
	pixels        image.Point // as stored
	access        pdf.Ref
	text          []byte // a packed ocr.Text
}

// A survey is the layout of a document whose pixels are yet to be read.
type survey struct {
	scans []*scan
	pages []page
}

func (c *converter) document(d *mr.Document) (err error) {
	if d.HadOCR && c.languages == "" && !c.dropsText {
		return workerError{mr.Fatal(fmt.Errorf("%s has a text layer, which this job would remove: give --ocr as before to keep it, or --ocr %s", d.Name, noOCR))}
	}
	ctx, cancel := context.WithCancel(c.task.Context())
	c.doc, c.scans, c.plan, c.reading, c.thumbnail = d, nil, survey{}, nil, nil
	defer func() {
		cancel()
		c.reading.abandon()
	}()
	if err = c.start(ctx); err == nil {
		err = c.convert(ctx)
	}
	if fault, ok := errors.AsType[scanError](err); ok {
		_, _ = d.Local(fault.scan.file) // which is then blamed
	}
	return err
}

func (c *converter) start(ctx context.Context) (err error) {
	d := c.doc
	c.master.Reset(cancellable{ctx, d})
	if w := d.Companion(accessExt); w != nil {
		c.access.Reset(w)
	}
	if c.languages == "" && len(d.Companions) == 0 {
		return nil
	}
	for i := range d.Files {
		_, err := c.eachPage(i, func(n int, p *tiff.Page) error {
			c.plan.scans = append(c.plan.scans, c.measure(p, i, n))
			return nil
		})
		if err != nil {
			return err
		}
	}
	if c.plan.pages = c.layOut(c.plan.scans); d.Companion(thumbnailExt) != nil {
		c.thumbnail = newThumbnail(c.plan, c.settings.thumbnail)
	}
	if onlyThumbnail := d.Current && len(d.Companions) == 1 && c.thumbnail != nil; c.languages != "" && !onlyThumbnail {
		c.reading, err = c.newReading()
	}
	return err
}

func (c *converter) convert(ctx context.Context) error {
	d := c.doc
	for i, file := range d.Files {
		label := ""
		if len(d.Files) > 1 {
			label = file.Name + ": "
		}
		masks, err := c.eachPage(i, func(n int, p *tiff.Page) error {
			err := c.add(ctx, p, i, n)
			for _, repair := range p.Repairs {
				d.Repairs = append(d.Repairs, fmt.Sprintf("%spage %d: %s", label, n, repair))
			}
			return err
		})
		if err != nil {
			return err
		}
		if masks > 0 {
			d.Repairs = append(d.Repairs, label+"left out a transparency mask that is stored as a separate image")
		}
		if c.plan.scans == nil && !c.columns {
			d.Advance(len(c.scans), float64(i+1)/float64(len(d.Files)))
		}
	}
	if err := c.reading.collect(true); err != nil {
		return err
	}
	return c.finish()
}

// advance shows that some of the surveyed scans are done.
func (c *converter) advance(scans int) {
	if all := len(c.plan.scans); all > 0 {
		c.doc.Advance(scans*len(c.plan.pages)/all, float64(scans)/float64(all))
	}
}

func (c *converter) measure(p *tiff.Page, file, number int) *scan {
	x, y := resolution(p, c.dpi)
	width, height := 72*float64(p.Width)/x, 72*float64(p.Height)/y
	if p.Orientation >= 5 {
		width, height = height, width
	}
	return &scan{Placement: pdf.Placement{Width: width, Height: height, Orientation: p.Orientation}, file: file, number: number, pixels: image.Pt(p.Width, p.Height)}
}

// inches returns the scan's sides, across and down as it is stored.
func (s *scan) inches() (x, y float64) {
	if s.Orientation >= 5 {
		return s.Height / 72, s.Width / 72
	}
	return s.Width / 72, s.Height / 72
}

// A product is something that is made of a scan's pixels: the scaler that takes
// them, if it needs any, and what is done once it has them.
type product struct {
	scaler *picture.Scaler
	finish func() error
}

// add converts a page. It is decoded at most once for all that is made of it.
func (c *converter) add(ctx context.Context, p *tiff.Page, file, number int) (err error) {
	s := c.measure(p, file, number)
	var products []product
	if c.doc.Companion(accessExt) != nil {
		products = append(products, c.accessImage(p, s))
	}
	if c.thumbnail != nil && len(c.scans) < len(c.thumbnail.scans) {
		products = append(products, c.thumbnail.part(p, len(c.scans)))
	}
	if c.reading != nil {
		products = append(products, c.reading.sheet(ctx, p, s))
	}
	c.scans = append(c.scans, s)
	from := &source{Page: p, watch: feed(p, products)}
	if !c.doc.Current {
		if s.Image, err = writeImage(&c.master, from); err != nil {
			return err
		}
	}
	if err := from.finish(); err != nil {
		return err
	}
	for _, product := range products {
		if err := product.finish(); err != nil {
			return err
		}
	}
	if c.reading == nil {
		c.advance(len(c.scans))
	}
	return ctx.Err()
}

func feed(p *tiff.Page, products []product) func(row []byte) {
	var scalers []*picture.Scaler
	for _, product := range products {
		if product.scaler != nil {
			scalers = append(scalers, product.scaler)
		}
	}
	if scalers == nil {
		return nil
	}
	return picture.Feed(p, scalers...)
}

// metadata returns what the document's columns in a manifest say of it.
func (c *converter) metadata() pdf.Metadata {
	fields := c.doc.Fields
	meta := pdf.Metadata{Title: fields["title"], Identifier: fields["identifier"]}
	if text := strings.TrimSpace(fields["date"]); text != "" {
		var err error
		if meta.Date, err = isoDate(text); err != nil {
			meta.DateText = text
			c.doc.Repairs = append(c.doc.Repairs, fmt.Sprintf("the date %q %v; kept it as text", text, err))
		}
	}
	return meta
}

// cancellable stops a long conversion at its next write.
type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}

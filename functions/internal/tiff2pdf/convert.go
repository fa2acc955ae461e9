package tiff2pdf

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/drover/functions/internal/tiff2pdf/pdf"
	"example.com/drover/functions/tiff"
)

// A converter makes one document after another: start, add for each file, then
// finish. Images go out as they are read; only their sizes wait for the layout.
type converter struct {
	dpi     float64
	columns bool

	out     pdf.Writer
	scans   []pdf.Placement
	repairs []string
	file    []byte
}

func (c *converter) start(w io.Writer) {
	c.out.Reset(w)
	c.scans, c.repairs = c.scans[:0], nil
}

// add converts the pages of a file. Its repairs begin with label.
func (c *converter) add(r io.ReaderAt, size int64, label string) error {
	f, err := tiff.Open(r, size)
	if err != nil {
		return err
	}
	for n := 1; ; n++ {
		p, err := f.Next()
		if errors.Is(err, io.EOF) {
			if n == 1 {
				return errors.New("the file has no pages; thumbnails and masks do not count")
			}
			if f.Masks > 0 {
				c.repairs = append(c.repairs, label+"left out a transparency mask that is stored as a separate image")
			}
			return nil
		}
		if err == nil {
			err = c.addPage(p)
		}
		if err != nil {
			return fmt.Errorf("page %d: %w", n, err)
		}
		for _, repair := range p.Repairs {
			c.repairs = append(c.repairs, fmt.Sprintf("%spage %d: %s", label, n, repair))
		}
	}
}

func (c *converter) addPage(p *tiff.Page) error {
	image, err := writeImage(&c.out, p)
	if err != nil {
		return err
	}
	x, y := resolution(p, c.dpi)
	width, height := 72*float64(p.Width)/x, 72*float64(p.Height)/y
	if p.Orientation >= 5 {
		width, height = height, width
	}
	c.scans = append(c.scans, pdf.Placement{Image: image, Width: width, Height: height, Orientation: p.Orientation})
	return nil
}

// finish lays out the pages and returns their number. fields are the
// document's columns in a manifest.
func (c *converter) finish(fields map[string]string) (int, error) {
	layout := ownPages
	if c.columns {
		layout = inColumns
	}
	pages := layout(c.scans)
	for i, p := range pages {
		if c.out.Page(p.width, p.height, p.scans) {
			c.repairs = append(c.repairs, fmt.Sprintf("enlarged page %d of the PDF to the least size that PDF/A allows", i+1))
		}
	}
	meta := pdf.Metadata{Title: fields["title"], Identifier: fields["identifier"]}
	if text := strings.TrimSpace(fields["date"]); text != "" {
		var err error
		if meta.Date, err = isoDate(text); err != nil {
			meta.DateText = text
			c.repairs = append(c.repairs, fmt.Sprintf("the date %q %v; kept it as text", text, err))
		}
	}
	return len(pages), c.out.Close(meta)
}

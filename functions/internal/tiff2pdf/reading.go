package tiff2pdf

import (
	"context"
	"errors"
	"image"
	"math"
	"os"

	"example.com/drover/functions/internal/tiff2pdf/ocr"
	"example.com/drover/functions/internal/tiff2pdf/pdf"
	"example.com/drover/functions/internal/tiff2pdf/picture"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/tiff"
)

// reused is the note that counts the scans whose words were in an earlier PDF.
const reused = mr.Note + "scans whose text was kept from the earlier PDFs"

// A reading finds the text of a document's scans, several at a time.
type reading struct {
	ocr.Reader
	c       *converter
	known   map[string][]byte // the texts in the document's earlier PDF, packed, by key
	pending []pendingScan
	done    int
}

type pendingScan struct {
	*ocr.Reading
	scan *scan
	key  string
}

func (c *converter) newReading() (*reading, error) {
	dir, err := c.task.TempDir()
	if err != nil {
		return nil, workerError{err}
	}
	t := c.task
	r := &reading{c: c, known: map[string][]byte{}, Reader: ocr.Reader{
		Languages: c.languages, Env: t.Env, Slots: t.Slots, Dir: dir, Timeout: t.Timeout, Alive: t.Progress,
	}}
	if !c.doc.HadOCR {
		return r, nil
	}
	path, err := c.doc.Earlier()
	if err != nil || path == "" {
		return r, err
	}
	// Whatever cannot be had from there is read again.
	file, err := os.Open(path)
	if err != nil {
		return r, nil //nolint:nilerr // as said
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		for _, packed := range pdf.Records(file, info.Size()) {
			if text, err := ocr.Unpack(packed); err == nil {
				r.known[text.Key] = packed
			}
		}
	}
	return r, nil
}

// sheet has a scan read: upright, with square pixels, and as fine as Tesseract can take it.
func (r *reading) sheet(ctx context.Context, p *tiff.Page, s *scan) product {
	across, down := s.inches()
	x, y := float64(p.Width)/across, float64(p.Height)/down
	dpi := min(max(x, y), finest(across, down, ocr.MaxSide, ocr.MaxPixels))
	size := s.pixels
	if min(x, y) < dpi*0.98 || max(x, y) > dpi { // a slight stretch is not worth the blur
		size = pixelsAt(across, down, dpi)
	}
	// Tesseract reads a fax better with its rows repeated than with them blended.
	var scaler *picture.Scaler
	ink := picture.IsInk(p) && size.X >= p.Width && size.Y >= p.Height
	if ink {
		scaler = picture.NewStretcher(s.pixels, size)
	} else {
		scaler = picture.NewScaler(s.pixels, size, false)
	}
	return product{scaler, func() error {
		sheet := ocr.Sheet{Picture: scaler.Picture().Upright(p.Orientation), DPI: dpi, Ink: ink}
		key := sheet.Key(r.Languages)
		if s.text = r.known[key]; s.text != nil {
			r.done++
			r.c.task.Count(reused, 1)
			return r.collect(false)
		}
		started, err := r.Start(ctx, sheet)
		if err != nil {
			return workerError{err}
		}
		r.pending = append(r.pending, pendingScan{started, s, key})
		return r.collect(false)
	}}
}

// finest returns the highest resolution at which some inches keep within limits on pixels.
func finest(across, down, side, pixels float64) float64 {
	return min(side/max(across, down), math.Sqrt(pixels/(across*down)))
}

func pixelsAt(across, down, dpi float64) image.Point {
	return image.Pt(max(int(math.Round(across*dpi)), 1), max(int(math.Round(down*dpi)), 1))
}

// collect takes the texts that are ready or, with all, waits for each.
func (r *reading) collect(all bool) error {
	for r != nil {
		if r.c.advance(r.done); len(r.pending) == 0 {
			break
		}
		next := r.pending[0]
		select {
		case <-next.Done:
		default:
			if !all {
				return nil
			}
			<-next.Done
		}
		if errors.As(next.Err, new(ocr.Unreadable)) {
			return scanError{next.scan, next.Err}
		} else if next.Err != nil {
			return workerError{next.Err}
		}
		next.Text.Key = next.key
		next.scan.text, r.pending[0] = next.Text.Pack(), pendingScan{}
		r.pending, r.done = r.pending[1:], r.done+1
	}
	return nil
}

// abandon waits for what was begun, whose context must have ended.
func (r *reading) abandon() {
	if r != nil {
		for _, p := range r.pending {
			<-p.Done
		}
	}
}

package tiff2pdf

import (
	"slices"

	"example.com/drover/functions/internal/tiff2pdf/pdf"
)

// A page is a size in points and the scans on it.
type page struct {
	width, height float64
	scans         []pdf.Placement
}

// ownPages gives each scan a page of its own size.
func ownPages(scans []pdf.Placement) []page {
	pages := make([]page, len(scans))
	for i, s := range scans {
		pages[i] = page{s.Width, s.Height, scans[i : i+1]}
	}
	return pages
}

// The sheet on which columns are set, in points: US Letter with half-inch margins.
const (
	sheetWidth  = 612
	sheetHeight = 792
	margin      = 36
	gutter      = 12 // between columns
	leading     = 6  // between the scans in a column
)

// inColumns sets scans at their own size, in order, down one column after
// another. A scan much wider than most, such as a headline, goes across the
// page below all that came before it. No scan is cut: a page grows instead.
func inColumns(scans []pdf.Placement) []page {
	widths := make([]float64, len(scans))
	for i, s := range scans {
		widths[i] = s.Width
	}
	slices.Sort(widths)
	usual := widths[(len(widths)-1)/2]
	f := flow{width: max(sheetWidth, widths[len(widths)-1]+2*margin)}
	for _, w := range widths {
		if w <= 1.25*usual {
			f.column = w
		}
	}
	f.newPage()
	for _, s := range scans {
		if s.Width > f.column {
			f.across(s)
		} else {
			f.down(s)
		}
	}
	return f.pages
}

// A flow fills pages with bands of columns.
type flow struct {
	width, column float64 // of every page, and of every column
	pages         []page

	top       float64 // of the current band
	x, y      float64 // where its next scan goes
	bottom    float64 // below everything on the page
	firstBand bool
}

func (f *flow) newPage() {
	f.pages = append(f.pages, page{width: f.width, height: sheetHeight})
	f.top, f.x, f.y, f.bottom, f.firstBand = margin, margin, margin, margin, true
}

func (f *flow) fits(s pdf.Placement, y float64) bool {
	return y+s.Height+margin <= f.pages[len(f.pages)-1].height
}

func (f *flow) across(s pdf.Placement) {
	f.firstBand = f.firstBand && f.bottom == f.top
	if f.bottom > margin && !f.fits(s, f.bottom) {
		f.newPage()
	}
	f.x, f.y = margin, f.bottom
	f.place(s)
	f.top = f.y
}

func (f *flow) down(s pdf.Placement) {
	if !f.fits(s, f.y) && f.y > f.top {
		if f.x, f.y = f.x+f.column+gutter, f.top; f.x+f.column+margin > f.width {
			f.newPage()
		}
	}
	// A tall scan stays with the headline above it, and the page grows.
	if !f.fits(s, f.y) && (!f.firstBand || f.top > sheetHeight/2) {
		f.newPage()
	}
	f.place(s)
}

func (f *flow) place(s pdf.Placement) {
	p := &f.pages[len(f.pages)-1]
	s.X, s.Y = f.x, f.y
	p.scans, p.height = append(p.scans, s), max(p.height, s.Y+s.Height+margin)
	f.y += s.Height + leading
	f.bottom = max(f.bottom, f.y)
}

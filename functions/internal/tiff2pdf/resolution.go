package tiff2pdf

import "example.com/drover/functions/tiff"

// The range of --dpi.
const (
	minDPI = 1
	maxDPI = 100_000
)

// maxStretch is how much longer than wide a pixel may be. A fax's is twice as
// long, and some scanners' four times.
const maxStretch = 4.1

func within(v, low, high float64) bool { return v >= low && v <= high }

// resolution returns a page's dots per inch, across and down as stored.
func resolution(p *tiff.Page, fallback float64) (x, y float64) {
	x, y = p.XRes*p.PerInch, p.YRes*p.PerInch
	switch {
	case believable(p.Width, p.Height, x, y):
		return x, y
	case x > 0 && y > 0:
		p.Repair("a resolution of %.6g by %.6g dpi cannot be true; took %g dpi", x, y, fallback)
	default:
		p.Repair("no usable resolution; took %g dpi", fallback)
	}
	// Without a unit, the two numbers still give the shape of a pixel.
	if shape := p.YRes / p.XRes; p.PerInch == 0 && within(shape, 1/maxStretch, maxStretch) {
		return fallback, fallback * shape
	}
	return fallback, fallback
}

// believable reports whether some real sheet or film could have given an image at a resolution.
func believable(width, height int, x, y float64) bool {
	between := func(low, high float64) bool { return within(x, low, high) && within(y, low, high) }
	across, down := float64(width)/x, float64(height)/y // in inches
	switch {
	case !between(20, maxDPI) || !within(y/x, 1/maxStretch, maxStretch):
		return false
	case between(50, 10_000): // a scroll may have any length, but nothing is wider than a wall map
		return min(across, down) <= 200
	}
	// An unusual resolution must at least give a usual size: from a microfiche's frame to a poster.
	return within(max(across, down), 0.125, 100)
}

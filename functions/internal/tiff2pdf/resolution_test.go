package tiff2pdf

import (
	"math"
	"testing"

	"example.com/drover/functions/tiff"
)

func TestOnlyPossibleResolutionsAreBelieved(t *testing.T) {
	for name, c := range map[string]struct {
		width, height int
		x, y, perInch float64
		believed      bool
	}{
		"fax":                     {1728, 1078, 204, 98, 1, true},
		"broadsheet":              {1700, 2200, 72, 72, 1, true},
		"wall map":                {14000, 10000, 72, 72, 1, true},
		"the same in centimetres": {14000, 10000, 28.35, 28.35, 2.54, true},
		"coarse poster":           {900, 1200, 25, 25, 1, true},
		"well log":                {1700, 400_000, 200, 200, 1, true},
		"microfilm":               {3600, 5400, 4000, 4000, 1, true},
		"microfiche":              {2550, 3300, 14_400, 14_400, 1, true},
		"one letter":              {20, 30, 600, 600, 1, true},

		"placeholder":             {2550, 3300, 1, 1, 1, false},
		"on a clipping":           {60, 40, 1, 1, 1, false},
		"one a centimetre":        {2550, 3300, 1, 1, 2.54, false},
		"ten":                     {600, 400, 10, 10, 1, false},
		"centimetres as inches":   {2550, 3300, 28.35, 28.35, 1, false},
		"a sheet of ten metres":   {30_000, 30_000, 72, 72, 1, false},
		"placeholder down":        {2550, 3300, 300, 1, 1, false},
		"unlike axes":             {2550, 3300, 60, 600, 1, false},
		"one axis":                {2550, 3300, 200, 0, 1, false},
		"the greatest short":      {2550, 3300, 65_535, 65_535, 1, false},
		"metres as centimetres":   {2550, 3300, 11_811, 11_811, 2.54, false},
		"the greatest long":       {2550, 3300, math.MaxUint32, math.MaxUint32, 1, false},
		"negative":                {2550, 3300, -200, -200, 1, false},
		"divided by zero":         {2550, 3300, math.Inf(1), math.NaN(), 1, false},
		"the same, with no units": {2550, 3300, math.Inf(1), math.Inf(1), 0, false},
	} {
		p := &tiff.Page{Width: c.width, Height: c.height, XRes: c.x, YRes: c.y, PerInch: c.perInch}
		wantX, wantY := 300.0, 300.0
		if c.believed {
			wantX, wantY = c.x*c.perInch, c.y*c.perInch
		}
		if x, y := resolution(p, 300); x != wantX || y != wantY || (p.Repairs == nil) != c.believed {
			t.Errorf("%s: %g by %g dpi, with repairs %q", name, x, y, p.Repairs)
		}
	}
}

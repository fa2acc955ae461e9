package tiff2pdf

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"example.com/drover/functions/internal/tiff2pdf/pdf"
)

func TestColumnsGoDownThenAcross(t *testing.T) {
	scans := []pdf.Placement{{Width: 500, Height: 54}}
	for _, height := range []float64{400, 200, 300, 650, 100} {
		scans = append(scans, pdf.Placement{Width: 160, Height: height})
	}
	var got [][3]float64
	for i, p := range inColumns(scans) {
		for _, s := range p.scans {
			got = append(got, [3]float64{float64(i), s.X, s.Y})
		}
	}
	want := [][3]float64{{0, 36, 36}, {0, 36, 96}, {0, 36, 502}, {0, 208, 96}, {0, 380, 96}, {1, 36, 36}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("page, x and y = %v, want %v", got, want)
	}
}

func TestColumnsKeepEveryScanWholeAndInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		scans := make([]pdf.Placement, 1+random.IntN(15))
		for i := range scans {
			scans[i] = pdf.Placement{Image: pdf.Ref(i), Width: 150 + 10*random.Float64(), Height: 1 + 300*random.ExpFloat64()}
			if random.IntN(4) == 0 {
				scans[i].Width = 1 + 900*random.Float64()
			}
		}
		next := 0
		for _, p := range inColumns(scans) {
			if len(p.scans) == 0 {
				t.Fatalf("an empty page for %v", scans)
			}
			for i, s := range p.scans {
				if want := scans[next]; s.Image != want.Image || s.Width != want.Width || s.Height != want.Height {
					t.Fatalf("scan %d is %v, want %v", next, s, want)
				}
				next++
				if s.X < margin || s.Y < margin || s.X+s.Width > p.width-margin+1e-9 || s.Y+s.Height > p.height-margin+1e-9 {
					t.Fatalf("%v is outside the margins of %v", s, p)
				}
				for _, before := range p.scans[:i] {
					if s.X < before.X+before.Width && s.Y < before.Y+before.Height {
						t.Fatalf("%v is neither right of nor below %v", s, before)
					}
				}
			}
		}
		if next != len(scans) {
			t.Fatalf("%d of %d scans placed", next, len(scans))
		}
	}
}

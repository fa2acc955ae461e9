package ocr

import (
	"reflect"
	"testing"
)

const page = `<div class='ocr_page' title='image "a;b"; bbox 0 0 90 40'><div class='ocr_carea'><p class='ocr_par' dir='rtl' title="bbox 1 2 80 30">
<span class='ocr_header' title="bbox 1 2 80 30; baseline 0.01 -6; x_size 27.6; x_descenders 5">
<span class='ocrx_word' title='bbox 1 2 30 30; x_wconf 91'><em>&lt;a&amp;` + "\u200e\x01" + `</em></span>
<span class='ocrx_word' title='bbox 40 2 80 30; x_wconf 95'> </span></span></p></div></div>`

func TestParsePage(t *testing.T) {
	box := Box{1, 2, 80, 30}
	want := []Paragraph{{box, true, []Line{{Box: box, Size: 28, Foot: -1, Slope: 0.01, Words: []Word{{"<a&", Box{1, 2, 30, 30}, 91}}}}}}
	if got, err := parsePage([]byte(page)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v", got, err)
	}
}

// Whatever is parsed can be kept in a PDF, and had back.
func FuzzParsePage(f *testing.F) {
	f.Add([]byte(page))
	f.Fuzz(func(t *testing.T, hocr []byte) {
		paragraphs, _ := parsePage(hocr)
		want := &Text{Width: 1, Height: 1, Paragraphs: paragraphs}
		if got, err := Unpack(want.Pack()); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v, %v", got, err)
		}
	})
}

package pdf

import (
	"bytes"
	"slices"
	"testing"

	"golang.org/x/image/font/sfnt"
)

func withRecords(t testing.TB, records ...[]byte) []byte {
	var file bytes.Buffer
	var w Writer
	w.Reset(&file)
	for _, r := range records {
		w.Record(r)
	}
	if err := w.Close(Metadata{Title: "/DROV_Words[1 0 R]"}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestRecordsAreFoundAgain(t *testing.T) {
	for _, want := range [][][]byte{nil, {[]byte("one"), []byte("\nendstream\n%%EOF\n")}} {
		file := withRecords(t, want...)
		if got := Records(bytes.NewReader(file), int64(len(file))); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(withRecords(f, []byte("one"), []byte("two")))
	f.Fuzz(func(t *testing.T, file []byte) {
		if got := slices.Concat(Records(bytes.NewReader(file), int64(len(file)))...); len(got) > len(file) {
			t.Errorf("%d bytes of records in a file of %d", len(got), len(file))
		}
	})
}

func TestTheFontIsSound(t *testing.T) {
	f, err := sfnt.Parse(trueType())
	if err != nil {
		t.Fatal(err)
	}
	outline, err := f.LoadGlyph(nil, 1, 1000<<6, nil)
	if box := outline.Bounds(); err != nil || box.Min.Y.Round() != -ascent || box.Max.Y.Round() != descent || box.Max.X.Round() != glyphWidth {
		t.Errorf("the glyph covers %v, %v", box, err)
	}
	if sum := checksum(trueType()); sum != 0xb1b0afba {
		t.Errorf("the checksum is %x", sum)
	}
}

package tiff2pdf

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/internal/tiff2pdf/pdf"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/functions/tiff"
	tt "example.com/drover/functions/tiff/tifftest"
)

// attempt converts one file, or says why it is rejected.
func attempt(options mr.Options, file []byte) ([]byte, error) {
	result, err := mrtest.Run(Function, mrtest.Job{Options: options, Inputs: []mrtest.File{{Name: "a.tif", Data: string(file)}}})
	if err != nil {
		panic(err) // no file may fail its job
	}
	if len(result.Rejects) > 0 {
		return nil, errors.New(result.Rejects[0].Reason)
	}
	return []byte(result.Documents["a.pdf"].Data), nil
}

func TestReasons(t *testing.T) {
	gray := tt.Raw(wide, high, 8, 1, 1, slope)
	with := func(tags tt.Tags, segments ...[]byte) []byte { return tt.Encode(gray.With(tags, segments...)) }
	fax, picture := tt.Tags{tt.Compression: 4, tt.BitsPerSample: 1}, photo(0, high, 90)
	colour := tt.Raw(wide, high, 8, 3, 6, slope).With(tt.Tags{tt.Compression: 7})
	circle, two := with(nil), tt.Encode(gray, gray)
	copy(circle[len(circle)-4:], circle[4:8])
	for want, file := range map[string][]byte{
		"the file is empty":                 nil,
		"not a TIFF file: it holds a JPEG":  picture,
		`it begins with "<html>"`:           []byte("<html>"),
		"has no pages":                      with(tt.Tags{tt.SubfileType: 1}),
		"runs in a circle":                  circle,
		"page 2: image directory: the file": two[:len(two)-20],
		"over the limit of 1000000000":      with(tt.Tags{tt.Width: 40_000, tt.Height: 40_000}),
		"would have to be held":             with(tt.Tags{tt.Width: 30_000, tt.Height: 30_000, tt.TileWidth: 16_000, tt.TileLength: 30_000}, []byte{1}, []byte{1}),
		"the same bytes over and over":      with(tt.Tags{tt.Height: 9000, tt.RowsPerStrip: 1, tt.StripOffsets: slices.Repeat([]int{8}, 9000), tt.StripByteCounts: slices.Repeat([]int{200_000}, 9000), tt.ICCProfile: make([]byte, 200_000)}),
		"34712 (JPEG 2000)":                 with(tt.Tags{tt.Compression: 34712}),
		"floating-point":                    with(tt.Tags{tt.SampleFormat: 3}),
		"32 bits a sample":                  with(tt.Tags{tt.BitsPerSample: 32}),
		"black cannot be told from white":   with(tt.Tags{tt.Photometric: nil}),
		"the palette is missing":            with(tt.Tags{tt.Photometric: 3}),
		"needs 6 strips or tiles, and 1":    with(tt.Tags{tt.RowsPerStrip: 10}),
		"more strips or tiles are listed":   with(nil, gray.Segments[0], gray.Segments[0]),
		"strip 2 of 2: it was never":        with(tt.Tags{tt.RowsPerStrip: 30}, gray.Segments[0], nil),
		"strip 1 of 1: the file is cut":     with(tt.Tags{tt.StripByteCounts: 99_999}),
		"strip 1 of 1: the data is cut":     with(nil, gray.Segments[0][1:]),
		"row 51: the coded page ends":       with(fax, group4(50)),
		"decodes to more than the image":    with(fax, group4(high+1)),
		"the CCITT data is cut short":       with(fax, group4(high)[:200]),
		"row 5: the row is shorter":         tt.Encode(group3("-----"+strings.Repeat("=", high-5), false)),
		"the JPEG data is cut short":        tt.Encode(colour.With(nil, picture[:len(picture)-40])),
		"JPEG data is 83 by 20 pixels":      tt.Encode(colour.With(nil, photo(0, 20, 90))),
		"has 3 components, not 1":           with(tt.Tags{tt.Compression: 7}, picture),
	} {
		if _, err := attempt(nil, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestABadFileFailsOnlyItsDocument(t *testing.T) {
	good := string(tt.Encode(tt.Raw(wide, high, 8, 1, 1, slope)))
	result, err := mrtest.Run(Function, mrtest.Job{Options: mr.Options{"group": {"folder"}}, MaxRejects: 1, Inputs: []mrtest.File{
		{Name: "a/1.tif", Data: good}, {Name: "a/2.tif", Data: good[:999]}, {Name: "b/1.TIFF", Data: good}}})
	if err != nil || len(result.Documents) != 1 || len(result.Rejects) != 1 || result.Rejects[0].File != "a/2.tif" {
		t.Fatalf("error %v, %d documents, rejects %v", err, len(result.Documents), result.Rejects)
	}
	if result.Documents["b.pdf"].Data != convert(t, nil, nil, []byte(good)).Data {
		t.Error("the rejected document left a trace in the next")
	}
}

// pagesOf is a quick attempt, without the engine.
func pagesOf(file []byte) ([]byte, error) {
	var out bytes.Buffer
	quick.master.Reset(&out)
	_, err := readPages(bytes.NewReader(file), int64(len(file)), func(n int, p *tiff.Page) (err error) {
		s := quick.measure(p, 0, n)
		s.Image, err = writeImage(&quick.master, &source{Page: p})
		quick.master.Page(s.Width, s.Height, []pdf.Placement{s.Placement})
		return err
	})
	if err == nil {
		err = quick.master.Close(pdf.Metadata{})
	}
	return out.Bytes(), err
}

var quick = converter{settings: settings{dpi: 300}}

// A file that is cut anywhere, or has lost a stretch of any strip, is refused
// unless the PDF is the same as ever.
func TestDamageNeverPassesUnnoticed(t *testing.T) {
	bilevel, rgb := tt.Encode(tt.Raw(wide, high, 1, 1, 0, ink)), tt.Encode(tt.Raw(wide, 20, 8, 3, 2, slope))
	for args, file := range map[string][]byte{"-c g4": bilevel, "-c g4 -r 9": bilevel, "-c g3:2d": bilevel, "-c zip -r 9": rgb, "-c jpeg -r 16": rgb} {
		file = recode(t, file, args)
		want, err := pagesOf(file)
		if err != nil {
			t.Fatal(err)
		}
		for n := range file {
			if got, err := pagesOf(file[:n]); err == nil && !bytes.Equal(got, want) {
				t.Errorf("%s: cut to %d of %d bytes, it gives another PDF", args, n, len(file))
			}
		}
		if strings.Contains(args, "jpeg") {
			continue // in which zeros are valid codes
		}
		for at := 8; at < len(file)/2; at += 5 {
			damaged := slices.Clone(file)
			clear(damaged[at : at+16])
			if got, err := pagesOf(damaged); err == nil && !bytes.Equal(got, want) {
				t.Errorf("%s: with zeros at byte %d, it gives another PDF", args, at)
			}
		}
	}
}

func FuzzConvert(f *testing.F) {
	for _, s := range allSamples() {
		if s.tiffcp == "" {
			f.Add(tt.Encode(s.image))
		}
	}
	options := mr.Options{"layout": {"columns"}, "thumbnail": {"32"}, "access-dpi": {"100"}}
	f.Fuzz(func(t *testing.T, file []byte) {
		if out, err := attempt(options, file); err == nil && !bytes.HasSuffix(out, []byte("%%EOF\n")) {
			t.Error("success with an unfinished PDF")
		}
	})
}

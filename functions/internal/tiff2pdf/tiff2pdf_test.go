package tiff2pdf

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	tt "example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/testenv"
)

func recode(t *testing.T, file []byte, args string) []byte {
	t.Helper()
	if args == "" {
		return file
	}
	file, err := tt.Recode(testenv.Need(t, "tiffcp"), file, strings.Fields(args)...)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// convert makes one document of the files, which must succeed.
func convert(t *testing.T, options mr.Options, fields map[string]string, files ...[]byte) mrtest.Document {
	t.Helper()
	job := mrtest.Job{Options: options, Documents: []mr.DocumentInfo{{Name: "a.pdf", Fields: fields}}}
	for i, data := range files {
		name := fmt.Sprintf("%d.tif", i)
		job.Inputs = append(job.Inputs, mrtest.File{Name: name, Data: string(data)})
		job.Documents[0].Files = append(job.Documents[0].Files, mr.FileInfo{Name: name})
	}
	result, err := mrtest.Run(Function, job)
	if err != nil || len(result.Rejects) > 0 {
		t.Fatalf("error %v, rejects %v", err, result.Rejects)
	}
	return result.Documents["a.pdf"]
}

func save(t *testing.T, dir string, d mrtest.Document) string {
	t.Helper()
	path := filepath.Join(dir, fmt.Sprintf("%x.pdf", sha256.Sum256([]byte(d.Data))))
	if err := os.WriteFile(path, []byte(d.Data), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func checkPixels(t *testing.T, d mrtest.Document, page, width, height int, s sample) {
	t.Helper()
	space, n := "rgb", 3
	if s.cmyk {
		space, n = "cmyk", 4
	}
	got, err := tt.Render(testenv.Need(t, "mutool"), save(t, t.TempDir(), d), page, width, height, space)
	if err != nil || len(got) != width*height*n {
		t.Fatalf("rendered %d samples: %v", len(got), err)
	}
	for i, level := range got {
		x, y := i/n%width, i/n/width
		if want := s.want(x, y, i%n); max(int(level)-want, want-int(level)) > s.slack {
			t.Fatalf("colour %d of pixel %d,%d is %d, want %d", i%n, x, y, level, want)
		}
	}
}

func allSamples() []sample {
	return slices.Concat(bilevelSamples(), toneSamples(), colourModelSamples(), jpegSamples(), codedSamples(), repairedSamples())
}

func TestPagesLookLikeTheirScans(t *testing.T) {
	for _, s := range allSamples() {
		t.Run(s.name, func(t *testing.T) {
			file := s.file(t)
			d := convert(t, nil, nil, file)
			if got := strings.Join(d.Repairs, "; "); d.Pages != 1 || !strings.Contains(got, s.repair) || s.repair == "" && got != "" {
				t.Errorf("%d pages with repairs %q, want one with %q", d.Pages, got, s.repair)
			}
			if _, image, _ := strings.Cut(d.Data, "/Subtype/Image"); !strings.HasPrefix(image[strings.Index(image, "/Filter"):], "/Filter/"+s.filter) {
				t.Errorf("the image is not stored as %s", s.filter)
			}
			if convert(t, nil, nil, file).Data != d.Data {
				t.Error("a second run gives other bytes")
			}
			checkPixels(t, d, 1, wide, high, s)
		})
	}
}

// Not every build of mutool can draw Lab, so this reads the samples back.
func TestLabSamplesAreKept(t *testing.T) {
	for _, c := range []struct{ model, bits, offset int }{{8, 8, 0x80}, {8, 16, 0x8000}, {9, 8, 0}} {
		d := convert(t, nil, nil, tt.Encode(tt.Raw(wide, high, c.bits, 3, c.model, grain(c.bits))))
		want := tt.Raw(wide, high, c.bits, 3, c.model, func(x, y, s int) int { return grain(c.bits)(x, y, s) + min(s, 1)*c.offset })
		got, err := exec.Command(testenv.Need(t, "mutool"), "show", "-b", save(t, t.TempDir(), d), "pages/1/Resources/XObject/I0").Output()
		if err != nil || !bytes.Equal(got, want.Segments[0]) || !strings.Contains(d.Data, "/ColorSpace[/Lab") {
			t.Errorf("%+v: other samples, or %v", c, err)
		}
	}
}

func TestRGBJPEGThatIsCalledYCbCr(t *testing.T) {
	file := recode(t, tt.Encode(tt.Raw(wide, high, 8, 3, 2, slope)), "-B -c jpeg:r:95 -r 64")
	const photometric = "\x01\x06\x00\x03\x00\x00\x00\x01\x00"
	d := convert(t, nil, nil, bytes.Replace(file, []byte(photometric+"\x02"), []byte(photometric+"\x06"), 1))
	if len(d.Repairs) != 1 {
		t.Errorf("repairs %q", d.Repairs)
	}
	checkPixels(t, d, 1, wide, high, sample{want: slope, slack: 9})
}

var oddFields = map[string]string{"title": "</x> & (Ça) \\ 新聞 😀\x00\xff\nendobj", "identifier": "<007>", "date": "1/2/1851"}

func TestOutputIsPDFA(t *testing.T) {
	t.Parallel()
	verapdf, dir := testenv.Need(t, "verapdf"), t.TempDir()
	var files [][]byte
	for _, s := range allSamples() {
		files = append(files, s.file(t))
	}
	gray := tt.Raw(wide, high, 8, 1, 1, slope)
	args := []string{"--flavour", "2b", "--format", "text", "--verbose"}
	for _, d := range []mrtest.Document{
		convert(t, nil, oddFields, files...),
		convert(t, mr.Options{"layout": {"columns"}}, map[string]string{"title": strings.Repeat("long ", 9000), "date": "May 1851"}, files...),
		convert(t, nil, map[string]string{"date": "1851-09-18"}, tt.Encode(gray)),
		convert(t, nil, nil, tt.Encode(tt.Raw(9, 9, 8, 4, 5, slope), tt.Raw(9, 9, 16, 3, 8, slope), tt.Raw(1, 1, 8, 1, 1, slope), tt.Raw(70000, 1, 1, 1, 0, ink))),
		convert(t, mr.Options{"dpi": {"1"}}, nil, tt.Encode(tt.Raw(900, 9, 1, 1, 0, ink).With(tt.Tags{tt.XResolution: nil}))),
	} {
		args = append(args, save(t, dir, d))
	}
	out, err := exec.Command(verapdf, args...).CombinedOutput()
	if err != nil || bytes.Count(out, []byte("PASS ")) != 5 {
		t.Errorf("veraPDF: %v\n%s", err, out)
	}
}

func TestOrientations(t *testing.T) {
	const right, bottom = wide - 1, high - 1
	for i, stored := range []func(x, y int) (int, int){
		func(x, y int) (int, int) { return x, y },
		func(x, y int) (int, int) { return right - x, y },
		func(x, y int) (int, int) { return right - x, bottom - y },
		func(x, y int) (int, int) { return x, bottom - y },
		func(x, y int) (int, int) { return y, x },
		func(x, y int) (int, int) { return y, bottom - x },
		func(x, y int) (int, int) { return right - y, bottom - x },
		func(x, y int) (int, int) { return right - y, x },
	} {
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			d := convert(t, nil, nil, tt.Encode(tt.Raw(wide, high, 8, 3, 2, slope).With(tt.Tags{tt.Orientation: i + 1})))
			width, height := wide, high
			if i >= 4 {
				width, height = high, wide
			}
			checkPixels(t, d, 1, width, height, sample{want: func(x, y, c int) int {
				x, y = stored(x, y)
				return slope(x, y, c)
			}})
		})
	}
}

func TestPageSizes(t *testing.T) {
	for _, c := range []struct {
		tags        tt.Tags
		box, repair string
	}{
		{nil, "[0 0 72 36]", ""},
		{tt.Tags{tt.XResolution: 200.0, tt.YResolution: 100.0}, "[0 0 108 108]", ""},
		{tt.Tags{tt.YResolution: 100.0, tt.Orientation: 6}, "[0 0 108 72]", ""},
		{tt.Tags{tt.ResolutionUnit: 3}, "[0 0 28.34646 14.17323]", ""},
		{tt.Tags{tt.XResolution: nil, tt.YResolution: nil}, "[0 0 144 72]", "took 150 dpi"},
		{tt.Tags{tt.XResolution: 0.0}, "[0 0 144 72]", "took 150 dpi"},
		{tt.Tags{tt.ResolutionUnit: 1, tt.XResolution: 2.0, tt.YResolution: 1.0}, "[0 0 144 144]", "took 150 dpi"},
		{tt.Tags{tt.XResolution: 1.0, tt.YResolution: 1.0}, "[0 0 144 72]", "1 by 1 dpi cannot be true; took 150 dpi"},
		{tt.Tags{tt.XResolution: 1.0, tt.YResolution: 1.0, tt.ResolutionUnit: 3}, "[0 0 144 72]", "2.54 by 2.54 dpi"},
		{tt.Tags{tt.YResolution: nil}, "[0 0 144 72]", "took 150 dpi"},
		{tt.Tags{tt.ResolutionUnit: 1, tt.YResolution: 10.0}, "[0 0 144 72]", "took 150 dpi"},
		{tt.Tags{tt.XResolution: 9000.0, tt.YResolution: 9000.0}, "[0 0 6 3]", "enlarged"},
	} {
		d := convert(t, mr.Options{"dpi": {"150"}}, nil, tt.Encode(tt.Raw(300, 150, 1, 1, 0, ink).With(c.tags)))
		repairs := strings.Join(d.Repairs, "; ")
		if !strings.Contains(d.Data, "/MediaBox"+c.box+"/Resources") || !strings.Contains(repairs, c.repair) || c.repair == "" && repairs != "" {
			t.Errorf("%v: repairs %q; want the box %s and %q", c.tags, repairs, c.box, c.repair)
		}
	}
}

func TestLongSheetKeepsItsSize(t *testing.T) {
	d := convert(t, nil, nil, tt.Encode(tt.Raw(90000, 150, 1, 1, 0, func(_, _, _ int) int { return 0 })))
	if !strings.Contains(d.Data, "/MediaBox[0 0 10800 18]/UserUnit 2/") || d.Repairs != nil {
		t.Errorf("another box, or repairs %q", d.Repairs)
	}
}

func TestPagesFollowInOrderWithoutThumbnails(t *testing.T) {
	flat := func(level int) tt.Image { return tt.Raw(wide, high, 8, 1, 1, func(_, _, _ int) int { return level }) }
	d := convert(t, nil, nil,
		tt.Encode(flat(0).With(tt.Tags{tt.SubfileType: 1}), flat(10), flat(20)),
		tt.Encode(flat(30), flat(0).With(tt.Tags{tt.SubfileType: 4})))
	if d.Pages != 3 || len(d.Repairs) != 1 || !strings.HasPrefix(d.Repairs[0], "1.tif: left out a transparency mask") {
		t.Fatalf("%d pages, repairs %q", d.Pages, d.Repairs)
	}
	for page := 1; page <= 3; page++ {
		checkPixels(t, d, page, wide, high, sample{want: func(_, _, _ int) int { return 10 * page }})
	}
}

func TestColumnsShowEachPixelOnce(t *testing.T) {
	clipping := tt.Encode(tt.Raw(200, 500, 1, 1, 0, ink).With(tt.Tags{tt.XResolution: 72.0, tt.YResolution: 72.0}))
	d := convert(t, mr.Options{"layout": {"columns"}}, nil, clipping, clipping, clipping)
	if d.Pages != 2 {
		t.Fatalf("%d pages", d.Pages)
	}
	checkPixels(t, d, 1, sheetWidth, sheetHeight, sample{want: func(x, y, _ int) int {
		if x, y = x-margin, y-margin; x < 0 || x >= 412 || x%212 >= 200 || y < 0 || y >= 500 {
			return 255
		}
		return 255 - 255*ink(x%212, y, 0)
	}})
}

func TestMetadataStaysText(t *testing.T) {
	d := convert(t, nil, oddFields, tt.Encode(tt.Raw(wide, high, 1, 1, 0, ink)))
	for _, want := range []string{">&lt;/x&gt; &amp; (Ça) \\ 新聞 😀 \ufffd endobj<", "<dc:identifier>&lt;007&gt;<", "<dc:coverage>1/2/1851<", "/Title<feff003c002f"} {
		if !strings.Contains(d.Data, want) {
			t.Errorf("the PDF lacks %q", want)
		}
	}
	if strings.Contains(d.Data, "dc:date") || len(d.Repairs) != 1 {
		t.Errorf("an ambiguous date was guessed, or not reported: %q", d.Repairs)
	}
}

func TestSoundDataIsCopied(t *testing.T) {
	fax, picture := group4(high), photo(0, high, 80)
	d := convert(t, nil, nil, tt.Encode(
		tt.Raw(wide, high, 1, 1, 0, ink).With(tt.Tags{tt.Compression: 4}, fax),
		tt.Raw(wide, high, 8, 3, 6, slope).With(tt.Tags{tt.Compression: 7}, picture)))
	if !strings.Contains(d.Data, string(fax)) || !strings.Contains(d.Data, string(picture[bytes.Index(picture, []byte("\xff\xda")):])) {
		t.Error("the stored data is not in the PDF")
	}
}

func TestBadOptions(t *testing.T) {
	for want, options := range map[string]mr.Options{"--dpi": {"dpi": {"0"}}, "give one": {"group": {"folder"}, "manifest": {"m.csv"}}} {
		if _, err := mrtest.Run(Function, mrtest.Job{Options: options}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", options, err)
		}
	}
}

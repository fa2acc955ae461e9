package tiff2pdf

import (
	"encoding/xml"
	"fmt"
	"image"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/image/font/gofont/goregular"

	"example.com/drover/functions/internal/tiff2pdf/ocr"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	tt "example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/testenv"
)

const (
	english = "A fire broke out in Broad Street last night, and the engines came quickly."
	short   = "The quick engines came from every ward"
)

func needLanguage(t *testing.T, language string) {
	t.Helper()
	list, _ := exec.Command(testenv.Need(t, "tesseract"), "--list-langs").Output()
	if !slices.Contains(strings.Fields(string(list)), language) {
		testenv.Missing(t, "tesseract-ocr-"+language)
	}
}

// A clipping is some print, as it is to be seen at 300 dpi.
type clipping struct {
	page  *image.Gray
	words []tt.Word
}

func clip(t *testing.T, font []byte, text string, rightToLeft bool) (c clipping) {
	t.Helper()
	var err error
	press := tt.Press{Font: font, Points: 11, Width: 720, Height: 300, Margin: 40, RightToLeft: rightToLeft}
	if c.page, c.words, err = press.Print(strings.Fields(text)); err != nil || len(c.words) != len(strings.Fields(text)) {
		t.Fatalf("printed %d words: %v", len(c.words), err)
	}
	return c
}

func (c clipping) file() []byte { return tt.Encode(tt.Ink(c.page)) }

// turned returns the clipping after a quarter turn against the clock.
func (c clipping) turned() clipping {
	w, h := c.page.Rect.Dx(), c.page.Rect.Dy()
	turned := clipping{page: image.NewGray(image.Rect(0, 0, h, w))}
	for i, level := range c.page.Pix {
		turned.page.Pix[(w-1-i%w)*h+i/w] = level
	}
	for _, word := range c.words {
		turned.words = append(turned.words, tt.Word{Text: word.Text, Ink: image.Rect(word.Ink.Min.Y, w-word.Ink.Max.X, word.Ink.Max.Y, w-word.Ink.Min.X)})
	}
	return turned
}

// at returns the words as they lie if the clipping's corner is some points from the page's.
func (c clipping) at(x, y float64) (words []tt.Word) {
	for _, word := range c.words {
		words = append(words, tt.Word{Text: word.Text, Ink: word.Ink.Add(image.Pt(int(x*300/72), int(y*300/72)))})
	}
	return words
}

func run(t *testing.T, job mrtest.Job) map[string]mrtest.Document {
	t.Helper()
	result, err := mrtest.Run(Function, job)
	if err != nil || len(result.Rejects) > 0 {
		t.Fatalf("error %v, rejects %v", err, result.Rejects)
	}
	return result.Documents
}

// jobOf makes a.pdf of some files, with options such as "ocr=eng".
func jobOf(options string, files ...[]byte) mrtest.Job {
	job := mrtest.Job{Options: mr.Options{"group": {"folder"}}}
	for option := range strings.FieldsSeq(options) {
		name, value, _ := strings.Cut(option, "=")
		job.Options[name] = strings.Split(value, ",")
	}
	for i, data := range files {
		job.Inputs = append(job.Inputs, mrtest.File{Name: fmt.Sprintf("a/%d.tif", i), Data: string(data)})
	}
	return job
}

func pdfToText(t *testing.T, d mrtest.Document, options ...string) string {
	t.Helper()
	text, err := exec.Command(testenv.Need(t, "pdftotext"), append(options, save(t, t.TempDir(), d), "-")...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return string(text)
}

// elements returns the attributes of the XML elements of a name, and their text under "".
func elements(t *testing.T, document, name string) (list []map[string]string) {
	t.Helper()
	for d := xml.NewDecoder(strings.NewReader(document)); d.InputOffset() < int64(len(document)); {
		token, err := d.Token()
		if err != nil {
			t.Fatal(err)
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			var text string
			_ = d.DecodeElement(&text, &start)
			list = append(list, map[string]string{"": text})
			for _, a := range start.Attr {
				list[len(list)-1][a.Name.Local] = a.Value
			}
		}
	}
	return list
}

func scaled(number string, by float64) int {
	var v float64
	_, _ = fmt.Sscan(number, &v)
	return int(math.Round(v * by))
}

// shownWords returns those that pdftotext finds, with boxes at 300 dpi.
func shownWords(t *testing.T, d mrtest.Document) (words []tt.Word) {
	for _, w := range elements(t, pdfToText(t, d, "-bbox"), "word") {
		text := []rune(w[""])
		if unicode.Is(unicode.Hebrew, text[0]) { // with -bbox it gives them from the left
			slices.Reverse(text)
		}
		at := func(name string) int { return scaled(w[name], 300.0/72) }
		words = append(words, tt.Word{Text: string(text), Ink: image.Rect(at("xMin"), at("yMin"), at("xMax"), at("yMax"))})
	}
	return words
}

func altoWords(t *testing.T, d mrtest.Document, x, y float64) (words []tt.Word) {
	for _, w := range elements(t, d.Data, "String") {
		corner := image.Pt(scaled(w["HPOS"], x), scaled(w["VPOS"], y))
		words = append(words, tt.Word{Text: w["CONTENT"], Ink: image.Rectangle{corner, corner.Add(image.Pt(scaled(w["WIDTH"], x), scaled(w["HEIGHT"], y)))}})
	}
	return words
}

// checkWords demands a box for each word that covers its ink, and is no more than a line's height.
func checkWords(t *testing.T, got, want []tt.Word) {
	t.Helper()
	for _, w := range want {
		if !slices.ContainsFunc(got, func(g tt.Word) bool {
			return g.Text == w.Text && w.Ink.In(g.Ink.Inset(-7)) && g.Ink.In(w.Ink.Inset(-18))
		}) {
			t.Fatalf("no box lies on %v: %v", w, got)
		}
	}
	if len(got) != len(want) {
		t.Errorf("%d words, want %d", len(got), len(want))
	}
}

func TestWordsLieOnTheirInk(t *testing.T) {
	needLanguage(t, "eng")
	c := clip(t, goregular.TTF, english, false)
	left, right := c.turned(), c.turned().turned().turned()
	fax := tt.Raw(720, 150, 1, 1, 0, func(x, y, _ int) int { return 1 - int(c.page.GrayAt(x, 2*y).Y/2+c.page.GrayAt(x, 2*y+1).Y/2)>>7 })
	faxOnItsSide := tt.Raw(150, 720, 8, 1, 1, func(x, y, _ int) int { return int(left.page.GrayAt(2*x, y).Y/2 + left.page.GrayAt(2*x+1, y).Y/2) })
	for name, s := range map[string]struct {
		image tt.Image
		seen  clipping
		tall  float64 // how many times as tall as wide a pixel is
	}{
		"upright":              {tt.Ink(c.page), c, 1},
		"stored on its side":   {tt.Ink(left.page).With(tt.Tags{tt.Orientation: 6}), c, 1},
		"unequal resolutions":  {fax.With(tt.Tags{tt.YResolution: 150.0}), c, 2},
		"both":                 {faxOnItsSide.With(tt.Tags{tt.Orientation: 6, tt.XResolution: 150.0}), c, 2},
		"scanned on its left":  {tt.Ink(left.page), left, 1},
		"scanned upside down":  {tt.Ink(left.turned().page), left.turned(), 1},
		"scanned on its right": {tt.Ink(right.page), right, 1},
	} {
		t.Run(name, func(t *testing.T) {
			made := run(t, jobOf("ocr=eng sidecar=txt,alto", tt.Encode(s.image)))
			checkWords(t, shownWords(t, made["a.pdf"]), s.seen.words)
			checkWords(t, altoWords(t, made["a.alto.xml"], 1, s.tall), s.seen.words)
			if got := strings.Join(strings.Fields(made["a.txt"].Data), " "); got != english {
				t.Errorf("the sidecar has %q", got)
			}
		})
	}
}

func TestWordsInColumns(t *testing.T) {
	needLanguage(t, "eng")
	first, second := clip(t, goregular.TTF, english, false), clip(t, goregular.TTF, short, false)
	made := run(t, jobOf("ocr=eng layout=columns sidecar=alto access-dpi=100", first.file(), second.file()))
	want := slices.Concat(first.at(margin, margin), second.at(margin, margin+72+leading))
	checkWords(t, shownWords(t, made["a.pdf"]), want)
	checkWords(t, shownWords(t, made["a.access.pdf"]), want)
	checkWords(t, altoWords(t, made["a.alto.xml"], 0.25, 0.25), want)
	if got := made["a.pdf"].OCR; len(got) != 1 || got[0].Words != len(want) || got[0].Confidence < 80 || !strings.HasPrefix(got[0].Engine, "tesseract ") {
		t.Errorf("the manifest gets %+v", got)
	}
}

func TestOtherScripts(t *testing.T) {
	font, err := os.ReadFile(testenv.Need(t, "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"))
	if err != nil {
		t.Fatal(err)
	}
	for language, text := range map[string]string{
		"rus": "Во вторник ночью на широкой улице был пожар",
		"heb": "שריפה גדולה פרצה ברחוב הראשי בשנת 1851 בלילה",
	} {
		needLanguage(t, language)
		c := clip(t, font, text, language == "heb")
		made := run(t, jobOf("sidecar=txt ocr="+language, c.file()))
		checkWords(t, shownWords(t, made["a.pdf"]), c.words)
		for _, got := range []string{pdfToText(t, made["a.pdf"]), made["a.txt"].Data} {
			words := strings.FieldsFunc(got, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Bidi_Control, r) })
			if strings.Join(words, " ") != text {
				t.Errorf("%s copies out as %q", language, got)
			}
		}
	}
}

func TestAParagraphHasASizeOfItsOwn(t *testing.T) {
	line := func(size float64) ocr.Line { return ocr.Line{Size: size, Words: []ocr.Word{{Text: "a"}}} }
	text := &ocr.Text{Width: 1, Height: 1, Paragraphs: []ocr.Paragraph{
		{Lines: []ocr.Line{line(38), line(40), line(43), line(40), line(80)}}, {Lines: []ocr.Line{line(42)}}, {Lines: []ocr.Line{line(30)}},
	}}
	var sizes []float64
	for _, word := range layer(text, 1, 1) {
		sizes = append(sizes, math.Round(word.Size))
	}
	if !slices.Equal(sizes, []float64{40, 40, 40, 40, 80, 37, 30}) {
		t.Error(sizes)
	}
}

func TestWordsWhoseBoxesOverlapStayApart(t *testing.T) {
	line := ocr.Line{Size: 20, Words: []ocr.Word{{Text: "one", Box: ocr.Box{0, 0, 60, 20}}, {Text: "two", Box: ocr.Box{50, 0, 99, 20}}}}
	words := layer(&ocr.Text{Width: 1, Height: 1, Paragraphs: []ocr.Paragraph{{Lines: []ocr.Line{line}}}}, 1, 1)
	if words[0].Length != 47 || words[1].Length != 49 {
		t.Error(words)
	}
}

func TestWordsAsShown(t *testing.T) {
	for word, want := range map[string]string{"abc,": "abc,", "אב,": ",בא", "ב-18.5": "18.5-ב", "1851,": ",1851", "وPDF": "PDFو", "عام١٢": "١٢ماع", "5%": "5%"} {
		if got := asShown(word, true); got != want {
			t.Errorf("%+q is shown as %+q", word, got)
		}
	}
}

var imageStream = regexp.MustCompile(`(?s)<</Type/XObject.*?endstream`)

func TestTextLeavesTheImagesAlone(t *testing.T) {
	needLanguage(t, "eng")
	c := clip(t, goregular.TTF, short, false)
	paper := tt.Raw(720, 300, 8, 3, 2, func(x, y, s int) int { return int(c.page.GrayAt(x, y).Y) * (250 - 20*s) / 255 })
	blank := tt.Raw(200, 200, 8, 1, 1, func(_, _, _ int) int { return 250 })
	files := [][]byte{c.file(), tt.Encode(blank, paper), recode(t, tt.Encode(paper), "-c jpeg -r 16")}
	plain, made := run(t, jobOf("", files...))["a.pdf"], run(t, jobOf("ocr=eng sidecar=txt thumbnail=64 access-dpi=100", files...))
	if want := imageStream.FindAllString(plain.Data, -1); len(want) != 4 || !slices.Equal(imageStream.FindAllString(made["a.pdf"].Data, -1), want) {
		t.Error("the images differ")
	}
	var words []int
	for _, page := range made["a.pdf"].OCR {
		words = append(words, page.Words)
	}
	if !slices.Equal(words, []int{7, 0, 7, 7}) || strings.Count(made["a.txt"].Data, "\f") != 3 {
		t.Errorf("the pages have %v words: %q", words, made["a.txt"].Data)
	}
	dir := t.TempDir()
	out, err := exec.Command(testenv.Need(t, "verapdf"), "--format", "text", "-f", "2b", save(t, dir, made["a.pdf"]), save(t, dir, made["a.access.pdf"])).Output()
	if err != nil || strings.Count(string(out), "PASS") != 2 {
		t.Errorf("veraPDF: %v: %s", err, out)
	}
}

// fakeTesseract puts a script in Tesseract's place, to inject faults. It answers as a
// release that has English, and then runs some shell text.
func fakeTesseract(t *testing.T, job *mrtest.Job, version, then string) {
	dir := t.TempDir()
	script := "#!/bin/sh\ncase $1 in\n--version) echo tesseract " + version + ";;\n--list-langs) printf 'List:\\neng\\n';;\n*) " + then + ";;\nesac\n"
	if err := os.WriteFile(filepath.Join(dir, "tesseract"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	job.Env = append(job.Env, "FAKE="+dir) // so that no idle process serves
}

func TestNoScanIsReadTwice(t *testing.T) {
	needLanguage(t, "eng")
	first, second := clip(t, goregular.TTF, english, false).file(), clip(t, goregular.TTF, short, false).file()
	const all = "ocr=eng sidecar=txt,alto access-dpi=100 layout=columns"
	want, job := run(t, jobOf(all, second, first)), jobOf(all, second, first)
	job.Earlier = run(t, jobOf("ocr=eng", first, second))
	fakeTesseract(t, &job, "5.0.0", "exit 1")
	for name, d := range run(t, job) {
		if d.Data != want[name].Data || !slices.Equal(d.OCR, want[name].OCR) {
			t.Errorf("%s differs from a fresh one", name)
		}
	}

	fails := func(why, want string) {
		t.Helper()
		if _, err := mrtest.Run(Function, job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", why, err)
		}
	}
	job.Options["ocr"] = []string{"eng+deu"}
	fails("other languages", "tesseract-ocr-deu")
	job.Options["ocr"] = []string{"eng"}
	damaged := job.Earlier["a.pdf"]
	at := strings.LastIndex(damaged.Data, "endstream\nendobj\n") // of the metadata; the words are among those before
	damaged.Data = regexp.MustCompile(`(?s)Decode/Length \d+>>\nstream\n.{20}`).ReplaceAllStringFunc(damaged.Data[:at], func(s string) string {
		return s[:len(s)-1] + string([]byte{s[len(s)-1] ^ 1})
	}) + damaged.Data[at:]
	job.Earlier["a.pdf"] = damaged
	fails("damaged words", "cannot load eng")
	job.Options = mr.Options{"group": {"folder"}}
	fails("no --ocr", "a.pdf has a text layer, which this job would remove")
	job.Options["ocr"] = []string{"none"}
	if d := run(t, job)["a.pdf"]; d.OCR != nil || strings.Contains(d.Data, "/Font") {
		t.Error("--ocr none leaves text")
	}
}

func TestFaultsOfTesseract(t *testing.T) {
	file := tt.Encode(tt.Raw(wide, high, 1, 1, 0, ink))
	for _, c := range []struct{ language, version, then, want string }{
		{"eng", "", "", "apt install tesseract-ocr"},
		{"eng", "4.1.1", "", `has "tesseract 4.1.1"`},
		{"eng+chi_sim", "5.0.0", "", "apt install tesseract-ocr-chi-sim"},
		{"eng", "5.0.0", "echo the model is broken >&2; exit 1", "the model is broken"},
	} {
		job := jobOf("ocr="+c.language, file)
		if fakeTesseract(t, &job, c.version, c.then); c.version == "" {
			t.Setenv("PATH", t.TempDir())
		}
		if _, err := mrtest.Run(Function, job); !mr.IsFatal(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error %v, want a fatal one with %q", err, c.want)
		}
	}

	job := jobOf("ocr=eng", file, file)
	fakeTesseract(t, &job, "5.0.0", `echo " <body>"; read -r page; kill -KILL $$`)
	if _, err := mrtest.Run(Function, job); err == nil || mr.IsFatal(err) {
		t.Errorf("a killed process gives %v, and should fail only the attempt", err)
	}
	fakeTesseract(t, &job, "5.0.0", `echo " <body>"; read -r page; echo assertion failed >&2; exit 134`)
	result, err := mrtest.Run(Function, job)
	if err != nil || len(result.Rejects) != 1 || result.Rejects[0].File != "a/0.tif" || !strings.HasPrefix(result.Rejects[0].Reason, "page 1: tesseract has failed") {
		t.Errorf("a crash gives %v and %v", err, result.Rejects)
	}
}

func TestOptionsAreChecked(t *testing.T) {
	for _, options := range []string{
		"ocr=--tessdata-dir", "ocr=../eng", "ocr=/tmp/eng", "ocr=eng+", "ocr=~eng", "ocr=script/../x", "ocr=eng.x", "ocr=osd", "ocr=",
		"sidecar=txt", "ocr=none sidecar=txt", "ocr=eng sidecar=hocr", "thumbnail=0", "thumbnail=5000", "access-dpi=-1",
	} {
		if _, err := plan(mr.Setup{Options: jobOf("dpi=300 " + options).Options}); err == nil {
			t.Errorf("%s is accepted", options)
		}
	}
	if s, err := readSettings(jobOf("dpi=300 ocr=eng+chi_sim,script/Latin,eng").Options); err != nil || s.languages != "eng+chi_sim+script/Latin" {
		t.Errorf("%q, %v", s.languages, err)
	}
}

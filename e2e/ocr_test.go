package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/image/font/gofont/goregular"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/testenv"
)

func clipping(t *testing.T, text string) string {
	page, _, err := tifftest.Press{Font: goregular.TTF, Points: 11, Width: 640, Height: 120, Margin: 30}.Print(strings.Fields(text))
	must(t, err)
	return string(tifftest.Encode(tifftest.Ink(page)))
}

const keptText = "scans whose text was kept from the earlier PDFs: "

func TestSearchableArchiveAtEveryLocation(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "tesseract")
	for name, setup := range archivePlaces {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := setup(t)
			u.put(map[string]string{"1851/p1.tif": clipping(t, "Fire in Broad Street"), "1852/p1.tif": grayScan(255)})
			run := func(options ...string) []string {
				return append([]string{"run", "tiff2pdf", "--group", "folder", u.root + "in", "-o", u.root + "out", "--update"}, options...)
			}
			u.job(run("--ocr", "eng")...)
			first := u.converted(u.fetch("first"))
			if fire, blank := first.entries["1851.pdf"].OCR, first.entries["1852.pdf"].OCR; len(fire) != 1 || fire[0].Words != 4 || len(blank) != 1 || blank[0].Words != 0 {
				t.Fatalf("the manifest has %+v and %+v", fire, blank)
			}

			all := run("--ocr", "eng", "--sidecar", "txt,alto", "--thumbnail", "64", "--access-dpi", "100")
			same(t, strings.Join(u.job(all...).Notes, "\n"), keptText+"2")
			second := u.converted(u.fetch("second"))
			same(t, second.names(), "1851.access.pdf 1851.alto.xml 1851.pdf 1851.thumb.jpg 1851.txt 1852.access.pdf 1852.alto.xml 1852.pdf 1852.thumb.jpg 1852.txt")
			same(t, second.pdfs["1851.pdf"], first.pdfs["1851.pdf"])

			u.put(map[string]string{"1851/p2.tif": clipping(t, "The engines came late")})
			job := u.job(all...)
			if same(t, strings.Join(job.Notes, "\n"), keptText+"1"); job.Counters["documents"] != 1 || job.Counters["pages"] != 2 {
				t.Errorf("counters: %v", job.Counters)
			}
			same(t, u.converted(u.fetch("third")).pdfs["1851.txt"], "Fire in Broad Street\n\f\nThe engines came late\n")

			out := u.root + "out"
			u.store(out+"/1851.txt", "rot")
			u.store(out+"/1852.access.pdf", "rot")
			u.finds("changed "+out+"/1851.txt, changed "+out+"/1852.access.pdf", out, "--input", u.root+"in")
			matches(t, strings.Join(u.job(all...).Notes, "\n"), keptText+"3")
			u.finds("", out, "--input", u.root+"in")
			u.exits(1, "has a text layer, which this job would remove", run()...)

			matches(t, u.ok("sql", "SELECT filename, line FROM read_lines('"+u.root+"out/**/*.txt', filename => true) WHERE line ILIKE '%broad street%'").stdout, `out/1851\.txt.*Fire in Broad Street`)
		})
	}
}

func TestMissingLanguageFailsAtOnce(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "tesseract")
	u := newUser(t)
	u.write("in/a.tif", grayScan(255))
	u.exits(2, "--ocr", "run", "tiff2pdf", "--ocr", "../eng", "in", "-o", "out")
	job := decodeJSON[api.Job](t, u.exits(1, "apt install tesseract-ocr-no-such", "run", "tiff2pdf", "--ocr", "eng+no_such", "in", "-o", "out", "--json").stdout)
	if job.Tasks.Attempts != 1 || job.Rejects != 0 {
		t.Errorf("%+v", job)
	}
}

// stallingTesseract returns a folder with a script in Tesseract's place, which reads
// no large scan until there is a tesseract.go beside it, and such a scan.
func stallingTesseract(t *testing.T) (bin, large string) {
	bin = t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "tesseract"), []byte(`#!/bin/sh
case $1 in
--version) echo tesseract 5.0.0; exit;;
--list-langs) printf 'List:\neng\n'; exit;;
esac
echo " <body>"
while read -r page; do
	[ "$(wc -c <"$page")" -lt 5000 ] || until [ -e "$0.go" ]; do sleep 0.05; done
	printf '  <div>\n  </div>\n'
done
`), 0o700))
	return bin, string(tifftest.Encode(tifftest.Raw(100, 100, 8, 1, 1, func(_, _, _ int) int { return 255 })))
}

func TestAPageThatStallsTesseractRejectsOnlyItsDocument(t *testing.T) {
	t.Parallel()
	bin, large := stallingTesseract(t)
	u := newUser(t).with("PATH="+bin+":"+os.Getenv("PATH"), "DROVER_SLOTS=2")
	for name, scan := range map[string]string{"a/1": grayScan(1), "a/2": large, "a/3": large, "b/1": grayScan(2), "b/2": grayScan(3), "c/1": grayScan(4)} {
		u.write("in/"+name+".tif", scan)
	}
	u.exits(3, "_rejects.jsonl", "run", "tiff2pdf", "--group", "folder", "--ocr", "eng", "--task-timeout", "5s", "in", "-o", "out")
	matches(t, u.read("out/_rejects.jsonl"), `^[^\n]*a/2\.tif.*page 1: tesseract has not finished within --task-timeout, which is 5s"}\n$`)
	if !u.exists("out/b.pdf") || !u.exists("out/c.pdf") {
		t.Error("the other documents were not made")
	}
}

func TestProgressInPages(t *testing.T) {
	t.Parallel()
	bin, large := stallingTesseract(t)
	s, _ := serve(t, "PATH="+bin+":"+os.Getenv("PATH"))
	for name, scan := range map[string]string{"1": grayScan(1), "2": grayScan(2), "3": grayScan(3), "4": large} {
		s.write("in/"+name+".tif", scan)
	}
	s.ok("fs", "put", "in", "dfs:///in")
	id := strings.TrimSpace(s.ok("submit", "tiff2pdf", "--group", "folder", "--ocr", "eng", "dfs:///in", "-o", "dfs:///out").stdout)
	var job api.Job
	eventually(t, "three pages are done", func() bool {
		job = s.job("job", "status", id)
		return job.Pages.Done == 3
	})
	if job.Pages.Expected != 4 || job.SecondsLeft < 1 || job.Progress < 0.7 || job.Progress > 0.8 {
		t.Errorf("%+v", job)
	}
	matches(t, s.ok("job", "status", id).stdout, `3 of about 4 pages, \w+ left`)
	must(t, os.WriteFile(filepath.Join(bin, "tesseract.go"), nil, 0o600))
	if job = s.job("job", "wait", id); job.Counters["pages"] != 4 || job.SecondsLeft != 0 {
		t.Errorf("%+v", job)
	}
}

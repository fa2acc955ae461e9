package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/image/font/gofont/goregular"

	"example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/testenv"
)

// book returns a folder of Group 4 pages of 5 by 7 inches, and the words on them.
// Those are a dictionary's, less the ones with its marks of pronunciation and reference.
func (b *bench) book(pages int) (dir string, words []string) {
	dictionary, tiffcp := testenv.Need(b, "/usr/share/dictd/gcide.dict.dz"), testenv.Need(b, "tiffcp")
	dir = b.kept(fmt.Sprint("book-", pages), func(dir string) {
		var all []byte
		b.read(dictionary, func(r io.Reader) (err error) { all, err = io.ReadAll(try(gzip.NewReader(r))); return err })
		var left []string
		plain := regexp.MustCompile(`^[A-Za-z]+[,.;]?$`)
		for word := range strings.FieldsSeq(string(all[len(all)/2:][:2<<20])) {
			if plain.MatchString(word) {
				left = append(left, word)
			}
		}
		b.must(os.Mkdir(dir, 0o777))
		press, used := tifftest.Press{Font: goregular.TTF, Points: 11, Width: 1500, Height: 2100, Margin: 150}, 0
		for i := range pages {
			page, printed, err := press.Print(left[used:])
			b.must(err)
			used += len(printed)
			file := try(tifftest.Recode(tiffcp, tifftest.Encode(tifftest.Ink(page)), "-c", "g4", "-r", "2100"))
			b.must(os.WriteFile(filepath.Join(dir, fmt.Sprintf("page%03d.tif", i)), file, 0o666))
		}
		b.must(os.WriteFile(filepath.Join(dir, "_words"), []byte(strings.Join(left[:used], " ")), 0o666))
	})
	return dir, strings.Fields(string(try(os.ReadFile(filepath.Join(dir, "_words")))))
}

// recognise compares tiff2pdf --ocr with Tesseract alone and with OCRmyPDF. Each peer
// starts once for all its pages, and no Tesseract has threads, which would slow it.
func recognise(b *bench) {
	tesseract, ocrmypdf := testenv.Need(b, "tesseract"), testenv.Need(b, "ocrmypdf")
	pages, cores, u := max(b.number(100), 2), runtime.NumCPU(), b.embedded()
	book, words := b.book(pages)
	scans := files(book)
	ours, lists, bound, theirs := b.path("ours"), b.TempDir(), b.path("bound"), b.path("theirs.pdf")
	shares := make([]string, min(cores, pages))
	for i, scan := range scans {
		shares[i%len(shares)] += scan + "\n"
	}
	for i, share := range shares {
		b.must(os.WriteFile(filepath.Join(lists, fmt.Sprint(i, ".list")), []byte(share), 0o666))
	}
	u.run(append(tiff2pdf.args(bound, book), "--group", "folder")...) // which OCRmyPDF is spared

	ourCost := b.measure(func(int) cost {
		b.must(os.RemoveAll(ours))
		return u.run(append(tiff2pdf.args(ours, book), "--ocr", "eng")...)
	})
	alone := b.measure(func(int) cost {
		return b.shell(`cd "$1" && ls *.list | OMP_THREAD_LIMIT=1 xargs -P 0 -I LIST "$2" LIST LIST -l eng pdf`, lists, tesseract)
	})
	theirCost := b.measure(func(int) cost {
		c, _ := b.exec([]string{"OMP_THREAD_LIMIT=1"}, ocrmypdf, "-q", "-l", "eng", "--jobs", fmt.Sprint(cores),
			"--output-type", "pdfa-2", "--optimize", "0", "--fast-web-view", "999999", files(bound)[0], theirs)
		return c
	})

	label := fmt.Sprintf("%s pages with `--ocr`", count(pages))
	b.faster(label, ourCost.Wall, "OCRmyPDF", theirCost.Wall, 1.3)
	b.within(label, ourCost.Wall, "Tesseract alone", alone.Wall, 1.05)
	found, peer := b.found(words, files(ours)...), b.found(words, theirs)
	if found < len(words)*9/10 {
		b.Fatalf("pdftotext finds only %d of %d words", found, len(words))
	}
	b.row(fmt.Sprintf("%s: found of %s words", label, count(len(words))), count(found), "OCRmyPDF "+count(peer), "", "no fewer", b.verdict(found >= peer))
}

// found returns how many of some words pdftotext finds in some PDFs.
func (b *bench) found(words []string, pdfs ...string) (n int) {
	have := map[string]int{}
	for _, pdf := range pdfs {
		for word := range strings.FieldsSeq(b.output(testenv.Need(b, "pdftotext"), pdf, "-")) {
			have[word]++
		}
	}
	for _, word := range words {
		if have[word]--; have[word] >= 0 {
			n++
		}
	}
	return n
}

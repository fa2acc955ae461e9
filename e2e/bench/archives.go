package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/drover/e2e/internal/scans"
	"example.com/drover/infra/testenv"
)

var archiveGroup = group{name: "archives", title: "TIFF to PDF", cases: []benchCase{
	{"mixed", func(b *bench) { convert(b, b.archive(b.number(1000)), "mixed", 2, 1.05) }},
	pagesOf(scans.OneStrip, 200, 1.5),
	pagesOf(scans.Strips, 200, noTarget),
	pagesOf(scans.Gray, 20, noTarget),
	{"small", smallScans},
	{"ocr", recognise},
	{"verify", verifying},
	{"coordinator", coordinatorsShare},
	{"million", millionScans},
}}

func (b *bench) archive(pages int) string {
	name := "archive"
	if pages != 1000 {
		name = fmt.Sprint("archive-", pages)
	}
	return b.kept(name, func(dir string) { b.must(scans.Archive(dir, pages, testenv.Need(b, "tiffcp"))) })
}

func pagesOf(kind scans.Kind, full int, faster float64) benchCase {
	return benchCase{string(kind), func(b *bench) {
		pages := b.number(full)
		archive := b.kept(fmt.Sprintf("archive-%s-%d", kind, pages), func(dir string) {
			b.must(scans.ArchiveOf(dir, pages, testenv.Need(b, "tiffcp"), kind))
		})
		convert(b, archive, string(kind), faster, noTarget)
	}}
}

// convert compares tiff2pdf with libtiff's, which gets a process for each file on every core.
func convert(b *bench, archive, kind string, faster, larger float64) {
	libtiff, u := testenv.Need(b, "tiff2pdf"), b.embedded()
	ours, theirs, list := b.path("ours"), b.path("theirs"), b.path("list")
	sources := files(archive)
	ourPDF := func(scan string) string {
		return ours + strings.TrimSuffix(strings.TrimPrefix(scan, archive), ".tif") + ".pdf"
	}
	theirPDF := func(scan string) string { return filepath.Join(theirs, filepath.Base(scan)+".pdf") }
	var args []byte
	for _, scan := range sources {
		args = fmt.Appendf(args, "-z\x00-o\x00%s\x00%s\x00", theirPDF(scan), scan)
	}
	b.must(os.WriteFile(list, args, 0o666))

	ourCost := b.measure(func(int) cost {
		b.must(os.RemoveAll(ours))
		return u.run(tiff2pdf.args(ours, archive)...)
	})
	theirCost := b.measure(func(int) cost {
		b.must(os.RemoveAll(theirs))
		b.must(os.Mkdir(theirs, 0o777))
		return b.shell(`xargs -0 -n 4 -P "$1" "$2" <"$3"`, fmt.Sprint(runtime.NumCPU()), libtiff, list)
	})

	var ourBytes, theirBytes int64
	for _, scan := range sources {
		ourBytes += try(os.Stat(ourPDF(scan))).Size()
		theirBytes += try(os.Stat(theirPDF(scan))).Size()
		// In a mixed archive these three pages are one of each kind.
		if slices.Contains([]string{"page0.tif", "page12.tif", "page19.tif"}, filepath.Base(scan)) &&
			b.rendered(ourPDF(scan)) != b.rendered(theirPDF(scan)) {
			b.Fatalf("the two PDFs of %s do not look the same", scan)
		}
	}
	label := fmt.Sprintf("%s %s pages", count(len(sources)), kind)
	b.faster(label, ourCost.Wall, "libtiff", theirCost.Wall, faster)
	b.larger(label+": output", ourBytes, "libtiff", theirBytes, larger)
}

// rendered returns a page's pixels at the scans' resolution.
func (b *bench) rendered(pdf string) string {
	_, pixels := b.exec(nil, testenv.Need(b, "mutool"), "draw", "-q", "-r", "300", "-F", "pgm", "-o", "-", pdf)
	return pixels
}

func smallScans(b *bench) {
	run := func(n int) cost {
		archive := b.clippings(n)
		output := b.path("out")
		c := b.embedded().run(tiff2pdf.args(output, archive)...)
		if made := len(files(output)); made != n {
			b.Fatalf("%d scans gave %d PDFs", n, made)
		}
		return c
	}
	n := b.number(10_000)
	few, many := run(n), run(10*n)
	// Flat memory: ten times the files may cost half as much again.
	b.larger(count(10*n)+" small scans: peak memory", many.Peak, count(n)+" scans", few.Peak, 1.5)
	b.within(count(10*n)+" small scans", many.Wall, count(n)+" scans", few.Wall, 12)
}

// Package scans makes archives of synthetic newspaper scans. The same
// arguments always give the same files.
package scans

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"example.com/drover/functions/tiff/ccitt"
	"example.com/drover/functions/tiff/tifftest"
)

// A Kind is one way of storing a page.
type Kind string

// The kinds of page.
const (
	OneStrip Kind = "g4"        // bilevel, Group 4 in one strip
	Strips   Kind = "g4-strips" // bilevel, Group 4 in strips of 25 rows
	Gray     Kind = "lzw-gray"  // 8 bits with paper grain, LZW with a predictor
)

// cycle is how many different pages an archive has.
const cycle = 20

// Archive fills dir with count pages at 300 dpi, a hundred to a folder. Of
// every 20, 12 are OneStrip, 7 Strips and 1 Gray. tiffcp is the path of
// libtiff's program, which compresses them.
func Archive(dir string, count int, tiffcp string) error {
	return archive(dir, count, tiffcp, func(i int) Kind {
		switch {
		case i < 12:
			return OneStrip
		case i < 19:
			return Strips
		}
		return Gray
	})
}

// ArchiveOf is Archive with pages of one kind.
func ArchiveOf(dir string, count int, tiffcp string, kind Kind) error {
	return archive(dir, count, tiffcp, func(int) Kind { return kind })
}

func archive(dir string, count int, tiffcp string, kindOf func(i int) Kind) error {
	page, err := newsprint()
	if err != nil {
		return err
	}
	for i := range min(count, cycle) {
		// Each page is the first one, rolled.
		at := func(x, y int) int { return int(page.Pix[(y+101*i)%pageHeight*page.Stride+(x+37*i)%pageWidth]) }
		image, args := stored(kindOf(i), rand.New(rand.NewPCG(1, uint64(i))), at)
		file, err := tifftest.Recode(tiffcp, tifftest.Encode(image), args...)
		if err != nil {
			return err
		}
		for n := i; n < count; n += cycle {
			if err := write(dir, 1851+n/100, n, file); err != nil {
				return err
			}
		}
	}
	return nil
}

// stored returns a scan of the page whose levels at gives, and how tiffcp is
// to compress it.
func stored(kind Kind, noise *rand.Rand, at func(x, y int) int) (tifftest.Image, []string) {
	if kind == Gray {
		return tifftest.Raw(pageWidth, pageHeight, 8, 1, 1, func(x, y, _ int) int {
			return min(max(at(x, y)+int(2*noise.NormFloat64()), 0), 255)
		}), []string{"-c", "lzw:2", "-r", "16"}
	}
	rows := "25"
	if kind == OneStrip {
		rows = strconv.Itoa(pageHeight)
	}
	return tifftest.Raw(pageWidth, pageHeight, 1, 1, 0, func(x, y, _ int) int {
		if level := at(x, y); level < 200 && level < 110+noise.IntN(90) { // ragged edges
			return 1
		}
		return 0
	}), []string{"-c", "g4", "-r", rows}
}

// Small fills dir with count clippings of under a kilobyte, a
// thousand to a folder. It needs no other program.
func Small(dir string, count int) error {
	const width, height = 320, 120
	page, err := newsprint()
	if err != nil {
		return err
	}
	ink := tifftest.Raw(pageWidth, pageHeight, 1, 1, 0, func(x, y, _ int) int { return 1 - int(page.GrayAt(x, y).Y>>7) })
	var e ccitt.Encoder
	var row ccitt.Row
	for n := range count {
		const places = (pageWidth - width) / 8
		left, top := n%places, (400+n/places)%(pageHeight-height)
		e.Reset(width)
		for y := range height {
			row = row[:0].Scan(ink.Segments[0][(top+y)*pageWidth/8+left:], width)
			e.Add(row)
		}
		e.Close()
		clipping := ink.With(tifftest.Tags{tifftest.Width: width, tifftest.Height: height, tifftest.Compression: 4}, e.Out)
		if err := write(dir, 1851+n/1000, n, tifftest.Encode(clipping)); err != nil {
			return err
		}
	}
	return nil
}

func write(dir string, year, n int, file []byte) error {
	dir = filepath.Join(dir, strconv.Itoa(year))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, fmt.Sprintf("page%d.tif", n)), file, 0o666)
}

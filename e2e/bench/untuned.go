package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"example.com/drover/infra/testenv"
)

const untunedSize = 256 * mib

var untunedGroup = group{
	name: "untuned", title: "Other inputs, of 256 MiB, against the fastest peer",
	cases: []benchCase{
		untuned("prose", "real prose", prose, wordcount, sorting, grepFor("[Hh]orse(s|man)")),
		untuned("distinct", "all keys distinct", generated(distinctWords), wordcount),
		untuned("hot", "one hot key", generated(hotKey), wordcount, sorting),
		untuned("sorted", "already sorted", sortedRecords, sorting),
		untuned("prefix", "long common prefix", generated(commonPrefix), wordcount, sorting),
		untuned("long", "lines of 256 KiB", generated(longLines), wordcount, sorting, grep),
		untuned("files", "files of 16 KiB", smallFiles, wordcount, grep),
		untuned("gzip", "one gzip file", gzipped, wordcount, grep),
		untuned("patterns", "text", generated(text), grepFor("(?i)qx[0-9]+z"), grepFor("[A-Z]{6}[0-9]{3}")),
	},
}

func untuned(name, label string, input func(*bench) string, jobs ...job) benchCase {
	return benchCase{name, func(b *bench) {
		path := input(b)
		for _, j := range jobs {
			ours := b.embeddedResult(j, path)
			name, best := b.fastest(j, path, ours)
			b.faster(j.title()+", "+label, ours.Wall, name, best, 2)
		}
	}}
}

func generated(k kind) func(*bench) string {
	return func(b *bench) string { return b.input(k, untunedSize) }
}

var distinctWords = kind{name: "distinct", lines: func(r *rand.Rand) func([]byte) []byte {
	return func(b []byte) []byte {
		for range 8 {
			b = append(letters(r, b, 15), ' ')
		}
		return b[:len(b)-1]
	}
}}

// hotKey has the same line nine times in ten.
var hotKey = kind{name: "hot", lines: func(r *rand.Rand) func([]byte) []byte {
	return func(b []byte) []byte {
		if r.IntN(10) > 0 {
			return append(b, "the-one-key-that-is-always-asked-for"...)
		}
		return letters(r, b, 36)
	}
}}

var commonPrefix = kind{name: "prefix", lines: func(r *rand.Rand) func([]byte) []byte {
	return func(b []byte) []byte {
		return letters(r, append(b, "https://www.example.com/archive/newspapers/morning-edition/front-section/articles/view?id="...), 9)
	}
}}

var longLines = kind{name: "long", lines: func(r *rand.Rand) func([]byte) []byte {
	words := textLines(r)
	return func(b []byte) []byte {
		for int64(len(b)) < 256*kib {
			b = append(words(b), ' ')
		}
		return b[:len(b)-1]
	}
}}

// prose repeats a dictionary. It leaves out what DuckDB's reader would refuse,
// or read in its own way: empty lines, bars, and all but printable ASCII.
func prose(b *bench) string {
	dictionary := testenv.Need(b, "/usr/share/dictd/gcide.dict.dz")
	return b.input(kind{name: "prose", lines: func(*rand.Rand) func([]byte) []byte {
		var all []byte
		b.read(dictionary, func(r io.Reader) (err error) { all, err = io.ReadAll(try(gzip.NewReader(r))); return err })
		lines := bytes.FieldsFunc(bytes.Map(func(r rune) rune {
			if r == '|' || r > '~' || r < ' ' && r != '\n' {
				return ' '
			}
			return r
		}, all), func(r rune) bool { return r == '\n' })
		i := -1
		return func(line []byte) []byte {
			i++
			return append(line, lines[i%len(lines)]...)
		}
	}}, untunedSize)
}

// derived returns an input that is made from a generated one.
func (b *bench) derived(k kind, ending string, build func(source, path string)) string {
	return b.kept(k.name+"-"+suffix(b.bytes(untunedSize))+ending, func(path string) { build(b.input(k, untunedSize), path) })
}

func sortedRecords(b *bench) string {
	return b.derived(records, "-sorted", func(source, path string) { b.exec(nil, "sort", "-o", path, source) })
}

func gzipped(b *bench) string {
	return b.derived(text, ".gz", func(source, path string) { b.shell(`gzip <"$1" >"$2"`, source, path) })
}

func smallFiles(b *bench) string {
	return b.derived(text, "-files", func(source, dir string) { b.split(source, dir, 16*kib) })
}

// split cuts a file, at line ends, into files of about the given size.
func (b *bench) split(source, dir string, each int64) {
	b.must(os.Mkdir(dir, 0o777))
	rest := try(os.ReadFile(source))
	for i := 0; len(rest) > 0; i++ {
		end := min(int(each), len(rest)-1)
		end += bytes.IndexByte(rest[end:], '\n') + 1
		b.must(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d", i)), rest[:end], 0o666))
		rest = rest[end:]
	}
}

// Package pdf writes PDF/A-2b files whose pages show images, and may hide text. It streams, and
// the same calls always give the same bytes.
package pdf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// The limits of PDF/A-2 and of a cross-reference table.
const (
	maxObjects = 1<<23 - 1
	maxStream  = math.MaxInt32
	maxOffset  = 9_999_999_999
)

var errTooLarge = errors.New("the PDF would pass the format's limits of 2 GiB an image, 10 GB and 8 million objects")

// A Ref is the number of an object.
type Ref int

func (r Ref) String() string { return strconv.Itoa(int(r)) + " 0 R" }

const pageTree Ref = 1

// A Writer writes one file after another. After an error, the file is of no use.
// The zero value is ready for Reset.
type Writer struct {
	out      output
	offsets  []int64 // by object number
	pages    []Ref
	profiles map[xxh3.Uint128]Ref
	font     font
	records  []Ref
}

// output counts and hashes the file's bytes. It keeps its first error.
type output struct {
	buf  *bufio.Writer
	hash *xxh3.Hasher
	size int64
	err  error
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.size += int64(len(p)); o.size > maxOffset {
		o.err = errTooLarge
	}
	if o.err == nil {
		_, _ = o.hash.Write(p) // hashing cannot fail
		n, o.err = o.buf.Write(p)
	}
	return n, o.err
}

// Reset starts a file on dst.
func (w *Writer) Reset(dst io.Writer) {
	if w.out.buf == nil {
		w.out = output{buf: bufio.NewWriterSize(nil, 256<<10), hash: xxh3.New()}
		w.profiles = map[xxh3.Uint128]Ref{}
	}
	w.out.buf.Reset(dst)
	w.out.hash.Reset()
	w.out.size, w.out.err = 0, nil
	w.offsets, w.pages = append(w.offsets[:0], 0, 0), w.pages[:0]
	w.font, w.records = font{}, nil
	clear(w.profiles)
	w.printf("%%PDF-1.7\n%%\xe2\xe3\xcf\xd3\n")
}

func (w *Writer) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(&w.out, format, args...) // the output keeps the error
}

// reserve returns the number of an object that is yet to be written.
func (w *Writer) reserve() Ref {
	ref := Ref(len(w.offsets))
	if ref > maxObjects {
		w.out.err = errTooLarge
	}
	w.offsets = append(w.offsets, w.out.size)
	return ref
}

func (w *Writer) begin(ref Ref) {
	w.offsets[ref] = w.out.size
	w.printf("%d 0 obj\n", ref)
}

func (w *Writer) fill(ref Ref, format string, args ...any) {
	w.begin(ref)
	w.printf(format+"\nendobj\n", args...)
}

func (w *Writer) object(format string, args ...any) Ref {
	ref := w.reserve()
	w.fill(ref, format, args...)
	return ref
}

// bytes writes a stream whose data is at hand.
func (w *Writer) bytes(entries string, data []byte) Ref {
	return w.object("<<%s/Length %d>>\nstream\n%s\nendstream", entries, len(data), data)
}

// stream writes a stream whose length is known only afterwards.
func (w *Writer) stream(entries string, write func(io.Writer) error) (Ref, error) {
	ref := w.reserve()
	w.begin(ref)
	w.printf("<<%s/Length %v>>\nstream\n", entries, ref+1)
	start := w.out.size
	err := write(&w.out)
	length := w.out.size - start
	if length > maxStream {
		w.out.err = errTooLarge
	}
	w.printf("\nendstream\nendobj\n")
	w.object("%d", length)
	if w.out.err != nil {
		return 0, w.out.err
	}
	return ref, err
}

// Close finishes the file.
func (w *Writer) Close(meta Metadata) error {
	w.fill(pageTree, "<</Type/Pages/Count %d/Kids%v>>", len(w.pages), w.pages)
	if w.font.ref != 0 {
		w.writeFont()
	}
	var records string
	if len(w.records) > 0 {
		records = fmt.Sprintf("%s%v", recordsKey, w.records)
	}
	intent := w.bytes("/N 3/Filter/FlateDecode", packedSRGB())
	xmp := w.bytes("/Type/Metadata/Subtype/XML", meta.xmp())
	info := w.object("<<%s>>", meta.info())
	root := w.object("<</Type/Catalog/Pages %v/Metadata %v/OutputIntents[<</Type/OutputIntent/S/GTS_PDFA1"+
		"/OutputConditionIdentifier(sRGB)/DestOutputProfile %v>>]%s>>", pageTree, xmp, intent, records)

	table, id := w.out.size, w.out.hash.Sum128().Bytes()
	w.printf("xref\n0 %d\n0000000000 65535 f \n", len(w.offsets))
	for _, offset := range w.offsets[1:] {
		w.printf("%010d 00000 n \n", offset)
	}
	w.printf("trailer\n<</Size %d/Root %v/Info %v/ID[<%x><%x>]>>\nstartxref\n%d\n%%%%EOF\n", len(w.offsets), root, info, id, id, table)
	if w.out.err != nil {
		return w.out.err
	}
	return w.out.buf.Flush()
}

// numbers spells values as PDF does, with no exponents.
func numbers(values ...float64) string {
	list := make([]string, len(values))
	for i, v := range values {
		list[i] = strconv.FormatFloat(math.Round(v*1e5)/1e5+0, 'f', -1, 64) // adding 0 turns -0 into 0
	}
	return strings.Join(list, " ")
}

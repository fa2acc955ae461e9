package input

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// CheckText refuses an unknown --encoding.
func CheckText(text task.Text) error {
	_, _, err := findEncoding(text.Encoding)
	return err
}

// findEncoding returns nil for UTF-8. An encoding is whole if lines cannot be
// found without decoding from the start of the file.
func findEncoding(name string) (enc encoding.Encoding, whole bool, err error) {
	if name == "" {
		return nil, false, nil
	}
	enc, err = htmlindex.Get(name)
	if err != nil {
		enc, err = htmlindex.Get(strings.ReplaceAll(name, "-", "")) // latin-1
	}
	if err != nil || enc == encoding.Replacement {
		return nil, false, location.Refusef("unknown encoding %q: use a name such as utf-8, latin1, windows-1251, shift_jis or utf-16le", name)
	}
	if enc == unicode.UTF8 {
		return nil, false, nil
	}
	name, _ = htmlindex.Name(enc)
	return enc, enc == japanese.ISO2022JP || strings.HasPrefix(name, "utf-16"), nil
}

// encodingOf is findEncoding for a file that begins with head. A byte order
// mark, whose length it returns, overrules the name.
func encodingOf(head []byte, name string) (enc encoding.Encoding, whole bool, mark int, err error) {
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return nil, false, 3, nil
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true, 2, nil
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), true, 2, nil
	}
	enc, whole, err = findEncoding(name)
	return enc, whole, 0, err
}

// compression returns ".gz", ".bz2", ".zst" or "".
func compression(name string) string {
	switch ext := strings.ToLower(path.Ext(name)); ext {
	case ".gz", ".bz2", ".zst":
		return ext
	}
	return ""
}

// checkIsText refuses a file whose name is that of an archive or a binary table,
// or of a compression that is not read. Its bytes would pass for lines.
func checkIsText(name string) error {
	switch ext := strings.ToLower(path.Ext(name[:len(name)-len(compression(name))])); ext {
	case ".xz", ".lzma", ".lz", ".lz4", ".lzo", ".snappy", ".deflate", ".gzip", ".bzip2", ".zstd":
		return fatalf("%s is compressed in a way that is not read: unpack it, or give it as .gz, .bz2 or .zst", name)
	case ".zip", ".7z", ".rar", ".tar", ".tgz":
		return fatalf("%s is an archive, not text: unpack it first", name)
	case ".parquet", ".orc", ".avro", ".xlsx", ".xls", ".ods", ".docx":
		return fatalf("%s is not text: export it as CSV or plain text first", name)
	}
	return nil
}

// Decompress unpacks a file's bytes if its name says that they are compressed.
func Decompress(name string, r io.Reader) (io.ReadCloser, error) {
	return decompress(compression(name), r)
}

func decompress(ext string, r io.Reader) (io.ReadCloser, error) {
	switch ext {
	case ".gz":
		return gzip.NewReader(r)
	case ".bz2":
		return io.NopCloser(bzip2.NewReader(r)), nil
	case ".zst":
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}

// A source is a file, or an earlier step's text, to read lines from.
type source struct {
	name string // for messages, and for its extension
	size int64
	open func(offset, length int64) (io.ReadCloser, error)

	text  task.Text
	plain bool   // Drover wrote it: it has no compression and no byte order mark
	start []byte // what head has read
}

// head returns the bytes that could be a byte order mark.
func (s *source) head() ([]byte, error) {
	if s.start != nil {
		return s.start, nil
	}
	r, err := s.open(0, min(s.size, 3))
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	start, err := io.ReadAll(r)
	if err == nil {
		s.start = start
	}
	return start, err
}

// A text reads the lines that start in one range of a source.
type text struct {
	*lineReader
	end     int64 // the limit of the range, for next
	whole   bool  // the file cannot be split; its first range stands for all of it
	name    string
	raw     *windows
	unpack  io.Closer
	packing string
}

func (s *source) lines(offset, length int64) (*text, error) {
	if !s.plain {
		if err := checkIsText(s.name); err != nil {
			return nil, err
		}
	}
	t := &text{end: offset + length, name: s.name}
	from := max(offset-1, 0) // the byte before tells whether a line starts at offset
	t.raw = &windows{source: s, pos: from, first: t.end - from}
	t.lineReader = newLineReader(t.raw, s.text.KeepCR)
	t.pos, t.midLine = from, offset > 0
	if s.plain || s.size == 0 {
		return t, nil
	}
	if err := t.prepare(s, offset); err != nil {
		err = t.explain(err)
		t.close()
		return nil, err
	}
	return t, nil
}

// prepare puts decompression and decoding under the line reader.
func (t *text) prepare(s *source, offset int64) (err error) {
	if t.packing = compression(s.name); t.packing != "" {
		unpack, err := decompress(t.packing, t.raw)
		if err != nil {
			return err
		}
		t.src, t.unpack, t.whole = unpack, unpack, true
	}
	var head []byte
	if offset > 0 {
		head, err = s.head()
	} else {
		err = t.fill(max(t.end, 3))
		head = t.buf
	}
	if err != nil {
		return err
	}
	enc, whole, mark, err := encodingOf(head, s.text.Encoding)
	if err != nil {
		return err
	}
	if offset == 0 {
		t.take(mark)
		t.end = max(t.end, t.pos+1) // the first line is the first range's
	}
	switch {
	case whole && offset > 0:
		t.eof = true
	case whole:
		held := bytes.NewReader(bytes.Clone(t.buf[t.start:]))
		t.src = transform.NewReader(io.MultiReader(held, t.src), enc.NewDecoder())
		t.buf, t.start, t.eof, t.whole = t.buf[:0], 0, false, true
	case enc != nil:
		t.decoder = enc.NewDecoder()
	}
	return nil
}

// read is next, with errors that name the file.
func (t *text) read(limit int64) ([]byte, error) {
	data, err := t.next(limit)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errLongLine) {
		err = t.explain(err)
	}
	return data, err
}

// explain tells a failure to fetch the bytes from a fault in them.
func (t *text) explain(err error) error {
	switch {
	case t.raw.err != nil:
		return t.raw.err
	case t.packing == "":
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fatalf("%s is cut short, or is not a %s file", t.name, t.packing)
	}
	return fatalf("%s is damaged, or is not a %s file: %v", t.name, t.packing, err)
}

func (t *text) close() {
	if t.unpack != nil {
		_ = t.unpack.Close()
	}
	t.raw.close()
	t.release()
}

// tailBytes is how far past its range a piece first looks for the end of its last line.
const tailBytes = 4 << 10

// windows reads a source from pos to its end: first what the reader is sure to
// need, and then ever larger ranges.
type windows struct {
	*source
	pos   int64
	first int64
	step  int64
	r     io.ReadCloser
	err   error
}

func (w *windows) Read(p []byte) (n int, err error) {
	for n == 0 && w.err == nil && len(p) > 0 {
		if w.r == nil {
			// An empty file is opened too, to see that it is unchanged.
			if w.pos == w.size && w.step > 0 {
				return 0, io.EOF
			}
			w.step = min(max(4*w.step, tailBytes), 64<<20)
			if w.r, w.err = w.open(w.pos, min(w.first+w.step, w.size-w.pos)); w.err != nil {
				w.r = nil
				break
			}
			w.first = 0
		}
		n, err = w.r.Read(p)
		w.pos += int64(n)
		if errors.Is(err, io.EOF) {
			w.close()
		} else {
			w.err = err
		}
	}
	return n, w.err
}

func (w *windows) close() {
	if w.r != nil {
		_ = w.r.Close()
		w.r = nil
	}
}

// fatalf returns an error that another attempt would meet again.
func fatalf(format string, args ...any) error { return mr.Fatal(fmt.Errorf(format, args...)) }

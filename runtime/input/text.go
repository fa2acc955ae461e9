package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/drover/blocks/files/packing"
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

// A source is a file, or an earlier step's text, to read lines from.
type source struct {
	name string // for messages, and for its extension
	size int64
	open func(offset, length int64) (io.ReadCloser, error)

	text  task.Text
	plain bool   // Drover wrote it: it has no compression and no byte order mark
	start []byte // what head has read
}

// head returns the bytes that show the file's packing and its byte order mark.
func (s *source) head() ([]byte, error) {
	if s.start != nil {
		return s.start, nil
	}
	r, err := s.open(0, min(s.size, packing.HeadBytes))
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

func (s *source) kind() (packing.Kind, error) {
	head, err := s.head()
	return packing.Of(s.name, head), err
}

// A text reads the lines that start in one range of a source.
type text struct {
	*lineReader
	end      int64 // the limit of the range, for next
	whole    bool  // the file cannot be split; its first range stands for all of it
	name     string
	raw      *windows
	unpacked *packing.Reader // if the file is compressed
}

func (s *source) lines(offset, length int64) (*text, error) {
	t := &text{end: offset + length, name: s.name}
	from := max(offset-1, 0) // the byte before tells whether a line starts at offset
	t.raw = &windows{source: s, pos: from, first: t.end - from}
	t.lineReader = newLineReader(t.raw, s.text.KeepCR)
	t.pos, t.midLine = from, offset > 0
	if s.plain || s.size == 0 {
		return t, nil
	}
	if err := t.prepare(s, offset); err != nil {
		t.close()
		return nil, fatalIfFault(err)
	}
	return t, nil
}

// prepare puts decompression and decoding under the line reader.
func (t *text) prepare(s *source, offset int64) (err error) {
	head, err := t.head(s, offset)
	if err != nil {
		return err
	}
	if kind := packing.Of(s.name, head); kind != packing.Plain && offset > 0 {
		t.eof = true // the first range reads it all, or refuses it
		return nil
	} else if kind != packing.Plain {
		if t.unpacked, err = packing.OpenText(s.name, t.unread()); err != nil {
			return err
		}
		t.src, t.whole = t.unpacked, true
		if head, err = t.head(s, 0); err != nil {
			return err
		}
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
		t.src, t.whole = transform.NewReader(t.unread(), enc.NewDecoder()), true
	case enc != nil:
		t.decoder = enc.NewDecoder()
	}
	return nil
}

// head returns the start of the file. The first range has it at no cost.
func (t *text) head(s *source, offset int64) ([]byte, error) {
	if offset > 0 {
		return s.head()
	}
	err := t.fill(max(t.end, packing.HeadBytes))
	return t.buf, err
}

// unread empties the buffer, and returns all that has not been taken from it or from src.
func (t *text) unread() io.Reader {
	held := bytes.NewReader(bytes.Clone(t.buf[t.start:]))
	t.buf, t.start, t.eof = t.buf[:0], 0, false
	return io.MultiReader(held, t.src)
}

// read is next, with errors that name the file.
func (t *text) read(limit int64) ([]byte, error) {
	data, err := t.next(limit)
	return data, fatalIfFault(err)
}

// fatalIfFault tells a fault in a file's bytes from a failure to fetch them.
func fatalIfFault(err error) error {
	if _, ok := errors.AsType[packing.Fault](err); ok {
		return mr.Fatal(err)
	}
	return err
}

func (t *text) close() {
	if t.unpacked != nil {
		t.unpacked.Close()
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

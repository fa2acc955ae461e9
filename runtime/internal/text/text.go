// Package text reads the lines of a range of a file, whatever its compression,
// encoding and line ends.
package text

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// Check refuses an unknown --encoding.
func Check(text task.Text) error {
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
		return nil, false, files.Refusef("unknown encoding %q: use a name such as utf-8, latin1, windows-1251, shift_jis or utf-16le", name)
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

// A Source is a file, or an earlier step's text, to read lines from.
type Source struct {
	Name string // for messages, and for its extension
	Size int64
	Open func(offset, length int64) (io.ReadCloser, error)

	Text  task.Text
	Plain bool   // Drover wrote it: it has no compression and no byte order mark
	start []byte // what head has read
}

// File returns the source of a listed file.
func File(ctx context.Context, a *files.System, f files.File, text task.Text) *Source {
	open := func(offset, length int64) (io.ReadCloser, error) { return a.Open(ctx, f, offset, length) }
	return &Source{Name: f.String(), Size: f.Size, Open: open, Text: text}
}

// Follow saves s a look at its first bytes, if last is the same file.
func (s *Source) Follow(last *Source) {
	if last != nil && last.Name == s.Name {
		s.start = last.start
	}
}

// Splittable reports whether lines can be found from the middle of the file.
func (s *Source) Splittable() (bool, error) {
	head, err := s.head()
	_, whole, _, _ := encodingOf(head, s.Text.Encoding)
	return !whole && packing.Of(s.Name, head) == packing.Plain, err
}

// head returns the bytes that show the file's packing and its byte order mark.
func (s *Source) head() ([]byte, error) {
	if s.start != nil {
		return s.start, nil
	}
	r, err := s.Open(0, min(s.Size, packing.HeadBytes))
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

// Kind says how the file is packed.
func (s *Source) Kind() (packing.Kind, error) {
	head, err := s.head()
	return packing.Of(s.Name, head), err
}

// A Range reads the lines that start in one range of a source.
type Range struct {
	*lineReader
	End      int64 // the limit of the range, for Read
	Whole    bool  // the file cannot be split; its first range stands for all of it
	raw      *windows
	unpacked *packing.Reader // if the file is compressed
	ahead    *ahead          // of it
}

// Lines opens a range of the source, which the caller must close.
func (s *Source) Lines(offset, length int64) (*Range, error) {
	t := &Range{End: offset + length}
	from := max(offset-1, 0) // the byte before tells whether a line starts at offset
	t.raw = &windows{Source: s, pos: from, first: t.End - from}
	t.lineReader = newLineReader(t.raw, s.Text.KeepCR)
	t.pos, t.midLine = from, offset > 0
	if s.Plain || s.Size == 0 {
		return t, nil
	}
	if err := t.prepare(s, offset); err != nil {
		t.Close()
		return nil, FatalIfFault(err)
	}
	return t, nil
}

// prepare puts decompression and decoding under the line reader.
func (t *Range) prepare(s *Source, offset int64) (err error) {
	head, err := t.head(s, offset)
	if err != nil {
		return err
	}
	if kind := packing.Of(s.Name, head); kind != packing.Plain && offset > 0 {
		t.eof = true // the first range reads it all, or refuses it
		return nil
	} else if kind != packing.Plain {
		if t.unpacked, err = packing.OpenText(s.Name, t.unread()); err != nil {
			return err
		}
		t.ahead = &ahead{src: t.unpacked}
		t.src, t.Whole = t.ahead, true
		if head, err = t.head(s, 0); err != nil {
			return err
		}
	}
	enc, whole, mark, err := encodingOf(head, s.Text.Encoding)
	if err != nil {
		return err
	}
	if offset == 0 {
		t.take(mark)
		t.End = max(t.End, t.pos+1) // the first line is the first range's
	}
	switch {
	case whole && offset > 0:
		t.eof = true
	case whole:
		t.src, t.Whole = transform.NewReader(t.unread(), enc.NewDecoder()), true
	case enc != nil:
		t.decoder = enc.NewDecoder()
	}
	return nil
}

// head returns the start of the file. The first range has it at no cost.
func (t *Range) head(s *Source, offset int64) ([]byte, error) {
	if offset > 0 {
		return s.head()
	}
	err := t.fill(max(t.End, packing.HeadBytes))
	return t.buf, err
}

// unread empties the buffer, and returns all that has not been taken from it or from src.
func (t *Range) unread() io.Reader {
	held := bytes.NewReader(bytes.Clone(t.buf[t.start:]))
	t.buf, t.start, t.eof = t.buf[:0], 0, false
	return io.MultiReader(held, t.src)
}

// Read returns lines that start before limit, each ended by one LF, or io.EOF.
// They are the caller's until the next call.
func (t *Range) Read(limit int64) ([]byte, error) {
	data, err := t.next(limit)
	return data, FatalIfFault(err)
}

// Pos returns where in the file the next line starts.
func (t *Range) Pos() int64 { return t.pos }

// Last returns the Offset, CRLF and CR, as mr.Chunk has them, of the lines last read.
func (t *Range) Last() (offset int64, crlf, cr []int32) { return t.began, t.crlf, t.cr }

// Stream returns all the lines from here to the end of the file.
func (t *Range) Stream() io.Reader { return &stream{lines: t} }

type stream struct {
	lines *Range
	rest  []byte
}

func (s *stream) Read(p []byte) (n int, err error) {
	if len(s.rest) == 0 {
		s.rest, err = s.lines.Read(NoLimit)
	}
	n = copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, err
}

// FatalIfFault tells a fault in a file's bytes from a failure to fetch them.
func FatalIfFault(err error) error {
	if _, ok := errors.AsType[packing.Fault](err); ok {
		return mr.Fatal(err)
	}
	return err
}

// Close ends the life of the range and of its last lines.
func (t *Range) Close() {
	if t.unpacked != nil {
		t.ahead.stop()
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
	*Source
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
			if w.pos == w.Size && w.step > 0 {
				return 0, io.EOF
			}
			w.step = min(max(4*w.step, tailBytes), 64<<20)
			if w.r, w.err = w.Open(w.pos, min(w.first+w.step, w.Size-w.pos)); w.err != nil {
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

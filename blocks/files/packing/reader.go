package packing

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// maxLayers bounds compression within compression: a file can hold itself.
const maxLayers = 4

// A Fault is an error in a file's bytes, which another reading would meet again.
// It names the file.
type Fault string

func (f Fault) Error() string { return string(f) }

// A Reader gives a file's bytes without their compression. Its errors are those
// of its source, unchanged, or a [Fault].
type Reader struct {
	// Kind is that of the bytes given, so never a compression.
	Kind Kind

	name    string
	source  source
	content *bufio.Reader
	layers  []Kind
	closers []func()
}

// A source remembers its failure, which a decoder may reword or take for the end.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// Open reads a file from its start. The caller closes the Reader, and then src.
func Open(name string, src io.Reader) (*Reader, error) {
	r := &Reader{name: name, source: source{Reader: src}}
	r.content = bufio.NewReader(&r.source)
	for ; ; name = within(name) {
		head, err := r.content.Peek(HeadBytes)
		if err == nil || errors.Is(err, io.EOF) {
			if r.Kind = Of(name, head); !r.Kind.Compressed() {
				return r, nil
			}
			err = r.unpack()
		}
		if err != nil {
			r.Close()
			return nil, r.explain(err)
		}
	}
}

// OpenText is Open, but refuses an archive, a binary table or another compression.
func OpenText(name string, src io.Reader) (*Reader, error) {
	r, err := Open(name, src)
	if err == nil && r.Kind != Plain {
		r.Close()
		return nil, r.Kind.notText(name)
	}
	return r, err
}

// Compressed reports whether the file is.
func (r *Reader) Compressed() bool { return len(r.layers) > 0 }

// unpack takes off one layer, of r.Kind.
func (r *Reader) unpack() error {
	if r.layers = append(r.layers, r.Kind); len(r.layers) > maxLayers {
		return fmt.Errorf("it is compressed more than %d times over", maxLayers)
	}
	var inner io.Reader
	switch r.Kind {
	case Gzip:
		inner = &members{src: r.content}
	case Bzip2:
		inner = bzip2.NewReader(r.content)
	default:
		d, err := newZstd(r.content)
		if err != nil {
			return err
		}
		inner, r.closers = d, append(r.closers, d.decoder.Close)
	}
	r.content = bufio.NewReader(inner)
	return nil
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if err != nil {
		err = r.explain(err)
	}
	return n, err
}

func (r *Reader) explain(err error) error {
	switch {
	case r.source.err != nil:
		return r.source.err
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Fault(fmt.Sprintf("%s is cut short, or is not a %s file", r.name, r.layers[0]))
	case errors.Is(err, errWindow):
		return Fault(fmt.Sprintf("%s %v", r.name, errWindow))
	}
	return Fault(fmt.Sprintf("%s is damaged, or is not a %s file: %v", r.name, r.layers[0], err))
}

// Close frees the decoders.
func (r *Reader) Close() {
	for _, free := range r.closers {
		free()
	}
}

// members reads every member of a gzip file. Tapes and block devices pad one with zeros.
type members struct {
	src    *bufio.Reader
	member gzip.Reader
	begun  bool
	open   bool
}

func (m *members) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !m.open {
			if m.begun {
				if err := skipZeros(m.src); err != nil {
					return 0, err
				}
			}
			if err := m.member.Reset(m.src); err != nil {
				return 0, unexpected(err)
			}
			m.member.Multistream(false)
			m.begun, m.open = true, true
		}
		if n, err = m.member.Read(p); errors.Is(err, io.EOF) {
			m.open, err = false, nil
		}
	}
	return n, err
}

// skipZeros stops before the next other byte, or returns io.EOF.
func skipZeros(r *bufio.Reader) error {
	for {
		if b, err := r.ReadByte(); err != nil {
			return err
		} else if b != 0 {
			return r.UnreadByte()
		}
	}
}

// unexpected is for a read that the data must not end in.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

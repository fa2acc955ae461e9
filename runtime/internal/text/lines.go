package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/driver/pages"
)

const (
	// MaxLineBytes is the longest line that Drover reads.
	MaxLineBytes = 256 << 20

	// NoLimit reads on to the end of the file.
	NoLimit = math.MaxInt64

	chunkBytes = 256 << 10
	spareBytes = 1 + driver.ChunkSlack // a missing last LF, and the slack after it
)

// ErrLongLine is in the error for a line that passes MaxLineBytes, or that Admit refuses.
var ErrLongLine = errors.New("the line is too long")

var chunkPool = sync.Pool{New: func() any { return new([chunkBytes + spareBytes]byte) }}

// A lineReader turns a stream of bytes into chunks of whole lines.
type lineReader struct {
	// Admit, if set, is asked before more of a line is read than so many bytes.
	Admit func(bytes int) error

	src     io.Reader
	keepCR  bool
	decoder *encoding.Decoder // if set, of an encoding in which CR and LF are never part of a character
	maxLine int

	pooled   *[chunkBytes + spareBytes]byte
	buf      []byte // buf[start:] is read and not yet returned
	start    int
	pos      int64 // in the file, of buf[start]
	searched int   // this many bytes from start hold no line end
	midLine  bool  // the bytes at pos belong to a line of an earlier piece
	eof      bool
	decoded  []byte
	long     pages.Line // holds buf, for as long as a line needs it
	mapped   []byte     // holds such a line, decoded

	began    int64   // in the file, of the last chunk
	crlf, cr []int32 // as mr.Chunk has them
}

func newLineReader(src io.Reader, keepCR bool) *lineReader {
	pooled := chunkPool.Get().(*[chunkBytes + spareBytes]byte)
	return &lineReader{src: src, keepCR: keepCR, maxLine: MaxLineBytes, pooled: pooled, buf: pooled[:0]}
}

// release ends the life of the reader and of its last chunk.
func (l *lineReader) release() {
	l.shrink(nil)
	chunkPool.Put(l.pooled)
}

// shrink gives up the memory of a long line, and keeps the few bytes that follow it.
func (l *lineReader) shrink(held []byte) {
	l.buf, l.start = append(l.pooled[:0], held...), 0
	l.long.Release()
	pages.Unmap(l.mapped)
	l.mapped = nil
}

// next returns lines that start before limit, each ended by one LF, or io.EOF.
func (l *lineReader) next(limit int64) ([]byte, error) {
	if l.long.Long() && l.start > 0 {
		l.shrink(l.buf[l.start:])
	}
	for l.pos < limit {
		data := l.buf[l.start:]
		first := l.firstEnd(data, l.searched)
		switch {
		case first > 0 && l.midLine:
			l.take(first)
			l.midLine = false
			continue
		case first > l.maxLine+1 && data[l.maxLine] != '\r', first > l.maxLine+2, first == 0 && len(data) > l.maxLine+1:
			return nil, fmt.Errorf("%w: the limit is %d MiB", ErrLongLine, MaxLineBytes>>20)
		case first > 0:
			l.began = l.pos
			return l.clean(l.take(l.lastEnd(data, limit-l.pos)))
		case l.eof && (l.midLine || len(data) == 0):
			return nil, io.EOF
		case l.eof:
			l.buf = append(l.buf, '\n')
			continue
		}
		// The last byte may be a CR whose meaning depends on the next.
		l.searched = max(len(data)-1, 0)
		if l.midLine {
			l.take(l.searched)
		}
		if err := l.fill(limit); err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

func (l *lineReader) take(n int) []byte {
	data := l.buf[l.start : l.start+n]
	l.start += n
	l.pos += int64(n)
	l.searched = 0
	return data
}

// firstEnd returns the index after the first line end in data[from:], or 0.
func (l *lineReader) firstEnd(data []byte, from int) int {
	line, end := data[from:], 0
	if lf := bytes.IndexByte(line, '\n'); lf >= 0 {
		line, end = line[:lf], from+lf+1
	}
	if !l.keepCR {
		if cr := bytes.IndexByte(line, '\r'); cr >= 0 && cr < len(line)-1 {
			return from + cr + 1
		}
	}
	return end
}

// lastEnd returns the index after the last whole line that starts within room
// bytes. There must be one.
func (l *lineReader) lastEnd(data []byte, room int64) int {
	if room <= int64(len(data)) {
		if end := l.firstEnd(data, int(room)-1); end > 0 {
			return end
		}
	}
	i := len(data) - 1
	// Only a forward search is vectorised, so a long line is crossed in strides.
	const stride = 512
	for i >= stride && bytes.IndexByte(data[i-stride:i+1], '\n') < 0 && bytes.IndexByte(data[i-stride:i+1], '\r') < 0 {
		i -= stride
	}
	for data[i] != '\n' && (data[i] != '\r' || l.keepCR || i == len(data)-1) {
		i--
	}
	return i + 1
}

// fill reads up to a chunk more. It reads past limit only by single reads, so
// that a piece fetches little that is not its own.
func (l *lineReader) fill(limit int64) error {
	held := l.buf[l.start:]
	if l.Admit != nil && l.long.Long() {
		if err := l.Admit(len(held)); err != nil {
			return err
		}
	}
	if len(held) > (cap(l.buf)-spareBytes)/2 && cap(l.buf) <= l.maxLine+spareBytes {
		l.buf, l.start = l.long.Grow(held, l.maxLine+chunkBytes+spareBytes), 0
	} else if l.start > 0 {
		l.buf, l.start = append(l.buf[:0], held...), 0
	}
	room := min(len(l.buf)+chunkBytes, cap(l.buf)-spareBytes)
	for {
		n, err := l.src.Read(l.buf[len(l.buf):room])
		l.buf = l.buf[:len(l.buf)+n]
		if errors.Is(err, io.EOF) {
			l.eof = true
			return nil
		}
		if err != nil || len(l.buf) == room || l.pos+int64(len(l.buf)) >= limit {
			return err
		}
	}
}

// clean decodes whole lines, and turns their line ends into LF.
func (l *lineReader) clean(data []byte) ([]byte, error) {
	if l.decoder != nil {
		var err error
		if data, err = l.decode(data); err != nil {
			return data, err
		}
	}
	if !l.keepCR {
		data = l.replaceCR(data)
	}
	return data, nil
}

// decode gives up a long line's bytes as it converts them.
func (l *lineReader) decode(data []byte) ([]byte, error) {
	need := 3*len(data) + driver.ChunkSlack // no character of one byte takes more than three in UTF-8
	if !l.long.Long() {
		if cap(l.decoded) < need {
			l.decoded = make([]byte, need)
		}
		n, _, err := l.decoder.Transform(l.decoded, data, true)
		return l.decoded[:n], err
	}
	l.mapped = pages.Map(need)
	n := 0
	for at := 0; at < len(data); {
		end := min(at+pages.Step, len(data))
		made, used, err := l.decoder.Transform(l.mapped[n:], data[at:end], end == len(data))
		if err != nil && (end == len(data) || !errors.Is(err, transform.ErrShortSrc)) {
			return nil, err
		}
		pages.Discard(data[max(at-pages.Step, 0) : at+used])
		n, at = n+made, at+used
	}
	return l.mapped[:n], nil
}

// replaceCR works in place, and notes where each CRLF and CR has ended up.
func (l *lineReader) replaceCR(data []byte) []byte {
	l.crlf, l.cr = l.crlf[:0], l.cr[:0]
	kept := bytes.IndexByte(data, '\r')
	if kept < 0 {
		return data
	}
	for rest := data[kept:]; len(rest) > 0; {
		if rest[0] = '\n'; len(rest) > 1 && rest[1] == '\n' {
			rest, l.crlf = rest[1:], append(l.crlf, int32(kept))
		} else {
			l.cr = append(l.cr, int32(kept))
		}
		n := bytes.IndexByte(rest, '\r')
		if n < 0 {
			n = len(rest)
		}
		kept += copy(data[kept:], rest[:n])
		rest = rest[n:]
	}
	return data[:kept]
}

// CountLines counts the lines in what [Range.Read] has returned.
func CountLines(chunk []byte) int64 { return int64(bytes.Count(chunk, []byte{'\n'})) }

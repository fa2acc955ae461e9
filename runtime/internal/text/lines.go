package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"golang.org/x/text/encoding"

	"example.com/drover/functions/mr/driver"
)

const (
	// MaxLineBytes is the longest line that Drover reads.
	MaxLineBytes = 256 << 20

	// NoLimit reads on to the end of the file.
	NoLimit = math.MaxInt64

	chunkBytes = 256 << 10
	spareBytes = 1 + driver.ChunkSlack // a missing last LF, and the slack after it
)

// ErrLongLine is the error for a line of more than MaxLineBytes.
var ErrLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", MaxLineBytes>>20)

var chunkPool = sync.Pool{New: func() any { return new([chunkBytes + spareBytes]byte) }}

// A lineReader turns a stream of bytes into chunks of whole lines.
type lineReader struct {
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

	began    int64   // in the file, of the last chunk
	crlf, cr []int32 // as mr.Chunk has them
}

func newLineReader(src io.Reader, keepCR bool) *lineReader {
	pooled := chunkPool.Get().(*[chunkBytes + spareBytes]byte)
	return &lineReader{src: src, keepCR: keepCR, maxLine: MaxLineBytes, pooled: pooled, buf: pooled[:0]}
}

// release ends the life of the reader and of its last chunk.
func (l *lineReader) release() { chunkPool.Put(l.pooled) }

// next returns lines that start before limit, each ended by one LF, or io.EOF.
func (l *lineReader) next(limit int64) ([]byte, error) {
	for l.pos < limit {
		data := l.buf[l.start:]
		first := l.firstEnd(data, l.searched)
		switch {
		case first > 0 && l.midLine:
			l.take(first)
			l.midLine = false
			continue
		case first > l.maxLine+1 && data[l.maxLine] != '\r', first > l.maxLine+2, first == 0 && len(data) > l.maxLine+1:
			return nil, ErrLongLine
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
	if capacity := cap(l.buf) - spareBytes; len(held) > capacity/2 && capacity <= l.maxLine {
		l.buf = make([]byte, 0, min(2*capacity, l.maxLine+chunkBytes)+spareBytes)
	} else if l.start == 0 {
		held = nil
	}
	if held != nil {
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
		// No character of one byte takes more than three in UTF-8.
		if need := 3*len(data) + driver.ChunkSlack; cap(l.decoded) < need {
			l.decoded = make([]byte, need)
		}
		n, _, err := l.decoder.Transform(l.decoded, data, true)
		if data = l.decoded[:n]; err != nil {
			return data, err
		}
	}
	if !l.keepCR {
		data = l.replaceCR(data)
	}
	return data, nil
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

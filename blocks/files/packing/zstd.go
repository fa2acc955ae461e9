package packing

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"
)

const (
	maxWindow   = 2 << 30 // what zstd --long=31 asks for
	usualWindow = 8 << 20 // up to level 19
	maxBlock    = 128 << 10
	// lookAhead is how much of a frame is held to see whether it needs its window.
	lookAhead = 16 << 20
)

var errWindow = errors.New("needs a zstd window of over 2 GiB: compress it with a smaller one")

type zstdReader struct {
	decoder *zstd.Decoder
	frames  frames
}

func newZstd(src *bufio.Reader) (z *zstdReader, err error) {
	z = &zstdReader{frames: frames{src: src}}
	z.decoder, err = zstd.NewReader(&z.frames, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return z, err
}

func (z *zstdReader) Read(p []byte) (int, error) {
	n, err := z.decoder.Read(p)
	if errors.Is(err, io.EOF) { // the decoder says so too of data that is cut short between frames
		err = cmp.Or(z.frames.err, err)
	}
	return n, err
}

// frames passes on the frames of a zstd file (RFC 8878). The decoder allocates
// the whole window that a frame declares, and a compressor that reads a pipe
// declares its largest, so frames lowers it to what the frame's blocks can fill.
type frames struct {
	src  *bufio.Reader
	held bytes.Buffer // to be passed on
	err  error        // that follows it

	begun    bool
	open     bool // a frame has blocks to come
	checksum bool // and then this
}

func (f *frames) Read(p []byte) (int, error) {
	for f.held.Len() == 0 {
		switch {
		case f.err != nil:
			return 0, f.err
		case f.open:
			_, f.err = f.block()
		default:
			f.err = f.frame()
		}
	}
	return f.held.Read(p)
}

// frame takes the start of the next frame.
func (f *frames) frame() error {
	if f.begun {
		if err := skipZeros(f.src); err != nil {
			return err
		}
	}
	f.begun = true
	start, err := f.src.Peek(zstd.HeaderMaxSize + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var h zstd.Header
	switch err := h.Decode(start); {
	case err != nil:
		return err
	case h.Skippable:
		_, err := f.src.Discard(h.HeaderSize + int(h.SkippableSize))
		return unexpected(err)
	}
	f.open, f.checksum = true, h.HasCheckSum
	if err := f.take(h.HeaderSize); err != nil {
		return err
	}
	window := h.FrameContentSize
	if !h.SingleSegment {
		window, err = f.narrow(h.WindowSize)
		if err != nil {
			f.held.Reset() // or the decoder would allocate the window, only to fail
			return err
		}
	}
	if window > maxWindow {
		f.held.Reset()
		return errWindow
	}
	return nil
}

// narrow lowers the window in the header that is held, if the frame ends soon.
func (f *frames) narrow(window uint64) (uint64, error) {
	if window <= usualWindow {
		return window, nil
	}
	content := uint64(maxBlock) // a block may not be larger than the window
	for f.open && f.held.Len() < lookAhead {
		n, err := f.block()
		if err != nil {
			return 0, err
		}
		content += uint64(n)
	}
	if log := bits.Len64(content); !f.open && 1<<log < window {
		const descriptorAt, leastLog = 5, 10
		f.held.Bytes()[descriptorAt] = byte(log-leastLog) << 3
		return 1 << log, nil
	}
	return window, nil
}

// block takes the next block, and returns the most that it can unpack to.
func (f *frames) block() (content int, err error) {
	h, err := f.src.Peek(3)
	if err != nil {
		return 0, unexpected(err)
	}
	header := int(h[0]) | int(h[1])<<8 | int(h[2])<<16
	const repeated, compressed = 1, 2
	stored := header >> 3
	switch content = stored; header >> 1 & 3 {
	case repeated:
		stored = 1
	case compressed:
		content = maxBlock
	}
	if f.open = header&1 == 0; !f.open && f.checksum {
		stored += 4
	}
	return content, f.take(len(h) + stored)
}

func (f *frames) take(n int) error {
	_, err := io.CopyN(&f.held, f.src, int64(n))
	return unexpected(err)
}

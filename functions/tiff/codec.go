package tiff

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/klauspost/compress/lzw"
	"github.com/klauspost/compress/zlib"
)

// The compressions that are read.
const (
	uncompressed = 1
	faxRLE       = 2
	faxGroup3    = 3
	faxGroup4    = 4
	lzwCodes     = 5
	oldJPEG      = 6
	newJPEG      = 7
	deflate      = 8
	faxRLEWords  = 32771
	packBits     = 32773
)

func (p *Page) isFax() bool {
	return p.compression >= faxRLE && p.compression <= faxGroup4 || p.compression == faxRLEWords
}

func (p *Page) isJPEG() bool { return p.compression == oldJPEG || p.compression == newJPEG }

func (p *Page) readCompression() error {
	if p.compression == 32946 || p.compression == 50013 { // older and private numbers
		p.compression = deflate
	}
	switch c := p.compression; {
	case p.isFax():
		if !p.Bilevel() {
			return errors.New("CCITT compression needs one bit a pixel")
		}
	case p.isJPEG():
		if p.Bits != 8 {
			return fmt.Errorf("%d-bit JPEG is not supported", p.Bits)
		}
	case c == lzwCodes || c == deflate:
		predictor := p.d.int(tagPredictor, 1)
		p.predictor = predictor == 2
		if predictor > 2 || p.predictor && p.Bits%8 != 0 {
			return fmt.Errorf("predictor %d is not supported at %d bits a sample", predictor, p.Bits)
		}
	case c != uncompressed && c != packBits:
		names := map[int]string{9: "JBIG", 32766: "NeXT", 32809: "ThunderScan", 33003: "JPEG 2000", 33005: "JPEG 2000",
			34661: "JBIG", 34712: "JPEG 2000", 34715: "JBIG2", 34887: "LERC", 34925: "LZMA", 50000: "Zstandard",
			50001: "WebP", 50002: "JPEG XL"}
		if name, ok := names[c]; ok {
			return fmt.Errorf("compression %d (%s) is not supported", c, name)
		}
		return fmt.Errorf("compression %d is not supported", c)
	}
	return nil
}

// A source decodes one segment after another.
type source interface {
	open(segment int) error
	// line fills dst with the segment's next line.
	line(dst []byte) error
	// finish checks what follows the segment's last visible line.
	finish() error
}

func (p *Page) newSource() source {
	switch {
	case p.isFax():
		return &faxSource{p: p}
	case p.isJPEG():
		return &jpegSource{p: p}
	}
	return &byteSource{p: p, in: bufio.NewReaderSize(nil, int(min(p.d.f.size, 64<<10)))}
}

// A byteSource reads the compressions that know nothing of pixels.
type byteSource struct {
	p       *Page
	segment int
	in      *bufio.Reader
	out     io.Reader
	lzw     *lzw.Reader
	zlib    io.Reader
}

func (s *byteSource) open(i int) (err error) {
	p := s.p
	var stored io.Reader = io.NewSectionReader(p.d.f.r, int64(p.offsets[i]), int64(p.counts[i]))
	if p.reversed {
		stored = bitReverser{stored}
	}
	s.in.Reset(stored)
	s.segment, s.out = i, s.in
	switch p.compression {
	case packBits:
		s.out = &packBitsReader{in: s.in}
	case lzwCodes:
		if s.lzw == nil {
			s.lzw = new(lzw.Reader)
		}
		// The first code is Clear, which shows the bit order of the earliest writers.
		order := lzw.MSB
		if head, _ := s.in.Peek(2); len(head) == 2 && head[0] == 0 && head[1]&1 == 1 {
			order = lzw.LSB
		}
		s.lzw.Reset(s.in, order, 8)
		s.lzw.SetAldusCompatible(order == lzw.MSB)
		s.out = s.lzw
	case deflate:
		if s.zlib == nil {
			s.zlib, err = zlib.NewReader(s.in)
		} else {
			err = s.zlib.(zlib.Resetter).Reset(s.in, nil)
		}
		s.out = s.zlib
	}
	return damaged(err)
}

func (s *byteSource) line(dst []byte) error {
	if _, err := io.ReadFull(s.out, dst); err != nil {
		return damaged(err)
	}
	p := s.p
	if p.Bits == 16 && p.d.f.order == binary.LittleEndian {
		for i := 0; i+1 < len(dst); i += 2 {
			dst[i], dst[i+1] = dst[i+1], dst[i]
		}
	}
	if p.predictor {
		accumulate(dst, p.Samples/p.planes, p.Bits)
	}
	return nil
}

// finish insists that compressed data ends where the segment does. For LZW and
// PackBits, which have no checksum, that is often the only sign of damage.
func (s *byteSource) finish() error {
	p := s.p
	if p.compression == uncompressed {
		return nil
	}
	rows := p.visibleRows(s.segment)
	spare := int64(ceilDiv(rows+p.spareRows(s.segment), p.subV)-ceilDiv(rows, p.subV)) * int64(p.lineBytes(p.segmentWidth))
	n, err := io.CopyN(io.Discard, s.out, spare+1)
	if n != 0 && n != spare {
		return errSurplus
	}
	if p.compression == deflate && err != io.EOF {
		return damaged(err)
	}
	return nil // many writers leave out LZW's last code, or garble it
}

var errSurplus = errors.New("the data is damaged: it decodes to more than the image holds")

func damaged(err error) error {
	switch err {
	case nil:
		return nil
	case io.EOF, io.ErrUnexpectedEOF:
		return errors.New("the data is cut short")
	}
	return fmt.Errorf("the data is damaged: %w", err)
}

// accumulate undoes horizontal differencing.
func accumulate(line []byte, samples, depth int) {
	if depth == 16 {
		for i, step := 2*samples, 2*samples; i < len(line); i += 2 {
			binary.BigEndian.PutUint16(line[i:], binary.BigEndian.Uint16(line[i:])+binary.BigEndian.Uint16(line[i-step:]))
		}
		return
	}
	for first := range samples {
		var sum byte
		for i := first; i < len(line); i += samples {
			sum += line[i]
			line[i] = sum
		}
	}
}

type bitReverser struct{ io.Reader }

func (r bitReverser) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	reverseBits(p[:n])
	return n, err
}

func reverseBits(data []byte) {
	for i, b := range data {
		data[i] = bits.Reverse8(b)
	}
}

type packBitsReader struct {
	in   *bufio.Reader
	buf  [128]byte
	left []byte // of the last packet
}

func (r *packBitsReader) Read(p []byte) (int, error) {
	for len(r.left) == 0 {
		head, err := r.in.ReadByte()
		if err != nil {
			return 0, err
		}
		switch {
		case head < 128:
			if _, err := io.ReadFull(r.in, r.buf[:head+1]); err != nil {
				return 0, err
			}
			r.left = r.buf[:head+1]
		case head > 128:
			b, err := r.in.ReadByte()
			if err != nil {
				return 0, err
			}
			r.left = r.buf[:257-int(head)]
			for i := range r.left {
				r.left[i] = b
			}
		}
	}
	n := copy(p, r.left)
	r.left = r.left[n:]
	return n, nil
}

package tiff

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/drover/functions/tiff/internal/dct"
)

// readJPEG finds the headers that a page's segments share, and settles what
// their components mean.
func (p *Page) readJPEG() error {
	if !p.isJPEG() {
		return nil
	}
	p.jpegTables, _ = p.d.values(tagJPEGTables, 1<<16)
	first, err := p.segment(nil, 0)
	if err != nil {
		return p.at(0, err)
	}
	var header *dct.Image
	if p.compression == oldJPEG {
		if header, err = p.oldJPEGHeader(first); err != nil {
			return fmt.Errorf("old-style JPEG: %w", err)
		}
	}
	m, err := p.parseJPEG(0, first, header)
	if err != nil {
		return p.at(0, err)
	}
	p.jpegFirst = m
	w, h := m.Unit()
	ycbcr := m.Transformed || w*h > 64 || p.compression == oldJPEG && !m.Plain
	switch three := len(m.Components) == 3; {
	case p.Model == YCbCr && three && m.Plain && !ycbcr:
		p.Model = RGB
		p.Repair("the file says YCbCr and its JPEG data says RGB; followed the data")
	case p.Model == RGB && three && ycbcr:
		p.Model = YCbCr
		p.Repair("the file says RGB and its JPEG data says YCbCr; followed the data")
	case p.Model == CMYK && m.Transformed:
		return errors.New("the file says CMYK and its JPEG data does not, so the colours are in doubt")
	}
	return nil
}

// oldJPEGHeader looks for headers where writers of TIFF 6.0's JPEG put them: in
// the first strip, in a stream that a tag points to, or in loose tables.
func (p *Page) oldJPEGHeader(first []byte) (m *dct.Image, err error) {
	d := p.d
	if d.int(tagJPEGProc, 1) != 1 {
		return nil, errors.New("only the baseline process is supported")
	}
	start := d.uints(tagJPEGOffset, 1)
	switch {
	case dct.HasStart(first):
		m, err = dct.ParseHeader(first)
	case start != nil && start[0] > 0 && start[0] < d.f.size:
		n := uint64(d.int(tagJPEGLength, 0))
		if n == 0 {
			n = 1 << 20
		}
		if first, err = d.f.read(nil, start[0], min(n, 1<<20, d.f.size-start[0])); err == nil {
			m, err = dct.ParseHeader(first)
		}
	default:
		h, v := 1, 1
		if p.Model == YCbCr {
			h, v = p.subsampling()
		}
		m, err = dct.Bare(p.looseTables(tagJPEGQTables), p.looseTables(tagJPEGDCTables), p.looseTables(tagJPEGACTables), h, v)
	}
	if err == nil && m.Restart == 0 {
		m.Restart = d.int(tagJPEGRestart, 0) & 0xffff
	}
	return m, err
}

// looseTables returns enough bytes for a table from each offset in a tag.
func (p *Page) looseTables(tag uint16) (tables [][]byte) {
	f := p.d.f
	for _, offset := range p.d.uints(tag, p.Samples) {
		table, err := f.read(nil, offset, min(16+256, f.size-min(offset, f.size)))
		if err != nil {
			p.d.fail(tag, err)
		}
		tables = append(tables, table)
	}
	return tables
}

// jpeg returns segment i.
func (p *Page) jpeg(i int) (*dct.Image, error) {
	if i == 0 {
		return p.jpegFirst, nil
	}
	data, err := p.segment(nil, i)
	if err != nil {
		return nil, err
	}
	return p.parseJPEG(i, data, p.jpegFirst)
}

// parseJPEG parses segment i, and checks that it covers its part of the page.
// header serves an old-style segment that has none.
func (p *Page) parseJPEG(i int, data []byte, header *dct.Image) (m *dct.Image, err error) {
	width, rows := min(p.segmentWidth, p.Width-i%p.across*p.segmentWidth), p.visibleRows(i)
	switch {
	case p.compression == newJPEG || dct.HasStart(data) && (i > 0 || p.down == 1):
		m, err = dct.Parse(p.jpegTables, data)
	case p.tiled:
		m, err = header.Part(data, p.segmentWidth, p.segmentRows)
	default:
		m, err = header.Part(data, width, rows)
	}
	switch {
	case err != nil:
		return nil, err
	case len(m.Components) != p.Samples/p.planes:
		return nil, fmt.Errorf("the JPEG data has %d components, not %d", len(m.Components), p.Samples/p.planes)
	case m.Width < width || m.Height < rows || m.Width >= p.segmentWidth+32 || m.Height >= rows+p.spareRows(i)+32:
		return nil, fmt.Errorf("the JPEG data is %d by %d pixels, not %d by %d", m.Width, m.Height, width, rows)
	}
	return m, nil
}

// FitsJPEG reports whether the page is stored as JPEG that WriteJPEG can write.
func (p *Page) FitsJPEG() (bool, error) {
	if !p.isJPEG() || p.planes > 1 || p.Samples != p.Model.Colours() || p.Model == Palette || p.Model >= CIELab ||
		p.mustConvert || max(p.Width, p.Height) > dct.MaxSide {
		return false, nil
	}
	for i := range p.across * p.down {
		m, err := p.jpeg(i)
		if err != nil {
			return false, p.at(i, err)
		}
		if p.isWhole(m) {
			return true, nil
		}
		w, h := m.Unit()
		if !p.jpegFirst.Joins(m) || p.across > 1 && p.segmentWidth%w != 0 || p.down > 1 && p.segmentRows%h != 0 {
			return false, nil
		}
	}
	return true, nil
}

func (p *Page) isWhole(m *dct.Image) bool {
	return p.across*p.down == 1 && m.Width == p.Width && m.Height == p.Height
}

// WriteJPEG checks the page's JPEG data and writes it as one stream.
func (p *Page) WriteJPEG(w io.Writer) error {
	var joiner *dct.Joiner
	band := make([]*dct.Image, p.across)
	for first := 0; first < p.across*p.down; first += p.across {
		var held uint64
		for i := range band {
			if held += p.counts[first+i]; held > maxHeld {
				return errHeld
			}
			var err error
			if band[i], err = p.jpeg(first + i); err != nil {
				return p.at(first+i, err)
			}
		}
		if p.isWhole(band[0]) {
			if err := band[0].Check(); err != nil {
				return p.at(0, err)
			}
			return band[0].Write(w, p.Model == YCbCr)
		}
		if joiner == nil {
			joiner = dct.NewJoiner(w, band[0], p.Width, p.Height, p.Model == YCbCr)
		}
		if i, err := joiner.Add(band, p.segmentWidth, p.visibleRows(first)); err != nil {
			return p.at(first+i, err)
		}
	}
	return joiner.Close()
}

// jpegPixels calls fn with the samples of each pixel of a page in one plane.
func (p *Page) jpegPixels(fn func(pixel []byte)) error {
	lines := plane{p: p, src: p.newSource()}
	for range p.Height {
		line, err := lines.next()
		if err != nil {
			return err
		}
		for pixel := range slices.Chunk(line, p.Samples) {
			fn(pixel)
		}
	}
	return nil
}

// A jpegSource decodes JPEG segments that cannot be copied.
type jpegSource struct {
	p       *Page
	samples []byte
	stride  int
}

func (s *jpegSource) open(i int) error {
	m, err := s.p.jpeg(i)
	if err != nil {
		return err
	}
	s.stride = m.Width * len(m.Components)
	s.samples, err = m.Samples(max(dct.MaxDecodedPixels, s.p.maxDecoded))
	return err
}

func (s *jpegSource) line(dst []byte) error {
	copy(dst, s.samples[:s.stride])
	s.samples = s.samples[s.stride:]
	return nil
}

func (s *jpegSource) finish() error { return nil }

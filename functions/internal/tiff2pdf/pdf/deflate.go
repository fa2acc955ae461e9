package pdf

import (
	"encoding/binary"
	"hash"
	"hash/adler32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

// PNG's row filters.
const (
	filterNone  = 0
	filterUp    = 2
	filterPaeth = 4
)

const (
	bandBytes   = 512 << 10
	sampleBytes = 24 << 10
	matchLevel  = 6
)

// A deflater compresses rows a band at a time, each in the way that suits a
// sample of it. Paper grain has no repeats worth searching for, and plain
// Huffman coding is both several times faster and smaller there; flat artwork
// needs the search; photographs gain from a filter.
type deflater struct {
	matching, huffman *flate.Writer
	out               io.Writer
	sum               hash.Hash32

	size  int    // of a row
	step  int    // bytes from a sample to the one on its left
	band  []byte // the row above the band, then its rows
	lines []byte // filtered rows, each after its filter's number
}

var deflaters = sync.Pool{New: func() any {
	d := &deflater{sum: adler32.New()}
	d.matching, _ = flate.NewWriter(nil, matchLevel) // the levels are valid
	d.huffman, _ = flate.NewWriter(nil, flate.HuffmanOnly)
	return d
}}

func (d *deflater) start(out io.Writer, m Image) error {
	d.out, d.size, d.step = out, (m.Width*m.Colours*m.Bits+7)/8, (m.Colours*m.Bits+7)/8
	d.band = append(d.band[:0], make([]byte, d.size)...)
	d.sum.Reset()
	_, err := out.Write([]byte{0x78, 0x9c}) // zlib's header
	return err
}

func (d *deflater) add(row []byte) error {
	if len(d.band) >= d.size+bandBytes {
		if err := d.compress((*flate.Writer).Flush); err != nil {
			return err
		}
	}
	d.band = append(d.band, row...)
	return nil
}

func (d *deflater) close() error {
	if err := d.compress((*flate.Writer).Close); err != nil {
		return err
	}
	_, err := d.out.Write(d.sum.Sum(nil))
	return err
}

// compress writes the band as Deflate blocks that end on a byte, so that the
// next band's can follow whichever coder makes them.
func (d *deflater) compress(end func(*flate.Writer) error) error {
	rows := len(d.band)/d.size - 1
	filter, coder := d.choose(rows)
	d.lines = d.filter(d.lines[:0], filter, 0, rows)
	d.band = append(d.band[:0], d.band[rows*d.size:]...)
	_, _ = d.sum.Write(d.lines) // hashing cannot fail
	coder.Reset(d.out)
	if _, err := coder.Write(d.lines); err != nil {
		return err
	}
	return end(coder)
}

// choose tries the filters and coders on three runs of rows. A faster way is
// kept unless a slower one saves 3%.
func (d *deflater) choose(rows int) (filter byte, coder *flate.Writer) {
	run := min(rows, max(2, sampleBytes/3/d.size))
	try := func(f byte, c *flate.Writer) int {
		d.lines = d.lines[:0]
		for part := range min(3, rows/run) {
			d.lines = d.filter(d.lines, f, (rows-run)*(2*part+1)/6, run)
		}
		var n counter
		c.Reset(&n)
		_, _ = c.Write(d.lines) // counting cannot fail
		_ = c.Close()
		return int(n)
	}
	filter, coder = filterNone, d.huffman
	best := try(filter, coder)
	consider := func(f byte, c *flate.Writer) {
		if n := try(f, c); n*100 < best*97 {
			filter, coder, best = f, c, n
		}
	}
	consider(filterUp, d.huffman)
	consider(filterPaeth, d.huffman)
	filtered := filter
	if consider(filterNone, d.matching); filtered != filterNone {
		consider(filtered, d.matching)
	}
	return filter, coder
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// filter appends n of the band's rows to dst.
func (d *deflater) filter(dst []byte, filter byte, first, n int) []byte {
	for y := first; y < first+n; y++ {
		above, row := d.band[y*d.size:][:d.size], d.band[(y+1)*d.size:][:d.size]
		dst = append(append(dst, filter), row...)
		switch line := dst[len(dst)-d.size:]; filter {
		case filterUp:
			subtract(line, above)
		case filterPaeth:
			subtract(line[:d.step], above)
			subtractPaeth(line[d.step:], row, above[d.step:], above)
		}
	}
	return dst
}

// subtract takes each byte of b from that of a, eight at a time.
func subtract(a, b []byte) {
	const high = 0x8080808080808080
	i := 0
	for ; i+8 <= len(a); i += 8 {
		x, y := binary.LittleEndian.Uint64(a[i:]), binary.LittleEndian.Uint64(b[i:])
		binary.LittleEndian.PutUint64(a[i:], ((x|high)-(y&^high))^((x^^y)&high))
	}
	for ; i < len(a); i++ {
		a[i] -= b[i]
	}
}

// subtractPaeth takes from each byte the neighbour nearest to left+up-corner.
// It has no branches, which noise would defeat.
func subtractPaeth(line, left, up, corner []byte) {
	abs := func(v int32) int32 { return (v ^ v>>31) - v>>31 }
	left, up, corner = left[:len(line)], up[:len(line)], corner[:len(line)]
	for i := range line {
		a, b, c := int32(left[i]), int32(up[i]), int32(corner[i])
		// Each is a distance, then its rank in a tie, then the value.
		line[i] -= byte(min(abs(b-c)<<10|a, abs(a-c)<<10|1<<8|b, abs(a+b-2*c)<<10|2<<8|c))
	}
}

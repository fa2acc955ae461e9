package ccitt

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// A Coding is one of the ways in which rows are coded.
type Coding int

// The codings.
const (
	Group4       Coding = iota
	Group3              // one-dimensional, an end-of-line word before each row
	Group3Mixed         // a bit after each such word says whether the row is two-dimensional
	ByteAligned         // one-dimensional, each row starting on a byte
	ShortAligned        // the same on two bytes
)

// Errors after which a caller may choose to go on.
var (
	// ErrEnded is the mark that ends a page, found in place of a row.
	ErrEnded = errors.New("the coded page ends before this row")
	// ErrShortRow comes with a Group3 row that ends early. The rest of the row
	// is white, and the rows after it are not affected.
	ErrShortRow = errors.New("the row is shorter than the image is wide")
)

var (
	errCode      = errors.New("invalid CCITT code")
	errLongRow   = errors.New("the row is longer than the image is wide")
	errTruncated = errors.New("the CCITT data is cut short")
	errNoEOL     = errors.New("no end-of-line code before the row")
)

// padding zero bytes follow the data. No word is all zeros, so decoding stops
// before it reads past them.
const padding = 16

// A Decoder reads rows. The zero value is ready for Reset.
type Decoder struct {
	// Irregular is set once a row uses codes that T.6 would not have chosen,
	// and that other decoders may therefore read differently.
	Irregular bool
	// Literal is set if the rows decode only when an empty run counts as two
	// changes for the row below. T.6 says it does not, but some writers differ.
	Literal bool

	t        *codeTables
	coding   Coding
	width    int32
	data     []byte
	pos, end uint // in bits
	start    uint // of the last row
	left     int  // rows expected
	settled  bool // Literal has been decided
	ref, cur Row
	clean    Row // the last row without its empty runs
}

// Reset starts on a copy of data, which should hold so many rows of width pixels.
func (d *Decoder) Reset(data []byte, coding Coding, width, rows int) {
	*d = Decoder{
		t: tables(), coding: coding, width: int32(width), left: rows,
		data: append(append(d.data[:0], data...), make([]byte, padding)...),
		end:  uint(len(data)) * 8,
		ref:  d.ref[:0].fenced(int32(width)), cur: d.cur,
	}
}

// Next returns the next row, which is valid until the following call.
func (d *Decoder) Next() (Row, error) {
	twoD, err := d.startRow()
	if err != nil {
		return nil, err
	}
	d.start = d.pos
	var row Row
	if twoD {
		row, err = d.row2D()
	} else {
		row, err = d.row1D()
	}
	if d.pos > d.end || err != nil && d.pos+longestWord > d.end {
		return nil, errTruncated
	}
	if err != nil && err != ErrShortRow {
		return nil, err
	}
	for len(row) > 0 && row[len(row)-1] == d.width {
		row = row[:len(row)-1]
	}
	d.left--
	above := row
	if d.Irregular {
		d.clean = append(d.clean[:0], row...).withoutEmptyRuns()
		if len(d.clean) < len(row) && !d.settled {
			d.settled = true
			d.Literal = !d.restDecodes(d.clean)
		}
		if row = d.clean; !d.Literal {
			above = append(above[:0], row...)
		}
	}
	d.ref, d.cur = above.fenced(d.width), d.ref
	return row, err
}

// restDecodes tries the rows that are left, below the given one.
func (d Decoder) restDecodes(above Row) bool {
	d.ref, d.cur, d.clean = slices.Clone(above).fenced(d.width), nil, nil
	for d.left > 0 {
		if _, err := d.Next(); err != nil {
			return false
		}
	}
	return d.AtEnd()
}

// AtEnd reports whether no row follows.
func (d *Decoder) AtEnd() bool {
	pos := d.pos
	defer func() { d.pos = pos }()
	if d.coding == Group4 && d.peek()>>(64-eolZeros) == 0 {
		return true
	}
	_, err := d.startRow()
	return err == ErrEnded || err == errTruncated || d.pos+d.zeros() >= d.end
}

// startRow moves past whatever comes before a row's runs.
func (d *Decoder) startRow() (twoD bool, err error) {
	switch d.coding {
	case Group4:
		if d.peek()>>40 == 0x001001 {
			return false, ErrEnded
		}
		return true, nil
	case ByteAligned:
		d.pos = min((d.pos+7)&^7, d.end)
		return false, nil
	case ShortAligned:
		d.pos = min((d.pos+15)&^15, d.end)
		return false, nil
	}
	start, n := d.pos, d.zeros()
	switch {
	case d.pos+n >= d.end:
		return false, errTruncated
	case n >= eolZeros:
		d.pos += n + 1
		if d.coding == Group3Mixed {
			twoD = d.peek()>>63 == 0
			d.pos++
		}
	case d.pos > 0: // writers differ on whether the first row has the word
		return false, errNoEOL
	}
	if n := d.zeros(); d.pos+n >= d.end {
		return false, errTruncated
	} else if n >= eolZeros {
		d.pos = start
		return false, ErrEnded
	}
	return twoD, nil
}

// peek returns at least the next 57 bits, the first of them on top.
func (d *Decoder) peek() uint64 { return peek(d.data, d.pos) }

func peek(data []byte, pos uint) uint64 {
	return binary.BigEndian.Uint64(data[pos>>3:]) << (pos & 7)
}

// zeros counts the zero bits that come next.
func (d *Decoder) zeros() uint {
	for pos := d.pos; pos < d.end; pos += 56 {
		if n := bits.LeadingZeros64(peek(d.data, pos)); n < 56 {
			return pos + uint(n) - d.pos
		}
	}
	return d.end - min(d.pos, d.end)
}

// run reads a run of one colour that starts at x, and returns where it ends.
func (d *Decoder) run(colour int, x int32) (int32, error) {
	for {
		e := d.t.runs[colour&1][d.peek()>>(64-longestWord)]
		if e == 0 {
			return x, errCode
		}
		d.pos += uint(e & 15)
		if x += int32(e >> 4); x > d.width {
			return x, errLongRow
		}
		if e < 64<<4 {
			return x, nil
		}
	}
}

func (d *Decoder) row1D() (Row, error) {
	row := d.cur[:0]
	for x := int32(0); x < d.width; {
		next, err := d.run(len(row), x)
		early := err == errCode && d.coding == Group3 && d.zeros() >= eolZeros
		if err != nil && !early {
			return nil, err
		}
		if n := len(row); n > 0 && next == x {
			row = row[:n-1] // an empty run joins its neighbours
		} else {
			row = append(row, next)
		}
		// A last run that lacks only its closing word for zero has lost nothing.
		if x = next; early && x < d.width {
			if len(row)%2 == 1 {
				row, d.Irregular = append(row, x), true
			}
			return row, ErrShortRow
		}
	}
	return row, nil
}

// A cursor is how far a two-dimensional row has come. It has T.4's names: a0 is the last
// change placed, and ref[b] is b1, the first change above that lies right of a0 and goes
// to the other colour.
type cursor struct {
	row Row
	pos uint
	b   int
	a0  int32
}

func (d *Decoder) row2D() (Row, error) {
	ref, width := d.ref, d.width
	c := cursor{row: d.cur[:0], pos: d.pos, a0: -1}
	for ; c.a0 < width; c.pos = d.pos {
		for d.hurry(&c); ref[c.b] <= c.a0; {
			c.b += 2
		}
		m := d.t.modes[peek(d.data, c.pos)>>57]
		switch d.pos = c.pos + uint(m.size); {
		case m.size == 0:
			return nil, errCode
		case m.move < pass:
			a1 := ref[c.b] + int32(m.move)
			if a1 <= c.a0 || a1 > width {
				if a1 != c.a0 || a1 < 0 || len(c.row) > int(width) {
					return nil, errCode
				}
				d.Irregular = true
			}
			c.row, c.a0 = append(c.row, a1), a1
			if c.b++; c.b >= 2 && ref[c.b-2] > a1 {
				c.b -= 2
			}
		case m.move == pass:
			c.a0, c.b = ref[c.b+1], c.b+2
			d.Irregular = d.Irregular || c.a0 == width
		default:
			a1, err := d.run(len(c.row), max(c.a0, 0))
			if err != nil {
				return nil, err
			}
			a2, err := d.run(len(c.row)+1, a1)
			if err != nil {
				return nil, err
			}
			if a1 == c.a0 || a2 == a1 && a2 < width {
				if d.Irregular = true; len(c.row) > int(width) {
					return nil, errLongRow
				}
			}
			c.row, c.a0 = append(c.row, a1, a2), a2
		}
	}
	return c.row, nil
}

// Used returns how many bytes hold the Group4 rows read so far, and the mark
// that ends the page if it comes next.
func (d *Decoder) Used() int {
	end := d.pos
	if _, err := d.startRow(); err == ErrEnded {
		end += 2 * uint(eolWord.size)
	}
	return int(end+7) / 8
}

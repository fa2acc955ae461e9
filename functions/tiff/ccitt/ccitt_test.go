package ccitt

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	reference "golang.org/x/image/ccitt"
)

func encode(rows []Row, width int) []byte {
	var e Encoder
	e.Reset(width)
	for _, row := range rows {
		e.Add(row)
	}
	e.Close()
	return e.Out
}

// roundTrip checks the coding of rows against our decoder and an independent one.
func roundTrip(t *testing.T, rows []Row, width int) {
	t.Helper()
	data := encode(rows, width)
	theirs, err := io.ReadAll(reference.NewReader(bytes.NewReader(data), reference.MSB, reference.Group4, width, len(rows), &reference.Options{Invert: true}))
	if err != nil {
		t.Fatalf("the reference decoder: %v", err)
	}
	var d Decoder
	d.Reset(data, Group4, width, len(rows))
	packed := make([]byte, (width+7)/8)
	for y, want := range rows {
		if got, err := d.Next(); err != nil || !slices.Equal(got, want) {
			t.Fatalf("row %d = %v, %v; want %v", y, got, err, want)
		}
		if got := Row(nil).Scan(theirs[y*len(packed):], width); !slices.Equal(got, want) {
			t.Fatalf("the reference decoder reads row %d as %v, want %v", y, got, want)
		}
		want.Paint(packed, width)
		if got := Row(nil).Scan(packed, width); !slices.Equal(got, want) {
			t.Fatalf("row %v is painted as %v", want, got)
		}
	}
	if !d.AtEnd() || d.Irregular || d.Used() != len(data) {
		t.Errorf("at end %t, irregular %t, used %d of %d bytes", d.AtEnd(), d.Irregular, d.Used(), len(data))
	}
}

func TestEveryRunLength(t *testing.T) {
	var rows []Row
	for n := int32(1); n < 5400; n += 1 + n/130*7 {
		rows = append(rows, Row{n, 2 * n}, nil, Row{0, n}, nil)
	}
	for n := int32(64); n <= longestRun; n += 64 {
		rows = append(rows, Row{n, 2 * n}, nil)
	}
	roundTrip(t, rows, 11000)
}

func TestRandomPages(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 6))
	for range 500 {
		width, flips := 1+random.IntN(150), random.IntN(12)
		packed := make([]byte, (width+7)/8)
		rows := make([]Row, 30)
		for y := range rows {
			for range flips {
				packed[random.IntN(len(packed))] = []byte{0, 0xff, byte(random.Uint32())}[random.IntN(3)]
			}
			rows[y] = Row(nil).Scan(packed, width)
		}
		roundTrip(t, rows, width)
	}
}

func pack(text string) []byte {
	text = strings.NewReplacer(" ", "", "EOL", "000000000001").Replace(text)
	data := make([]byte, (len(text)+7)/8)
	for i := range text {
		data[i/8] |= (text[i] - '0') << (7 - i%8)
	}
	return data
}

func TestOddStreams(t *testing.T) {
	const w2, w4, b0, b2, b4 = " 0111 ", " 1011 ", " 0000110111 ", " 11 ", " 011 "
	for name, c := range map[string]struct {
		coding             Coding
		bits               string
		rows               []Row
		err                error
		irregular, literal bool
	}{
		"empty run, by the standard": {Group4, "001" + w2 + b0 + "001" + w2 + b4 + "1 1", []Row{{4}, {4}}, nil, true, false},
		"empty run, taken literally": {Group4, "001" + w2 + b0 + "001" + w2 + b4 + "0001 1 1", []Row{{4}, {4}}, nil, true, true},
		"row too long":               {Group4, "001" + w4 + "00011 EOL EOL", nil, errLongRow, false, false},
		"page ends early":            {Group4, "1 EOL EOL", []Row{{}}, ErrEnded, false, false},
		"no end mark":                {Group4, "1 1", []Row{{}, {}}, nil, false, false},
		"no first end of line":       {Group3, w4 + b4 + "EOL" + w2 + b2 + w4, []Row{{4}, {2, 4}}, nil, false, false},
		"short row":                  {Group3, "EOL" + w4 + b2 + "EOL" + w4 + b4, nil, ErrShortRow, false, false},
		"rows run together":          {Group3, "EOL" + w4 + b4 + w4 + b4, []Row{{4}}, errNoEOL, false, false},
		"rows on bytes":              {ByteAligned, w4 + b4 + "0" + w2 + b2 + w4, []Row{{4}, {2, 4}}, nil, false, false},
		"rows on words":              {ShortAligned, w4 + b4 + "0 00000000" + w4 + b4, []Row{{4}, {4}}, nil, false, false},
	} {
		var d Decoder
		d.Reset(pack(c.bits), c.coding, 8, len(c.rows))
		for y, want := range c.rows {
			if got, err := d.Next(); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: row %d = %v, %v; want %v", name, y, got, err, want)
			}
		}
		if d.Irregular != c.irregular || d.Literal != c.literal || c.err == nil && !d.AtEnd() {
			t.Errorf("%s: irregular %t, literal %t, at end %t", name, d.Irregular, d.Literal, d.AtEnd())
		}
		if _, err := d.Next(); c.err != nil && !errors.Is(err, c.err) {
			t.Errorf("%s: error %v, want %v", name, err, c.err)
		}
	}
}

// FuzzDecoder checks that whatever decodes is a valid page, which the encoder keeps.
func FuzzDecoder(f *testing.F) {
	f.Add(encode([]Row{{1, 5}, {2, 4, 9}, {}, {0}}, 16), uint8(Group4), uint16(15))
	f.Add(pack("EOL 1011 011 EOL 10011"), uint8(Group3), uint16(7))
	f.Add(pack("EOL 1 1011 011 EOL 0 1 1"), uint8(Group3Mixed), uint16(7))
	f.Add(pack("1011 011 0 10011"), uint8(ByteAligned), uint16(7))
	f.Fuzz(func(t *testing.T, data []byte, coding uint8, last uint16) {
		width := int(last%4000) + 1
		var d Decoder
		d.Reset(data, Coding(coding%5), width, 50)
		var rows []Row
		for range 50 {
			row, err := d.Next()
			if err != nil && err != ErrShortRow {
				break
			}
			rows = append(rows, slices.Clone(row))
			d.AtEnd()
		}
		if len(rows) > 0 {
			roundTrip(t, rows, width)
		}
	})
}

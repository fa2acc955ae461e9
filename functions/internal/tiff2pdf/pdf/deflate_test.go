package pdf

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"math/rand/v2"
	"testing"
)

// The deflater's output is that of a PNG file, so the standard library can check it.
func TestBandsOfEveryKindJoinUp(t *testing.T) {
	const width, rows = 1021, bandBytes/1021 + 1
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []func(x, y int) int{
		func(_, _ int) int { return 255 - max(random.IntN(12)-6, 0) }, // grain
		func(x, _ int) int { return x / 100 * 20 },                    // flat
		func(x, y int) int { return x*x*x/7 + y + random.IntN(2) },    // like the row above
		func(x, y int) int { return (x+y*y)/9 + random.IntN(2) },      // smooth
	}
	var data bytes.Buffer
	var want []byte
	d := deflaters.Get().(*deflater)
	if err := d.start(&data, Image{Width: width, Colours: 1, Bits: 8}); err != nil {
		t.Fatal(err)
	}
	filters, matching := map[byte]bool{}, map[bool]bool{}
	for _, kind := range kinds {
		for y := range rows {
			for x := range width {
				want = append(want, byte(kind(x, y)))
			}
			if err := d.add(want[len(want)-width:]); err != nil {
				t.Fatal(err)
			}
		}
		filter, coder := d.choose(rows)
		filters[filter], matching[coder == d.matching] = true, true
	}
	if err := d.close(); err != nil || len(filters) != 3 || len(matching) != 2 {
		t.Fatalf("error %v, filters %v, coders %v; want each used", err, filters, matching)
	}

	be := binary.BigEndian
	file := []byte("\x89PNG\r\n\x1a\n")
	header := append(be.AppendUint32(be.AppendUint32([]byte("IHDR"), width), uint32(rows*len(kinds))), 8, 0, 0, 0, 0)
	for _, chunk := range [][]byte{header, append([]byte("IDAT"), data.Bytes()...), []byte("IEND")} {
		file = be.AppendUint32(append(be.AppendUint32(file, uint32(len(chunk)-4)), chunk...), crc32.ChecksumIEEE(chunk))
	}
	got, err := png.Decode(bytes.NewReader(file))
	if err != nil || !bytes.Equal(got.(*image.Gray).Pix, want) {
		t.Fatalf("the pixels differ: %v", err)
	}
}

package unsnappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
)

// block returns a valid block with steps of every form, and what it holds.
func block(r *rand.Rand) (packed, want []byte) {
	for range r.IntN(200) {
		length, offset := 1+r.IntN(64), 1+r.IntN(max(min(len(want), 1<<r.IntN(13)), 1))
		switch kind := r.IntN(5); {
		case len(want) == 0 || kind < 2:
			if length = 1 + r.IntN(1<<r.IntN(9)); length <= 60 {
				packed = append(packed, byte(length-1)<<2)
			} else {
				packed = binary.LittleEndian.AppendUint16(append(packed, 61<<2), uint16(length-1))
			}
			for range length {
				want = append(want, byte(r.Uint32()))
			}
			packed, length = append(packed, want[len(want)-length:]...), 0
		case kind == 2 && offset < 2048:
			length = 4 + length%8
			packed = append(packed, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		case kind == 3:
			packed = binary.LittleEndian.AppendUint16(append(packed, byte(length-1)<<2|2), uint16(offset))
		default:
			packed = binary.LittleEndian.AppendUint32(append(packed, byte(length-1)<<2|3), uint32(offset))
		}
		for range length {
			want = append(want, want[len(want)-offset])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(want))), packed...), want
}

func TestAgreesWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	fence := bytes.Repeat([]byte{0xaa}, 256)
	for range 5000 {
		packed, want := block(r)
		room := append(make([]byte, len(want)), fence...)
		got := room[:len(want)]
		if err := Decode(got, packed); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%x: got %x, %v", packed, got, err)
		}
		packed[r.IntN(len(packed))] = byte(r.Uint32())
		if Decode(got, packed) == nil {
			if want, err := s2.Decode(nil, packed); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("damaged %x: got %x, and the library %x, %v", packed, got, want, err)
			}
		}
		if !bytes.Equal(room[len(got):], fence) {
			t.Fatalf("%x: wrote past the end", packed)
		}
	}
}

package reader

import (
	"testing"

	"example.com/drover/runtime/input"
	"example.com/drover/runtime/location"
)

func TestPositionsFarIntoAFile(t *testing.T) {
	r := &Reader{taken: []int{0}, Split: input.Split{Pieces: []input.Piece{{File: location.File{At: location.Location{Path: "/a"}}, Offset: 2 << 30}}}}
	if got := r.Position(0, 6); got != "/a line 7 after byte 2147483648" {
		t.Error(got)
	}
}

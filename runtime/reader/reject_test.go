package reader

import (
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/input"
)

func TestPositionsFarIntoAFile(t *testing.T) {
	r := &Reader{taken: []*visit{{}}, Split: input.Split{Pieces: []input.Piece{{File: files.File{At: files.Location{Path: "/a"}}, Offset: 2 << 30}}}}
	if got := r.Position(0, 6); got != "/a line 7 after byte 2147483648" {
		t.Error(got)
	}
}

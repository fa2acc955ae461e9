package input

import (
	"encoding/hex"
	"reflect"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

func checkGolden[T any](t *testing.T, value T, golden string) {
	t.Helper()
	if got := hex.EncodeToString(versioned.Encode(value)); got != golden {
		t.Errorf("%T is written as %s", value, got)
	}
	data, _ := hex.DecodeString(golden)
	if got, err := versioned.Load[T](t.Context(), nil, task.Blob{Data: data}); err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("%T is read as %+v, %v", value, got, err)
	}
}

func TestGoldenFormats(t *testing.T) {
	page := []files.File{{Name: "\xff", Size: 1, Modified: 2, Inode: 3}}
	object := files.File{At: files.Location{Kind: files.S3, Bucket: "b", Path: "/k"}, Version: "v"}
	checkGolden(t, page, "a201010281a40261ff030104020503")
	checkGolden(t, Split{
		Pieces:    []Piece{{File: object, Input: 1, Offset: 2, Length: 3}},
		Documents: []Document{{Name: "n", Files: page, Fields: map[string]string{"k": "v"}, Replace: true, Unlisted: &page[0], Reason: "r", Blame: "b"}},
		Scan:      true, Sample: true,
	}, "a2010102a40181a401a201a3646b696e64026470617468622f6b666275636b657461620661760201030204030281a701616e0281a40261ff03010402050303a1616b617604f505a40261ff03010402050306617207616203f504f5")
}

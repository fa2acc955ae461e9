package blocks

import (
	"encoding/hex"
	"reflect"
	"testing"
)

const goldenList = "a2018283500100000000000000000000000000000019012c81616183500200000000000000000000000000000005f60258400300000000000000000000000000000003010064c801040000000000000000000000000000000100050000000000000000000000000000000202000064010005"

func TestGoldenList(t *testing.T) {
	shared, own := &Block{ID: ID{1}, Size: 300, Stores: []string{"a"}}, &Block{ID: ID{2}, Size: 5}
	want := []File{
		{Size: 200, Sum: Sum{3}, Replicas: 3, Extents: []Extent{{Offset: 100, Length: 200, Block: shared}}},
		{Sum: Sum{4}, Replicas: 1},
		{Size: 105, Sum: Sum{5}, Replicas: 2, Extents: []Extent{{Length: 100, Block: shared}, {At: 100, Length: 5, Block: own}}},
	}
	var made, read List
	for i := range want {
		made.Add(&want[i])
	}
	data := Marshal(made)
	if hex.EncodeToString(data) != goldenList || Unmarshal(data, &read) != nil {
		t.Errorf("it is now written as %x", data)
	}
	if got, err := read.Files(len(want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v, %v", got, err)
	}
	for _, wrong := range []int{2, 4} {
		if _, err := read.Files(wrong); err == nil {
			t.Errorf("three files are read as %d", wrong)
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add(append(make([]byte, 16), 1, 1, 0, 2, 3))
	f.Fuzz(func(t *testing.T, refs []byte) {
		read := List{Blocks: []Block{{ID: ID{1}}}, Refs: refs}
		files, err := read.Files(1)
		if err != nil {
			return
		}
		var again List
		again.Add(&files[0])
		if same, err := again.Files(1); err != nil || !reflect.DeepEqual(same, files) {
			t.Errorf("%+v became %+v, %v", files, same, err)
		}
	})
}

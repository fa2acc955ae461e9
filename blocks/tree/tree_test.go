package tree

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
)

func file(size int64) Entry {
	return Entry{File: blocks.File{Size: size, Extents: []blocks.Extent{{Length: size, Block: &blocks.Block{ID: blocks.ID{byte(size), byte(size >> 8)}, Size: size}}}}}
}

func begin() (*Editor, *rig.Store) {
	sites := rig.Sites("a")
	return NewForest(blocks.NewStores(sites, blocks.Config{})).Edit(Entry{Folder: new(Link)}, "", nil, time.Unix(1, 0)), rig.Of(sites[0])
}

func sizes(s Snapshot) map[string]int64 {
	got, last := map[string]int64{}, ""
	var walk func(Entry)
	walk = func(e Entry) {
		if order := strings.ReplaceAll(e.Path, "/", "\x00"); order > last {
			last = order
		} else {
			panic("out of order: " + e.Path)
		}
		if !e.IsDir() {
			got[e.Path] = e.Size()
		}
		for child, err := range s.List(context.Background(), e, "") {
			rig.Check(err)
			walk(child)
		}
	}
	walk(s.Root)
	return got
}

// Folders grow to several nodes and shrink to nothing, and no earlier version changes.
func TestEditsMatchAMap(t *testing.T) {
	ctx := t.Context()
	for seed := range uint64(4) {
		r := rand.New(rand.NewPCG(seed, 0))
		e, _ := begin()
		model := map[string]int64{}
		versions := map[*Entry]map[string]int64{}
		for round := range 12 {
			for range r.IntN(6000) {
				p := fmt.Sprintf("/%s/%x", []string{"a", "a/sub", "b"}[r.IntN(3)], r.IntN(5000))
				model[p] = 1 + r.Int64N(1000)
				rig.Check(e.Set(ctx, p, file(model[p])))
			}
			paths := slices.Sorted(maps.Keys(model))
			from := r.IntN(len(paths) + 1)
			if round%6 == 5 {
				from = 0
			}
			for _, p := range paths[from:][:min(len(paths)-from, r.IntN(3000)+round%6/5*len(paths))] {
				delete(model, p)
				rig.Check(e.Delete(ctx, p))
			}
			// A copy of an open folder must not follow later edits of it.
			if b, err := e.Stat(ctx, "/b"); err == nil && round%4 == 1 {
				maps.DeleteFunc(model, func(p string, _ int64) bool { return Within(p, "/c") })
				for p, size := range maps.Clone(model) {
					if name, ok := strings.CutPrefix(p, "/b/"); ok {
						model["/c/"+name] = size
					}
				}
				rig.Check(e.Set(ctx, "/c", b))
			}
			root := rig.Must(e.Save(ctx))
			versions[&root] = maps.Clone(model)
		}
		for root, want := range versions {
			s := Snapshot{e.forest, *root}
			var total int64
			for p, size := range want {
				if total += size; size%20 == 0 && rig.Must(s.Stat(ctx, p)).Size() != size {
					t.Fatalf("seed %d: %s has the wrong size", seed, p)
				}
			}
			if !maps.Equal(sizes(s), want) || root.Size() != total || root.Files() != int64(len(want)) {
				t.Fatalf("seed %d: a version differs from the map", seed)
			}
		}
	}
}

func TestABigFolderIsSharded(t *testing.T) {
	ctx := t.Context()
	e, store := begin()
	for i := range 100_000 {
		rig.Check(e.Set(ctx, fmt.Sprintf("/big/%06d", i), file(1)))
	}
	root := rig.Must(e.Save(ctx))
	before := store.Keys("")
	rig.Check(e.Set(ctx, "/big/050000x", file(1)))
	if written := rig.Must(e.Save(ctx)).Folder; len(store.Keys("")) != len(before)+1 || len(store.Bytes(written.Manifest.Key())) > 64<<10 {
		t.Errorf("one more file wrote %d bytes", len(store.Bytes(written.Manifest.Key())))
	}
	s := Snapshot{e.forest, root}
	var names []string
	for entry, err := range s.List(ctx, rig.Must(s.Stat(ctx, "big")), "099997") {
		names = append(names, rig.Must(entry, err).Name())
	}
	if fmt.Sprint(names) != "[099998 099999]" {
		t.Errorf("the last page is %v", names)
	}
}

func TestSetRefusesUnreadableReferences(t *testing.T) {
	unflushed, part := file(5), file(5)
	unflushed.File.Extents[0].Block.Size, part.File.Size = 0, 9
	for _, entry := range []Entry{unflushed, part} {
		if e, _ := begin(); !errors.Is(e.Set(t.Context(), "/f", entry), fs.ErrInvalid) {
			t.Errorf("%+v was taken", entry.File)
		}
	}
}

func TestAnEditorThatFailedToSaveStaysFailed(t *testing.T) {
	e, store := begin()
	rig.Check(e.Set(t.Context(), "/d/f", file(1)))
	store.Kill()
	_, first := e.Stat(t.Context(), "/d")
	store.Inject(nil)
	if _, err := e.Save(t.Context()); first == nil || err == nil {
		t.Errorf("got %v, then %v", first, err)
	}
}

const goldenNode = "8401f4818350d0010000000000000000000000000000098262683162683282866261ff1903e8f65007000000000000000000000000000000028300040586636469721907d08550a002000000000000000000000000000001020304f600f6"

// Stored bytes must stay readable: add a version rather than change these.
func TestGoldenNode(t *testing.T) {
	block := &blocks.Block{ID: blocks.ID{0xd0, 1}, Size: 9, Stores: []string{"h1", "h2"}}
	n := &node{items: []*item{
		{name: "a\xff", modified: 1000, file: blocks.File{Size: 5, Sum: blocks.Sum{7}, Replicas: 2, Extents: []blocks.Extent{{Offset: 4, Length: 5, Block: block}}}},
		{name: "dir", modified: 2000, link: &Link{Manifest: blocks.ID{0xa0, 2}, Offset: 1, Length: 2, Files: 3, Bytes: 4}},
	}}
	if got := hex.EncodeToString(n.encode()); got != goldenNode {
		t.Fatalf("a node is %s", got)
	}
	if !reflect.DeepEqual(rig.Must(decode(n.encode())), n) {
		t.Error("it reads back differently")
	}
}

func FuzzDecode(f *testing.F) {
	golden, _ := hex.DecodeString(goldenNode)
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := decode(data)
		if err != nil {
			return
		}
		n.route("x")
		for _, it := range n.items {
			if path.Dir(Clean("d/"+it.name)) != "/d" {
				t.Errorf("the name %q leaves its folder", it.name)
			}
		}
	})
}

package blocks_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/infra/store"
)

func write(s *blocks.Stores, o blocks.WriteOptions, contents ...[]byte) (files []blocks.File, err error) {
	w := s.NewWriter(context.Background(), o)
	defer w.Close()
	for i, data := range contents {
		if i%2 == 0 {
			_, err = w.Write(data)
		} else {
			_, err = w.ReadFrom(iotest.HalfReader(bytes.NewReader(data)))
		}
		if err != nil {
			return nil, err
		}
		files = append(files, w.End())
	}
	return files, w.Flush()
}

func read(s *blocks.Stores, f blocks.File, offset, length int64) ([]byte, error) {
	r := s.Open(context.Background(), "the-name", f, offset, length)
	defer func() { _ = r.Close() }()
	return io.ReadAll(r)
}

func TestAnyRangeReadsBack(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		blockSize := []int{1, 7, 1000, 65535, 65536, 65537, 300_000, 3 << 20}[seed%8]
		s := blocks.NewStores(rig.Sites("ab"), blocks.Config{BlockSize: int64(blockSize)})
		var contents [][]byte
		for i := range 12 {
			size := []int{0, 1, blockSize / 8, blockSize/8 + 1, blockSize, r.IntN(blockSize/8 + 1), r.IntN(blockSize/8 + 1), r.IntN(2*blockSize + 9)}[r.IntN(8)]
			contents = append(contents, rig.Noise(seed*16+uint64(i), size))
		}
		for i, f := range rig.Must(write(s, blocks.WriteOptions{Parallel: r.IntN(3)}, contents...)) {
			data := contents[i]
			if f.Sum != rig.Must(blocks.SumOf(bytes.NewReader(data))) || len(f.Extents) != (len(data)+blockSize-1)/blockSize {
				t.Fatalf("seed %d: %d bytes have sum %v in %d extents", seed, len(data), f.Sum, len(f.Extents))
			}
			from := r.IntN(len(data) + 1)
			length := r.IntN(len(data) - from + 1)
			var sent blocks.File
			rig.Check(blocks.Unmarshal(blocks.Marshal(f.Slice(int64(from), int64(length))), &sent))
			if !bytes.Equal(rig.Must(read(s, sent, int64(from), int64(length))), data[from:from+length]) || !bytes.Equal(rig.Must(read(s, f, 0, -1)), data) {
				t.Fatalf("seed %d: file %d reads back wrong", seed, i)
			}
		}
	}
}

func TestSliceRefusesWhatItLeftOut(t *testing.T) {
	s := blocks.NewStores(rig.Sites("a"), blocks.Config{BlockSize: 10})
	f := rig.Must(write(s, blocks.WriteOptions{}, rig.Noise(0, 100)))[0].Slice(25, 10)
	if got, err := read(s, f, 25, -1); len(got) != 15 || err == nil {
		t.Errorf("read %d bytes, then %v", len(got), err)
	}
}

func TestDropLeavesNoTrace(t *testing.T) {
	s := blocks.NewStores(rig.Sites("a"), blocks.Config{BlockSize: 100})
	w := s.NewWriter(t.Context(), blocks.WriteOptions{})
	defer w.Close()
	var files []blocks.File
	for _, dropped := range []int{0, 3, 250} {
		rig.Must(w.Write(rig.Noise(1, dropped)))
		w.Drop()
		rig.Must(w.Write([]byte("kept")))
		files = append(files, w.End())
	}
	rig.Check(w.Flush())
	for _, f := range files {
		if got := rig.Must(read(s, f, 0, -1)); string(got) != "kept" || f.Sum != files[0].Sum {
			t.Errorf("got %q", got)
		}
	}
}

func TestPackedFilesShareObjectsAndReads(t *testing.T) {
	sites := rig.Sites("a")
	s := blocks.NewStores(sites, blocks.Config{})
	contents := slices.Collect(slices.Chunk(rig.Noise(1, 10_000_000), 100))
	for i, f := range rig.Must(write(s, blocks.WriteOptions{}, contents...)) {
		if !bytes.Equal(rig.Must(read(s, f, 0, -1)), contents[i]) {
			t.Fatalf("file %d is wrong", i)
		}
	}
	if puts, gets := rig.Of(sites[0]).Puts.Load(), rig.Of(sites[0]).Gets.Load(); puts != 1 || gets > 10 {
		t.Errorf("100,000 files took %d PUTs and %d GETs", puts, gets)
	}
}

func TestReadFailsOver(t *testing.T) {
	data := rig.Noise(1, 500_000)
	midway := func(fault func(context.Context) error) func(*rig.Store, string) {
		return func(s *rig.Store, _ string) {
			var reads atomic.Int64
			s.Inject(func(ctx context.Context, call, _ string) error {
				if call == "read" && reads.Add(1) > 3 {
					return fault(ctx)
				}
				return nil
			})
		}
	}
	for name, harm := range map[string]func(s *rig.Store, key string){
		"dead":          func(s *rig.Store, _ string) { s.Kill() },
		"frozen":        func(s *rig.Store, _ string) { s.Freeze() },
		"dies midway":   midway(func(context.Context) error { return rig.ErrDown }),
		"stalls midway": midway(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }),
		"missing":       func(s *rig.Store, key string) { s.Set(key, nil) },
		"rotten":        func(s *rig.Store, key string) { s.Flip(key, 300_000) },
		"cut short":     func(s *rig.Store, key string) { s.Set(key, s.Bytes(key)[:8+2*65540]) },
		"another block": func(s *rig.Store, key string) {
			s.Set(key, s.Bytes(slices.DeleteFunc(s.Keys(""), func(k string) bool { return k == key })[0]))
		},
	} {
		t.Run(name, func(t *testing.T) {
			sites := rig.Sites("aab")
			f := rig.Must(write(blocks.NewStores(sites, blocks.Config{BlockSize: 1 << 20}), blocks.WriteOptions{}, data, rig.Noise(2, len(data))))[0]
			for i, site := range sites {
				harm(rig.Of(site), f.Extents[0].Block.ID.Key())
				got, err := read(blocks.NewStores(sites, blocks.Config{Host: "h0", Stall: 100 * time.Millisecond}), f, 0, -1)
				if !bytes.HasPrefix(data, got) {
					t.Fatal("wrong bytes were returned")
				}
				if i < 2 && (err != nil || len(got) < len(data)) {
					t.Fatalf("with %d bad replicas: %v", i+1, err)
				}
				if i == 2 && (!errors.Is(err, blocks.ErrUnreadable) || !strings.HasPrefix(err.Error(), "the-name")) {
					t.Fatalf("with no good replica: %v", err)
				}
			}
		})
	}
}

func TestReadPiecesDamagedReplicasTogether(t *testing.T) {
	sites, data := rig.Sites("ab"), rig.Noise(1, 8*65536)
	s := blocks.NewStores(sites, blocks.Config{})
	f := rig.Must(write(s, blocks.WriteOptions{}, data))[0]
	for chunk := range 8 {
		rig.Of(sites[chunk%2]).Flip(f.Extents[0].Block.ID.Key(), 100+chunk*65540)
	}
	if !bytes.Equal(rig.Must(read(s, f, 0, -1)), data) {
		t.Error("wrong bytes")
	}
}

func TestDamageToANeighbourSparesASmallFile(t *testing.T) {
	sites := rig.Sites("a")
	s := blocks.NewStores(sites, blocks.Config{})
	files := rig.Must(write(s, blocks.WriteOptions{}, []byte("small"), rig.Noise(1, 200_000)))
	rig.Of(sites[0]).Flip(files[0].Extents[0].Block.ID.Key(), 150_000)
	if got := rig.Must(read(s, files[0], 0, -1)); string(got) != "small" {
		t.Errorf("got %q", got)
	}
}

func TestPlacement(t *testing.T) {
	sites := rig.Sites("aaabbbccc")
	s := blocks.NewStores(sites, blocks.Config{Host: "h4", BlockSize: 10})
	for _, e := range rig.Must(write(s, blocks.WriteOptions{}, rig.Noise(1, 1000)))[0].Extents {
		at := s.Named(e.Block.Stores)
		if len(at) != 3 || at[0].Host != "h4" || at[1].Rack == "b" || at[2].Rack != at[1].Rack || at[1].Host == at[2].Host {
			t.Fatalf("a block is on %v", e.Block.Stores)
		}
	}

	sites = rig.Sites("aaaaaa")
	s = blocks.NewStores(sites, blocks.Config{BlockSize: 1000, Replicas: 2})
	advice := blocks.Placement{Version: 1, Draining: []string{"s5"}, Bytes: map[string]int64{"s0": 1 << 30}}
	for _, site := range sites {
		rig.Of(site).Set(blocks.PlacementKey, blocks.Marshal(advice))
	}
	rig.Must(write(s, blocks.WriteOptions{}, rig.Noise(1, 400_000)))
	for i, site := range sites {
		if n, open := len(rig.Of(site).Keys(blocks.DataPrefix)), i != 0 && i != 5; open && (n < 180 || n > 220) || !open && n > 0 {
			t.Errorf("%s took %d of 800 replicas", site.Name, n)
		}
	}
}

func TestWriteGoesAroundDeadStores(t *testing.T) {
	sites := rig.Sites("aabbc")
	s := blocks.NewStores(sites, blocks.Config{Host: "h0", BlockSize: 10, Stall: 200 * time.Millisecond})
	rig.Of(sites[0]).Freeze()
	for dead, want := range []int{3, 3, 2, 0} {
		if dead > 0 {
			rig.Of(sites[dead]).Kill()
		}
		files, err := write(s, blocks.WriteOptions{}, rig.Noise(1, 200))
		if want == 0 {
			if err == nil || !strings.Contains(err.Error(), "only 1 of 3 replicas") {
				t.Errorf("with one store left: %v", err)
			}
			continue
		}
		for _, e := range rig.Must(files, err)[0].Extents {
			if len(e.Block.Stores) != want {
				t.Fatalf("with %d dead stores a block is on %v", dead+1, e.Block.Stores)
			}
		}
	}
}

func TestRecordStores(t *testing.T) {
	sites := rig.Sites("aaaabbc")
	want := "[s0 s4 s6 s1 s5]"
	for range 2 {
		if got := fmt.Sprint(blocks.Names(blocks.NewStores(sites, blocks.Config{}).RecordStores(nil))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		slices.Reverse(sites)
	}
}

// Stored bytes must stay readable: add a version rather than change these.
func TestGoldenBlock(t *testing.T) {
	const key, golden = "manifests/a00102030405060708090a0b0c0d0e0f", "445256420000000164726f766572e0b7320b"
	sites := rig.Sites("a")
	s := blocks.NewStores(sites, blocks.Config{})
	id, _ := blocks.ParseKey(key)
	rig.Check(s.WriteManifest(t.Context(), id, []byte("drover"), nil))
	if got := hex.EncodeToString(rig.Of(sites[0]).Bytes(key)); got != golden {
		t.Errorf("a block is %s", got)
	}
	if got := fmt.Sprintf("%x %v", blocks.TagOf("job"), rig.Must(blocks.SumOf(strings.NewReader("")))); got != "5e8c9902207afa 99aa06d3014798d86001c324468d497f" {
		t.Errorf("a tag and a sum are %s", got)
	}
	f := blocks.File{Size: 6, Sum: blocks.Sum{1}, Replicas: 3, Extents: []blocks.Extent{{Length: 6, Block: &blocks.Block{ID: id, Size: 6, Stores: []string{"s0"}}}}}
	if got := hex.EncodeToString(blocks.Marshal(f)); got != "a4010602500100000000000000000000000000000003030481840000068350a00102030405060708090a0b0c0d0e0f0681627330" {
		t.Errorf("a reference is %s", got)
	}
	if got := hex.EncodeToString(blocks.Marshal(blocks.Placement{Version: 1, Draining: []string{"s0"}, Bytes: map[string]int64{"s0": 9}})); got != "a3656279746573a1627330096776657273696f6e0168647261696e696e6781627330" {
		t.Errorf("a placement is %s", got)
	}
}

func FuzzReplica(f *testing.F) {
	id := blocks.NewManifestID("")
	f.Add([]byte("DRVB\x00\x00\x00\x01drover\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		sites := rig.Sites("a")
		rig.Of(sites[0]).Set(id.Key(), stored)
		if data, err := blocks.NewStores(sites, blocks.Config{}).ReadManifest(t.Context(), id); err == nil {
			t.Errorf("bytes made without the id passed as %q", data)
		}
	})
}

func BenchmarkReadFromFolder(b *testing.B) {
	sites := store.Default(b.TempDir(), "h")
	s, data := blocks.NewStores(sites, blocks.Config{}), rig.Noise(1, 128<<20)
	f := rig.Must(write(s, blocks.WriteOptions{}, data))[0]
	buf := make([]byte, 1<<20)
	b.SetBytes(f.Size)
	for b.Loop() {
		rig.Must(io.CopyBuffer(struct{ io.Writer }{io.Discard}, s.Open(b.Context(), "", f, 0, -1), buf))
	}
}

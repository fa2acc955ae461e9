package shuffle_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/task"
)

// readAll opens every part before it reads any.
func readAll(in *shuffle.Input) (parts [][]byte, err error) {
	var open []io.ReadCloser
	for i := range in.Parts() {
		open = append(open, in.Open(i))
	}
	for _, r := range open {
		data, failure := io.ReadAll(r)
		parts, err = append(parts, data), errors.Join(err, failure, r.Close())
	}
	return parts, err
}

func TestSelectionsReadBack(t *testing.T) {
	p := places.New(t, files.Local, 1)
	random := rand.New(rand.NewPCG(3, 4))
	sizes := []int{0, 0, 1, 100, 9000, 65536, 140000}
	pick := func() int { return sizes[random.IntN(len(sizes))] }
	within := func(n int) mr.Range {
		from := random.IntN(n)
		return mr.Range{From: from, To: from + random.IntN(n-from+1)}
	}
	const makers, partitions = 5, 6
	var runs []task.Run
	var written [makers][partitions][]byte
	for m := range makers {
		w := shuffle.NewWriter(t.Context(), p.Access, "runs/", m%2<<20)
		want := make([]int64, partitions)
		for i := range partitions {
			written[m][i] = noise(pick() * (1 + m) / makers)
			want[i] = int64(len(written[m][i]))
			p.Must(w.Write(i, written[m][i]))
		}
		run, err := w.Commit()
		p.Must(err)
		runs = append(runs, run)
		if got := w.Sizes(); !slices.Equal(append(got, make([]int64, partitions-len(got))...), want) {
			t.Errorf("the sizes are %v, want %v", got, want)
		}
	}
	for range 200 {
		s := shuffle.Selection{Runs: runs, Partitions: within(partitions), Makers: within(makers), Hold: int64(pick() * 10)}
		var want [][]byte
		for i := s.Partitions.From; i < s.Partitions.To; i++ {
			for m := s.Makers.From; m < s.Makers.To; m++ {
				want = append(want, written[m][i])
			}
		}
		in := shuffle.NewInput(t.Context(), p.Access, s)
		for i := range in.Parts() / 2 {
			p.Must(in.Open(i).Close()) // which must leave nothing half done
		}
		for range 2 {
			if got, err := readAll(in); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("partitions %v of makers %v differ: %v", s.Partitions, s.Makers, err)
			}
		}
	}

	p.Must(os.Remove(filepath.Join(p.StoreDir, "h0", runs[2].Key)))
	_, err := readAll(shuffle.NewInput(t.Context(), p.Access, shuffle.Selection{
		Stage: from.StageID(), Runs: runs, Partitions: mr.Range{To: 3}, Makers: mr.Range{From: 1, To: 4},
	}))
	wantMissing(t, runs[2], err)
}

// A gatheringStore answers no read until it has some waiting at once.
type gatheringStore struct {
	object.Store
	gets     atomic.Int64
	wanted   int64
	gathered sync.WaitGroup
}

func (s *gatheringStore) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	if s.gets.Add(1) <= s.wanted {
		s.gathered.Done()
	}
	s.gathered.Wait()
	return s.Store.Get(ctx, key, r)
}

func TestSmallPartitionsTakeTwoRequestsForEachRunAllAtOnce(t *testing.T) {
	const makers, partitions = 8, 50
	p := places.New(t, files.Local, 1)
	var runs []task.Run
	for range makers {
		run, err := write(t, p.Access, 0, 1000, slices.Repeat([][]byte{noise(1000)}, partitions)...)
		p.Must(err)
		runs = append(runs, run)
	}
	sites := slices.Clone(p.Stores.All())
	store := &gatheringStore{Store: sites[0].Store, wanted: makers}
	store.gathered.Add(makers)
	sites[0].Store = store
	got, err := readAll(shuffle.NewInput(t.Context(), &files.Access{Stores: blocks.NewStores(sites, blocks.Config{})}, shuffle.Selection{
		Runs: runs, Partitions: mr.Range{To: partitions}, Makers: mr.Range{To: makers}, Hold: 1 << 20,
	}))
	if n := store.gets.Load(); err != nil || len(bytes.Join(got, nil)) != makers*partitions*1000 || n != 2*makers {
		t.Errorf("%d requests, %v", n, err)
	}
}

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

func readSelection(t *testing.T, a *files.Access, s shuffle.Selection) ([][]byte, error) {
	in := shuffle.NewInput(t.Context(), a, s)
	defer in.Close()
	return readAll(in)
}

// join merges some of a stage's runs, as a task of a merge stage.
func join(t *testing.T, a *files.Access, index, inline int, runs []task.Holding, makers ...int) (task.Holding, error) {
	m := &task.Merge{Stage: from.Stage}
	for _, i := range makers {
		m.Runs = append(m.Runs, runs[i])
	}
	w := shuffle.NewWriter(t.Context(), a, "runs/", inline)
	defer w.Abort()
	w.Pack = true
	if err := shuffle.Join(t.Context(), a, from.Job, m, w, func() {}); err != nil {
		return task.Holding{}, err
	}
	run, err := w.Commit()
	return task.Holding{Run: run, Task: index, Makers: makers}, err
}

func TestSelectionsReadBack(t *testing.T) {
	p := places.New(t, files.Local, 1)
	random := rand.New(rand.NewPCG(3, 4))
	sizes := []int{0, 0, 1, 100, 9000, 65530, 65536, 140000, 300000}
	pick := func() int { return sizes[random.IntN(len(sizes))] }
	within := func(n int) mr.Range {
		from := random.IntN(n)
		return mr.Range{From: from, To: from + random.IntN(n-from+1)}
	}
	const makers, partitions = 7, 6
	var plain []task.Holding
	var written [makers][partitions][]byte
	for m := range makers {
		w := shuffle.NewWriter(t.Context(), p.Access, "runs/", []int{0, 100, 1 << 22}[m%3]) // a table, sizes, or inline
		w.Pack = m%2 == 0
		want := make([]int64, partitions)
		for i := range partitions {
			if written[m][i] = noise(pick() + m); i%2 == 0 {
				written[m][i] = prose(pick(), m)
			}
			want[i] = int64(len(written[m][i]))
			p.Must(w.Write(i, written[m][i]))
		}
		run, err := w.Commit()
		p.Must(err)
		plain = append(plain, task.Holding{Run: run, Task: m})
		if got := w.Sizes(); !slices.Equal(append(got, make([]int64, partitions-len(got))...), want) {
			t.Errorf("the sizes are %v, want %v", got, want)
		}
	}
	first, err := join(t, p.Access, 0, 0, plain, 0, 2, 3)
	p.Must(err)
	second, err := join(t, p.Access, 1, 100, plain, 1, 4, 6)
	p.Must(err)
	scratch := t.TempDir()
	for round := range 120 {
		s := shuffle.Selection{Runs: plain, Partitions: within(partitions), Makers: within(makers), Hold: int64(pick() * 10)}
		if round%2 == 0 {
			s.Runs = []task.Holding{first, second, plain[5]}
		}
		if round%3 > 0 {
			s.Scratch = scratch
		}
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
				t.Fatalf("round %d: partitions %v of makers %v differ: %v", round, s.Partitions, s.Makers, err)
			}
		}
		in.Close()
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("the scratch folder holds %v", left)
	}
}

func TestALostRunNamesTheTaskThatWroteIt(t *testing.T) {
	p := places.New(t, files.Local, 1)
	runs := writeRuns(t, p, 4, 100, noise(1000), noise(2000))
	merged, err := join(t, p.Access, 7, 100, runs, 1, 2, 3)
	p.Must(err)
	s := shuffle.Selection{Stage: from.StageID(), Merge: 9, Runs: runs, Partitions: mr.Range{To: 2}, Makers: mr.Range{To: 4}}
	p.Must(os.Remove(filepath.Join(p.StoreDir, "h0", runs[2].Run.Key)))
	_, err = readSelection(t, p.Access, s)
	wantMissing(t, runs[2].Run, err)
	_, err = join(t, p.Access, 7, 100, runs, 1, 2, 3)
	wantMissing(t, runs[2].Run, err)

	s.Runs = []task.Holding{runs[0], merged}
	_, err = readSelection(t, p.Access, s)
	p.Must(err)
	p.Must(os.Truncate(filepath.Join(p.StoreDir, "h0", merged.Run.Key), merged.Run.Size-1))
	_, err = readSelection(t, p.Access, s)
	if missing, ok := errors.AsType[*shuffle.MissingError](err); !ok || missing.Task != (task.ID{Job: "j", Stage: 9, Index: 7}) || missing.Key != merged.Run.Key {
		t.Errorf("got %v", err)
	}
}

func writeRuns(t *testing.T, p *places.Place, n, inline int, parts ...[]byte) (runs []task.Holding) {
	for i := range n {
		run, err := write(t, p.Access, inline, 1000, parts...)
		p.Must(err)
		runs = append(runs, task.Holding{Run: run, Task: i})
	}
	return runs
}

// A gatheringStore answers no read until it has some waiting at once.
type gatheringStore struct {
	object.Store
	gets, bytes atomic.Int64
	wanted      int64
	gathered    sync.WaitGroup
}

func (s *gatheringStore) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	if s.bytes.Add(r.Length); s.gets.Add(1) <= s.wanted {
		s.gathered.Done()
	}
	s.gathered.Wait()
	return s.Store.Get(ctx, key, r)
}

func TestRunsAreAskedTogetherAndOnlyForTheirRanges(t *testing.T) {
	const makers, partitions, size = 40, 50, 1000
	p := places.New(t, files.Local, 1)
	parts := slices.Repeat([][]byte{noise(size)}, partitions)
	sized, tabled := writeRuns(t, p, makers, 1000, parts...), writeRuns(t, p, makers, 10, parts...)
	var everyone []int
	for i := range makers {
		everyone = append(everyone, i)
	}
	merged, err := join(t, p.Access, 0, 1000, tabled, everyone...)
	p.Must(err)
	for name, c := range map[string]struct {
		runs     []task.Holding
		requests int64
	}{"sizes": {sized, makers}, "tables": {tabled, 2 * makers}, "merged": {[]task.Holding{merged}, 1}} {
		for _, wanted := range []mr.Range{{From: 7, To: 8}, {From: 10, To: 40}} {
			sites := slices.Clone(p.Stores.All())
			store := &gatheringStore{Store: sites[0].Store, wanted: int64(len(c.runs))}
			store.gathered.Add(len(c.runs))
			sites[0].Store, sites[0].Folder = store, false
			got, err := readSelection(t, &files.Access{Stores: blocks.NewStores(sites, blocks.Config{})}, shuffle.Selection{
				Runs: c.runs, Partitions: wanted, Makers: mr.Range{To: makers}, Hold: 8 << 20,
			})
			want := makers * (wanted.To - wanted.From) * size
			if n, read := store.gets.Load(), store.bytes.Load(); err != nil || len(bytes.Join(got, nil)) != want || n != c.requests || read > int64(want)*105/100 {
				t.Errorf("%s, partitions %v: %d requests for %d bytes, %v", name, wanted, n, read, err)
			}
		}
	}
}

package reader_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/reader"
	"example.com/drover/runtime/task"
)

type meteredStore struct {
	object.Store
	bytes *atomic.Int64
}

func (s meteredStore) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	s.bytes.Add(r.Length)
	return s.Store.Get(ctx, key, r)
}

func TestSmallPiecesOfAFileFetchEachChunkOnce(t *testing.T) {
	p, want := places.New(t, files.DFS, 1), inputs.Numbered(150_000)
	p.Write(map[string]string{"in": want})
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 30_001})
	var fetched atomic.Int64
	p.Stores.Guard(func(site object.Site) object.Store { return meteredStore{site.Store, &fetched} })
	var pages reader.Pages
	var reading sync.WaitGroup
	got := make([]string, len(splits))
	for i, s := range splits {
		r := inputs.Open(t, p, s, task.Stage{})
		r.Pages = &pages
		reading.Go(func() {
			r.Prefetch(1<<20, 1<<20, true)
			if err := inputs.EachChunk(r, func(_ int, _ mr.Source, c mr.Chunk) error { got[i] += string(c.Data); return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	if reading.Wait(); strings.Join(got, "") != want || fetched.Load() > int64(len(want))*101/100 {
		t.Errorf("%d bytes were fetched for %d of %d", fetched.Load(), len(strings.Join(got, "")), len(want))
	}
}

func TestTheSmallFilesOfASplitAreAskedForTogether(t *testing.T) {
	const n = 20
	p, list := places.New(t, files.S3, 1), map[string]string{}
	for i := range n {
		list[fmt.Sprintf("in/%02d", i)] = "line\n"
	}
	p.Write(list)
	splits, _ := inputs.Cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 1 << 30})
	var asked sync.WaitGroup
	asked.Add(n)
	meter := inputs.Metered(p)
	meter.Before = func() { asked.Done(); asked.Wait() }
	r, lines := inputs.Open(t, p, splits[0], task.Stage{}), 0
	r.Prefetch(1<<20, 1<<20, false)
	p.Must(inputs.EachChunk(r, func(int, mr.Source, mr.Chunk) error { lines++; return nil }))
	if lines != n || meter.Gets.Load() != n {
		t.Errorf("%d lines in %d requests", lines, meter.Gets.Load())
	}
}

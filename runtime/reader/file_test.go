package reader_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/task"
)

func TestRandomReads(t *testing.T) {
	data := "PK\x03\x04" + inputs.Numbered(500)
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.BlockSize = 100 // so many blocks that a piece has only those near it
		p.Write(map[string]string{"in/a.xlsx": data, "in/b": "pruned"})
		read := mr.Read{Binary: true, Files: []string{p.URL("in/a.xlsx")}}
		splits, _ := inputs.Cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 2000, Read: read})
		var covered int64
		for _, s := range splits {
			covered += s.Bytes
		}
		if len(splits) < 3 || covered != int64(len(data)) {
			t.Fatalf("%d splits of %d bytes", len(splits), covered)
		}
		r := inputs.Open(t, p, splits[1], task.Stage{})
		defer r.Close()
		if s, err := r.NextPiece(); s.Size != int64(len(data)) || err != nil {
			t.Fatalf("%+v, %v", s, err)
		}
		var readers sync.WaitGroup
		var total atomic.Int64
		for seed := range uint64(4) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 10 {
					size, at := 1+random.IntN(2000), random.Int64N(6000)
					got, want := make([]byte, size), make([]byte, size)
					n, err := r.ReadFileAt(0, got, at)
					if m, wantErr := strings.NewReader(data).ReadAt(want, at); n != m || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
						t.Errorf("%d bytes at %d: %d, %v", size, at, n, err)
					}
					total.Add(int64(n))
				}
			})
		}
		readers.Wait()
		if result, err := r.Result(); result.Counters["input_bytes"] != total.Load() || err != nil {
			t.Errorf("%d bytes were read: %v, %v", total.Load(), result.Counters, err)
		}
		p.Write(map[string]string{"in/a.xlsx": strings.Repeat("x", len(data)+1)})
		got := make([]byte, 2)
		if _, err := r.ReadFileAt(0, got, 0); !errors.Is(err, files.ErrChanged) && string(got) != "PK" {
			t.Errorf("after a change: %q, %v", got, err)
		}
	})
}

func TestAPieceCostsOnlyWhatIsAskedFor(t *testing.T) {
	p := places.New(t, files.S3, 1)
	text := inputs.Numbered(1000)
	p.Write(map[string]string{"a": text})
	l, m := inputs.List(t, p, "a"), inputs.Metered(p)
	splits, _ := inputs.Cut(t, p, l, input.Cut{Size: 5000, Read: mr.Read{Binary: true}})
	r := inputs.Open(t, p, splits[1], task.Stage{})
	defer r.Close()
	_, err := r.NextPiece()
	p.Must(err)
	if _, err = r.ReadFileAt(0, make([]byte, 4), 0); m.Gets.Load() != 1 || m.Bytes.Load() != 4 || err != nil {
		t.Errorf("%d requests for %d bytes, %v", m.Gets.Load(), m.Bytes.Load(), err)
	}
	c, err := r.NextChunk(false)
	if result, _ := r.Result(); string(c.Data) != text[5000:] || result.Counters["input_bytes"] != 5000 || err != nil {
		t.Errorf("%d bytes of lines, %v, %v", len(c.Data), result.Counters, err)
	}
}

func TestAnEmptyListOfFilesIsNoFiles(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"a": "a"})
	var journaled, sent mr.Read
	p.Must(task.Decode(task.Encode(mr.Read{Files: []string{}}), &journaled))
	data, _ := json.Marshal(journaled)
	p.Must(json.Unmarshal(data, &sent))
	if splits, _ := inputs.Cut(t, p, inputs.List(t, p, "a"), input.Cut{Read: sent}); len(splits) != 0 {
		t.Errorf("%d splits for %s", len(splits), data)
	}
}

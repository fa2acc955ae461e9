// Package inputs lists, cuts and reads the files of a test's place.
package inputs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/gzip"

	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/reader"
	"example.com/drover/runtime/task"
)

// List lists some names of a place, as the journal would hold them.
func List(t *testing.T, p *places.Place, names ...string) *input.Listing {
	t.Helper()
	r := input.Request{Job: fmt.Sprint("job", len(p.Keys(""))), Inputs: slices.Clone(names)} // a new job sees new blocks
	for i, name := range names {
		r.Inputs[i] = p.URL(name)
	}
	l, err := input.List(t.Context(), p.Access, r)
	p.Must(err)
	var stored input.Listing
	p.Must(task.Decode(task.Encode(l), &stored))
	return &stored
}

// Cut returns the splits of a listing.
func Cut(t *testing.T, p *places.Place, l *input.Listing, c input.Cut) (splits []input.Planned, skipped int64) {
	t.Helper()
	c.Job = "job"
	skipped, err := l.Splits(t.Context(), p.Access, c, func(s input.Planned) error {
		splits = append(splits, s)
		return nil
	})
	p.Must(err)
	return splits, skipped
}

// Open returns the reader of a split.
func Open(t *testing.T, p *places.Place, s input.Planned, stage task.Stage) *reader.Reader {
	t.Helper()
	r, err := reader.Open(t.Context(), reader.Env{Access: p.Access, Task: &task.Task{Split: task.Blob{Data: s.Split}, Stage: &stage}, Progress: func() {}})
	p.Must(err)
	return r
}

// EachChunk reads a reader to its end, and closes it.
func EachChunk(r *reader.Reader, fn func(piece int, s mr.Source, c mr.Chunk) error) error {
	defer r.Close()
	for piece := 0; ; piece++ {
		s, err := r.NextPiece()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for err == nil {
			var c mr.Chunk
			if c, err = r.NextChunk(false); err == nil {
				err = fn(piece, s, c)
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
}

// ReadAll returns the lines of each file, and the counters.
func ReadAll(t *testing.T, p *places.Place, splits []input.Planned, text task.Text) (files map[string]string, counters map[string]int64, err error) {
	files, counters = map[string]string{}, map[string]int64{}
	for i, s := range splits {
		r := Open(t, p, s, task.Stage{Text: text})
		if i%2 == 0 { // with room for a few pieces
			r.Prefetch(10<<10, 30<<10, true)
		}
		err = cmp.Or(err, EachChunk(r, func(_ int, s mr.Source, c mr.Chunk) error {
			files[s.Path[strings.LastIndexByte(s.Path, '/')+1:]] += string(c.Data)
			return nil
		}))
		result, _ := r.Result()
		for name, n := range result.Counters {
			counters[name] += n
		}
	}
	return files, counters, err
}

// Gzipped compresses data.
func Gzipped(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, data)
	_ = w.Close()
	return out.String()
}

// A Meter counts what is asked of a real bucket.
type Meter struct {
	object.Bucket
	Gets, Bytes atomic.Int64
	Before      func() // each request
}

// Get implements object.Bucket.
func (m *Meter) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	m.Gets.Add(1)
	m.Bytes.Add(r.Length)
	m.Before()
	return m.Bucket.Get(ctx, key, r)
}

// Metered puts a meter on a place's bucket.
func Metered(p *places.Place) *Meter {
	m := &Meter{Bucket: p.S3(), Before: func() {}}
	p.Bucket = func(context.Context, string) (object.Bucket, error) { return m, nil }
	return m
}

// Numbered returns lines of ten bytes, each holding its number.
func Numbered(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%09d\n", i+1)
	}
	return text.String()
}

package input

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// A meter counts what is asked of a real bucket.
type meter struct {
	object.Bucket
	gets, bytes atomic.Int64
	before      func() // each request
}

func (m *meter) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	m.gets.Add(1)
	m.bytes.Add(r.Length)
	m.before()
	return m.Bucket.Get(ctx, key, r)
}

func metered(p *places.Place) *meter {
	m := &meter{Bucket: p.S3(), before: func() {}}
	p.Bucket = func(context.Context, string) (object.Bucket, error) { return m, nil }
	return m
}

func numbered(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%09d\n", i+1)
	}
	return text.String()
}

func TestOnlyTextIsCut(t *testing.T) {
	text := numbered(2000)
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.BlockSize = 3000
		p.Write(map[string]string{"log": gzipped(text), "text.gz": text, "table": "PAR1\x15" + text})
		for _, c := range []Cut{{Size: 1000}, {Read: mr.Read{LinesPerSplit: 100}}} {
			for name, whole := range map[string]bool{"log": true, "text.gz": false} {
				splits, _ := cut(t, p, list(t, p, name), c)
				if got, _, err := readAll(t, p, splits, task.Text{}); got[name] != text || err != nil || whole != (len(splits) == 1) {
					t.Errorf("%s: %d bytes from %d splits, %v", name, len(got[name]), len(splits), err)
				}
			}
			splits, _ := cut(t, p, list(t, p, "table"), c)
			if _, _, err := readAll(t, p, splits, task.Text{}); len(splits) != 1 || !mr.IsFatal(err) || !strings.Contains(err.Error(), p.URL("table")+" is a Parquet file") {
				t.Errorf("%d splits, %v", len(splits), err)
			}
		}
		l := list(t, p, "table", "log")
		if p.Must(l.Look(t.Context(), p.Access)); !l.Inputs[1].Compressed {
			t.Error("the log is not known to be compressed")
		}
	})
}

func TestASampleOfASmallCompressedFileIsText(t *testing.T) {
	p := places.New(t, location.Local, 1)
	p.Write(map[string]string{"log": gzipped(numbered(20_000))})
	splits, _ := cut(t, p, list(t, p, "log"), Cut{Size: 1 << 20, Read: mr.Read{Sample: true}})
	if got, _, err := readAll(t, p, splits, task.Text{}); len(got["log"]) < 2*windowBytes || strings.Trim(got["log"], "0123456789\n") != "" || err != nil {
		t.Errorf("%.40q, %v", got["log"], err)
	}
}

func TestPlanningLooksOnlyAtLargeFilesAndAtOnce(t *testing.T) {
	const large = 10
	p := places.New(t, location.S3, 1)
	files, names := map[string]string{}, []string{}
	for i := range 4 * large {
		names = append(names, fmt.Sprint("f", i))
		if files[names[i]] = "small\n"; i%4 == 0 {
			files[names[i]] = numbered(300)
		}
	}
	p.Write(files)
	l, m := list(t, p, names...), metered(p)
	var together sync.WaitGroup // no look ends until all have begun
	together.Add(large)
	m.before = func() { together.Done(); together.Wait() }
	if cut(t, p, l, Cut{Size: 2000}); m.gets.Load() != large || m.bytes.Load() != large*512 {
		t.Errorf("%d requests for %d bytes", m.gets.Load(), m.bytes.Load())
	}
}

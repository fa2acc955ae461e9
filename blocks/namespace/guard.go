package namespace

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

// A guard stands before a store. It lets nothing be changed there unless the
// store is this cluster's, and keeps data out of the room that records need.
type guard struct {
	n   *Namespace
	raw object.Site

	mu       sync.Mutex
	identity identity
	read     time.Time // when identity was
	problem  string    // why the store last failed a listing or a probe
	gauge
}

func (n *Namespace) guard(site object.Site) object.Store {
	n.guards[site.Name] = &guard{n: n, raw: site}
	return n.guards[site.Name]
}

// isRecord reports whether a commit needs to write a key.
func isRecord(key string) bool {
	return strings.HasPrefix(key, recordPrefix) || strings.HasPrefix(key, blocks.ManifestPrefix)
}

// admit comes before each write.
func (g *guard) admit(ctx context.Context, key string, size int64) error {
	if err := g.prove(ctx); err != nil || isRecord(key) {
		return err
	}
	return g.fit(ctx, size)
}

// confirm comes after each write. A folder may have been unmounted meanwhile.
func (g *guard) confirm(ctx context.Context, size int64, err error) error {
	if err != nil {
		err = g.diagnose(ctx, size, err)
	}
	if !g.raw.Folder {
		return err
	}
	if proof := g.prove(ctx); proof != nil {
		return proof
	}
	return err
}

func (g *guard) Put(ctx context.Context, key string, data []byte) error {
	if err := g.admit(ctx, key, int64(len(data))); err != nil {
		return err
	}
	return g.confirm(ctx, int64(len(data)), g.raw.Put(ctx, key, data))
}

func (g *guard) Create(ctx context.Context, key string) (object.Writer, error) {
	if err := g.admit(ctx, key, 0); err != nil {
		return nil, err
	}
	w, err := g.raw.Create(ctx, key)
	if err != nil {
		return nil, g.confirm(ctx, 0, err)
	}
	return &guardedWriter{Writer: w, ctx: ctx, guard: g}, nil
}

type guardedWriter struct {
	object.Writer
	ctx     context.Context
	guard   *guard
	written int64
}

func (w *guardedWriter) Write(p []byte) (int, error) {
	if err := w.guard.fit(w.ctx, int64(len(p))); err != nil {
		return 0, err
	}
	n, err := w.Writer.Write(p)
	if w.written += int64(len(p)); err != nil {
		err = w.guard.confirm(w.ctx, w.written, err)
	}
	return n, err
}

func (w *guardedWriter) Commit() error { return w.guard.confirm(w.ctx, w.written, w.Writer.Commit()) }

func (g *guard) Delete(ctx context.Context, keys ...string) error {
	if len(keys) == 0 {
		return nil
	}
	if err := g.prove(ctx); err != nil {
		return err
	}
	err := g.raw.Delete(ctx, keys...)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.deleted = time.Now()
	return err
}

// Get needs no proof for what it finds, which has checksums. But the wrong place
// must not make an object pass for lost.
func (g *guard) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	body, err := g.raw.Get(ctx, key, r)
	if errors.Is(err, object.ErrNotFound) {
		if doubt := g.doubt(ctx); doubt != nil {
			return nil, doubt
		}
	}
	return body, err
}

func (g *guard) List(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) {
		if err := g.doubt(ctx); err != nil {
			yield(object.Info{}, err)
			return
		}
		g.raw.List(ctx, prefix)(yield)
	}
}

// Presign returns a URL at which a client may GET an object, or PUT one of a
// given size. It is empty for a store that has no URLs.
func (n *Namespace) Presign(ctx context.Context, store, method, key string, size int64, valid time.Duration) (string, error) {
	g := n.guards[store]
	signer, ok := g.raw.Store.(object.Presigner)
	if !ok {
		return "", nil
	}
	if method == http.MethodPut {
		g.measure(ctx, gaugeAge) // this process will not see the write fail
		if err := g.admit(ctx, key, size); err != nil {
			return "", err
		}
	}
	return signer.Presign(ctx, method, key, valid)
}

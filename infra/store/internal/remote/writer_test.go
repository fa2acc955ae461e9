package remote

import (
	"bytes"
	"context"
	"math/rand/v2"
	"testing"

	"example.com/drover/blocks/object"
)

type server struct {
	Uploader
	equal bool
}

func (s server) EqualParts() bool { return s.equal }

func TestPartsAllowTheDocumentedSize(t *testing.T) {
	for _, equal := range []bool{false, true} {
		w, total, sizes := &Writer{server: server{equal: equal}}, int64(0), map[int]bool{}
		for i := range maxParts {
			total += int64(w.partSize(i))
			sizes[w.partSize(i)] = true
		}
		if total < 292<<30 || equal && len(sizes) != 1 {
			t.Errorf("equal parts %v: %d GiB, in parts of %v", equal, total>>30, sizes)
		}
	}
}

// A gatherer joins the parts that it is sent, and notes their buffers.
type gatherer struct {
	server
	got     []byte
	buffers map[*byte]bool
}

func (*gatherer) Begin(_ context.Context, key string) (object.Upload, error) {
	return object.Upload{Key: key, ID: "1"}, nil
}

func (g *gatherer) Part(_ context.Context, _ object.Upload, data []byte) (string, error) {
	g.got, g.buffers[&data[0]] = append(g.got, data...), true
	return "", nil
}

func (*gatherer) Publish(context.Context, object.Upload) error { return nil }

func TestAWriterKeepsWithinItsBuffers(t *testing.T) {
	data := make([]byte, 3*PartSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for allowed, want := range map[int64]int{object.PartBuffers: 2, object.PartBuffers - 1: 1} {
		g := &gatherer{buffers: map[*byte]bool{}}
		w := Create(object.WithBuffers(t.Context(), allowed), g, "key")
		_, _ = w.Write(data) // Commit tells
		if err := w.Commit(); err != nil || !bytes.Equal(g.got, data) || len(g.buffers) != want {
			t.Errorf("within %d bytes: %d bytes from %d buffers, and %v", allowed, len(g.got), len(g.buffers), err)
		}
	}
}

package blob_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/blob"
)

func TestABlobOutlivesTwoBadReplicas(t *testing.T) {
	p := places.New(t, files.Local, 4)
	b, err := blob.Put(t.Context(), p.Access, "jobs/j/work/", []byte("value"), 4)
	if err != nil || len(b.Stores) != 3 {
		t.Fatal(b, err)
	}
	replica := func(i int) string { return filepath.Join(p.StoreDir, b.Stores[i], b.Key) }
	p.Must(os.WriteFile(replica(0), []byte("wrong"), 0o600))
	p.Must(os.Remove(replica(1)))
	if got, err := blob.Get(t.Context(), p.Access, b); string(got) != "value" {
		t.Errorf("got %q, %v", got, err)
	}
	p.Must(os.Truncate(replica(2), 0))
	if got, err := blob.Get(t.Context(), p.Access, b); err == nil || !strings.Contains(err.Error(), b.Key) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestInlineBlobsNeedNoStore(t *testing.T) {
	packer := blob.NewPacker(nil, "", 2)
	for _, data := range []string{"a", "", "b"} {
		if err := packer.Add(t.Context(), []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	if blobs, err := packer.Finish(t.Context()); err != nil || len(blobs) != 3 || string(blobs[2].Data) != "b" {
		t.Fatal(blobs, err)
	}
}

func TestPacking(t *testing.T) {
	p := places.New(t, files.Local, 1)
	value := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i*10) }
	packer := blob.NewPacker(p.Access, blob.WorkPrefix("j"), 100)
	for i := range 1001 {
		p.Must(packer.Add(t.Context(), value(i)))
	}
	blobs, err := packer.Finish(t.Context())
	p.Must(err)
	for i, b := range blobs[:1001] {
		if got, err := blob.Get(t.Context(), p.Access, b); !bytes.Equal(got, value(i)) {
			t.Fatalf("blob %d: %v", i, err)
		}
	}
	if keys := p.Keys("jobs/"); len(keys) != 2 {
		t.Errorf("5 MB took the objects %v", keys)
	}
}

func TestDeletePrefix(t *testing.T) {
	p := places.New(t, files.Local, 1)
	for i := range 1002 {
		prefix := blob.WorkPrefix("j")
		if i == 0 {
			prefix = blob.KeepPrefix("j")
		}
		w, err := p.Stores.All()[0].Create(t.Context(), blob.NewKey(prefix))
		p.Must(err)
		_, err = w.Write([]byte("x"))
		p.Must(err)
		p.Must(w.Commit())
	}
	size := blob.Size(t.Context(), p.Access, blob.WorkPrefix("j"))
	if freed, err := blob.DeletePrefix(t.Context(), p.Access, blob.WorkPrefix("j")); err != nil || freed != 1001 || size != 1001 {
		t.Fatalf("freed %d of %d bytes: %v", freed, size, err)
	}
	if keys := p.Keys("jobs/"); len(keys) != 1 || !strings.Contains(keys[0], "/keep/") {
		t.Errorf("left %v", keys)
	}
}

// Package places gives tests a folder at each kind of location, on real stores.
package places

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/infra/internal/folder"
	"example.com/drover/infra/kv"
	"example.com/drover/infra/store/awss3"
	"example.com/drover/infra/testenv"
)

// A Place is an empty folder, and the means to reach it.
type Place struct {
	*files.Access
	Root files.Location
	// StoreDir holds a folder for each of the stores h0, h1 and so on.
	StoreDir string
	// BlockSize is that of the files that Write puts on dfs://.
	BlockSize int64

	t testing.TB
}

// Each runs a subtest at each kind of location.
func Each(t *testing.T, test func(t *testing.T, p *Place)) {
	for kind, name := range []string{files.Local: "local", files.DFS: "dfs", files.S3: "s3"} {
		t.Run(name, func(t *testing.T) { test(t, New(t, files.Kind(kind), 1)) })
	}
}

// New returns a place in a cluster of so many stores. This process is on host h0.
func New(t testing.TB, kind files.Kind, stores int) *Place {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	p := &Place{t: t, StoreDir: filepath.Join(dir, "stores"), Root: files.Location{Kind: kind, Path: "/place"}}
	p.Must(err)
	var sites []object.Site
	for i := range stores {
		name := fmt.Sprint("h", i)
		sites = append(sites, object.Site{Name: name, Host: name, Store: folder.New(filepath.Join(p.StoreDir, name))})
	}
	set := blocks.NewStores(sites, blocks.Config{Host: "h0", Replicas: 1})
	p.Access = files.NewAccess(namespace.New(kv.NewFolder(filepath.Join(dir, "kv")), set), nil, filepath.Join(dir, "locks"))
	switch kind {
	case files.Local:
		p.Root.Path = filepath.Join(dir, "place")
	case files.S3:
		testenv.S3(t).Setenv(t)
		service := awss3.New(awss3.Options{})
		p.Root.Bucket = testenv.Bucket
		p.Bucket = func(_ context.Context, name string) (object.Bucket, error) { return service.Bucket(name), nil }
	}
	return p
}

// Sub returns a folder of the place, for a subtest.
func (p *Place) Sub(t testing.TB, name string) *Place {
	sub := *p
	sub.t, sub.Root = t, p.Root.Join(name)
	return &sub
}

// Must ends the test at an error.
func (p *Place) Must(err error) {
	if err != nil {
		p.t.Helper()
		p.t.Fatal(err)
	}
}

// URL returns a name within the place as users write it.
func (p *Place) URL(name string) string { return p.Root.Join(name).String() }

// Write adds or replaces files.
func (p *Place) Write(list map[string]string) {
	p.t.Helper()
	ctx := p.t.Context()
	switch p.Root.Kind {
	case files.Local:
		for name, data := range list {
			p.Must(os.MkdirAll(filepath.Dir(p.URL(name)), 0o755))
			p.Must(os.WriteFile(p.URL(name), []byte(data), 0o644))
		}
	case files.DFS:
		const lease = "places"
		p.Must(p.Namespace.Acquire(ctx, lease, namespace.UploadLease))
		w := p.Stores.NewWriter(ctx, blocks.WriteOptions{Lease: lease, BlockSize: p.BlockSize, Parallel: 8})
		defer w.Close()
		var ops []namespace.Op
		for name, data := range list {
			_, err := w.Write([]byte(data))
			p.Must(err)
			ops = append(ops, namespace.Put(p.Root.Join(name).Path, w.End(), true))
		}
		p.Must(w.Flush())
		p.Must(p.Namespace.Commit(ctx, lease, ops...))
	case files.S3:
		var group errgroup.Group
		group.SetLimit(8)
		for name, data := range list {
			group.Go(func() error { return p.S3().Put(ctx, p.Root.Join(name).Key(), []byte(data)) })
		}
		p.Must(group.Wait())
	}
}

// S3 returns the bucket of a place on S3.
func (p *Place) S3() object.Bucket {
	bucket, _ := p.Bucket(p.t.Context(), p.Root.Bucket)
	return bucket
}

// Remove removes a file.
func (p *Place) Remove(name string) {
	p.t.Helper()
	switch at := p.Root.Join(name); at.Kind {
	case files.Local:
		p.Must(os.Remove(at.Path))
	case files.DFS:
		p.Must(p.Namespace.Commit(p.t.Context(), "", namespace.Remove(at.Path)))
	case files.S3:
		p.Must(p.S3().Delete(p.t.Context(), at.Key()))
	}
}

// Read returns every file in a folder of the place, by its name there.
func (p *Place) Read(dir string) map[string]string {
	p.t.Helper()
	list := map[string]string{}
	p.Must(p.View().Walk(p.t.Context(), p.Root.Join(dir), files.Visitor{File: func(f files.File) error {
		var data bytes.Buffer
		err := p.Copy(p.t.Context(), &data, f)
		list[f.Name] = data.String()
		return err
	}}))
	return list
}

// Keys lists the objects under a prefix of all the stores.
func (p *Place) Keys(prefix string) (keys []string) {
	for _, site := range p.Stores.All() {
		for info, err := range site.List(p.t.Context(), prefix) {
			p.Must(err)
			keys = append(keys, site.Name+"/"+info.Key)
		}
	}
	return keys
}

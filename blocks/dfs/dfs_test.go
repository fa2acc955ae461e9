package dfs

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks/files"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/namespace"
)

func newClient(t *testing.T) (*Client, *rig.Store) {
	sites := rig.Sites("a")
	return New(namespace.New(new(rig.KV), blocks.NewStores(sites, blocks.Config{BlockSize: 1000})), t.TempDir()), rig.Of(sites[0])
}

// A name that ends in a slash is an empty folder.
func writeTree(t *testing.T, content map[string]string) string {
	dir := t.TempDir()
	for name, data := range content {
		rig.Check(os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700))
		if !strings.HasSuffix(name, "/") {
			rig.Check(os.WriteFile(dir+"/"+name, []byte(data), 0o600))
		}
	}
	return dir
}

func readTree(dir string) map[string]string {
	content := map[string]string{}
	rig.Check(filepath.WalkDir(dir, func(name string, e fs.DirEntry, err error) error {
		if rel := strings.TrimPrefix(name, dir+"/"); err == nil && !e.IsDir() {
			content[rel] = string(rig.Must(os.ReadFile(name)))
		} else if err == nil && name != dir && len(rig.Must(os.ReadDir(name))) == 0 {
			content[rel+"/"] = ""
		}
		return err
	}))
	return content
}

func (c *Client) get(t *testing.T, p string) map[string]string {
	dir := t.TempDir()
	rig.Must(c.download(t, p, dir, false))
	return readTree(dir)
}

func (c *Client) pair(t *testing.T, from, to files.Location) files.Pair {
	return files.Pair{From: rig.Must(c.View().Glob(t.Context(), from, false))[0], To: to}
}

func (c *Client) download(t *testing.T, p, dir string, overwrite bool) (files.Transfer, error) {
	pair := c.pair(t, files.Location{Kind: files.DFS, Path: p}, files.Location{Path: dir})
	return c.View().CopyAll(t.Context(), []files.Pair{pair}, files.CopyOptions{Overwrite: overwrite})
}

func (c *Client) local(t *testing.T, name, p string) files.Sources {
	return c.View().Sources(t.Context(), c.pair(t, files.Location{Path: name}, files.Location{Kind: files.DFS, Path: p}))
}

func TestRoundTrip(t *testing.T) {
	c, store := newClient(t)
	ctx := t.Context()
	content := map[string]string{"empty": "", "hollow/": "", ".dot/x": "1", "big": string(rig.Noise(1, 10_500))}
	for _, name := range []string{"a+b", "a b", "a%20b", "x,y", "q?", "p.*>", "$(id)", "-rf", "é"} {
		content["odd/"+name] = name
	}
	dir := writeTree(t, content)
	var planned, moved atomic.Int64
	o := Options{Planned: func(_, bytes int64) { planned.Store(bytes) }, Progress: func(n int) { moved.Add(int64(n)) }}
	if result := rig.Must(c.Upload(ctx, c.local(t, dir, "/in/put"), o)); result.Files != 12 || result.Bytes != planned.Load() || result.Bytes != moved.Load() {
		t.Errorf("%+v, with %d planned and %d reported", result, planned.Load(), moved.Load())
	}
	if got := c.get(t, "/in/put"); !maps.Equal(got, content) {
		t.Errorf("got %.300v", got)
	}

	sent := len(store.Keys(blocks.DataPrefix))
	if result := rig.Must(c.Upload(ctx, c.local(t, dir, "/in/put"), Options{})); result != (files.Transfer{Unchanged: 12}) {
		t.Errorf("again: %+v", result)
	}
	changed := writeTree(t, map[string]string{"added": "2", ".dot/x": "2"})
	if _, err := c.Upload(ctx, c.local(t, changed, "/in/put"), Options{}); !errors.Is(err, fs.ErrExist) || len(store.Keys(blocks.DataPrefix)) != sent {
		t.Errorf("a different file: %v", err)
	}
	rig.Must(c.Upload(ctx, c.local(t, changed, "/in/put"), Options{Overwrite: true}))
	if _, err := c.download(t, "/in/put", dir, false); !errors.Is(err, fs.ErrExist) || !maps.Equal(readTree(dir), content) {
		t.Errorf("a different local file: %v", err)
	}
	result := rig.Must(c.download(t, "/in/put", dir, true))
	if maps.Copy(content, readTree(changed)); result.Files != 2 || !maps.Equal(readTree(dir), content) {
		t.Errorf("overwriting: %+v", result)
	}
}

func TestUploadOwnsUpToMissingReplicas(t *testing.T) {
	sites := rig.Sites("abc")
	rig.Of(sites[0]).Kill()
	c := New(namespace.New(new(rig.KV), blocks.NewStores(sites, blocks.Config{})), "")
	if result := rig.Must(c.Upload(t.Context(), Stream(strings.NewReader("1"), "/f"), Options{})); result.UnderReplicated != 1 {
		t.Errorf("%+v", result)
	}
}

func TestAFileThatGrowsIsTakenWhole(t *testing.T) {
	c, _ := newClient(t)
	dir := writeTree(t, map[string]string{"empty": "", "log": "1"})
	grow := func(int64, int64) {
		rig.Check(errors.Join(os.WriteFile(dir+"/empty", []byte("1"), 0), os.WriteFile(dir+"/log", []byte("12345"), 0)))
	}
	rig.Must(c.Upload(t.Context(), c.local(t, dir, "/d"), Options{Planned: grow}))
	if got := c.get(t, "/d"); !maps.Equal(got, readTree(dir)) {
		t.Errorf("got %v", got)
	}
}

func TestBadSourcesPublishNothing(t *testing.T) {
	c, _ := newClient(t)
	loop, dangling := writeTree(t, map[string]string{"a": "1"}), writeTree(t, map[string]string{"a": "1"})
	rig.Check(errors.Join(os.Symlink(".", loop+"/loop"), os.Symlink("none", dangling+"/dangling")))
	shrunk := func(yield func(files.Source, error) bool) {
		for s, err := range Stream(strings.NewReader("1"), "/d") {
			s.Size = 2
			yield(s, err)
		}
	}
	for want, sources := range map[string]files.Sources{
		"loop is a pipe, a device or a link":         c.local(t, loop, "/d"),
		"dangling is a link to a file that does not": c.local(t, dangling, "/d"),
		"two sources": Join(c.local(t, loop+"/a", "/d"), c.local(t, dangling+"/a", "/d")),
		"shrank":      shrunk,
		"only rm":     c.local(t, loop+"/a", "/.trash/d"),
	} {
		if _, err := c.Upload(t.Context(), sources, Options{}); err == nil || !strings.Contains(err.Error(), want) || len(c.get(t, "/")) > 0 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestResume(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(c *Client, store *rig.Store, data []byte)
		resent    int
	}{
		"after a collection": {func(c *Client, _ *rig.Store, _ []byte) { rig.Must(c.Collect(t.Context(), 0)) }, 0},
		"with a changed source": {func(_ *Client, _ *rig.Store, data []byte) {
			for i := range 20 {
				data[i*1000] ^= 1
			}
		}, 8},
		"with a block lost": {func(_ *Client, s *rig.Store, _ []byte) { s.Set(s.Keys(blocks.DataPrefix)[0], nil) }, 1},
		"with the lease gone": {func(c *Client, _ *rig.Store, _ []byte) {
			j := rig.Must(c.openJournal(t.Context(), Options{Resume: "name"}))
			j.close(false)
			rig.Check(c.Release(t.Context(), j.lease))
		}, 8},
		"with a torn journal": {func(c *Client, _ *rig.Store, _ []byte) {
			name := filepath.Join(c.journals, rig.Must(os.ReadDir(c.journals))[0].Name())
			rig.Check(os.Truncate(name, rig.Must(os.Stat(name)).Size()-3))
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c, store := newClient(t)
			rig.Check(c.Commit(t.Context(), namespace.Mkdir("/d")))
			data := rig.Noise(1, 20_000)
			var puts, limit atomic.Int64
			limit.Store(8)
			store.Inject(func(_ context.Context, call, key string) error {
				if call == "put" && strings.HasPrefix(key, blocks.DataPrefix) && puts.Add(1) > limit.Load() {
					return rig.ErrDown
				}
				return nil
			})
			upload := func() (files.Transfer, error) {
				return c.Upload(t.Context(), Stream(bytes.NewReader(data), "/d/f"), Options{Resume: "name"})
			}
			if _, err := upload(); err == nil || rig.Must(c.Stat(t.Context(), "/d")).Files() > 0 {
				t.Fatal("the upload was not interrupted")
			}
			j := rig.Must(c.openJournal(t.Context(), Options{Resume: "name"}))
			j.close(false)
			// A block that was stored just as the upload failed may have no note.
			for _, key := range store.Keys(blocks.DataPrefix) {
				if !strings.Contains(fmt.Sprint(j.sent), key[len(blocks.DataPrefix):]) {
					store.Set(key, nil)
				}
			}
			test.meanwhile(c, store, data)
			puts.Store(0)
			limit.Store(100)
			result, skipped := rig.Must(upload()), int64(max(0, len(j.sent)-test.resent))
			if puts.Load() != 20-skipped || result.Resumed != 1000*skipped || c.get(t, "/d")["f"] != string(data) {
				t.Errorf("%d blocks were sent after %d: %+v", puts.Load(), len(j.sent), result)
			}
			if left := rig.Must(os.ReadDir(c.journals)); len(left) > 0 {
				t.Errorf("a journal is left: %v", left)
			}
		})
	}
}

func TestManyFilesMergeIntoAFolder(t *testing.T) {
	c, _ := newClient(t)
	const total = maxRemembered*5/4 + 100
	for round := range 2 {
		sources := func(yield func(files.Source, error) bool) {
			for i := 0; i < total; i += 5 - 4*round { // every fifth, then all
				open := func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("x")), nil }
				if !yield(files.Source{Path: fmt.Sprintf("/d/%06d", i), Size: 1, Open: open}, nil) {
					return
				}
			}
		}
		if result := rig.Must(c.Upload(t.Context(), sources, Options{BlockSize: 1 << 20})); result.Unchanged != int64(round*total/5) || result.Files != int64(total/5+3*round*total/5) {
			t.Errorf("%+v", result)
		}
	}
	if e := rig.Must(c.Stat(t.Context(), "/d")); e.Files() != total || e.Size() != e.Files() {
		t.Errorf("%+v", e.Folder)
	}
}

func TestFailedDownloadLeavesNoPartialFile(t *testing.T) {
	c, store := newClient(t)
	rig.Must(c.Upload(t.Context(), c.local(t, writeTree(t, map[string]string{"_SUCCESS": "", "part": string(rig.Noise(1, 9000))}), "/out"), Options{}))
	store.Flip(store.Keys(blocks.DataPrefix)[3], 20)
	dir := t.TempDir()
	_, err := c.download(t, "/out", dir, false)
	if err == nil || !strings.HasPrefix(err.Error(), "dfs:///out/part") || strings.Contains(err.Error(), "\n") || len(readTree(dir)) > 0 {
		t.Errorf("got %v, and %d files", err, len(readTree(dir)))
	}
}

func TestALostFileIsNotCalledUnchanged(t *testing.T) {
	c, store := newClient(t)
	content := map[string]string{"big": string(rig.Noise(1, 3000))}
	sources := c.local(t, writeTree(t, content), "/d")
	rig.Must(c.Upload(t.Context(), sources, Options{}))
	store.Set(store.Keys(blocks.DataPrefix)[1], nil)
	if result, err := c.Upload(t.Context(), sources, Options{}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %+v, %v", result, err)
	}
	if rig.Must(c.Upload(t.Context(), sources, Options{Overwrite: true})); !maps.Equal(c.get(t, "/d"), content) {
		t.Error("overwriting did not mend it")
	}
}

func TestRestore(t *testing.T) {
	c, _ := newClient(t)
	ctx := t.Context()
	for _, version := range []string{"1", "2"} {
		rig.Must(c.Upload(ctx, c.local(t, writeTree(t, map[string]string{"a": version, "b": version}), "/d"), Options{}))
		rig.Check(c.Commit(ctx, namespace.Remove("/d")))
	}
	if _, more, err := c.Restore(ctx, []string{"/d/*"}, false); err != nil || len(more) != 1 {
		t.Errorf("restoring the later of two removals: %v, %v", more, err)
	}
	if _, _, err := c.Restore(ctx, []string{"/d"}, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("restoring over other files: %v", err)
	}
	if _, more, err := c.Restore(ctx, []string{"/d/a"}, true); err != nil || len(more) != 0 {
		t.Errorf("restoring the only removal: %v, %v", more, err)
	}
	if got := fmt.Sprint(c.get(t, "/")); got != "map[d/a:1 d/b:2]" {
		t.Errorf("got %s", got)
	}
	if _, _, err := c.Restore(ctx, []string{"/none"}, false); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("restoring nothing: %v", err)
	}
}

// Stored bytes must stay readable: add a version rather than change these.
func TestGoldenNote(t *testing.T) {
	n := note{Version: 1, Lease: "l", Content: blocks.Sum{1}, Block: blocks.Block{ID: blocks.ID{2}, Size: 3, Stores: []string{"s"}}}
	if got := hex.EncodeToString(blocks.Marshal(n)); got != "8401616c500100000000000000000000000000000083500200000000000000000000000000000003816173" {
		t.Errorf("a note is %s", got)
	}
}

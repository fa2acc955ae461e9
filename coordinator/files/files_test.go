package files_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	layer "example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/client"
	"example.com/drover/coordinator/files"
	"example.com/drover/coordinator/files/remote"
	"example.com/drover/coordinator/server"
	"example.com/drover/infra/kv"
	"example.com/drover/infra/store"
	"example.com/drover/infra/testenv"
)

type fixture struct {
	*testing.T
	url     string
	stores  *blocks.Stores
	proxied atomic.Int64 // requests that carried block data
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func serve(t *testing.T, stores string) *fixture {
	ns := namespace.New(kv.NewFolder(t.TempDir()), blocks.NewStores(must(store.Parse(stores)), blocks.Config{BlockSize: 100_000}))
	handler := server.New(server.Config{Service: struct{ api.Service }{}, Token: "write", ReadToken: "read", Routes: files.Routes(ns)})
	f := &fixture{T: t, stores: ns.Stores()}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/object") {
			f.proxied.Add(1)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	f.url = s.URL
	return f
}

func (f *fixture) do(status int, method, target, body string, header ...string) (string, http.Header) {
	f.Helper()
	req := must(http.NewRequest(method, f.url+target, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer write")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp := must(http.DefaultClient.Do(req))
	defer func() { _ = resp.Body.Close() }()
	got := string(must(io.ReadAll(resp.Body)))
	if resp.StatusCode != status {
		f.Fatalf("%s %s: status %d, want %d: %.300s", method, target, resp.StatusCode, status, got)
	}
	return got, resp.Header
}

func (f *fixture) client(token string) *dfs.Client {
	c := must(client.New(client.Config{URL: f.url, Token: token}))
	return dfs.New(must(remote.Dial(context.Background(), c, blocks.Config{})), "")
}

func TestPlainHTTP(t *testing.T) {
	dir := t.TempDir()
	f := serve(t, "file://"+dir+"?host=h1&rack=r1")
	text := strings.Repeat("<script>0123456789</script>", 100_000)
	f.do(201, "PUT", "/v1/files/a/page.html", text, "Content-Type", "application/x-www-form-urlencoded")
	got, header := f.do(200, "GET", "/v1/files/a/page.html", "")
	if got != text || header.Get("Content-Type") != "application/octet-stream" || header.Get("Content-Disposition") != "attachment; filename=page.html" {
		t.Fatalf("got %d bytes with %v", len(got), header)
	}
	if got, _ := f.do(206, "GET", "/v1/files/a/page.html", "", "Range", "bytes=99990-100009"); got != text[99990:100010] {
		t.Errorf("range across blocks: %q", got)
	}
	if _, header := f.do(200, "HEAD", "/v1/files/a/page.html", ""); header.Get("Content-Length") != "2700000" {
		t.Errorf("HEAD: %v", header)
	}
	f.do(416, "GET", "/v1/files/a/page.html", "", "Range", "bytes=9999999-")
	f.do(304, "GET", "/v1/files/a/page.html", "", "If-None-Match", header.Get("ETag"))

	var info dfs.FileInfo
	got, _ = f.do(200, "GET", "/v1/stat/a/page.html", "")
	if err := json.Unmarshal([]byte(got), &info); err != nil || len(info.Blocks) != 27 || info.Blocks[0].Replicas[0] != (dfs.Replica{Store: "h1", Host: "h1", Rack: "r1"}) {
		t.Errorf("stat: %.300s", got)
	}
	if err := os.Remove(filepath.Join(dir, "blocks", info.Blocks[0].ID)); err != nil {
		t.Fatal(err)
	}
	if got, _ := f.do(500, "GET", "/v1/files/a/page.html", ""); !strings.Contains(got, "dfs:///a/page.html") {
		t.Errorf("a lost block's error does not name the file: %s", got)
	}

	f.do(201, "PUT", "/v1/files/a/page.html", text)
	f.do(409, "PUT", "/v1/files/a/page.html", "other")
	f.do(201, "PUT", "/v1/files/a/page.html?overwrite=true", "other")
	f.do(409, "PUT", "/v1/files/a/page.html/x", "under a file")
	f.do(409, "PUT", "/v1/files/a", "onto a folder")
	f.do(400, "PUT", "/v1/files/.trash/x", "x")
	f.do(400, "PUT", "/v1/files/b/", "x")
	f.do(400, "PUT", "/v1/files/nul%00", "x")
	f.do(409, "DELETE", "/v1/files/a", "")
	f.do(400, "DELETE", "/v1/files/?recursive=true", "")
	f.do(204, "DELETE", "/v1/files/a?recursive=true", "")
	f.do(404, "DELETE", "/v1/files/a", "")
	f.do(404, "GET", "/v1/files/a/page.html", "")
	if got, _ := f.do(200, "GET", "/v1/files/", ""); strings.TrimSpace(got) != `{"items":[]}` {
		t.Errorf("the root lists %s", got)
	}
	if got, _ := f.do(200, "GET", "/openapi.json", ""); !strings.Contains(got, `"/v1/files/{path}"`) {
		t.Error("the OpenAPI document lacks /v1/files")
	}
}

func TestPagesKeepOddNames(t *testing.T) {
	f := serve(t, "file://"+t.TempDir())
	names := []string{"$(id)", "-rf", "a b", "a%20b", "a+b", "q?", "x\r\ny", "\xfe", "\xff"}
	for _, name := range names {
		f.do(201, "PUT", "/v1/files/d/"+url.PathEscape(name), name)
		if got, _ := f.do(200, "GET", "/v1/files/d/"+url.PathEscape(name), ""); got != name {
			t.Errorf("%q holds %q", name, got)
		}
	}
	count := 0
	for page := (files.FileList{Next: "!"}); page.Next != "" && count < 20; count += len(page.Items) {
		got, _ := f.do(200, "GET", "/v1/list/d?limit=1&after="+url.QueryEscape(page.Next), "")
		page = files.FileList{}
		if err := json.Unmarshal([]byte(got), &page); err != nil {
			t.Fatal(err)
		}
	}
	if count != len(names) {
		t.Errorf("the pages hold %d names of %d", count, len(names))
	}
}

func TestReadOnlyClientKeepsItsSnapshot(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	f := serve(t, "file://"+dir)
	writer, reader := f.client("write"), f.client("read")
	const many = 5000 // over one page
	var sources []layer.Sources
	for i := range many {
		sources = append(sources, dfs.Stream(strings.NewReader("old"), fmt.Sprintf("/d/\xff%d", i)))
	}
	must(writer.Upload(ctx, dfs.Join(sources...), dfs.Options{}))
	snapshot := must(reader.Snapshot(ctx))
	must(writer.Upload(ctx, dfs.Stream(strings.NewReader("new"), "/d/\xff0"), dfs.Options{Overwrite: true}))
	if err := writer.Commit(ctx, namespace.Remove("/d/\xff1")); err != nil {
		t.Fatal(err)
	}
	found := must(reader.View().ViewOf(snapshot).Glob(ctx, layer.Location{Kind: layer.DFS, Path: "/*/*"}, false))
	if len(found) != many {
		t.Fatalf("found %d files", len(found))
	}
	for _, e := range found[:2] {
		if got := must(io.ReadAll(reader.OpenFile(ctx, e, 1, -1))); string(got) != "ld" {
			t.Errorf("%q: %q", e, got)
		}
	}

	// A pass that this server did not sign stands for the present.
	replaced, unchanged := *found[0].Entry, *found[2].Entry
	posing := append(make([]byte, sha256.Size), blocks.Marshal(must(snapshot.Stat(ctx, "/d")))...)
	replaced.Pass = base64.RawURLEncoding.EncodeToString(posing)
	unchanged.Pass = replaced.Pass
	if got, err := io.ReadAll(reader.Open(ctx, replaced, 0, -1)); err == nil || !strings.Contains(err.Error(), "it was replaced") {
		t.Errorf("a replaced file: %q, %v", got, err)
	}
	if got := must(io.ReadAll(reader.Open(ctx, unchanged, 0, -1))); string(got) != "old" {
		t.Errorf("an unchanged file: %q", got)
	}
}

func TestRemoteClient(t *testing.T) {
	for name, stores := range map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return "file://" + t.TempDir() },
		"s3":     func(t *testing.T) string { return testenv.S3(t).Store("h1", "r1") },
	} {
		t.Run(name, func(t *testing.T) {
			f, ctx := serve(t, stores(t)), t.Context()
			writer, reader := f.client("write"), f.client("read")
			data := bytes.Repeat([]byte("0123456"), 100_000)
			must(writer.Upload(ctx, dfs.Stream(bytes.NewReader(data), "/\xff/x"), dfs.Options{}))
			e := must(reader.Stat(ctx, "/\xff/x"))
			if got := must(io.ReadAll(reader.Open(ctx, e, 70_000, -1))); !bytes.Equal(got, data[70_000:]) {
				t.Error("wrong bytes")
			}
			if proxied := f.proxied.Load() > 0; proxied != (name == "folder") {
				t.Errorf("blocks went through the server: %v", proxied)
			}
			if health := must(reader.Tend(ctx, namespace.Checkup{Verify: true})); !health.Healthy || health.Files != 1 {
				t.Errorf("%+v", health)
			}

			if _, err := writer.Upload(ctx, dfs.Stream(strings.NewReader("other"), e.Path), dfs.Options{}); !errors.Is(err, fs.ErrExist) {
				t.Errorf("replacing: %v", err)
			}
			if err := writer.Commit(ctx, namespace.Move("/none", "/y", false)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("moving nothing: %v", err)
			}
			if err := writer.Renew(ctx, "upload-0"); !errors.Is(err, namespace.ErrLeaseLost) {
				t.Errorf("renewing no lease: %v", err)
			}
			site := reader.Stores().All()[0]
			_, tendErr := reader.Tend(ctx, namespace.Checkup{Rebuild: true})
			_, collectErr := reader.Collect(ctx, 0)
			for i, err := range []error{tendErr, collectErr, reader.Commit(ctx, namespace.Remove(e.Path)), site.Put(ctx, e.File.Extents[0].Block.ID.Key(), data)} {
				if err == nil || !strings.Contains(err.Error(), "may only read") {
					t.Errorf("write %d with the read-only token: %v", i, err)
				}
			}
			for _, key := range []string{"records/x", "jobs/x", "blocks/../records/x", blocks.PlacementKey} {
				if err := writer.Stores().All()[0].Put(ctx, key, data); !errors.Is(err, fs.ErrInvalid) {
					t.Errorf("writing %s: %v", key, err)
				}
			}
			if r := must(writer.Collect(ctx, 0)); r.Objects == 0 {
				t.Error("the refused upload was not collected")
			}
		})
	}
}

// The client has the layout from before a second store was added.
func TestADrainedStoreTakesNoUploads(t *testing.T) {
	f := serve(t, "file://"+t.TempDir()+"?name=old")
	c := f.client("write")
	f.stores.Advise(blocks.Placement{Draining: []string{"old"}})
	if _, err := c.Upload(t.Context(), dfs.Stream(strings.NewReader("a"), "/a"), dfs.Options{}); err == nil || !strings.Contains(err.Error(), "being drained") {
		t.Error(err)
	}
}

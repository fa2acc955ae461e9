package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/infra/store"
	"example.com/drover/infra/testenv"
)

const dfsBlock = 200_000

// A dfsCluster has a four-drive MinIO on each host, behind a proxy at which a
// test can watch and hold up writes.
type dfsCluster struct {
	*cluster
	minios []*testenv.S3Server
	direct *blocks.Stores // past the proxies
	onPut  *atomic.Pointer[putHook]
}

// A putHook sees each PUT of an object, and may pass it on.
type putHook func(key string, presigned bool, forward func())

func startDFS(t *testing.T, racks []string, env ...string) dfsCluster {
	return startProxied(t, racks, shape{drives: 4, env: env})
}

// startProxied starts a cluster of any shape, without workers.
func startProxied(t *testing.T, racks []string, s shape) dfsCluster {
	c := dfsCluster{onPut: new(atomic.Pointer[putHook])}
	var direct, proxied []string
	for i, rack := range racks {
		m := testenv.MinIO(t, s.drives)
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m.Addr})
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			key := strings.TrimPrefix(r.URL.Path, "/drover/")
			if hook := c.onPut.Load(); hook != nil && r.Method == http.MethodPut && strings.Contains(key, "/") {
				(*hook)(key, r.URL.Query().Has("X-Amz-Signature"), func() { proxy.ServeHTTP(w, r) })
			} else {
				proxy.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(front.Close)
		entry := m.Store(fmt.Sprint("h", i+1), rack)
		c.minios, direct = append(c.minios, m), append(direct, entry)
		proxied = append(proxied, strings.Replace(entry, m.Addr, front.Listener.Addr().String(), 1))
	}
	sites, err := store.Parse(strings.Join(direct, ","))
	must(t, err)
	c.direct = blocks.NewStores(sites, blocks.Config{})
	s.stores, s.folders, s.noWorkers = 1, true, true
	s.env = append(s.env, "DROVER_STORES="+strings.Join(proxied, ","), fmt.Sprint("DROVER_BLOCK_SIZE=", dfsBlock))
	c.cluster = startCluster(t, s)
	return c
}

// step runs a part of a test on the same cluster, and ends the test if it fails.
func (c dfsCluster) step(name string, f func(*testing.T)) {
	outer, u := c.t, c.user
	passed := outer.Run(name, func(t *testing.T) {
		c.user = u.in(t)
		f(t)
	})
	if c.user = u; !passed {
		outer.FailNow()
	}
}

// putSample uploads a file of several blocks and many small ones, and returns them.
func (c dfsCluster) putSample(name string, seed uint64) map[string]string {
	files := map[string]string{"big": prose(seed, 6*dfsBlock), "empty": ""}
	for i := range 40 {
		files[fmt.Sprint("small/", i)] = prose(seed+uint64(i)+1, 500)
	}
	for file, text := range files {
		c.write(name+"/"+file, text)
	}
	c.ok("fs", "put", name, "dfs:///"+name)
	return files
}

func (c dfsCluster) readsBack(name string, want map[string]string) {
	c.t.Helper()
	dir, got := c.t.TempDir(), map[string]string{}
	c.ok("fs", "get", "dfs:///"+name+"/", dir)
	must(c.t, filepath.WalkDir(dir, func(file string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := os.ReadFile(file)
		got[file[len(dir)+1:]] = string(data)
		return err
	}))
	if !maps.Equal(got, want) {
		c.t.Fatalf("dfs:///%s does not read back: %d files of %d", name, len(got), len(want))
	}
}

func (c dfsCluster) blocksOf(path string) []dfs.FileBlock {
	c.t.Helper()
	return decodeJSON[dfs.FileInfo](c.t, c.ok("fs", "stat", "--json", path).stdout).Blocks
}

func (c dfsCluster) health(args ...string) namespace.Health {
	c.t.Helper()
	return decodeJSON[namespace.Health](c.t, c.run(append([]string{"fs", "fsck", "--json"}, args...)...).stdout)
}

func (c dfsCluster) site(name string) object.Site {
	site, _ := c.direct.Site(name)
	return site
}

// replica returns a replica's bytes, or "" if it cannot be read.
func (c dfsCluster) replica(store string, b dfs.FileBlock) string {
	data, _ := c.direct.Fetch(c.t.Context(), c.site(store), blocks.DataPrefix+b.ID)
	return string(data)
}

// spoil overwrites a replica with bytes that differ in the middle, and returns the right ones.
func (c dfsCluster) spoil(store string, b dfs.FileBlock) string {
	right := c.replica(store, b)
	wrong := []byte(right)
	wrong[len(wrong)/2] ^= 1
	must(c.t, c.site(store).Put(c.t.Context(), blocks.DataPrefix+b.ID, wrong))
	return right
}

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/drover/blocks/files"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
)

// interruptPut starts an upload and calls kill at its nth object under a
// prefix: before any store has that, or after one does and before the writer hears.
func (c dfsCluster) interruptPut(prefix string, nth int, stored bool, kill func(uploader *command), args ...string) {
	var mu sync.Mutex
	var keys []string
	reached, killed := make(chan bool, 100), make(chan bool)
	hook := putHook(func(key string, _ bool, forward func()) {
		mu.Lock()
		if strings.HasPrefix(key, prefix) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		index := slices.Index(keys, key) + 1
		mu.Unlock()
		if index < nth || stored && index == nth {
			forward() // the answer stays in the server's buffer until this returns
		}
		if index >= nth {
			reached <- true
			<-killed
			panic(http.ErrAbortHandler)
		}
	})
	c.onPut.Store(&hook)
	defer c.onPut.Store(nil)
	defer close(killed)
	uploader := c.start(append([]string{"fs", "put"}, args...)...)
	eventually(c.t, "the upload reaches its step", func() bool { return len(reached) > 0 })
	kill(uploader)
}

func killUploader(uploader *command) {
	must(uploader.t, uploader.Process.Kill())
	uploader.wait()
}

// loseJetStream restarts JetStream and the coordinator, with a copy of JetStream's data or none.
func (c dfsCluster) loseJetStream(backup string) {
	c.coordinators[0].Kill()
	c.nats[0].Kill()
	must(c.t, os.RemoveAll(c.nats[0].Dir))
	must(c.t, os.CopyFS(c.nats[0].Dir, os.DirFS(backup)))
	c.nats[0].Start()
	c.coordinators[0].Start()
}

func TestDFSWrites(t *testing.T) {
	t.Parallel()
	c := startDFS(t, []string{"r1", "r1", "r2"}, "DROVER_REPAIR_AFTER=1h", "DROVER_HEARTBEAT=300ms")
	c.startWorker("h1")
	// A version is two files, which must never be seen apart.
	version := func(n int) string {
		a, b := prose(uint64(n), 3*dfsBlock), fmt.Sprintln("version", n)
		c.write(fmt.Sprintf("v%d/a", n), a)
		c.write(fmt.Sprintf("v%d/b", n), b)
		return a + b
	}
	upload := func(n int) []string { return []string{"--overwrite", fmt.Sprintf("v%d/", n), "dfs:///d"} }
	current := func() string { return c.ok("fs", "cat", "/d").stdout }
	n := 0
	version(n)
	c.ok(append([]string{"fs", "put"}, upload(n)...)...)

	for _, victim := range []string{"uploader", "coordinator"} {
		for _, at := range []struct {
			name, prefix string
			nth          int
			stored       bool
		}{
			{"a block", blocks.DataPrefix, 2, false},
			{"its manifest", blocks.ManifestPrefix, 1, true},
			{"the commit's manifest", blocks.ManifestPrefix, 2, false},
			{"the swap", blocks.ManifestPrefix, 2, true},
			{"the record", "records/", 1, false},
			{"the answer", "records/", 1, true},
		} {
			c.step(victim+" killed at "+at.name, func(t *testing.T) {
				old := current()
				n++
				next := version(n)
				prefix := at.prefix
				if prefix == "records/" {
					prefix = c.nextRecord()
				}
				c.interruptPut(prefix, at.nth, at.stored, func(uploader *command) {
					if victim == "coordinator" {
						c.coordinators[0].Kill()
					}
					killUploader(uploader) // or it would carry on
				}, upload(n)...)
				if victim == "coordinator" {
					c.coordinators[0].Start()
				}
				c.ok("fs", "gc", "--now")
				if got := current(); got != next && (got != old || at.prefix == "records/") {
					t.Fatalf("the folder holds %d bytes, which is not the right version", len(got))
				}
			})
		}
	}

	c.step("an upload rides through a restart", func(t *testing.T) {
		n++
		next := version(n)
		var uploader *command
		c.interruptPut(c.nextRecord(), 1, false, func(u *command) { uploader = u; c.coordinators[0].Kill() }, upload(n)...)
		c.coordinators[0].Start()
		if r := uploader.wait(); r.code != 0 {
			t.Fatal(r.stderr)
		}
		same(t, current(), next)
	})

	c.step("collection races a resumed upload", func(t *testing.T) {
		text := prose(99, 30*dfsBlock)[:30*dfsBlock]
		c.write("long", text)
		c.interruptPut(blocks.DataPrefix, 15, false, killUploader, "long", "dfs:///long")
		c.exits(2, "no such file", "fs", "ls", "/long")
		c.ok("fs", "gc", "--now")

		var sent sync.Map
		hook := putHook(func(key string, presigned bool, forward func()) {
			if strings.HasPrefix(key, blocks.DataPrefix) && presigned {
				sent.Store(key, true)
			}
			forward()
		})
		c.onPut.Store(&hook)
		defer c.onPut.Store(nil)
		uploader := c.start("fs", "put", "--json", "long", "dfs:///long")
		eventually(t, "the upload ends", func() bool {
			c.ok("fs", "gc", "--now")
			return uploader.stdout.String()+uploader.stderr.String() != ""
		})
		result, count := decodeJSON[files.Transfer](t, uploader.wait().stdout), int64(0)
		for range sent.Range {
			count++
		}
		// Up to four blocks were on their way.
		if result.Resumed < 10*dfsBlock || count != 30-result.Resumed/dfsBlock {
			t.Errorf("%d blocks were sent straight to the stores: %+v", count, result)
		}
		c.ok("fs", "gc", "--now")
		same(t, c.ok("fs", "cat", "/long").stdout, text)
	})

	backup := t.TempDir()
	c.nats[0].Kill()
	must(t, os.CopyFS(backup, os.DirFS(c.nats[0].Dir)))
	c.nats[0].Start()
	for i, from := range []string{backup, t.TempDir()} {
		c.step("concurrent writers, then JetStream "+[]string{"restored", "wiped"}[i], func(t *testing.T) {
			var versions []string
			var writers []*command
			for i := range 4 {
				versions = append(versions, version(n+1+i))
			}
			for range versions {
				n++
				writers = append(writers, c.start(append([]string{"fs", "put"}, upload(n)...)...))
			}
			for _, w := range writers {
				if r := w.wait(); r.code != 0 {
					t.Fatal(r.stderr)
				}
			}
			c.ok("fs", "mv", "/long", "/moved")
			c.ok("fs", "rm", "/moved")
			winner, listing := current(), c.ok("fs", "ls", "-aR").stdout
			if !slices.Contains(versions, winner) {
				t.Fatal("the folder holds no whole version")
			}

			c.loseJetStream(from)
			c.exits(1, "fsck --rebuild", "fs", "mkdir", "/refused")
			c.exits(1, "fsck --rebuild", "fs", "gc", "--now")
			if h := decodeJSON[namespace.Health](t, c.ok("fs", "fsck", "--rebuild", "--repair", "--json").stdout); !h.Rebuilt {
				t.Errorf("%+v", h)
			}
			same(t, c.ok("fs", "ls", "-aR").stdout, listing)
			c.ok("fs", "gc", "--now")
			same(t, current(), winner)
			c.ok("fs", "restore", "/moved")
			c.ok("fs", "mv", "/moved", "/long")
			c.ok("fs", "fsck")
		})
	}
}

// nextRecord returns how the key of the next commit's record begins. Repairs
// write the present one again.
func (c dfsCluster) nextRecord() string {
	c.ok("fs", "mkdir", "/d") // changes nothing, and leaves the present record on the stores
	var epoch, sequence uint64
	for info, err := range c.site("h1").List(c.t.Context(), "records/") {
		must(c.t, err)
		_, err = fmt.Sscanf(info.Key, "records/%16x-%16x", &epoch, &sequence)
		must(c.t, err)
		break
	}
	return fmt.Sprintf("records/%016x-%016x", epoch, sequence-1)
}

func TestDFSIsSharedByEmbeddedCommandsAndServe(t *testing.T) {
	t.Parallel()
	data := "DROVER_DATA_DIR=" + t.TempDir()
	s, _ := serve(t, data)
	u := newUser(t).with(data)
	var writers []*command
	for i := range 6 {
		who := []*user{u, s.user}[i%2]
		who.write(fmt.Sprint(i), fmt.Sprint(i))
		writers = append(writers, who.start("fs", "put", fmt.Sprint(i), "dfs:///d/"))
	}
	for _, w := range writers {
		if r := w.wait(); r.code != 0 {
			t.Fatal(r.stderr)
		}
	}
	same(t, u.ok("fs", "cat", "/d").stdout+s.ok("fs", "cat", "/d").stdout, "012345012345")
}

package namespace

import (
	"errors"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
)

// One bucket at two addresses, or a folder and a link to it, shows each
// replica twice. Removing the second would remove the first.
func TestOneStoreUnderTwoNames(t *testing.T) {
	for _, chore := range []Chore{{Repair: true}, {Rebalance: true}, {Drain: []string{"s0"}}} {
		c := newCluster(t, "ab")
		all := c.sites
		c.sites = all[:1]
		c.put("/f", text('f', 3))
		c.sites, all[1].Store = all, all[0].Store
		if _, err := c.open().Tend(t.Context(), chore); err == nil || !strings.Contains(err.Error(), "s0 and s1 are the same place") {
			t.Errorf("%+v: %v", chore, err)
		}
		if c.replicas()[0] != 3 {
			t.Fatalf("%+v left %d of 3 blocks", chore, c.replicas()[0])
		}
	}
}

// The half that answers is the one that missed the commits.
func TestHalfTheStoresCannotVouchForALostNamespace(t *testing.T) {
	for _, racks := range []string{"ab", "aabb"} {
		for _, wiped := range []bool{true, false} {
			c, ctx := newCluster(t, racks), t.Context()
			only := func(half int) {
				for i := range c.sites {
					if c.store(i).Kill(); i%2 == half {
						c.store(i).Inject(nil)
					}
				}
			}
			c.put("/old", "1")
			restore := c.kv.Backup()
			only(0)
			n := c.open()
			rig.Check(put(ctx, n, "/new", "2"))
			only(1)
			if restore(); wiped { // the records too, as on stores that are new
				c.kv = new(rig.KV)
				for i := 1; i < len(c.sites); i += 2 {
					for _, key := range c.store(i).Keys(recordPrefix) {
						c.store(i).Set(key, nil)
					}
				}
				n = c.open()
			}
			if err := n.Commit(ctx, "", Mkdir("/fork")); err == nil {
				t.Fatalf("%s, wiped %v: a write went on from the wrong state", racks, wiped)
			}
			for i := range c.sites {
				c.store(i).Inject(nil)
			}
			c.tend(Chore{Rebuild: true})
			c.expect("/new=2 /old=1")
		}
	}
}

func TestRebuildDoesNotCountAnEmptiedStore(t *testing.T) {
	c := newCluster(t, "abc")
	c.put("/old", "1")
	c.store(2).Kill()
	c.put("/new", "2")
	c.store(2).Inject(nil)
	for _, key := range c.store(0).Keys("") {
		c.store(0).Set(key, nil)
	}
	c.store(1).Kill()
	c.kv = new(rig.KV)
	if _, err := c.open().Rebuild(t.Context(), false); err == nil {
		t.Fatal("rebuilt without the one store that has the last commit")
	}
	c.store(1).Inject(nil)
	c.tend(Chore{Rebuild: true})
	c.expect("/new=2 /old=1")
}

// Someone runs a rebuild with a server's stores and a data folder of their own.
// What the server wrote after that would be lost at its own rebuild.
func TestRebuildElsewhereStopsWrites(t *testing.T) {
	c, ctx := newCluster(t, "abc"), t.Context()
	server := c.open()
	rig.Check(put(ctx, server, "/f", "1"))
	rig.Must(New(new(rig.KV), blocks.NewStores(c.sites, blocks.Config{})).Rebuild(ctx, false))
	server.trusted = server.trusted.Add(-time.Second)
	if err := put(ctx, server, "/lost", "2"); !errors.Is(err, ErrStale) {
		t.Fatalf("a second later, a write gives %v", err)
	}
	c.tend(Chore{Rebuild: true})
	c.expect("/f=1")
}

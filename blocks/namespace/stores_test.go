package namespace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/object"
)

// One bucket at two addresses, or a folder and a link to it, shows each
// replica twice. Removing the second would remove the first.
func TestOneStoreUnderTwoNames(t *testing.T) {
	for _, checkup := range []Checkup{{Repair: true}, {Rebalance: true}, {Drain: []string{"s0"}}} {
		c := newCluster(t, "ab")
		all := c.sites
		c.sites = all[:1]
		c.put("/f", text('f', 3))
		c.sites, all[1].Store = all, all[0].Store
		health, err := c.open().Tend(t.Context(), checkup)
		if said := fmt.Sprint(health.Stores, err); !strings.Contains(said, "the same place as store s0") {
			t.Errorf("%+v: %s", checkup, said)
		}
		if c.replicas()[0] != 3 {
			t.Fatalf("%+v left %d of 3 blocks", checkup, c.replicas()[0])
		}
	}
}

func TestALeaderThatMistakesOneStoreForAnother(t *testing.T) {
	c, ctx := newCluster(t, "ab"), t.Context()
	c.put("/f", "1")
	right := slices.Clone(c.sites)
	c.sites[1].Store = c.store(0)
	if errs := c.review(); errs[0] != nil || !errors.Is(errs[1], ErrStranger) {
		t.Errorf("the stores: %v", errs)
	}
	if stores, err := c.open().stores.Replicate(ctx, "jobs/x", []byte("x"), 2); !slices.Equal(stores, []string{"s0"}) {
		t.Errorf("written to %v: %v", stores, err)
	}
	if err := c.follower(right...).Misfit(ctx); err != nil {
		t.Errorf("a worker with the right stores: %v", err)
	}
	// Stores that have changed places are still two.
	c.sites[0].Store, c.sites[1].Store = right[1].Store, right[0].Store
	rig.Check(errors.Join(c.review()...))
	c.expect("/f=1")
}

// The server's word on its room is as old as MinIO's may be.
type slowMeter struct {
	object.Store
	freed atomic.Pointer[time.Time]
}

func (s *slowMeter) Delete(ctx context.Context, keys ...string) error {
	s.freed.Store(new(time.Now()))
	return s.Store.Delete(ctx, keys...)
}

func (s *slowMeter) Room(context.Context) (object.Room, error) {
	if freed := s.freed.Load(); freed != nil && time.Since(*freed) >= time.Second {
		return object.Room{Free: 1 << 30, Total: 1 << 30}, nil
	}
	return object.Room{Total: 1 << 30}, nil
}

func TestRoomThatWasJustMadeIsUsed(t *testing.T) {
	t.Parallel()
	c, ctx := newCluster(t, "a"), t.Context()
	c.sites[0].Store = &slowMeter{Store: c.store(0)}
	n := c.open()
	n.Status(ctx)
	site := n.stores.All()[0]
	if err := site.Put(ctx, "jobs/x", []byte("x")); !object.IsFull(err) {
		t.Fatalf("on a full store: %v", err)
	}
	rig.Check(site.Delete(ctx, "jobs/y"))
	rig.Check(site.Put(ctx, "jobs/x", []byte("x")))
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
			c.tend(Checkup{Rebuild: true})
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
	c.tend(Checkup{Rebuild: true})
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
	c.tend(Checkup{Rebuild: true})
	c.expect("/f=1")
}

type smallDisk struct{ object.Store }

func (smallDisk) Room(context.Context) (object.Room, error) {
	return object.Room{Free: 3000, Total: 4000}, nil
}

func TestAnOversizeWriteLeavesAStoreUp(t *testing.T) {
	c, ctx := newCluster(t, "a"), t.Context()
	c.sites[0].Store = smallDisk{c.store(0)}
	n := c.open()
	n.Status(ctx)
	if err := n.stores.All()[0].Put(ctx, "jobs/x", make([]byte, 5000)); !object.IsFull(err) || n.Status(ctx)[0].Full {
		t.Errorf("%v, and then %+v", err, n.Status(ctx))
	}
}

func TestAnAccountBringsTheStatusUpToDate(t *testing.T) {
	c, ctx := newCluster(t, "a"), t.Context()
	n := c.open()
	n.setStatus(n.Status(ctx)) // as Maintain does
	c.put("/f", text('f', 50))
	_, _, err := n.Usage(ctx)
	if got, want := n.Status(ctx)[0].Bytes, c.open().Status(ctx)[0].Bytes; err != nil || got != want || got < 5000 {
		t.Errorf("it holds %d bytes, want %d: %v", got, want, err)
	}
}

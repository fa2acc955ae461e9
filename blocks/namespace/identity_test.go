package namespace

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/object"
)

// follower opens a process that does not lead, on stores of its own choosing.
func (c *cluster) follower(sites ...object.Site) *Namespace {
	n := New(c.kv, blocks.NewStores(sites, blocks.Config{}))
	n.Leads = func() bool { return false }
	return n
}

func (c *cluster) review() []error { return rig.Must(c.open().review(c.Context(), consent{})) }

// forget leaves the stores and the KV as the first release wrote them.
func (c *cluster) forget() {
	for i := range c.sites {
		c.store(i).Set(identityKey, nil)
		c.store(i).Set(reserveKey, nil)
	}
	_, revision, _ := c.kv.Get(c.Context(), rosterKey)
	rig.Check(c.kv.Delete(c.Context(), rosterKey, revision))
}

func TestAFollowerChangesOnlyTheLeadersStores(t *testing.T) {
	c, ctx := newCluster(t, "ab"), t.Context()
	c.put("/f", "1")
	other := newCluster(t, "a")
	other.put("/g", "2")
	for name, place := range map[string]object.Store{"an empty place": rig.Sites("a")[0].Store, "the second store": c.store(1), "another cluster's": other.store(0)} {
		wrong := c.sites[0]
		wrong.Store = place
		n, before := c.follower(wrong, c.sites[1]), rig.Of(wrong).Keys("")
		site := n.stores.All()[0]
		_, readErr := site.Get(ctx, "absent", object.Range{})
		for _, err := range []error{site.Put(ctx, "jobs/x", []byte("x")), site.Delete(ctx, identityKey), readErr, n.Misfit(ctx)} {
			if !errors.Is(err, ErrStranger) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if after := rig.Of(wrong).Keys(""); !slices.Equal(before, after) {
			t.Errorf("%s held %v, and now %v", name, before, after)
		}
	}
	if err := c.follower(c.sites...).Misfit(ctx); err != nil {
		t.Error(err)
	}
}

func TestAFollowerLeavesAStoreThatTheLeaderHasDropped(t *testing.T) {
	c := newCluster(t, "ab")
	c.put("/f", "1")
	all := c.sites
	c.sites = all[:1]
	c.review()
	n := c.follower(all...)
	if stores, err := n.stores.Replicate(t.Context(), "jobs/x", []byte("x"), 2); !slices.Equal(stores, []string{"s0"}) || n.Misfit(t.Context()) != nil {
		t.Errorf("written to %v: %v", stores, err)
	}
}

func TestWhichEmptyPlacesAreTakenIn(t *testing.T) {
	for name, want := range map[string]struct {
		was, now object.Site
		taken    bool
	}{
		"a bucket with new drives": {object.Site{Name: "h", Address: "http://a/b"}, object.Site{Name: "h", Address: "http://a/b"}, true},
		"a new store":              {object.Site{Name: "h", Address: "http://a/b"}, object.Site{Name: "i", Address: "http://a/c"}, true},
		"a mistyped bucket":        {object.Site{Name: "h", Address: "http://a/b"}, object.Site{Name: "h", Address: "http://a/c"}, false},
		"the same, with no label":  {object.Site{Name: "a/b", Address: "http://a/b"}, object.Site{Name: "a/c", Address: "http://a/c"}, false},
		"an absent mount":          {object.Site{Name: "h", Address: "file:///a", Folder: true}, object.Site{Name: "h", Address: "file:///a", Folder: true}, false},
	} {
		c := newCluster(t, "abc")
		want.was.Store, want.now.Store = c.store(0), rig.Sites("a")[0].Store
		c.sites[0] = want.was
		c.put("/f", "1")
		c.sites[0] = want.now
		for range 2 { // the first look must not change the second's answer
			if err := c.review()[0]; (err == nil) != want.taken || !want.taken && len(c.store(0).Keys("")) > 0 {
				t.Errorf("%s: %v, and it holds %v", name, err, c.store(0).Keys(""))
			}
		}
		if health := c.tend(Checkup{Repair: true, Adopt: true}); !health.Healthy || c.replicas()[0] != 1 {
			t.Errorf("%s, adopted: %+v", name, health)
		}
	}
}

// Commands with no server review nothing, so the roster keeps names that are gone.
func TestAStoreIsAddedAfterAnotherHasMovedOrLeft(t *testing.T) {
	for _, gone := range []string{"moved", "drained", "in the data folder", "mistyped"} {
		c := newCluster(t, "abc")
		at := func(path string, i int) object.Site {
			return object.Site{Name: path, Address: "file://" + path, Folder: true, Store: c.store(i)}
		}
		first, second, moved, added := at("/a", 0), at("/b", 1), at("/moved", 0), at("/new", 2)
		if gone == "in the data folder" {
			first.Address = ""
		}
		c.sites = []object.Site{first, second}
		c.put("/f", "1")
		if gone == "drained" { // under a later name
			c.sites[0] = moved
			rig.Check(c.commit(SetReplicas("/f", 1)))
			c.tend(Checkup{Drain: []string{"/moved"}})
		}
		if c.sites = []object.Site{added, second}; gone == "moved" {
			c.sites = append(c.sites, moved)
		}
		n := c.open()
		shown, err := n.Status(t.Context())[0], n.stores.All()[0].Put(t.Context(), "jobs/x", []byte("x"))
		if want := gone != "mistyped"; shown.Alive != want || (err == nil) != want {
			t.Errorf("%s: %+v, and a write: %v", gone, shown, err)
		}
	}
}

func TestStoresOfTheFirstReleaseAreKnownByTheirRecords(t *testing.T) {
	c := newCluster(t, "ab")
	c.put("/f", "1")
	c.forget()
	c.expect("/f=1")
	c.review()
	if _, err := stage(t.Context(), c.follower(c.sites...), "lease", "2"); err != nil {
		t.Error(err)
	}
}

// The store holds a fixed number of objects, whatever their size.
func TestRoomIsMadeWithoutAReserve(t *testing.T) {
	c, ctx := newCluster(t, "a"), t.Context()
	for _, name := range []string{"/a", "/b", "/c", "/d", "/e", "/f"} {
		c.put(name, text('x', 2))
	}
	c.forget()
	most := len(c.store(0).Keys(""))
	c.store(0).Inject(func(_ context.Context, call, _ string) error {
		if call == "put" && len(c.store(0).Keys("")) >= most {
			return syscall.ENOSPC
		}
		return nil
	})
	rig.Check(c.commit(erase("/a"), erase("/b"), erase("/c"), erase("/d"), erase("/e")))
	c.collect()
	if blocks := c.replicas()[0]; blocks != 2 {
		t.Errorf("%d blocks are left", blocks)
	}
	rig.Check(put(ctx, c.open(), "/g", "g"))
	c.kv = new(rig.KV)
	c.tend(Checkup{Rebuild: true})
	c.expect("/f=" + strings.Repeat("x", 200) + " /g=g")
}

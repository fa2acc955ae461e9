package namespace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
)

func (c *cluster) file(p string) blocks.File {
	return rig.Must(c.open().snapshot(c.root()).Stat(c.Context(), p)).File
}

// sound checks that the manifests say where the replicas are, on two racks.
func (c *cluster) sound(p string, replicas int) {
	c.Helper()
	if h := c.tend(Checkup{Verify: true}); !h.Healthy || h.Misplaced > 0 {
		c.Fatalf("%+v", h)
	}
	for _, e := range c.file(p).Extents {
		var holders []string
		racks := map[string]bool{}
		for i, site := range c.sites {
			if c.store(i).Bytes(e.Block.ID.Key()) != nil {
				holders, racks[site.Rack] = append(holders, site.Name), true
			}
		}
		if len(holders) != replicas || !sameStores(holders, e.Block.Stores) || len(racks) < min(2, replicas) {
			c.Fatalf("a block is on %v, and is said to be on %v", holders, e.Block.Stores)
		}
	}
}

func TestRepair(t *testing.T) {
	c := newCluster(t, "abc")
	c.put("/fine", "1")
	c.put("/hurt", text('h', 4))
	c.put("/lost", "2")
	hurt := c.file("/hurt").Extents
	c.store(0).Set(hurt[0].Block.ID.Key(), nil)
	c.store(1).Flip(hurt[1].Block.ID.Key(), 50)
	c.store(2).Set(hurt[2].Block.ID.Key(), []byte("short"))
	c.store(0).Set(c.root().Folder.Manifest.Key(), nil)
	for i := range 3 {
		c.store(i).Flip(c.file("/lost").Extents[0].Block.ID.Key(), 8)
	}
	h := c.tend(Checkup{Verify: true})
	if got := fmt.Sprint(h.Healthy, h.Lost, h.UnderReplicated, h.Corrupt, h.Damaged); got != "false 1 4 5 [{dfs:///lost lost 0 3} {dfs:///hurt under-replicated 2 3}]" {
		t.Errorf("the report is %s", got)
	}
	if h := c.tend(Checkup{Path: "/fine"}); h.UnderReplicated != 1 || h.DamagedFiles > 0 {
		t.Errorf("want only the manifest on the way to a sound file: %+v", h)
	}
	if h := c.tend(Checkup{Verify: true, Repair: true}); h.Copied != 4 || h.Lost != 1 || h.DamagedFiles != 1 || h.Corrupt != 3 {
		t.Errorf("the repair gave %+v", h)
	}
	rig.Check(c.commit(erase("/lost")))
	c.sound("/hurt", 3)
}

func TestRepairSalvagesChunks(t *testing.T) {
	c, ctx := newCluster(t, "ab"), t.Context()
	n := New(c.kv, blocks.NewStores(c.sites, blocks.Config{}))
	rig.Check(put(ctx, n, "/f", text('x', 2000)))
	for i := range 2 {
		c.store(i).Flip(c.file("/f").Extents[0].Block.ID.Key(), 100+i*70_000)
	}
	c.tend(Checkup{Verify: true, Repair: true})
	c.sound("/f", 2)
	c.expect("/f=" + text('x', 2000))
}

func TestLostRackAndItsReturn(t *testing.T) {
	c := newCluster(t, "aaabbb")
	c.put("/f", text('f', 30))
	for i := 3; i < 6; i++ {
		c.store(i).Kill()
	}
	c.put("/during", text('d', 5))
	var mu sync.Mutex
	var order []string
	singles := map[string]bool{}
	for _, e := range c.file("/f").Extents {
		singles[e.Block.ID.Key()] = len(without(e.Block.Stores, []string{"s3", "s4", "s5"})) == 1
	}
	for i := range 3 {
		c.store(i).Inject(func(_ context.Context, call, key string) error {
			mu.Lock()
			defer mu.Unlock()
			if call == "put" && strings.HasPrefix(key, blocks.DataPrefix) {
				order = append(order, key)
			}
			return nil
		})
	}
	if h := c.tend(Checkup{Repair: true}); h.DamagedFiles > 0 || fmt.Sprint(c.replicas()[:3]) != "[35 35 35]" {
		t.Fatalf("%+v with %v", h, c.replicas())
	}
	if !singles[order[0]] {
		t.Error("a block with two replicas was copied before those with one")
	}
	for i := range 6 {
		c.store(i).Inject(nil)
	}
	c.tend(Checkup{Repair: true})
	c.sound("/f", 3)
	c.sound("/during", 3)
}

func TestSetReplicasNeverKeepsARottenOne(t *testing.T) {
	c := newCluster(t, "abc")
	c.put("/d/f", text('f', 20))
	c.put("/other", "1")
	for _, e := range c.file("/d/f").Extents {
		c.store(0).Flip(e.Block.ID.Key(), 20)
		c.store(1).Flip(e.Block.ID.Key(), 20)
	}
	for _, replicas := range []int{1, 2} {
		rig.Check(c.commit(SetReplicas("/d", replicas)))
		c.tend(Checkup{Path: "/d", Repair: true})
		c.sound("/d/f", replicas)
		c.sound("/other", 3)
	}
}

func TestRebalanceAndDrainUnderAJob(t *testing.T) {
	c, ctx := newCluster(t, "aabb"), t.Context()
	all := c.sites
	c.sites = all[:3]
	c.put("/f", text('f', 60))
	c.put("/removed", text('r', 4))
	pinned := rig.Must(c.open().Pin(ctx, "job", "/"))
	output := rig.Must(stage(ctx, c.open(), "job", text('o', 4)))
	rig.Check(c.commit(erase("/removed")))
	if _, err := c.open().Tend(ctx, Checkup{Drain: []string{"h0"}}); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("draining one of three stores: %v", err)
	}

	c.sites = all
	c.tend(Checkup{Rebalance: true})
	if counts := c.replicas(); slices.Max(counts)-slices.Min(counts) > 15 || sum(counts) != 3*68 {
		t.Errorf("after rebalancing the stores hold %v", counts)
	}
	c.sound("/f", 3)
	if h := c.tend(Checkup{Rebalance: true}); h.Copied > 0 {
		t.Errorf("a second rebalance moved %d replicas", h.Copied)
	}

	if h := c.tend(Checkup{Drain: []string{"h0"}}); !h.Healthy || h.Misplaced > 0 || !h.Stores[0].Draining {
		t.Errorf("%+v", h)
	}
	c.put("/new", text('n', 10))
	if counts := c.replicas(); counts[0] != 0 || sum(counts) != 3*78 {
		t.Errorf("after draining the stores hold %v", counts)
	}
	c.sites = all[1:]
	if files := c.read(pinned.Root, "/"); files["/f"] != text('f', 60) || files["/removed"] != text('r', 4) {
		t.Error("the job's snapshot has changed")
	}
	rig.Check(c.open().Commit(ctx, "job", Put("/out", output, false)))
	c.tend(Checkup{Repair: true})
	c.sound("/out", 3)
	c.kv = new(rig.KV)
	c.tend(Checkup{Rebuild: true})
	c.sound("/f", 3)
}

func TestAReferenceOutlivesAllItsReplicas(t *testing.T) {
	c := newCluster(t, "ab")
	c.put("/f", "1")
	rig.Check(c.commit(SetReplicas("/f", 1)))
	c.tend(Checkup{Repair: true})
	f := c.file("/f")
	c.tend(Checkup{Drain: f.Extents[0].Block.Stores})
	if got := rig.Must(io.ReadAll(c.open().stores.Open(t.Context(), "", f, 0, -1))); string(got) != "1" || sameStores(f.Extents[0].Block.Stores, c.file("/f").Extents[0].Block.Stores) {
		t.Errorf("got %q", got)
	}
}

func TestKilledDrainLosesNothing(t *testing.T) {
	atEachStep(t, "ab", func(c *cluster, nth int) bool {
		n := New(c.kv, blocks.NewStores(c.sites, blocks.Config{Host: "h0", Replicas: 1}))
		rig.Check(put(c.Context(), n, "/f", "1"))
		ctx, kill := context.WithCancel(c.Context())
		defer kill()
		reached := c.interrupt(nth, func() { _, _ = c.open().Tend(ctx, Checkup{Drain: []string{"s0"}}) }, kill)
		c.expect("/f=1")
		c.ahead = lockLife
		c.tend(Checkup{Drain: []string{"s0"}})
		c.sound("/f", 1)
		return reached
	})
}

func TestMaintain(t *testing.T) {
	c := newCluster(t, "aabb")
	c.put("/f", text('f', 5))
	n := c.open()
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		n.Maintain(ctx, Upkeep{RepairAfter: 20 * time.Millisecond, ScrubInterval: 20 * time.Millisecond})
	})
	defer wg.Wait()
	defer stop()
	heals := func(what string, healed func(Health) bool) {
		for deadline := time.Now().Add(time.Minute); !healed(c.tend(Checkup{Verify: true})); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%s was not mended", what)
			}
		}
	}
	holder := slices.IndexFunc(c.replicas(), func(n int) bool { return n > 0 })
	key := c.store(holder).Keys(blocks.DataPrefix)[0]
	c.store(holder).Flip(key, 20)
	heals("a rotten replica", func(h Health) bool { return h.Healthy })
	c.store(holder).Set(key, nil)
	heals("a missing replica", func(h Health) bool { return h.Healthy })
	c.store(holder).Kill()
	heals("a dead store", func(h Health) bool {
		status := n.Status(ctx)
		return h.DamagedFiles == 0 && !status[holder].Alive && status[(holder+1)%4].Bytes > 500
	})
}

package namespace

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
)

// crewed returns a process whose errands another does, one at a time, after a call of before.
func (c *cluster) crewed(before func(ctx context.Context, what string, e *blocks.Errand)) *Namespace {
	n, worker := c.open(), c.open()
	n.Crew = func(ctx context.Context, what string, errands []blocks.Errand, take func(int, blocks.Outcome)) error {
		for i := range errands {
			var sent blocks.Errand
			var got blocks.Outcome
			rig.Check(blocks.Unmarshal(blocks.Marshal(errands[i]), &sent))
			if before(ctx, what, &sent); ctx.Err() != nil {
				break
			}
			rig.Check(blocks.Unmarshal(blocks.Marshal(worker.stores.Do(ctx, &sent, 1<<20, func() {})), &got))
			take(i, got)
		}
		return context.Cause(ctx)
	}
	return n
}

func TestErrandsGoInOrderOfDanger(t *testing.T) {
	c := newCluster(t, "abcd")
	c.put("/f", text('f', 12))
	for i, e := range c.file("/f").Extents[:8] {
		for _, site := range c.open().stores.Named(e.Block.Stores[:1+i%2]) {
			rig.Of(c.sites[site.Name[1]-'0']).Set(e.Block.ID.Key(), nil)
		}
	}
	var order []string
	n := c.crewed(func(_ context.Context, what string, e *blocks.Errand) {
		order = append(order, fmt.Sprint(what, " ", e.Urgent))
	})
	leaving := c.file("/f").Extents[11].Block.Stores[:1]
	rig.Must(n.Tend(t.Context(), Checkup{Drain: leaving}))
	want := []string{"saving blocks with one replica left true", "replacing replicas false", "moving replicas false", "checking replicas false"}
	if got := slices.Compact(order); !slices.Equal(got, want) {
		t.Errorf("the errands were %q", got)
	}
	c.sound("/f", 3)
}

func TestAStoreFailsDuringARepair(t *testing.T) {
	for _, failure := range []error{rig.ErrDown, syscall.ENOSPC} {
		c := newCluster(t, "aaaaa")
		c.put("/f", text('f', 40))
		c.store(0).Kill()
		n := c.crewed(func(context.Context, string, *blocks.Errand) {
			c.store(1).Inject(func(_ context.Context, call, key string) error {
				if failure == rig.ErrDown || call == "put" && strings.HasPrefix(key, blocks.DataPrefix) {
					return failure
				}
				return nil
			})
		})
		h := rig.Must(n.Tend(t.Context(), Checkup{Repair: true}))
		if h.Lost+h.Corrupt > 0 || h.Stores[1].Alive == (failure == rig.ErrDown) {
			t.Errorf("%v: %+v", failure, h)
		}
		if failure == syscall.ENOSPC && h.DamagedFiles > 0 {
			t.Errorf("a full store has held up the repair: %+v", h)
		}
		if h := c.tend(Checkup{Repair: true}); h.DamagedFiles > 0 {
			t.Errorf("%v, and then: %+v", failure, h)
		}
		c.expect("/f=" + text('f', 40))
	}
}

func TestALongRepairGoesInTurns(t *testing.T) {
	c := newCluster(t, "abcd")
	c.put("/f", text('f', 40))
	var stalled, trimmedMeanwhile bool
	copies, before := 0, c.replicas()[0]
	n := c.crewed(func(ctx context.Context, _ string, e *blocks.Errand) {
		if len(e.Copy) == 0 {
			return
		}
		trimmedMeanwhile = trimmedMeanwhile || c.replicas()[0] < before
		if copies++; copies > 1 && !stalled && sum(c.replicas()) > 3*40 {
			stalled = true
			<-ctx.Done()
		}
	})
	n.turn = 50 * time.Millisecond
	if h := rig.Must(n.Tend(t.Context(), Checkup{Drain: []string{"s0"}})); !h.Healthy || h.Misplaced > 0 || !trimmedMeanwhile || c.replicas()[0] > 0 {
		t.Errorf("%+v, with %v; trimmed before the end: %v", h, c.replicas(), trimmedMeanwhile)
	}
	c.sound("/f", 3)
}

func TestCollectionRacesACopy(t *testing.T) {
	atEachStep(t, "ab", func(c *cluster, nth int) bool {
		n := New(c.kv, blocks.NewStores(c.sites, blocks.Config{Host: "h0", Replicas: 1}))
		rig.Check(put(c.Context(), n, "/gone", "1"))
		rig.Check(put(c.Context(), n, "/kept", "2"))
		rig.Check(c.commit(SetReplicas("/", 2)))
		var h Health
		var err error
		// A hook must not wait for a call that its own has held up, so this crew does one thing at a time.
		repairer := c.crewed(func(context.Context, string, *blocks.Errand) {})
		reached := c.interrupt(nth, func() { h, err = repairer.Tend(c.Context(), Checkup{Repair: true}) }, func() {
			rig.Check(c.commit(erase("/gone")))
			c.collect()
		})
		if !reached {
			return false
		}
		if err != nil || h.Lost > 0 {
			c.Errorf("%+v, %v", h, err)
		}
		c.tend(Checkup{Repair: true})
		c.collect()
		c.expect("/kept=2")
		if c.sound("/kept", 2); sum(c.replicas()) != 2 {
			c.Errorf("the stores hold %v", c.replicas())
		}
		return true
	})
}

func TestReadersReportWhatTheyFind(t *testing.T) {
	c, ctx := newCluster(t, "abc"), t.Context()
	c.put("/f", text('f', 3))
	f := c.file("/f")
	read := func() {
		n := New(c.kv, blocks.NewStores(c.sites, blocks.Config{Host: "h0"}))
		if got := rig.Must(io.ReadAll(n.stores.Open(ctx, "", f, 0, -1))); string(got) != text('f', 3) {
			t.Fatalf("read %q", got)
		}
	}
	reported := func() []blocks.Suspect { return rig.Must(c.open().docket(ctx)).Suspects }
	if read(); len(reported()) > 0 {
		t.Fatalf("sound replicas are reported: %v", reported())
	}
	rotten, missing := f.Extents[0].Block.ID.Key(), f.Extents[1].Block.ID.Key()
	c.store(0).Flip(rotten, 20)
	c.store(0).Set(missing, nil)
	read()
	read()
	if want := []blocks.Suspect{{Store: "s0", Key: rotten}, {Store: "s0", Key: missing}}; !slices.Equal(reported(), want) {
		t.Fatalf("reported: %v", reported())
	}
	// A false report costs one read, and a pass that cannot mend keeps the true one.
	rig.Check(c.open().Report(ctx, blocks.Suspect{Store: "s1", Key: rotten}))
	var full atomic.Bool
	full.Store(true)
	c.store(0).Inject(func(_ context.Context, call, key string) error {
		if full.Load() && call == "put" && key == rotten {
			return syscall.ENOSPC
		}
		return nil
	})
	if h := c.tend(Checkup{Repair: true}); h.Copied != 1 || len(reported()) != 1 {
		t.Errorf("%+v leaves %v", h, reported())
	}
	full.Store(false)
	if h := c.tend(Checkup{Repair: true}); h.Copied != 1 || len(reported()) != 0 {
		t.Errorf("%+v leaves %v", h, reported())
	}
	c.sound("/f", 3)
	for _, wrong := range []blocks.Suspect{{Store: "s9", Key: rotten}, {Store: "s0", Key: "identity"}} {
		if c.open().Report(ctx, wrong) == nil {
			t.Errorf("%v is accepted", wrong)
		}
	}
}

func TestScrubGoesOnWhereItWasAndKeepsItsPace(t *testing.T) {
	c := newCluster(t, "ab")
	c.put("/f", text('f', 6))
	keys := c.store(0).Keys(blocks.DataPrefix)
	c.store(0).Flip(keys[1], 20)
	c.store(0).Flip(keys[4], 20)
	rig.Must(c.kv.Swap(t.Context(), scrubKey, blocks.Marshal(bookmark{Version: 1, Keys: map[string]string{"s0": keys[2]}}), 0))
	read := map[string]int{}
	w := &warden{Namespace: c.crewed(func(_ context.Context, _ string, e *blocks.Errand) { read[e.Near] += len(e.Check) })}
	w.Upkeep = Upkeep{ScrubInterval: time.Hour}.withDefaults()
	began := time.Now()
	for range 2 { // the second is not due
		rig.Check(w.scrub(t.Context()))
	}
	all := 6 + len(c.store(1).Keys(blocks.ManifestPrefix))
	if got := rig.Must(w.docket(t.Context())).Suspects; read["s0"] != all-3 || read["s1"] != all || len(got) != 1 || got[0].Key != keys[4] {
		t.Errorf("it read %v, and reported %v", read, got)
	}
	if took := time.Since(began); took < time.Duration(all)*leastRead*time.Second/scrubRate {
		t.Errorf("it took only %v", took)
	}
}

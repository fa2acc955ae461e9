package namespace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/tree"
)

func TestCollection(t *testing.T) {
	c, ctx := newCluster(t, "a"), t.Context()
	c.put("/kept", text('k', 1))
	c.put("/trashed", text('t', 2))
	c.put("/in/pinned", text('p', 4))
	c.put("/erased", text('e', 8))
	rig.Must(stage(ctx, c.open(), "abandoned", text('a', 16)))
	pinned := rig.Must(c.open().Pin(ctx, "job", "/in/*"))
	rig.Check(c.commit(Remove("/trashed"), erase("/in"), erase("/erased")))
	if again := rig.Must(c.open().Pin(ctx, "job", "/in/*")); *again.Root.Folder != *pinned.Root.Folder {
		t.Error("pinning again gave another snapshot")
	}

	if rig.Must(c.open().Collect(ctx, Grace)).Objects > 0 {
		t.Error("the grace spared nothing")
	}
	for _, step := range []struct {
		ahead time.Duration
		left  int
	}{{0, 1 + 2 + 4 + 16}, {23 * time.Hour, 1 + 2 + 4 + 16}, {25 * time.Hour, 1 + 4}, {8 * 24 * time.Hour, 1}} {
		c.ahead = step.ahead
		if c.collect(); c.replicas()[0] != step.left {
			t.Fatalf("after %v there are %v blocks, want %d", step.ahead, c.replicas(), step.left)
		}
		if step.left > 1 && c.read(pinned.Root, "/in")["/in/pinned"] != text('p', 4) {
			t.Fatal("the pinned file has changed")
		}
	}
	c.expect("/kept=" + text('k', 1))
	if manifests, records := c.store(0).Keys(blocks.ManifestPrefix), c.store(0).Keys(recordPrefix); len(manifests) != 1 || len(records) != 1 {
		t.Errorf("left: %v %v", manifests, records)
	}
	if err := c.open().Acquire(ctx, "abandoned", UploadLease); !errors.Is(err, ErrLeaseLost) {
		t.Errorf("taking an ended lease again: %v", err)
	}
}

func TestGraceKeepsOldFilesThatWereJustRemoved(t *testing.T) {
	c := newCluster(t, "a")
	c.put("/f", "old")
	reading, began := c.root(), time.Now()
	time.Sleep(20 * time.Millisecond)
	rig.Check(c.commit(erase("/f")))
	n := c.open()
	n.now = func() time.Time { return began.Add(Grace + 10*time.Millisecond) }
	rig.Must(n.Collect(t.Context(), Grace))
	if c.read(reading, "/")["/f"] != "old" {
		t.Error("a reader lost its file")
	}
	c.ahead = 2 * Grace
	if rig.Must(c.open().CollectIfDue(t.Context(), time.Hour)); c.replicas()[0] != 0 {
		t.Error("the file outlived the grace")
	}
}

func TestCollectorRefusesWhatItCannotAccountFor(t *testing.T) {
	c := newCluster(t, "a")
	c.store(0).Set(blocks.DataPrefix+blocks.ID{0xd0}.String(), []byte("x"))
	if _, err := c.open().Collect(t.Context(), 0); !errors.Is(err, ErrEmpty) || c.replicas()[0] != 1 {
		t.Errorf("an empty namespace: %v", err)
	}
	c.put("/d/f", "1")
	c.store(0).Set(c.store(0).Keys(blocks.ManifestPrefix)[0], nil)
	if _, err := c.open().Collect(t.Context(), 0); !errors.Is(err, blocks.ErrUnreadable) || c.replicas()[0] != 2 {
		t.Errorf("an unreadable manifest: %v", err)
	}
}

func TestScratchIsCollectedThroughTheHook(t *testing.T) {
	c := newCluster(t, "a")
	for _, key := range []string{"jobs/live/x", "jobs/gone/x", "cache/live", "cache/gone", "blocks/stranger", "stranger"} {
		c.store(0).Set(key, []byte("x"))
	}
	c.put("/f", "")
	c.collect()
	n := c.open()
	n.Scratch = func(context.Context) (func(string) bool, error) {
		return func(key string) bool { return strings.Contains(key, "live") }, nil
	}
	rig.Must(n.Collect(t.Context(), 0))
	s := c.store(0)
	if got := fmt.Sprint(s.Keys("jobs"), s.Keys("cache"), s.Keys("blocks"), s.Keys("s")); got != "[jobs/live/x] [cache/live] [blocks/stranger] [stranger]" {
		t.Errorf("left: %s", got)
	}
}

// bothWays runs all of b at each step of a, and all of a at each step of b.
func bothWays(t *testing.T, scenario func(c *cluster) (a, b, check func())) {
	for _, swap := range []bool{false, true} {
		atEachStep(t, "a", func(c *cluster, nth int) bool {
			a, b, check := scenario(c)
			if swap {
				a, b = b, a
			}
			reached := c.interrupt(nth, a, b)
			if reached {
				check()
			}
			return reached
		})
	}
}

func TestCollectionRacesACommit(t *testing.T) {
	for _, ahead := range []time.Duration{0, 2 * UploadLease} {
		bothWays(t, func(c *cluster) (a, b, check func()) {
			c.put("/d/old", "1")
			writer := c.open()
			f := rig.Must(stage(c.Context(), writer, "upload", "2"))
			c.ahead = ahead
			var err error
			commit := func() {
				if err = writer.Commit(c.Context(), "upload", Put("/d/new", f, false)); err == nil {
					rig.Check(writer.Release(c.Context(), "upload"))
				}
			}
			return commit, c.collect, func() {
				if errors.Is(err, ErrLeaseLost) && ahead > 0 {
					c.expect("/d/old=1")
				} else {
					c.expect("/d/new=2 /d/old=1")
				}
			}
		})
	}
}

func TestCollectionRacesAWholeUpload(t *testing.T) {
	bothWays(t, func(c *cluster) (a, b, check func()) {
		c.put("/old", "1")
		upload := func() {
			c.put("/new", text('n', 2))
			rig.Check(c.commit(Move("/old", "/d/moved", false)))
		}
		return upload, c.collect, func() { c.expect("/d/moved=1 /new=" + text('n', 2)) }
	})
}

func TestCollectionRacesAPin(t *testing.T) {
	bothWays(t, func(c *cluster) (a, b, check func()) {
		c.put("/d/f", "1")
		var s tree.Snapshot
		pin := func() { s = rig.Must(c.open().Pin(c.Context(), "job", "/")) }
		remove := func() {
			rig.Check(c.commit(erase("/d"), Mkdir("/e")))
			c.collect()
		}
		return pin, remove, func() {
			if files := c.read(s.Root, "/"); len(files) > 0 && files["/d/f"] != "1" {
				c.Errorf("the snapshot holds %v", files)
			}
		}
	})
}

func TestCollectionSeesAPinTakenWhileItRuns(t *testing.T) {
	atEachStep(t, "a", func(c *cluster, nth int) bool {
		c.put("/f", "1")
		var s tree.Snapshot
		reached := c.interrupt(nth, c.collect, func() {
			s = rig.Must(c.open().Pin(c.Context(), "job", "/"))
			rig.Check(c.commit(erase("/f")))
		})
		if reached && c.read(s.Root, "/")["/f"] != "1" {
			c.Error("the snapshot has changed")
		}
		return reached
	})
}

// pack commits ten files of ten bytes in one block, and removes all but the first few.
func (c *cluster) pack(keep int) (state string) {
	n := c.open()
	rig.Check(n.Acquire(c.Context(), "pack", UploadLease))
	w := n.stores.NewWriter(c.Context(), blocks.WriteOptions{Lease: "pack", BlockSize: 1000})
	defer w.Close()
	var ops []Op
	for i := range 10 {
		p, content := fmt.Sprint("/p/", i), strings.Repeat(fmt.Sprint(i), 10)
		rig.Must(w.Write([]byte(content)))
		if ops = append(ops, Put(p, w.End(), false)); i >= keep {
			ops = append(ops, erase(p))
		} else {
			state += " " + p + "=" + content
		}
	}
	rig.Check(w.Flush())
	rig.Check(errors.Join(n.Commit(c.Context(), "pack", ops...), n.Release(c.Context(), "pack")))
	return state[1:]
}

func TestRepacking(t *testing.T) {
	for _, test := range []struct{ keep, dead, size int }{{5, 0, 100}, {4, 0, 40}, {4, 1, 100}} {
		c := newCluster(t, "abc")
		state := c.pack(test.keep)
		for i := range test.dead {
			c.store(i).Kill()
		}
		c.collect()
		c.expect(state)
		if keys := c.store(2).Keys(blocks.DataPrefix); len(keys) != 1 || len(c.store(2).Bytes(keys[0])) != int(blocks.StoredSize(int64(test.size))) {
			t.Errorf("%+v: the store holds %v", test, keys)
		}
	}
}

func TestRepackingRacesAMove(t *testing.T) {
	bothWays(t, func(c *cluster) (a, b, check func()) {
		state := c.pack(2)
		move := func() { rig.Check(c.commit(Move("/p", "/q", false))) }
		return move, c.collect, func() {
			c.collect()
			c.expect(strings.ReplaceAll(state, "/p", "/q"))
		}
	})
}

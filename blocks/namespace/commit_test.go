package namespace

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/tree"
)

func TestOperations(t *testing.T) {
	const start = "/a/x=1 /a/y=2 /b/x=3"
	for _, test := range []struct {
		ops  []Op
		want string
		err  error
	}{
		{ops: []Op{Move("/a", "/c/d", false)}, want: "/b/x=3 /c/d/x=1 /c/d/y=2"},
		{ops: []Op{Move("/a", "/b", true)}, want: "T/b/x=3 /b/x=1 /b/y=2"},
		{ops: []Op{Move("/a/x", "/a/z", false), Copy("/a", "/c", false), erase("/a/y")}, want: "/a/z=1 /b/x=3 /c/y=2 /c/z=1"},
		{ops: []Op{Remove("/a/x"), Remove("/a"), Remove("/none")}, want: "T/a/x=1 T/a/y=2 /b/x=3"},
		{ops: []Op{Move("/a/x", "/b/x", true), Move("/a/y", "/b/x", true)}, want: "T/b/x=1 T/b/x=3 /b/x=2"},
		{ops: []Op{Remove("/a"), Remove(Trash)}, want: "/b/x=3"},
		{ops: []Op{Mkdir("/a"), Mkdir("/"), Mkdir("/e/f")}, want: start},
		{ops: []Op{Remove("/a/y"), Copy("/a", "/b", false)}, err: fs.ErrExist},
		{ops: []Op{Move("/a/x", "/b/x", false)}, err: fs.ErrExist},
		{ops: []Op{Move("/a/x", "/b", true)}, err: fs.ErrExist},
		{ops: []Op{Mkdir("/a/x/sub")}, err: fs.ErrExist},
		{ops: []Op{Move("/none", "/c", false)}, err: fs.ErrNotExist},
		{ops: []Op{Move("/a", "/a/sub", false)}, err: fs.ErrInvalid},
		{ops: []Op{Move("/a/x", "/a/x", true)}, err: fs.ErrInvalid},
		{ops: []Op{Move("/a", Trash+"/a", false)}, err: fs.ErrInvalid},
		{ops: []Op{Remove("/a/..")}, err: fs.ErrInvalid},
		{ops: []Op{Mkdir(strings.Repeat("/long", 1000))}, err: fs.ErrInvalid},
		{ops: []Op{SetReplicas("/a", 2)}, err: fs.ErrInvalid},
	} {
		c := newCluster(t, "a")
		c.put("/a/x", "1")
		c.put("/a/y", "2")
		c.put("/b/x", "3")
		if test.err != nil {
			test.want = start
		}
		if err := c.commit(test.ops...); !errors.Is(err, test.err) || c.state() != test.want {
			t.Errorf("%+v: %v, and then %s", test.ops[0], err, c.state())
		}
	}
}

func TestCommitsMayBeRepeated(t *testing.T) {
	c, ctx := newCluster(t, "a"), t.Context()
	f := rig.Must(stage(ctx, c.open(), "job", "1"))
	for range 2 {
		rig.Check(c.open().Commit(ctx, "job", Put("/out/part", f, false)))
	}
	for range 2 {
		rig.Check(c.open().Apply(ctx, Change{Key: "once", Ops: []Op{Move("/out", "/in", false)}}))
	}
	c.expect("/in/part=1")
	if c.commit(Put("/x", f, false)) == nil {
		t.Error("blocks were committed with no lease")
	}
}

// A writer dies at each step. What is left is the old or the new, with the KV
// or without it, and the new if the writer had its answer.
func TestKilledWriter(t *testing.T) {
	atEachStep(t, "aab", func(c *cluster, nth int) bool {
		c.put("/f", "old")
		ctx, kill := context.WithCancel(c.Context())
		defer kill()
		var err error
		reached := c.interrupt(nth, func() { err = put(ctx, c.open(), "/f", text('n', 2)) }, kill)
		check := func() {
			if got := c.state(); got != "T/f=old /f="+text('n', 2) && (got != "/f=old" || err == nil) {
				c.Fatalf("after %v the files are %s", err, got)
			}
		}
		check()
		c.kv = new(rig.KV)
		c.tend(Checkup{Rebuild: true})
		c.collect()
		check()
		return reached
	})
}

func TestConcurrentWriters(t *testing.T) {
	c := newCluster(t, "aab")
	var wg sync.WaitGroup
	for i := range byte(8) {
		wg.Go(func() {
			n := c.open()
			for j := range 5 {
				rig.Check(put(t.Context(), n, "/same", text('a'+i, 3)))
				rig.Check(put(t.Context(), n, fmt.Sprintf("/own/%d-%d", i, j), "x"))
			}
		})
	}
	wg.Wait()
	before := c.state()
	if same := c.read(c.root(), "/same")["/same"]; same != text(same[0], 3) || len(c.read(c.root(), "/own")) != 40 {
		t.Fatal("writes were mixed or lost")
	}
	c.kv = new(rig.KV)
	c.tend(Checkup{Rebuild: true})
	c.expect(before)
}

func TestLostOrStaleNamespace(t *testing.T) {
	for _, wiped := range []bool{true, false} {
		c, ctx := newCluster(t, "aab"), t.Context()
		restore := c.kv.Backup()
		c.put("/removed", "1")
		f := rig.Must(stage(ctx, c.open(), "old", "never committed"))
		if !wiped {
			restore = c.kv.Backup()
		}
		running := c.open()
		c.store(0).Kill() // so it misses the last records
		rig.Check(put(ctx, running, "/new", "2"))
		rig.Check(running.Commit(ctx, "", erase("/removed"), Move("/new", "/moved", false)))
		c.store(0).Inject(nil)
		restore()

		held := fmt.Sprint(c.replicas())
		for _, n := range []*Namespace{running, c.open()} {
			_, collectErr := n.Collect(ctx, 0)
			_, repairErr := n.Tend(ctx, Checkup{Repair: true})
			for _, err := range []error{n.Commit(ctx, "", Mkdir("/d")), collectErr, repairErr} {
				if !errors.Is(err, ErrStale) || fmt.Sprint(c.replicas()) != held {
					t.Fatalf("wiped %v: %v", wiped, err)
				}
			}
		}
		if _, err := c.open().Root(ctx); wiped && !errors.Is(err, ErrStale) {
			t.Errorf("a lost namespace reads as %v", err)
		}
		c.store(1).Kill()
		c.store(2).Kill()
		if _, err := c.open().Rebuild(ctx, false); err == nil {
			t.Fatal("rebuilt from a minority")
		}
		c.store(2).Inject(nil)
		if !c.tend(Checkup{Rebuild: true}).Rebuilt || c.tend(Checkup{Rebuild: true}).Rebuilt {
			t.Error("want one rebuild, and then none")
		}
		c.put("/later", "3")
		c.expect("/later=3 /moved=2")
		if err := c.open().Commit(ctx, "old", Put("/x", f, false)); !errors.Is(err, ErrLeaseLost) {
			t.Errorf("a lease from before the rebuild: %v", err)
		}
	}
}

func TestAnotherClustersStore(t *testing.T) {
	ours, theirs := newCluster(t, "ab"), newCluster(t, "aaaaaaa")
	ours.put("/ours", "1")
	theirs.put("/theirs", text('t', 30))
	ours.sites = append(ours.sites, theirs.sites[6]) // not one of its record stores
	held := fmt.Sprint(theirs.replicas())
	_, collectErr := ours.open().Collect(t.Context(), 0)
	_, rebuildErr := ours.open().Rebuild(t.Context(), false)
	for _, err := range []error{ours.commit(Mkdir("/d")), collectErr, rebuildErr} {
		if !errors.Is(err, ErrForeign) || fmt.Sprint(theirs.replicas()) != held {
			t.Errorf("got %v", err)
		}
	}
}

func TestRebuildPassesOverARottenRecord(t *testing.T) {
	c := newCluster(t, "abc")
	c.put("/f", "1")
	for i := range 2 {
		c.store(i).Flip(c.store(i).Keys(recordPrefix)[0], 40)
	}
	c.kv = new(rig.KV)
	c.tend(Checkup{Rebuild: true})
	c.expect("/f=1")
}

// Stored bytes must stay readable: add a version rather than change these.
func TestGoldenValues(t *testing.T) {
	at := time.Unix(1e9, 0).UTC()
	root := tree.Entry{Path: "/", Modified: at, Folder: &tree.Link{Manifest: blocks.ID{0xa0}, Offset: 1, Length: 2, Files: 3, Bytes: 4}}
	h := head{Version: 1, Cluster: "c", Epoch: 1, Sequence: 2, Fence: 3, Root: root, Draining: []string{"s"}, Recent: []string{"k"}}
	l := lease{Version: 1, ID: "job", Life: time.Hour, Expires: at, Ended: true, Pins: []pin{{Asked: 1, Root: root, Paths: []string{"/p"}, Fence: 2, Safe: true}}}
	for i, test := range [][2]string{
		{h.position().key() + " " + leaseKey("job") + " " + binName(at, 7), "records/fffffffffffffffe-fffffffffffffffd-c dfs.lease.5e8c9902207afa /.trash/20010909T014640Z-0000000007"},
		{hex.EncodeToString(seal(blocks.Marshal(h))), "a864726f6f74a301612f0274323030312d30392d30395430313a34363a34305a048550a0000000000000000000000000000000010203046565706f6368016566656e63650366726563656e7481616b67636c757374657261636776657273696f6e0168647261696e696e678161736873657175656e636502b36c9959de2f19a1"},
		{hex.EncodeToString(blocks.Marshal(l)), "a6626964636a6f62646c6966651b0000034630b8a0006470696e7381a564726f6f74a301612f0274323030312d30392d30395430313a34363a34305a048550a0000000000000000000000000000000010203046473616665f56561736b6564016566656e63650265706174687381622f7065656e646564f5676578706972657374323030312d30392d30395430313a34363a34305a6776657273696f6e01"},
		{hex.EncodeToString(blocks.Marshal(deadline{1, at})), "a262617474323030312d30392d30395430313a34363a34305a6776657273696f6e01"},
		{hex.EncodeToString(blocks.Marshal(bookmark{1, at, map[string]string{"s": "k"}})), "a3646b657973a16173616b65656e64656474323030312d30392d30395430313a34363a34305a6776657273696f6e01"},
		{hex.EncodeToString(blocks.Marshal(docket{Version: 1, Suspects: []blocks.Suspect{{Store: "s", Key: "k"}}})), "a26776657273696f6e0168737573706563747381a2636b6579616b6573746f72656173"},
	} {
		if test[0] != test[1] {
			t.Errorf("value %d is %s", i, test[0])
		}
	}
	var mark bookmark // of a scrub that went store by store
	if old, _ := hex.DecodeString("a4636b6579616b65656e64656474323030312d30392d30395430313a34363a34305a6573746f726561736776657273696f6e01"); decode(old, &mark) != nil || !mark.Ended.Equal(at) {
		t.Errorf("an earlier bookmark gives %+v", mark)
	}
	h.Version = 2
	if err := decode(blocks.Marshal(h), new(head)); !errors.Is(err, errVersion) {
		t.Errorf("a later version gives %v", err)
	}
}

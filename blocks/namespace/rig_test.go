package namespace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/internal/rig"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// A cluster is a KV and stores, on which each open is a new process.
type cluster struct {
	*testing.T
	kv    *rig.KV
	sites []object.Site
	ahead time.Duration // of the real time
}

func newCluster(t *testing.T, racks string) *cluster {
	return &cluster{T: t, kv: new(rig.KV), sites: rig.Sites(racks)}
}

func (c *cluster) open() *Namespace {
	n := New(c.kv, blocks.NewStores(c.sites, blocks.Config{BlockSize: 100}))
	ahead := c.ahead
	n.now, n.settle = func() time.Time { return time.Now().Add(ahead) }, 0
	return n
}

func (c *cluster) store(i int) *rig.Store { return rig.Of(c.sites[i]) }

// replicas counts the data blocks' replicas on each store.
func (c *cluster) replicas() (counts []int) {
	for i := range c.sites {
		counts = append(counts, len(c.store(i).Keys(blocks.DataPrefix)))
	}
	return counts
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

// stage writes a file under a lease, and commits nothing.
func stage(ctx context.Context, n *Namespace, lease, content string) (blocks.File, error) {
	if err := n.Acquire(ctx, lease, UploadLease); err != nil {
		return blocks.File{}, err
	}
	w := n.stores.NewWriter(ctx, blocks.WriteOptions{Lease: lease})
	defer w.Close()
	_, _ = io.WriteString(w, content) // Flush tells
	f := w.End()
	return f, w.Flush()
}

func put(ctx context.Context, n *Namespace, p, content string) error {
	lease := uuid.NewString()
	f, err := stage(ctx, n, lease, content)
	if err == nil {
		err = n.Commit(ctx, lease, Put(p, f, true))
	}
	if err == nil {
		err = n.Release(ctx, lease)
	}
	return err
}

func (c *cluster) put(p, content string) { rig.Check(put(c.Context(), c.open(), p, content)) }

func (c *cluster) commit(ops ...Op) error { return c.open().Commit(c.Context(), "", ops...) }

func (c *cluster) tend(checkup Checkup) Health { return rig.Must(c.open().Tend(c.Context(), checkup)) }

func (c *cluster) collect() { rig.Must(c.open().Collect(c.Context(), 0)) }

func erase(p string) Op {
	op := Remove(p)
	op.SkipTrash = true
	return op
}

// read returns the files under a path, through a process that has cached nothing.
func (c *cluster) read(root tree.Entry, p string) map[string]string {
	n, got := c.open(), map[string]string{}
	s := n.snapshot(root)
	for queue := []tree.Entry{rig.Must(s.Stat(c.Context(), p))}; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if !e.IsDir() {
			got[e.Path] = string(rig.Must(io.ReadAll(n.stores.Open(c.Context(), e.Path, e.File, 0, -1))))
		}
		for child, err := range s.List(c.Context(), e, "") {
			rig.Check(err)
			queue = append(queue, child)
		}
	}
	return got
}

func (c *cluster) root() tree.Entry { return rig.Must(c.open().Root(c.Context())) }

// state shows all the files as PATH=CONTENT, with T for a bin of the trash.
func (c *cluster) state() string {
	files := c.read(c.root(), "/")
	var lines []string
	for _, p := range slices.Sorted(maps.Keys(files)) {
		shown := p
		if tree.Within(p, Trash) {
			shown = "T/" + strings.SplitN(p, "/", 4)[3]
		}
		lines = append(lines, shown+"="+files[p])
	}
	return strings.Join(lines, " ")
}

func (c *cluster) expect(want string) {
	c.Helper()
	if got := c.state(); got != want {
		c.Fatalf("the files are\n%.300s, want\n%.300s", got, want)
	}
}

// text returns content that fills the given number of blocks.
func text(letter byte, count int) string { return string(bytes.Repeat([]byte{letter}, 100*count)) }

// interrupt runs f, with no hooks, just before the nth call to the KV or the
// stores, and reports whether that call came.
func (c *cluster) interrupt(nth int, work, f func()) (reached bool) {
	turn := make(chan int, 1)
	turn <- 0
	inject := func(hook rig.Hook) {
		c.kv.Inject(hook)
		for i := range c.sites {
			c.store(i).Inject(hook)
		}
	}
	inject(func(_ context.Context, call, _ string) error {
		calls := <-turn
		if call != "read" {
			if calls++; calls == nth {
				inject(nil)
				reached = true
				f()
			}
		}
		turn <- calls
		return nil
	})
	work()
	inject(nil)
	return reached
}

// atEachStep runs a scenario once for each call at which it can be interrupted.
func atEachStep(t *testing.T, racks string, scenario func(c *cluster, nth int) (reached bool)) {
	nth := 0
	for reached := true; reached && !t.Failed(); {
		nth++
		t.Run(fmt.Sprint(nth), func(t *testing.T) { reached = scenario(newCluster(t, racks), nth) })
	}
	if nth < 4 {
		t.Errorf("only %d steps", nth)
	}
}

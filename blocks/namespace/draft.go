package namespace

import (
	"cmp"
	"context"
	"sync"

	"example.com/drover/blocks/tree"
)

// A draft is the making of a head's successor. Its manifests are written while
// its lease is checked; if that has ended, they are garbage.
type draft struct {
	base, next        head
	leaseErr, editErr error
	cancel            context.CancelFunc
	working           sync.WaitGroup
}

// draft begins one, for which the caller must wait, or which it must drop.
func (n *Namespace) draft(ctx context.Context, base head, lease, key string, edit func(*head, *tree.Editor) error) *draft {
	d := &draft{base: base, next: base}
	ctx, d.cancel = context.WithCancel(ctx)
	if lease != "" {
		d.working.Go(func() { d.leaseErr = n.Renew(ctx, lease) })
	}
	d.working.Go(func() {
		// A change's manifests need no lease, and under a job's those that later commits
		// supersede would stay for as long as the job. A rewrite keeps its own between tries.
		owner := lease
		if key != "" {
			owner = ""
		}
		editor := n.forest.Edit(base.Root, owner, base.Draining, n.now())
		if d.editErr = edit(&d.next, editor); d.editErr == nil {
			d.next.Root, d.editErr = editor.Save(ctx)
		}
	})
	return d
}

// wait returns the very head that the edit was given, so that what the commit adds shows there.
func (d *draft) wait() (*head, error) {
	defer d.cancel()
	d.working.Wait()
	return &d.next, cmp.Or(d.leaseErr, d.editErr)
}

func (d *draft) drop() {
	d.cancel()
	d.working.Wait()
}

// lastCommit returns the head that this process made, if it knows of no later one, or else a zero head.
func (n *Namespace) lastCommit() head {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.made.position() != n.checked {
		return head{}
	}
	return n.made
}

func (h head) same(other head) bool {
	return h.revision == other.revision && h.position() == other.position()
}

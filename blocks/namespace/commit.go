package namespace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// A Change is a set of operations that take effect together or not at all.
type Change struct {
	// Lease is the one that the new blocks were written under, if there are any.
	Lease string `cbor:"lease,omitempty"`
	// Key, if set, makes it safe to send the change again at once.
	Key string `cbor:"key,omitempty"`
	Ops []Op   `cbor:"ops"`
}

// Commit applies operations in order, atomically and durably. The lease is the
// one that their new blocks were written under, or empty if there are none. A
// commit made of Put, Mkdir and Remove may be repeated.
func (n *Namespace) Commit(ctx context.Context, lease string, ops ...Op) error {
	return n.Apply(ctx, Change{Lease: lease, Ops: ops})
}

// Apply is Commit for a Change.
func (n *Namespace) Apply(ctx context.Context, c Change) error {
	if c.Key == "" {
		c.Key = uuid.NewString()
	}
	if c.Lease == "" && slices.ContainsFunc(c.Ops, Op.bringsBlocks) {
		return errors.New("new blocks can be committed only under their lease")
	}
	return n.update(ctx, c.Lease, c.Key, func(h *head, e *tree.Editor) error { return n.transact(ctx, h, e, c.Ops) })
}

func (n *Namespace) transact(ctx context.Context, h *head, e *tree.Editor, ops []Op) error {
	t := &transaction{Editor: e, forest: n.forest, bin: binName(n.now(), h.Sequence+1), stores: len(n.stores.All())}
	for _, op := range ops {
		if err := t.apply(ctx, op); err != nil {
			return err
		}
	}
	return nil
}

// update commits what edit does to the head and its tree, calling it again
// whenever another commit got in first.
//
// The order is what makes it safe beside the collector: the head is read before
// the lease is checked and manifests are written, so a collection that could
// have condemned either has changed the head's revision since.
func (n *Namespace) update(ctx context.Context, lease, key string, edit func(*head, *tree.Editor) error) error {
	return n.inTurn(ctx, func() error {
		return n.withRoom(ctx, func() error { return n.swap(ctx, lease, key, edit) })
	})
}

// inTurn makes a commit while this process makes no other.
func (n *Namespace) inTurn(ctx context.Context, commit func() error) error {
	select {
	case n.writing <- struct{}{}:
		defer func() { <-n.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	err := commit()
	if err == nil && !n.maintained() {
		n.keepReserves(ctx)
	}
	return err
}

func (n *Namespace) swap(ctx context.Context, lease, key string, edit func(*head, *tree.Editor) error) error {
	// The head is most likely still this process's last, so work on that begins while it is read.
	// That is only for changes, whose edits keep nothing from one try to the next.
	var d *draft
	if last := n.lastCommit(); last.revision != 0 && key != "" && !slices.Contains(last.Recent, key) {
		d = n.draft(ctx, last, lease, key, edit)
	}
	for try := 0; ; try, d = try+1, nil {
		old, unmarked, err := n.writable(ctx)
		if d != nil && (err != nil || !old.same(d.base)) {
			d.drop()
			d = nil
		}
		if err != nil {
			return err
		}
		if key != "" && slices.Contains(old.Recent, key) {
			return n.record(ctx, old, unmarked)
		}
		if d == nil {
			d = n.draft(ctx, old, lease, key, edit)
		}
		h, err := d.wait()
		if errors.Is(err, blocks.ErrUnreadable) {
			if now, _ := n.head(ctx); now.Fence > old.Fence {
				continue // the tree that it began on has been collected
			}
		}
		if err != nil {
			return err
		}
		if *h.Root.Folder == *old.Root.Folder && h.Fence == old.Fence && slices.Equal(h.Draining, old.Draining) && maps.Equal(h.Shelves, old.Shelves) {
			// What the caller relies on may be a commit that died before its record.
			return n.record(ctx, old, unmarked)
		}
		h.Sequence++
		if key != "" {
			h.Recent = append(slices.Clone(h.Recent[max(0, len(h.Recent)-recentKeys+1):]), key)
		}
		h.revision, err = n.kv.Swap(ctx, headKey, blocks.Marshal(h), old.revision)
		if err == nil {
			n.advance(*h)
			return n.record(ctx, *h, unmarked)
		}
		if !errors.Is(err, blocks.ErrConflict) {
			return fmt.Errorf("the change may or may not have been made: %w", err)
		}
		if err := sleep(ctx, rand.N(time.Millisecond<<min(try, 8))); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

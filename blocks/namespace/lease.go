package namespace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
)

// How long a lease lasts after its last use.
const (
	JobLease    = 7 * 24 * time.Hour
	UploadLease = 24 * time.Hour
	ReadLease   = 5 * time.Minute
)

const (
	leasePrefix = "dfs.lease."
	// An ended lease is remembered for so long that its name cannot be taken
	// again by someone who still holds references to its blocks.
	endedLeaseLife   = 30 * 24 * time.Hour
	maxPinnedPaths   = 32
	rememberedLeases = 256
)

// ErrLeaseLost means that the blocks written under a lease may have been collected.
var ErrLeaseLost = errors.New("the lease on the unpublished blocks has ended, so the work must start again")

// A lease keeps the blocks that bear its tag, and its pins, from the collector.
type lease struct {
	Version int           `cbor:"version"`
	ID      string        `cbor:"id"`
	Life    time.Duration `cbor:"life"`
	Expires time.Time     `cbor:"expires"`
	Ended   bool          `cbor:"ended,omitempty"`
	Pins    []pin         `cbor:"pins,omitempty"`

	revision uint64
}

type pin struct {
	Asked uint64     `cbor:"asked"` // a hash of the patterns
	Root  tree.Entry `cbor:"root"`
	Paths []string   `cbor:"paths"`
	Fence uint64     `cbor:"fence"`
	Safe  bool       `cbor:"safe,omitempty"` // no collection began while it was being taken
}

func leaseKey(id string) string { return fmt.Sprintf("%s%x", leasePrefix, blocks.TagOf(id)) }

// changeLease stores what change does to a lease, if it returns true. It first
// tries the lease as this process left it, or a new one, which spares a read
// whenever there is something to write.
func (n *Namespace) changeLease(ctx context.Context, id string, change func(*lease) (bool, error)) error {
	l := n.recall(id)
	if changed, err := change(&l); changed && err == nil {
		if err := n.storeLease(ctx, l); !errors.Is(err, blocks.ErrConflict) {
			return err
		}
	}
	for {
		l := lease{Version: formatVersion, ID: id}
		var err error
		if l.revision, err = n.load(ctx, leaseKey(id), &l); err != nil {
			return err
		}
		if n.remember(l); l.Ended {
			return ErrLeaseLost
		}
		if changed, err := change(&l); err != nil || !changed {
			return err
		}
		if err = n.storeLease(ctx, l); !errors.Is(err, blocks.ErrConflict) {
			return err
		}
	}
}

func (n *Namespace) storeLease(ctx context.Context, l lease) (err error) {
	l.Expires = n.now().Add(l.Life).UTC()
	if l.revision, err = n.kv.Swap(ctx, leaseKey(l.ID), blocks.Marshal(l), l.revision); err == nil {
		n.remember(l)
	}
	return err
}

// recall returns a guess at a lease, which only a swap can prove.
func (n *Namespace) recall(id string) lease {
	n.mu.Lock()
	defer n.mu.Unlock()
	l, ok := n.written[id]
	if l.Pins = slices.Clone(l.Pins); !ok || l.Ended {
		return lease{Version: formatVersion, ID: id}
	}
	return l
}

func (n *Namespace) remember(l lease) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.written) >= rememberedLeases {
		clear(n.written)
	}
	l.Pins = slices.Clone(l.Pins)
	n.written[l.ID] = l
}

// Acquire takes a lease, or renews it if it is held. It must come before the
// first block is written. The lease ends once it has gone unused for its life.
func (n *Namespace) Acquire(ctx context.Context, id string, life time.Duration) error {
	return n.changeLease(ctx, id, func(l *lease) (bool, error) {
		l.Life = life
		return n.worn(l), nil
	})
}

// Renew extends a lease, or fails with ErrLeaseLost. Commits renew theirs. It
// costs one read unless the lease is worn.
func (n *Namespace) Renew(ctx context.Context, id string) error {
	return n.changeLease(ctx, id, func(l *lease) (bool, error) {
		if l.revision == 0 {
			return false, ErrLeaseLost
		}
		return n.worn(l), nil
	})
}

func (n *Namespace) worn(l *lease) bool { return l.Expires.Before(n.now().Add(l.Life - l.Life/100)) }

// Release gives up a lease: its pins, and whatever it wrote and did not
// commit. A missing lease is no error.
func (n *Namespace) Release(ctx context.Context, id string) error {
	for {
		var l lease
		revision, err := n.load(ctx, leaseKey(id), &l)
		if err != nil || revision == 0 || l.Ended {
			return err
		}
		if err = n.kv.Delete(ctx, leaseKey(id), revision); !errors.Is(err, blocks.ErrConflict) {
			return err
		}
	}
}

// Pin returns a snapshot in which all that the given paths or patterns cover
// stays readable while the lease lasts. It takes the lease, for a job, if need
// be. Asking again with the same patterns returns the same snapshot.
func (n *Namespace) Pin(ctx context.Context, id string, patterns ...string) (tree.Snapshot, error) {
	asked := xxh3.Hash(blocks.Marshal(patterns))
	// A pin is taken in two writes, with a look at the head between them. A collection
	// that began before the first may have missed it, and then it is taken anew.
	var p pin
	take := func(h head, stands func(pin) bool) error {
		return n.changeLease(ctx, id, func(l *lease) (bool, error) {
			i := slices.IndexFunc(l.Pins, func(p pin) bool { return p.Asked == asked })
			if i < 0 {
				i, l.Pins = len(l.Pins), append(l.Pins, pin{})
			}
			switch p = l.Pins[i]; {
			case p.Safe:
				return n.worn(l), nil
			case p.Asked == asked && stands(p):
				p.Safe = true
			default:
				p = pin{Asked: asked, Root: h.Root, Paths: pinnedPaths(patterns), Fence: h.Fence}
			}
			l.Life, l.Pins[i] = cmp.Or(l.Life, JobLease), p
			return true, nil
		})
	}
	// The first write need not wait for the head, if that proves to be this process's last.
	if last := n.lastCommit(); last.revision != 0 {
		if err := take(last, func(pin) bool { return false }); err != nil {
			return tree.Snapshot{}, err
		}
	}
	for guessed := true; !p.Safe; guessed = false {
		h, err := n.readable(ctx)
		if err != nil {
			return tree.Snapshot{}, err
		}
		// Only a pin that was written before this head was read is proved by it.
		written, current := p, p.Root.Folder != nil && (!guessed || *p.Root.Folder == *h.Root.Folder)
		err = take(h, func(p pin) bool { return current && p.Fence == h.Fence && *p.Root.Folder == *written.Root.Folder })
		if err != nil {
			return tree.Snapshot{}, err
		}
	}
	return n.snapshot(p.Root), nil
}

// Hold pins a path for a reader, under a lease of its own that lasts for ReadLease.
func (n *Namespace) Hold(ctx context.Context, id, path string) error {
	if err := n.Acquire(ctx, id, ReadLease); err != nil {
		return err
	}
	_, err := n.Pin(ctx, id, path)
	return err
}

func pinnedPaths(patterns []string) []string {
	if len(patterns) == 0 || len(patterns) > maxPinnedPaths {
		return []string{"/"}
	}
	paths := make([]string, len(patterns))
	for i, pattern := range patterns {
		paths[i] = tree.FixedPart(pattern)
	}
	return paths
}

// leases returns every lease, ended ones too.
func (n *Namespace) leases(ctx context.Context) ([]lease, error) {
	keys, err := n.kv.Keys(ctx, leasePrefix)
	if err != nil {
		return nil, err
	}
	var all []lease
	for _, key := range keys {
		var l lease
		if l.revision, err = n.load(ctx, key, &l); err != nil {
			return nil, err
		}
		if l.revision != 0 {
			all = append(all, l)
		}
	}
	return all, nil
}

// endLeases ends the leases that due picks, unless their holders get in first,
// and returns those that are left.
func (n *Namespace) endLeases(ctx context.Context, due func(lease) bool) (live []lease, err error) {
	all, err := n.leases(ctx)
	if err != nil {
		return nil, err
	}
	for _, l := range all {
		var err error
		switch {
		case l.Ended && n.now().After(l.Expires):
			err = n.kv.Delete(ctx, leaseKey(l.ID), l.revision)
		case l.Ended:
		case due(l):
			ended := lease{Version: formatVersion, ID: l.ID, Ended: true, Expires: n.now().Add(endedLeaseLife).UTC()}
			_, err = n.kv.Swap(ctx, leaseKey(l.ID), blocks.Marshal(ended), l.revision)
		default:
			live = append(live, l)
		}
		if errors.Is(err, blocks.ErrConflict) {
			live = append(live, l)
		} else if err != nil {
			return nil, err
		}
	}
	return live, nil
}

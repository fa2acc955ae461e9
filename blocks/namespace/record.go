package namespace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

const (
	recordPrefix = "records/"
	// trustFor is how long a process that alone has moved the head goes without
	// comparing it with the records. It spares a burst of commits the listings.
	trustFor = time.Second
)

// Reasons for which writes and collection stop.
var (
	ErrStale   = errors.New("the stores are ahead of the namespace, which has been lost or restored from an older copy; run `drover fs fsck --rebuild`")
	ErrForeign = errors.New("belongs to another cluster")
)

// A position is a commit's place in history, and names its record.
type position struct {
	cluster         string
	epoch, sequence uint64
}

func (h head) position() position { return position{h.Cluster, h.Epoch, h.Sequence} }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.epoch, q.epoch), cmp.Compare(p.sequence, q.sequence))
}

// key counts down, so that a listing begins with the newest record.
func (p position) key() string {
	return fmt.Sprintf("%s%016x-%016x-%s", recordPrefix, ^p.epoch, ^p.sequence, p.cluster)
}

func parseRecordKey(key string) (p position, ok bool) {
	_, err := fmt.Sscanf(key, recordPrefix+"%16x-%16x-%s", &p.epoch, &p.sequence, &p.cluster)
	p.epoch, p.sequence = ^p.epoch, ^p.sequence
	return p, err == nil && p.key() == key
}

// newestRecord returns the position of a store's newest record, or zero.
func newestRecord(ctx context.Context, site object.Site) (position, error) {
	for info, err := range site.List(object.WithFewKeys(ctx), recordPrefix) {
		if err != nil {
			return position{}, err
		}
		if p, ok := parseRecordKey(info.Key); ok {
			return p, nil
		}
	}
	return position{}, nil
}

// A poll is the newest record of each store that answered; zero if it has none.
type poll map[string]position

// majority is how many of n record stores are sure to include one that has the
// last commit. It is more than blocks.Quorum if n is even.
func majority(n int) int { return n/2 + 1 }

// poll asks the stores, and fails unless enough of the record stores answer.
func (n *Namespace) poll(ctx context.Context, draining []string, enough func(int) int) (poll, error) {
	var mu sync.Mutex
	newest := poll{}
	ask := func(ctx context.Context, site object.Site) error {
		p, err := newestRecord(ctx, site)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		newest[site.Name] = p
		return nil
	}
	records := n.stores.RecordStores(draining)
	return newest, object.Persist(ctx, func() error {
		var failures []error
		// Stores that failed lately are waited for only if the others are too few.
		for _, all := range []bool{false, true} {
			sites := slices.DeleteFunc(slices.Clone(n.stores.All()), func(site object.Site) bool {
				_, asked := newest[site.Name]
				return asked || !all && !n.stores.Alive(site.Name)
			})
			if failures = n.stores.Each(ctx, sites, ask); newest.count(records) >= enough(len(records)) {
				return nil
			}
		}
		got := newest.count(records)
		return fmt.Errorf("only %d of the %d record stores answer: %w", got, len(records), blocks.Blame(failures, enough(len(records))-got))
	})
}

func (p poll) count(sites []object.Site) (n int) {
	for _, site := range sites {
		if _, ok := p[site.Name]; ok {
			n++
		}
	}
	return n
}

// passes reports whether a store has a record that a head does not account for.
func (p poll) passes(h head) bool {
	for store, newest := range p {
		if newest != (position{}) && h.admit(store, newest) != nil {
			return true
		}
	}
	return false
}

// writable returns the head, unless the stores' records show it to be stale or
// another cluster's. It also returns the stores found to hold no record yet.
func (n *Namespace) writable(ctx context.Context) (h head, unmarked []string, err error) {
	n.mu.Lock()
	checked, trusts := n.checked, time.Since(n.trusted) < trustFor
	n.mu.Unlock()
	last := n.lastCommit()
	var early func() (poll, error) // asked beside the head, and good if that has not moved
	if !trusts && last.revision != 0 {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		early = sync.OnceValues(func() (poll, error) { return n.poll(ctx, last.Draining, blocks.Quorum) })
		go func() { _, _ = early() }()
	}
	if h, err = n.head(ctx); err != nil || checked == h.position() && trusts {
		return h, nil, err
	}
	var newest poll
	switch {
	case early != nil && h.same(last):
		newest, err = early()
	case h.revision == 0 || h.position().compare(checked) < 0: // the head is missing, or has gone back
		newest, err = n.poll(ctx, h.Draining, majority)
	default:
		newest, err = n.poll(ctx, h.Draining, blocks.Quorum)
	}
	if err != nil {
		return h, nil, err
	}
	// Others may have committed meanwhile; no record precedes its head.
	if newest.passes(h) {
		if h, err = n.head(ctx); err != nil {
			return h, nil, err
		}
	}
	for store, p := range newest {
		if p == (position{}) {
			unmarked = append(unmarked, store)
		} else if err := n.guards[store].admitRecord(ctx, h, p); err != nil {
			return h, nil, err
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.checked, n.trusted = h.position(), time.Now()
	return h, unmarked, nil
}

// admit checks a store's record against a head that was read after it.
func (h head) admit(store string, p position) error {
	if h.revision != 0 && p.cluster != h.Cluster {
		return fmt.Errorf("store %s %w; take it out of DROVER_STORES, or give it an empty bucket", store, ErrForeign)
	}
	if h.revision == 0 || p.compare(h.position()) > 0 {
		return ErrStale
	}
	return nil
}

func (n *Namespace) advance(h head) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.checked, n.made = h.position(), h
	if n.committed != nil {
		close(n.committed)
		n.committed = nil
	}
}

// record copies a head to the record stores. Unmarked stores get one too,
// which tells any other cluster that they are taken.
func (n *Namespace) record(ctx context.Context, h head, unmarked []string) error {
	if h.revision == 0 {
		return nil
	}
	h.Recent = nil
	key, data, records := h.position().key(), seal(blocks.Marshal(h)), n.stores.RecordStores(h.Draining)
	if err := n.stores.PutQuorum(ctx, records, key, data); err != nil {
		return fmt.Errorf("the change was made, but would not survive a rebuild: %w", err)
	}
	others := slices.DeleteFunc(n.stores.Named(unmarked), func(site object.Site) bool { return blocks.Holds(records, site.Name) })
	_, _ = n.stores.PutAll(ctx, others, key, data) // tried again at the next poll
	return nil
}

func stopsWrites(err error) bool {
	return errors.Is(err, ErrStale) || errors.Is(err, ErrForeign) || errors.Is(err, ErrElsewhere)
}

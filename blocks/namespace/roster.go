package namespace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

const (
	rosterKey = "dfs.stores"
	rosterAge = 5 * time.Second
)

// A roster is the stores as the leader sees them. Every other process goes by it.
type roster struct {
	Version int               `cbor:"version"`
	Stores  map[string]member `cbor:"stores"` // by name
}

type member struct {
	ID      string `cbor:"id"`
	Address string `cbor:"address,omitempty"`
	// Unused is set while the leader lacks the store, or finds something else in
	// its place. It could not read what others wrote there.
	Unused bool `cbor:"unused,omitempty"`
}

func (r roster) has(name string) bool { return r.Stores[name].ID != "" }

func (r roster) knows(id identity) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(r.Stores)), func(m member) bool { return m.ID == id.ID })
}

func (n *Namespace) leads() bool { return n.Leads == nil || n.Leads() }

// roster returns a roster of at most the given age, which the caller must not
// change. While the KV is away, the last one serves all but those who want it fresh.
func (n *Namespace) roster(ctx context.Context, maxAge time.Duration) (roster, error) {
	n.mu.Lock()
	last, due := n.members, time.Since(n.membersRead) >= maxAge
	if due && last.Stores != nil {
		n.membersRead = time.Now()
	}
	n.mu.Unlock()
	if last.Stores != nil && !due {
		return last, nil
	}
	fallback := last.Stores != nil && maxAge > 0
	if fallback {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	r, _, err := n.loadRoster(ctx)
	if err != nil && fallback {
		return last, nil
	} else if err != nil {
		return r, object.Silent(err)
	}
	n.setRoster(r)
	return r, nil
}

func (n *Namespace) loadRoster(ctx context.Context) (roster, uint64, error) {
	r := roster{Version: formatVersion, Stores: map[string]member{}}
	revision, err := n.load(ctx, rosterKey, &r)
	return r, revision, err
}

func (n *Namespace) setRoster(r roster) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.members, n.membersRead = r, time.Now()
}

func (n *Namespace) changeRoster(ctx context.Context, change func(roster)) error {
	for {
		r, revision, err := n.loadRoster(ctx)
		if err != nil {
			return err
		}
		before := maps.Clone(r.Stores)
		if change(r); !maps.Equal(before, r.Stores) {
			_, err = n.kv.Swap(ctx, rosterKey, blocks.Marshal(r), revision)
		}
		// Only other processes need it stored, and this one must be able to make room.
		if err == nil || object.IsFull(err) {
			n.setRoster(r)
			return nil
		} else if !errors.Is(err, blocks.ErrConflict) {
			return err
		}
	}
}

// unlisted names the stores in use that this process has not been given.
func (n *Namespace) unlisted(r roster) (names []string) {
	for name, m := range r.Stores {
		if n.guards[name] == nil && !m.Unused {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// review proves every store afresh, as the leader, and tells other processes
// which not to use. It returns each store's error.
func (n *Namespace) review(ctx context.Context, c consent) ([]error, error) {
	sites := n.stores.All()
	errs := n.stores.Each(ctx, sites, func(ctx context.Context, site object.Site) error {
		g := n.guards[site.Name]
		if proven, err := g.compare(ctx, 0, rosterAge); !proven {
			if !enrolmentMayMend(err) {
				return err
			}
			return g.enrol(ctx, c)
		}
		g.rehome(ctx)
		return nil
	})
	if ctx.Err() != nil {
		return errs, context.Cause(ctx)
	}
	return errs, n.changeRoster(ctx, func(r roster) {
		mark := func(name string, unused bool) {
			if m, enrolled := r.Stores[name]; enrolled {
				m.Unused = unused
				r.Stores[name] = m
			}
		}
		undecided := false
		for i, site := range sites {
			if wrong := errors.Is(errs[i], ErrStranger); wrong || errs[i] == nil {
				mark(site.Name, wrong)
			}
			undecided = undecided || errs[i] != nil && !r.has(site.Name) && n.guards[site.Name].unlabelled()
		}
		// A new name that cannot be enrolled may be an unlisted one, mistyped.
		for _, name := range n.unlisted(r) {
			mark(name, !undecided)
		}
	})
}

// Misfit returns why this process cannot do the cluster's work, or nil: it lacks a
// store that the leader uses, finds another in its place, or is refused there.
// A store that does not answer is no reason, and is waited for until ctx ends.
func (n *Namespace) Misfit(ctx context.Context) error {
	r, err := n.roster(ctx, 0)
	if err != nil {
		return nil
	}
	if names := n.unlisted(r); len(names) > 0 {
		return fmt.Errorf("its DROVER_STORES lacks the store %s", strings.Join(names, " and "))
	}
	errs := make([]error, len(n.stores.All()))
	var wg sync.WaitGroup
	for i, site := range n.stores.All() {
		if r.has(site.Name) && !r.Stores[site.Name].Unused {
			wg.Go(func() { errs[i] = n.guards[site.Name].prove(ctx) })
		}
	}
	wg.Wait()
	for i, err := range errs {
		if errors.Is(err, ErrStranger) || errors.Is(err, object.ErrDenied) {
			return fmt.Errorf("store %s: %w", n.stores.All()[i].Name, err)
		}
	}
	return nil
}

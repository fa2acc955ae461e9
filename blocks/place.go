package blocks

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/drover/blocks/object"
)

// PlacementKey is where each store holds a copy of the Placement.
const PlacementKey = "placement"

// PlacementAge is how long a process goes by the Placement that it last read.
const PlacementAge = 5 * time.Second

const (
	placementVersion = 1
	maxRecordStores  = 5
)

// A Placement is advice to writers, which have no access to the namespace.
// Nothing is lost if it is stale or missing.
type Placement struct {
	Version  int              `cbor:"version"`
	Draining []string         `cbor:"draining,omitempty"`
	Bytes    map[string]int64 `cbor:"bytes,omitempty"` // held by each store
	Store    string           `cbor:"store,omitempty"` // the one that this copy was written to
}

// Advise sets the placement that this process goes by.
func (s *Stores) Advise(p Placement) {
	p.Bytes = maps.Clone(p.Bytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.placement, s.placed = p, time.Now()
}

// Announce is Advise for every process, through the stores. Those that fail are
// passed over. Its error is that two stores have turned out to be one.
func (s *Stores) Announce(ctx context.Context, sites []object.Site, p Placement) error {
	p.Version = placementVersion
	if s.Advise(p); len(s.sites) == 1 {
		return nil
	}
	errs := s.Each(ctx, sites, func(ctx context.Context, site object.Site) error {
		own := p
		own.Store = site.Name
		return site.Put(ctx, PlacementKey, Marshal(own))
	})
	for i, site := range sites {
		if errs[i] != nil {
			continue
		}
		if got, ok := s.readPlacement(ctx, site); ok && got.Store != site.Name {
			return fmt.Errorf("stores %s and %s are the same place; list it once in DROVER_STORES", min(site.Name, got.Store), max(site.Name, got.Store))
		}
	}
	return nil
}

// Placement returns the current advice, read from the nearest store if it is old.
func (s *Stores) Placement(ctx context.Context) Placement {
	s.refresh(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.placement
	p.Bytes = maps.Clone(p.Bytes)
	return p
}

func (s *Stores) refresh(ctx context.Context) {
	s.mu.Lock()
	due := len(s.sites) > 1 && time.Since(s.placed) > PlacementAge
	if due {
		s.placed = time.Now()
	}
	s.mu.Unlock()
	if !due {
		return
	}
	for _, site := range s.Nearest(s.sites)[:2] {
		if p, ok := s.readPlacement(ctx, site); ok {
			s.Advise(p)
			return
		}
	}
}

func (s *Stores) readPlacement(ctx context.Context, site object.Site) (p Placement, ok bool) {
	data, err := s.Fetch(ctx, site, PlacementKey)
	ok = err == nil && Unmarshal(data, &p) == nil && p.Version == placementVersion
	return p, ok
}

// Fetch reads a small object from one store.
func (s *Stores) Fetch(ctx context.Context, site object.Site, key string) (data []byte, err error) {
	err = s.Call(ctx, site, func(ctx context.Context) error {
		body, err := site.Get(ctx, key, object.Range{})
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		data, err = io.ReadAll(body)
		return err
	})
	return data, err
}

// Place chooses up to n stores for a new object: this host's own, then two on
// another rack, emptier ones more often. Stores that are draining or failed
// lately are chosen only for want of others.
func (s *Stores) Place(ctx context.Context, n int) []object.Site {
	s.refresh(ctx)
	return s.Extend(nil, s.sites, nil, n, 0)
}

// Extend adds up to n of the candidates to the stores in have, for an object of
// the given size, and returns the additions. Where it is as safe it takes the
// object's present holders, or for a new object this host's store.
func (s *Stores) Extend(have, candidates, holders []object.Site, n int, size int64) []object.Site {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.Clone(have)
	for range n {
		var best []object.Site
		least := 0
		for _, site := range candidates {
			if Holds(all, site.Name) {
				continue
			}
			if cost := s.cost(all, holders, site); len(best) == 0 || cost < least {
				best, least = append(best[:0], site), cost
			} else if cost == least {
				best = append(best, site)
			}
		}
		if len(best) == 0 {
			break
		}
		// The emptier of two evens the stores out without sending every
		// writer to the same one.
		rand.Shuffle(len(best), func(i, j int) { best[i], best[j] = best[j], best[i] })
		pick := best[0]
		if len(best) > 1 && s.placement.Bytes[best[1].Name] < s.placement.Bytes[pick.Name] {
			pick = best[1]
		}
		if s.placement.Bytes == nil {
			s.placement.Bytes = map[string]int64{}
		}
		if !Holds(holders, pick.Name) {
			s.placement.Bytes[pick.Name] += size
		}
		all = append(all, pick)
	}
	return all[len(have):]
}

// cost ranks a store as the next to hold an object; the weightiest rule is first.
func (s *Stores) cost(have, holders []object.Site, site object.Site) int {
	sameHost := func(o object.Site) bool { return o.Host == site.Host }
	otherRack := func(o object.Site) bool { return o.Rack != site.Rack }
	cost := 0
	for _, broken := range [...]bool{
		time.Since(s.dead[site.Name]) <= deadFor,
		slices.Contains(s.placement.Draining, site.Name),
		slices.ContainsFunc(have, sameHost),
		len(have) > 0 && !slices.ContainsFunc(have, otherRack),
		!Holds(holders, site.Name),
		len(have) == 0 && site.Host != s.config.Host,
		len(have) == 2 && site.Rack != have[1].Rack,
	} {
		cost *= 2
		if broken {
			cost++
		}
	}
	return cost
}

// Holds reports whether a store is among sites.
func Holds(sites []object.Site, name string) bool {
	return slices.ContainsFunc(sites, func(site object.Site) bool { return site.Name == name })
}

// Quorum is how many of n copies a write needs: enough that any majority of
// the n includes one.
func Quorum(n int) int { return (n + 1) / 2 }

// Replicate stores data durably on n stores, going around those that fail, and
// returns their names. It settles for a quorum when no more can be had, and
// waits for one as far as ctx has patience.
func (s *Stores) Replicate(ctx context.Context, key string, data []byte, n int) (names []string, err error) {
	err = object.Persist(ctx, func() error {
		names, err = s.replicate(ctx, key, data, n)
		return err
	})
	return names, err
}

func (s *Stores) replicate(ctx context.Context, key string, data []byte, n int) ([]string, error) {
	draining := s.Placement(ctx).Draining
	var have []object.Site
	var failures []error
	left := slices.Clone(s.sites)
	for n = min(n, len(left)); len(have) < n && ctx.Err() == nil; {
		next := s.Extend(have, left, nil, n-len(have), int64(len(data)))
		// Unfit stores come last, and are worth the wait only to reach a quorum.
		for len(next) > 0 && len(have)+len(next) > Quorum(n) {
			if last := next[len(next)-1].Name; s.Alive(last) && !slices.Contains(draining, last) {
				break
			}
			next = next[:len(next)-1]
		}
		if len(next) == 0 {
			break
		}
		left = slices.DeleteFunc(left, func(site object.Site) bool { return Holds(next, site.Name) })
		done, errs := s.PutAll(ctx, next, key, data)
		have, failures = append(have, done...), append(failures, errs...)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if short := max(1, Quorum(n)) - len(have); short > 0 {
		return nil, fmt.Errorf("could write only %d of %d replicas: %w", len(have), n, Blame(failures, short))
	}
	return Names(have), nil
}

// PutAll stores data on all the given stores at once. It returns those that
// took it, and the errors of the others.
func (s *Stores) PutAll(ctx context.Context, sites []object.Site, key string, data []byte) (done []object.Site, failures []error) {
	for i, err := range s.Each(ctx, sites, func(ctx context.Context, site object.Site) error { return site.Put(ctx, key, data) }) {
		if err == nil {
			done = append(done, sites[i])
		} else {
			failures = append(failures, err)
		}
	}
	return done, failures
}

// RecordStores returns the stores that hold manifests and commit records: up
// to five, spread over racks and hosts, the same in every process.
func (s *Stores) RecordStores(draining []string) []object.Site {
	left := slices.DeleteFunc(slices.Clone(s.sites), func(site object.Site) bool { return slices.Contains(draining, site.Name) })
	if len(left) == 0 {
		left = slices.Clone(s.sites)
	}
	var chosen []object.Site
	hosts, racks := map[string]int{}, map[string]int{}
	for len(left) > 0 && len(chosen) < maxRecordStores {
		next := slices.MinFunc(left, func(a, b object.Site) int {
			return cmp.Or(hosts[a.Host]-hosts[b.Host], racks[a.Rack]-racks[b.Rack], cmp.Compare(a.Name, b.Name))
		})
		hosts[next.Host]++
		racks[next.Rack]++
		chosen = append(chosen, next)
		left = slices.DeleteFunc(left, func(site object.Site) bool { return site.Name == next.Name })
	}
	return chosen
}

// PutQuorum stores data on every live store of a set, and fails short of a quorum.
func (s *Stores) PutQuorum(ctx context.Context, sites []object.Site, key string, data []byte) error {
	return object.Persist(ctx, func() error { return s.putQuorum(ctx, sites, key, data) })
}

func (s *Stores) putQuorum(ctx context.Context, sites []object.Site, key string, data []byte) error {
	var live, dead []object.Site
	for _, site := range sites {
		if s.Alive(site.Name) {
			live = append(live, site)
		} else {
			dead = append(dead, site)
		}
	}
	done, failures := s.PutAll(ctx, live, key, data)
	if len(done) < Quorum(len(sites)) {
		more, errs := s.PutAll(ctx, dead, key, data)
		done, failures = append(done, more...), append(failures, errs...)
	}
	if short := Quorum(len(sites)) - len(done); short > 0 {
		return fmt.Errorf("only %d of the %d record stores can be written: %w", len(done), len(sites), Blame(failures, short))
	}
	return nil
}

package blocks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"example.com/drover/blocks/object"
)

// DefaultBlockSize and MaxBlockSize bound the blocks of new files.
const (
	DefaultBlockSize = 64 << 20
	MaxBlockSize     = 1 << 30
)

// deadFor is how long a store that failed is tried last.
const deadFor = 30 * time.Second

// Config is a process's view of the stores. Zero values take defaults.
type Config struct {
	Host      string        // this process's own
	BlockSize int64         // for new files
	Replicas  int           // for new files; at most one on each store
	Stall     time.Duration // how long a store may be silent before another is tried
}

// Stores is the set of the cluster's stores. Its methods may be called at once.
type Stores struct {
	config Config
	sites  []object.Site
	byName map[string]object.Site
	rack   string // of config.Host, if it has a store
	pages  pageCache

	informer informer

	mu        sync.Mutex
	dead      map[string]time.Time
	placement Placement
	placed    time.Time // when placement was last read or set
}

// NewStores returns the set of the given stores, without contacting any.
func NewStores(sites []object.Site, config Config) *Stores {
	config.BlockSize = min(cmp.Or(config.BlockSize, DefaultBlockSize), MaxBlockSize)
	config.Replicas = min(cmp.Or(config.Replicas, 3), len(sites))
	config.Stall = cmp.Or(config.Stall, 4*time.Second)
	s := &Stores{config: config, sites: sites, byName: map[string]object.Site{}, dead: map[string]time.Time{}}
	for _, site := range sites {
		s.byName[site.Name] = site
		if site.Host == config.Host {
			s.rack = site.Rack
		}
	}
	return s
}

// Guard puts a wrapper before each store. It must come before any other use.
func (s *Stores) Guard(wrap func(object.Site) object.Store) {
	s.sites = slices.Clone(s.sites)
	for i, site := range s.sites {
		s.sites[i].Store = wrap(site)
		s.byName[site.Name] = s.sites[i]
	}
}

// Config returns the settings in force.
func (s *Stores) Config() Config { return s.config }

// All returns every store. The caller must not change the slice.
func (s *Stores) All() []object.Site { return s.sites }

// Site looks up a store by name.
func (s *Stores) Site(name string) (object.Site, bool) {
	site, ok := s.byName[name]
	return site, ok
}

// Named returns the stores with the given names, leaving out unknown ones.
func (s *Stores) Named(names []string) []object.Site {
	sites := make([]object.Site, 0, len(names))
	for _, name := range names {
		if site, ok := s.byName[name]; ok {
			sites = append(sites, site)
		}
	}
	return sites
}

// Names returns the names of stores.
func Names(sites []object.Site) []string {
	names := make([]string, len(sites))
	for i, site := range sites {
		names[i] = site.Name
	}
	return names
}

// Hosts returns the hosts that hold a block, such as that of an Extent.
func (s *Stores) Hosts(b *Block) []string {
	var hosts []string
	for _, site := range s.Named(b.Stores) {
		if !slices.Contains(hosts, site.Host) {
			hosts = append(hosts, site.Host)
		}
	}
	return hosts
}

// Nearest returns a copy of sites in the order to try them: this host, this
// rack, the rest, and last those that failed lately. Ties fall at random.
func (s *Stores) Nearest(sites []object.Site) []object.Site {
	sites = slices.Clone(sites)
	rand.Shuffle(len(sites), func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
	distance := func(site object.Site) int {
		switch {
		case !s.Alive(site.Name):
			return 3
		case site.Host == s.config.Host:
			return 0
		case site.Rack == s.rack:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(sites, func(a, b object.Site) int { return distance(a) - distance(b) })
	return sites
}

// Observe notes how a call to a store ended. Any answer, even that the object
// is missing, shows it alive. Do not pass errors that the caller's own context caused.
func (s *Stores) Observe(name string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answered(err) {
		delete(s.dead, name)
	} else {
		s.dead[name] = time.Now()
	}
}

func answered(err error) bool {
	return err == nil || errors.Is(err, object.ErrNotFound) || errors.Is(err, ErrCorrupt) || object.IsFull(err)
}

// Alive reports whether a store has not failed lately.
func (s *Stores) Alive(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	failed, ok := s.dead[name]
	return !ok || time.Since(failed) > deadFor
}

var errStalled = object.Silent(errors.New("it does not answer"))

// Probe asks a store for a sign of life.
func (s *Stores) Probe(ctx context.Context, site object.Site) error {
	limited, cancel := context.WithTimeout(ctx, 2*s.config.Stall)
	defer cancel()
	body, err := site.Get(limited, PlacementKey, object.Range{})
	if err == nil {
		_ = body.Close()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case answered(err):
		err = nil
	case limited.Err() != nil:
		err = errStalled
	}
	s.Observe(site.Name, err)
	return err
}

// ProbeAny fails unless one of the given stores answers.
func (s *Stores) ProbeAny(ctx context.Context, sites []object.Site) error {
	var failures []error
	for _, site := range s.Nearest(sites) {
		err := s.Probe(ctx, site)
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("store %s: %w", site.Name, err))
	}
	return Blame(failures, 1)
}

// Blame picks the cause of a shortfall of some stores among the errors of all:
// an outage only if the end of the outages would make it up. The result is
// [object.Opaque].
func Blame(errs []error, short int) error {
	var outages, others []error
	for _, err := range errs {
		if errors.Is(err, object.ErrUnavailable) {
			outages = append(outages, err)
		} else if err != nil {
			others = append(others, err)
		}
	}
	if len(outages) >= short {
		others = nil
	}
	return object.Opaque(cmp.Or(cmp.Or(others...), cmp.Or(outages...), errors.New("there is no store")))
}

// Call runs f against a store, observes the result and names the store in an
// error. A slow call may go on for as long as the store answers probes.
func (s *Stores) Call(ctx context.Context, site object.Site, f func(context.Context) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := time.AfterFunc(s.config.Stall, func() {
		for s.Probe(watched, site) == nil {
			select {
			case <-watched.Done():
			case <-time.After(s.config.Stall):
			}
		}
		cancel(errStalled)
	})
	defer watch.Stop()
	err := f(watched)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil && watched.Err() != nil {
		err = errStalled
	}
	s.Observe(site.Name, err)
	if err != nil {
		return fmt.Errorf("store %s: %w", site.Name, err)
	}
	return nil
}

// Each calls f on all the given stores at once, and returns their errors in order.
func (s *Stores) Each(ctx context.Context, sites []object.Site, f func(context.Context, object.Site) error) []error {
	errs := make([]error, len(sites))
	var wg sync.WaitGroup
	for i, site := range sites {
		wg.Go(func() {
			errs[i] = s.Call(ctx, site, func(ctx context.Context) error { return f(ctx, site) })
		})
	}
	wg.Wait()
	return errs
}

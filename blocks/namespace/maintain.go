package namespace

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"
)

// Upkeep paces Maintain. Zero values take defaults.
type Upkeep struct {
	// RepairAfter is how long a store may be silent before its replicas are
	// made again elsewhere; a minute by default.
	RepairAfter time.Duration
	// ScrubInterval is the rest between two readings of every replica; a day by default.
	ScrubInterval time.Duration
	Log           *slog.Logger
}

func (u Upkeep) withDefaults() Upkeep {
	return Upkeep{cmp.Or(u.RepairAfter, time.Minute), cmp.Or(u.ScrubInterval, 24*time.Hour), cmp.Or(u.Log, slog.New(slog.DiscardHandler))}
}

// restForFile keeps a large namespace, which a job changes every second, from being gone through all the time.
const restForFile = 250 * time.Microsecond

// A warden is the state of Maintain.
type warden struct {
	*Namespace
	Upkeep

	mu     sync.Mutex
	silent map[string]time.Time // since when
	ids    map[string]string    // of the stores, as last seen
	upset  bool                 // a store has died, come back or got a new disk since the last repair
}

// Maintain watches the stores, scrubs, repairs and collects until ctx ends.
// One process of a cluster should run it; more do no harm.
func (n *Namespace) Maintain(ctx context.Context, u Upkeep) {
	u = u.withDefaults()
	w := &warden{Namespace: n, Upkeep: u, silent: map[string]time.Time{}, ids: map[string]string{}}
	defer n.setStatus(nil)
	tick := min(u.RepairAfter/2, 2*time.Second)
	_ = w.probe(ctx) // it logs what it finds
	var wg sync.WaitGroup
	wg.Go(func() { w.repeat(ctx, "watching the stores", tick, w.probe) })
	wg.Go(func() { w.repeat(ctx, "survey", tick/4, w.surveyor()) })
	wg.Go(func() { w.repeat(ctx, "repair", tick, w.repairer()) })
	wg.Go(func() { w.repeat(ctx, "scrub", min(u.ScrubInterval, time.Minute), w.scrub) })
	wg.Go(func() { w.repeat(ctx, "collection", time.Minute, w.collectIfDue) })
	wg.Wait()
}

// repeat runs work after each pause, and logs a failure once.
func (w *warden) repeat(ctx context.Context, name string, pause time.Duration, work func(context.Context) error) {
	last := ""
	for sleep(ctx, pause) == nil {
		if err := work(ctx); err == nil {
			last = ""
		} else if ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			w.Log.Warn("dfs "+name+" failed", "error", err)
		}
	}
}

func (w *warden) probe(ctx context.Context) error {
	errs, failure := w.review(ctx, consent{})
	if ctx.Err() != nil {
		return nil
	}
	advice := w.stores.Placement(ctx)
	c := &census{head: head{Draining: advice.Draining}, bytes: advice.Bytes}
	members, _ := w.roster(ctx, rosterAge) // the review has told of any failure
	changed := false
	w.mu.Lock()
	for i, site := range w.stores.All() {
		if id, before := members.Stores[site.Name].ID, w.ids[site.Name]; id != "" && id != before {
			if w.ids[site.Name] = id; before != "" {
				w.Log.Warn("a store has lost what it held", "store", site.Name)
				changed = true
			}
		}
		// A store that is ahead of the namespace is no less alive for that.
		if w.guards[site.Name].note(errs[i]); stopsWrites(errs[i]) {
			w.stores.Observe(site.Name, nil)
			errs[i] = nil
		}
		if _, silent := w.silent[site.Name]; errs[i] != nil && !silent {
			w.Log.Warn("a store cannot be used", "error", errs[i])
			w.silent[site.Name], changed = time.Now(), true
		} else if errs[i] == nil && silent {
			w.Log.Info("a store is back", "store", site.Name)
			delete(w.silent, site.Name)
			changed = true
		}
		if errs[i] == nil {
			c.alive = append(c.alive, site)
		}
	}
	w.upset = w.upset || changed
	w.mu.Unlock()
	if changed {
		w.askSurvey(true)
	}
	status := w.describe(ctx, c)
	for i, before := range w.setStatus(status) {
		if now := status[i]; now.Full && !before.Full {
			w.Log.Warn("a store is full", "store", now.Name, "free", now.Free)
		}
	}
	w.keepReserves(ctx)
	return failure
}

// repairer returns the work of deciding whether a repair is due, and doing it.
func (w *warden) repairer() func(context.Context) error {
	var (
		ended  time.Time
		rest   time.Duration // keeps routine passes to a small share of the time
		seen   position
		heard  uint64 // the docket's revision before the last pass
		futile bool   // that pass had suspects and mended nothing, as when readers have old references
	)
	return func(ctx context.Context) error {
		h, err := w.head(ctx)
		if err != nil || h.revision == 0 {
			return err
		}
		d, err := w.docket(ctx)
		if err != nil {
			return err
		}
		since, reported := time.Since(ended), len(d.Suspects) > 0 && d.revision != heard
		routine := since > rest && (reported || h.position() != seen || since > 10*w.RepairAfter)
		if !w.due(routine || reported && !futile) {
			return nil
		}
		began := time.Now()
		health, err := w.Tend(ctx, Checkup{Repair: true})
		ended, seen, heard, futile = time.Now(), h.position(), d.revision, reported && health.Copied == 0
		rest = min(max(30*ended.Sub(began), time.Duration(h.Root.Files())*restForFile), 10*w.RepairAfter)
		if err != nil || health.Failure != "" {
			seen = position{}
			rest = max(rest, w.RepairAfter)
		}
		if err != nil {
			return err
		}
		if health.Copied+health.Trimmed > 0 {
			w.Log.Info("dfs repaired", "copied", health.Copied, "trimmed", health.Trimmed)
		}
		if !health.Healthy {
			w.Log.Warn("dfs is damaged; `drover fs fsck` names the files", "lost", health.Lost, "under_replicated", health.UnderReplicated, "failure", health.Failure)
		}
		return nil
	}
}

// due reports whether to repair now, given whether anything but the stores' state calls for it.
func (w *warden) due(wanted bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A store that has just gone silent may only be restarting. One that keeps
	// doing so cannot put off the repair for good, since it is sometimes back.
	recent, old := false, false
	for _, since := range w.silent {
		waiting := time.Since(since) < w.RepairAfter
		recent, old = recent || waiting, old || !waiting
	}
	if recent && !old || !wanted && !w.upset {
		return false
	}
	w.upset = false
	return true
}

func (w *warden) collectIfDue(ctx context.Context) error {
	r, err := w.CollectIfDue(ctx, time.Hour)
	if r.Objects > 0 {
		w.Log.Info("dfs collected", "objects", r.Objects, "bytes", r.Bytes)
	}
	return err
}

package namespace

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

const (
	scrubKey  = "dfs.scrub"
	scrubRate = 32 << 20 // bytes a second, from each store
	// leastRead is what a small object counts for, since it costs a store as much.
	leastRead = errandBytes / errandItems
)

// A bookmark lets a scrub outlast the process that began it.
type bookmark struct {
	Version int               `cbor:"version"`
	Ended   time.Time         `cbor:"ended"`          // the last whole scrub
	Keys    map[string]string `cbor:"keys,omitempty"` // by store, where the present one has got to
}

// A backlog is the replicas on one store that a scrub has yet to read.
type backlog struct {
	next   func() (object.Info, bool)
	cancel context.CancelFunc
}

// scrub has every replica read, if that is due, and reports the bad ones. It goes in
// waves of one errand for each store, and keeps its pace by resting between them,
// so that no worker's slot waits.
func (w *warden) scrub(ctx context.Context) error {
	mark := bookmark{Version: formatVersion, Keys: map[string]string{}}
	revision, err := w.load(ctx, scrubKey, &mark)
	if err != nil || time.Since(mark.Ended) < w.ScrubInterval {
		return err
	}
	backlogs := map[string]backlog{}
	for _, site := range w.stores.All() {
		listing, cancel := context.WithCancel(ctx)
		defer cancel()
		next, stop := iter.Pull(replicasAfter(listing, site, mark.Keys[site.Name]))
		defer stop()
		backlogs[site.Name] = backlog{next, cancel}
	}
	for revision != 0 { // a new cluster has nothing old to read
		began := time.Now()
		errands := w.nextWave(ctx, backlogs)
		if len(errands) == 0 {
			break
		}
		var suspects []blocks.Suspect
		var most int64
		err := w.dispatch(ctx, "scrubbing", errands, func(i int, o blocks.Outcome) {
			e := &errands[i]
			for item, finding := range o.Checked {
				if key := e.Check[item].Key(); finding == blocks.Corrupt {
					w.Log.Warn("a replica is corrupt", "store", e.Near, "key", key)
					suspects = append(suspects, blocks.Suspect{Store: e.Near, Key: key})
				}
			}
			mark.Keys[e.Near], most = e.Check[len(e.Check)-1].Key(), max(most, e.Bytes)
			if len(o.Silent) > 0 {
				delete(backlogs, e.Near) // that is the repairer's business
			}
		})
		if err == nil {
			err = w.Report(ctx, suspects...)
		}
		if err == nil {
			revision, err = w.kv.Swap(ctx, scrubKey, blocks.Marshal(mark), revision)
		}
		if err == nil {
			err = sleep(ctx, time.Duration(most)*time.Second/scrubRate-time.Since(began))
		}
		if err != nil {
			return err
		}
	}
	if ctx.Err() != nil { // which has cut the listings short
		return context.Cause(ctx)
	}
	_, err = w.kv.Swap(ctx, scrubKey, blocks.Marshal(bookmark{Version: formatVersion, Ended: time.Now().UTC()}), revision)
	return err
}

// replicasAfter lists a store's replicas from a key on, as far as it answers.
func replicasAfter(ctx context.Context, site object.Site, after string) iter.Seq[object.Info] {
	return func(yield func(object.Info) bool) {
		for _, prefix := range []string{blocks.DataPrefix, blocks.ManifestPrefix} {
			for info, err := range site.List(ctx, prefix) {
				if err != nil || info.Key > after && !yield(info) {
					return
				}
			}
		}
	}
}

// nextWave returns an errand for each backlog that has replicas left, and drops the others.
func (w *warden) nextWave(ctx context.Context, backlogs map[string]backlog) []blocks.Errand {
	sites := w.stores.Named(slices.Sorted(maps.Keys(backlogs)))
	errands := make([]blocks.Errand, len(sites))
	names := blocks.Names(sites)
	w.stores.Each(ctx, sites, func(ctx context.Context, site object.Site) error {
		s, e := backlogs[site.Name], &errands[slices.Index(names, site.Name)]
		defer context.AfterFunc(ctx, s.cancel)()
		for e.Near = site.Name; e.Bytes < errandBytes; {
			info, more := s.next()
			if !more {
				break
			}
			if id, ok := blocks.ParseKey(info.Key); ok {
				e.Check, e.Bytes = append(e.Check, id), e.Bytes+max(info.Size, leastRead)
			}
		}
		return context.Cause(ctx)
	})
	for _, e := range errands {
		if e.Bytes < errandBytes {
			delete(backlogs, e.Near)
		}
	}
	return slices.DeleteFunc(errands, func(e blocks.Errand) bool { return len(e.Check) == 0 })
}

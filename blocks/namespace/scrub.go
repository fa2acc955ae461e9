package namespace

import (
	"bytes"
	"context"
	"errors"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
)

const (
	scrubKey  = "dfs.scrub"
	scrubRate = 32 << 20 // bytes a second, over all the stores
)

// A bookmark lets a scrub outlast the process that began it.
type bookmark struct {
	Version int       `cbor:"version"`
	Ended   time.Time `cbor:"ended"`           // the last whole scrub
	Store   string    `cbor:"store,omitempty"` // where the present one has got to
	Key     string    `cbor:"key,omitempty"`
}

// checkReplica reads a replica. It returns blocks.ErrCorrupt itself for one
// that a live store cannot give back whole.
func (n *Namespace) checkReplica(ctx context.Context, site object.Site, id blocks.ID, buf *bytes.Buffer) error {
	if !n.stores.Alive(site.Name) {
		return errors.New("the store does not answer")
	}
	err := n.stores.CheckReplica(ctx, site, id, buf)
	if err != nil && !errors.Is(err, object.ErrNotFound) && (errors.Is(err, blocks.ErrCorrupt) || n.stores.Probe(ctx, site) == nil) {
		return blocks.ErrCorrupt
	}
	return err
}

// scrub slowly reads every replica, if that is due, and hands bad ones to the repairer.
func (w *warden) scrub(ctx context.Context) error {
	mark := bookmark{Version: formatVersion}
	revision, err := w.load(ctx, scrubKey, &mark)
	if err != nil || time.Since(mark.Ended) < w.ScrubInterval {
		return err
	}
	saved := time.Now()
	save := func() (err error) {
		revision, err = w.kv.Swap(ctx, scrubKey, blocks.Marshal(mark), revision)
		saved = time.Now()
		return err
	}
	if revision == 0 {
		mark.Ended = saved.UTC() // a new cluster has nothing old to read
		return save()
	}
	if _, ok := w.stores.Site(mark.Store); !ok {
		mark.Store = ""
	}
	var buf bytes.Buffer
	for _, site := range w.stores.All() {
		if mark.Store == "" {
			mark.Store, mark.Key = site.Name, ""
		} else if mark.Store != site.Name {
			continue
		}
		for _, prefix := range []string{blocks.DataPrefix, blocks.ManifestPrefix} {
			for info, err := range site.List(ctx, prefix) {
				if err != nil {
					break // a silent store is the repairer's business
				}
				if info.Key <= mark.Key {
					continue
				}
				err = w.scrubOne(ctx, site, info, &buf)
				if mark.Key = info.Key; err == nil && time.Since(saved) > time.Minute {
					err = save()
				}
				if err != nil {
					return err
				}
			}
		}
		mark.Store = ""
	}
	mark = bookmark{Version: formatVersion, Ended: time.Now().UTC()}
	return save()
}

func (w *warden) scrubOne(ctx context.Context, site object.Site, info object.Info, buf *bytes.Buffer) error {
	id, ok := blocks.ParseKey(info.Key)
	if !ok {
		return nil
	}
	reserve(buf, info.Size)
	if w.checkReplica(ctx, site, id, buf) == blocks.ErrCorrupt {
		w.Log.Warn("a replica is corrupt", "store", site.Name, "key", info.Key)
		w.mu.Lock()
		w.suspects[id] = true
		w.mu.Unlock()
	}
	// A small object costs a store as much as a fair-sized read.
	return sleep(ctx, time.Duration(float64(max(info.Size, 256<<10))/scrubRate*float64(time.Second)))
}

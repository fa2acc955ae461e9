package engine

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"example.com/drover/coordinator"
	"example.com/drover/coordinator/deploy"
	"example.com/drover/coordinator/disk"
	"example.com/drover/runtime/blob"
)

// Without a server, the data folder is tidied by whichever command ends next.
const (
	collectInterval = 24 * time.Hour
	// expireAtOnce bounds the delay to one command, and still outpaces new ones.
	expireAtOnce = 2
)

// tidy expires old jobs and collects garbage, if either is due.
func (e *Embedded) tidy(ctx context.Context) error {
	ids, err := e.ids()
	expired, cutoff := 0, time.Now().Add(-e.node.Settings.JobRetention)
	for _, id := range ids {
		if expired == expireAtOnce || id >= cutoff.UTC().Format(idTime) {
			break
		}
		// Saving a status touches the folder.
		if info, statErr := os.Stat(e.node.Settings.Path("runs", id)); statErr == nil && info.ModTime().Before(cutoff) {
			err = errors.Join(err, e.visit(id, func(r *session) error { return r.Expire(ctx, id) }))
			expired++
		}
	}
	return errors.Join(err, e.node.CollectIfDue(ctx))
}

// CollectIfDue collects the data folder's garbage about once a day.
func (n *Node) CollectIfDue(ctx context.Context) error {
	stamp := n.Settings.Path("collected")
	info, statErr := os.Stat(stamp)
	if statErr == nil && time.Since(info.ModTime()) < collectInterval {
		return nil
	}
	if err := os.WriteFile(stamp, nil, 0o600); err != nil || statErr != nil {
		return err // a new data folder has no garbage
	}
	_, err := n.Access.Namespace.CollectIfDue(ctx, collectInterval)
	return err
}

// strayInterval is far longer than a client takes from its upload to its submission.
const strayInterval = 15 * time.Minute

// freeStrays removes uploads that no job has come for, until ctx ends.
func (n *Node) freeStrays(ctx context.Context, c *coordinator.Coordinator, functions *deploy.Catalog) {
	var awaited map[string]bool
	strays := disk.Strays{Namespace: n.Access.Namespace, Foreign: func(id string) bool { return awaited[id] || n.hasRun(id) }}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(strayInterval):
		}
		jobs, err := c.Specs(ctx)
		if err == nil {
			awaited, err = functions.Awaited(ctx)
		}
		if err == nil {
			err = strays.Sweep(ctx, jobs)
		}
		if err != nil && ctx.Err() == nil {
			n.Log.Warn("cannot free uploads that belong to no job", "error", err)
		}
	}
}

// hasRun reports whether a job is an embedded one of the data folder.
func (n *Node) hasRun(id string) bool {
	_, err := os.Stat(n.Settings.Path("runs", id))
	return err == nil
}

// keepScratch tells the collector which objects of jobs and of the cache are
// needed, going by the data folder's jobs and by a server's coordinator, if any.
func (n *Node) keepScratch(c *coordinator.Coordinator) {
	n.Access.Namespace.Scratch = func(ctx context.Context) (keep func(string) bool, err error) {
		cached, err := n.cache().Objects(ctx)
		if err != nil {
			return nil, err
		}
		var resumable map[string]bool
		if c != nil {
			resumable, _ = c.Resumable(ctx) // it does not lead, perhaps for want of room
		}
		// Only a leader knows a server's jobs, so any other process spares every job.
		_, noServe := os.Stat(n.Settings.Path("serve"))
		unsure := resumable == nil && (c != nil || noServe == nil)
		return func(key string) bool {
			id, ofJob := blob.JobOf(key)
			if !ofJob {
				return cached[key]
			}
			if open, known := resumable[id]; known {
				return open || !strings.HasPrefix(key, blob.WorkPrefix(id))
			}
			return n.hasRun(id) || unsure
		}, nil
	}
}

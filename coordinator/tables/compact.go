package tables

import (
	"context"
	"log/slog"
	"time"

	"example.com/drover/blocks/keyed"
	"example.com/drover/coordinator/api"
)

// retryBeats is how many heartbeats pass before a table's compaction that has failed is tried again.
const retryBeats = 60

// Maintain is the leader's work on the tables, until ctx ends. It starts a job for each compaction that is due.
func Maintain(ctx context.Context, s *keyed.Server, jobs api.Service, heartbeat time.Duration, log *slog.Logger) {
	started := map[string]string{}  // by table: a job that may not have marked its runs yet
	retry := map[string]time.Time{} // by table
	state := func(id string) (succeeded, ended bool) {
		job, err := jobs.Job(ctx, id)
		return job.State == api.Succeeded, err == nil && job.State.Ended() || api.KindOf(err) == api.NotFound
	}
	s.Maintain(ctx, func(table keyed.Info) {
		if id := started[table.Name]; id != "" {
			succeeded, ended := state(id)
			if ended {
				delete(started, table.Name)
			}
			if ended && !succeeded {
				retry[table.Name] = time.Now().Add(retryBeats * heartbeat)
			}
			return
		}
		if time.Now().Before(retry[table.Name]) {
			return
		} else if table.Compaction != nil {
			if _, ended := state(table.Compaction.Job); !ended {
				return
			}
		}
		delete(retry, table.Name)
		job, err := jobs.Submit(ctx, DueCompaction(table.Name), "")
		if started[table.Name] = job.ID; err != nil && ctx.Err() == nil {
			retry[table.Name] = time.Now().Add(retryBeats * heartbeat)
			log.Warn("cannot start a compaction", "table", table.Name, "error", err)
		}
	})
}

// DueCompaction returns the job that merges those of a table's runs that are due.
func DueCompaction(table string) api.Spec {
	spec := api.Compaction(table)
	spec.Options = map[string]any{"due": true}
	return spec
}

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
	failed := map[string]time.Time{} // by table: when its last compaction was found to have failed
	s.Maintain(ctx, func(table keyed.Info) {
		if marked := table.Compaction; marked != nil {
			job, err := jobs.Job(ctx, marked.Job)
			if err == nil && !job.State.Ended() || err != nil && api.KindOf(err) != api.NotFound {
				return
			}
			if _, known := failed[table.Name]; !known && job.State != api.Succeeded {
				failed[table.Name] = time.Now()
			}
		}
		if time.Since(failed[table.Name]) < retryBeats*heartbeat {
			return
		}
		delete(failed, table.Name)
		if _, err := jobs.Submit(ctx, DueCompaction(table.Name), ""); err != nil && ctx.Err() == nil {
			failed[table.Name] = time.Now()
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

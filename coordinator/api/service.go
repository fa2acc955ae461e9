package api

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"
)

// Service is the job service: a coordinator in this process, or a client of one.
type Service interface {
	// Submit checks a spec and starts its job. Submitting again with the same
	// non-empty key returns the same job.
	Submit(ctx context.Context, spec Spec, key string) (Job, error)
	Job(ctx context.Context, id string) (Job, error)
	// Jobs lists jobs, newest first.
	Jobs(ctx context.Context, page Page) (List[Job], error)
	// Watch yields a job's status now and as it changes, until it has ended.
	Watch(ctx context.Context, id string) iter.Seq2[Job, error]
	Cancel(ctx context.Context, id string) (Job, error)
	Resume(ctx context.Context, id string) (Job, error)
	Attempts(ctx context.Context, id string, page Page) (List[Attempt], error)
	// Logs lists the attempts that logged something or failed, the running ones last.
	Logs(ctx context.Context, id string, page Page) (List[Log], error)
	// Rejects lists the lines of _rejects.jsonl, so far.
	Rejects(ctx context.Context, id string, page Page) (List[json.RawMessage], error)
	Cluster(ctx context.Context) (Cluster, error)
}

// ClientOf returns the client that an idempotency key of the form CLIENT/REST names, or "".
// In the journal a line with the key's owner may come first.
func ClientOf(key string) string {
	key = key[strings.IndexByte(key, '\n')+1:]
	return key[:max(strings.IndexByte(key, '/'), 0)]
}

// Cluster is the state of the stores, the workers and the queue.
type Cluster struct {
	Platform string   `json:"platform" doc:"The coordinator's, such as linux-amd64."`
	Build    string   `json:"build,omitempty" doc:"Names the coordinator's source, where workers can join it."`
	Stores   []Store  `json:"stores"`
	Workers  []Worker `json:"workers"`
	Queue    Queue    `json:"queue"`
	Upkeep   []Upkeep `json:"upkeep,omitempty" doc:"The work on the replicas of dfs:// that is in the queue."`

	Lost   []Worker `json:"lost,omitempty" doc:"Up to 100 workers that fell silent in the last hour, under this leader."`
	Damage Damage   `json:"damage,omitzero"`
}

// Upkeep is some tasks that check, copy or repack blocks. They belong to no job.
type Upkeep struct {
	What    string `json:"what"`
	Tasks   int    `json:"tasks"`
	Done    int    `json:"done"`
	Waiting string `json:"waiting,omitempty" doc:"What it waits for, if no task is running."`
}

func (u Upkeep) String() string {
	text := fmt.Sprintf("%s: %d of %d tasks done", u.What, u.Done, u.Tasks)
	if u.Waiting != "" {
		text += "; waiting " + u.Waiting
	}
	return text
}

// A Store is one of the cluster's stores.
type Store struct {
	Name     string `json:"name"`
	Host     string `json:"host"`
	Rack     string `json:"rack"`
	Alive    bool   `json:"alive" doc:"It answers, and is this cluster's."`
	Draining bool   `json:"draining,omitempty"`
	Bytes    int64  `json:"bytes"`
	Free     int64  `json:"free,omitempty" doc:"Left out if the store does not tell."`
	Full     bool   `json:"full,omitempty"`
	Problem  string `json:"problem,omitempty" doc:"Why it cannot be used."`
}

// State is the store's condition in a word: down, full, draining or up.
func (s Store) State() string {
	switch {
	case !s.Alive:
		return "down"
	case s.Full:
		return "full"
	case s.Draining:
		return "draining"
	}
	return "up"
}

// A Worker is a live worker, or one that is lost.
type Worker struct {
	ID       string `json:"id"`
	Host     string `json:"host"`
	Platform string `json:"platform"`
	Slots    int    `json:"slots"`
	Running  int    `json:"running"`
	Memory   int64  `json:"memory"`
	State    string `json:"state" enum:"active,draining,resting,refused,lost"`
	Reason   string `json:"reason,omitempty" doc:"Why it is refused, and given no tasks."`
	Build    string `json:"build,omitempty" doc:"Names the source that it was built from."`

	Heard time.Time `json:"heard,omitzero" doc:"The last heartbeat of one that is lost."`
}

// Queue is the work in hand, as the coordinator counts it.
type Queue struct {
	Jobs        int     `json:"jobs" doc:"Jobs that have not ended."`
	Waiting     int     `json:"waiting" doc:"Tasks that no worker has started."`
	Running     int     `json:"running"`
	TaskSeconds float64 `json:"task_seconds" doc:"The recent mean time of a task; 0 if unknown."`
	Trouble     string  `json:"trouble,omitempty" doc:"What is wrong with NATS or a lane."`

	// Totals since this coordinator took the lead.
	Attempts map[string]int64 `json:"attempts" doc:"Ended attempts, by outcome."`
	Ended    map[State]int64  `json:"ended" doc:"Ended jobs, by state."`
}

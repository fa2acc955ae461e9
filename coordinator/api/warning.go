package api

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Damage is what the leader knows to be wrong with the files of dfs://, outside the trash.
type Damage struct {
	Files int64         `json:"files" doc:"Those with too few good replicas, or none."`
	Lost  int64         `json:"lost" doc:"Those with none on a store that answers."`
	Named []DamagedFile `json:"named,omitempty" doc:"Up to 100 that the token may read, lost ones first."`
}

// A DamagedFile is a file that lacks replicas, or a folder whose list of names does.
type DamagedFile struct {
	Path     string `json:"path"`
	State    string `json:"state" enum:"lost,under-replicated,corrupt"`
	Replicas int    `json:"replicas" doc:"Good replicas of its worst block."`
	Wanted   int    `json:"wanted"`
}

func (f DamagedFile) String() string {
	return fmt.Sprintf("%s is %s: %d of %d replicas", f.Path, f.State, f.Replicas, f.Wanted)
}

func (d Damage) String() string {
	files := func(n int64, one, many string) string {
		if n == 1 {
			return "1 file " + one
		}
		return fmt.Sprint(n, " files ", many)
	}
	lost, weak := files(d.Lost, "is", "are")+" lost, with no good replica on a store that answers", files(d.Files-d.Lost, "has", "have")+" too few replicas"
	switch {
	case d.Files == 0:
		return "no file is known to be damaged"
	case d.Lost == 0:
		return weak
	case d.Lost == d.Files:
		return lost
	}
	return lost + "; " + weak
}

// A Warning is something that is wrong with a cluster now.
type Warning struct {
	Kind    string        `json:"kind" enum:"files,store,worker,queue"`
	Message string        `json:"message"`
	Files   []DamagedFile `json:"files,omitempty"`
}

// A lost worker is warned of for recentLoss if its host has another, and otherwise for lastingLoss.
const (
	recentLoss  = time.Minute
	lastingLoss = 10 * time.Minute
)

// Warnings lists what is wrong at a time.
func (c Cluster) Warnings(now time.Time) (all []Warning) {
	warn := func(kind, format string, args ...any) {
		all = append(all, Warning{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	if c.Damage.Files > 0 {
		all = append(all, Warning{Kind: "files", Message: c.Damage.String(), Files: c.Damage.Named})
	}
	if c.Queue.Trouble != "" {
		warn("queue", "trouble with the queue: %s", c.Queue.Trouble)
	}
	for _, s := range c.Stores {
		if !s.Alive || s.Full || s.Problem != "" {
			warn("store", "store %s is %s: %s", s.Name, s.State(), cmp.Or(s.Problem, "it takes no data"))
		}
	}
	for _, w := range c.Workers {
		if w.Reason != "" {
			warn("worker", "worker %s is %s: %s", w.ID, w.State, w.Reason)
		}
	}
	for _, w := range c.Lost {
		replaced := slices.ContainsFunc(c.Workers, func(live Worker) bool { return live.Host == w.Host })
		if silence := now.Sub(w.Heard); silence < recentLoss || !replaced && silence < lastingLoss {
			warn("worker", "worker %s on %s is lost: its heartbeats have stopped", w.ID, w.Host)
		}
	}
	return all
}

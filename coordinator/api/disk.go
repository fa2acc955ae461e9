package api

import (
	"context"
	"time"
)

// A Housekeeper accounts for the disk, and frees it. Every [Service] of Drover's is one.
type Housekeeper interface {
	// Remove forgets a job that has ended, and frees all that it keeps but its published output.
	Remove(ctx context.Context, id string) (Removal, error)
	// RemoveAll does so for every job that has ended.
	RemoveAll(ctx context.Context) (Removal, error)
	Cache(ctx context.Context) (Cache, error)
	// ClearCache spares only what running jobs have written, and returns what is left.
	ClearCache(ctx context.Context) (Cache, error)
	// Disk lists the stores whole, which takes long if they are large.
	Disk(ctx context.Context) (Disk, error)
}

// A Removal is what came of removing jobs.
type Removal struct {
	Jobs     []RemovedJob `json:"jobs"`
	Freed    int64        `json:"freed" doc:"Bytes, on the stores."`
	Running  int          `json:"running,omitempty" doc:"Jobs that were left, since they have not ended."`
	Problems []string     `json:"problems,omitempty" doc:"What could not be freed, and why."`
}

// A RemovedJob is a job that has been forgotten.
type RemovedJob struct {
	ID      string   `json:"id"`
	Outputs []string `json:"outputs"`
	Tickets []string `json:"tickets,omitempty" doc:"As in the job's status."`
}

// Cache is the state of the cache of map results.
type Cache struct {
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes" doc:"On the stores. The smallest results are held in their entries."`
	Limit   int64 `json:"limit"`
	Freed   int64 `json:"freed,omitempty" doc:"By clearing it."`
}

// Disk is an account of the stores and, for an embedded job or serve, of the rest of the data folder.
type Disk struct {
	Bytes   int64      `json:"bytes" doc:"The sum of the parts, replicas included."`
	Parts   []DiskPart `json:"parts"`
	Skipped []string   `json:"skipped,omitempty" doc:"Stores that did not answer."`
	Counted time.Time  `json:"counted" doc:"A server answers again from an account that took long to make."`
}

// A DiskPart is the space that one kind of thing takes.
type DiskPart struct {
	Name    string `json:"name"`
	Bytes   int64  `json:"bytes"`
	Holds   string `json:"holds"`
	FreedBy string `json:"freed_by,omitempty"`
}

// Add adds parts to the account.
func (d *Disk) Add(parts ...DiskPart) {
	for _, p := range parts {
		d.Bytes, d.Parts = d.Bytes+p.Bytes, append(d.Parts, p)
	}
}

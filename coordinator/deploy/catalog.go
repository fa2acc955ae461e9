// Package deploy keeps deployed functions, and starts their triggered runs.
//
// A function is one value on a shelf: its versions, its last runs and its messages. A
// trigger's position is in dfs://, and moves in the commit that records the run which
// takes the new files. That run's job has its id from then on, so it starts once.
//
// A trigger's position on `dfs://` is a copy of the watched folder, which shares its nodes, so the new
// files are the difference of two trees and cost no walk. On S3 it is a hash of each object listed. The
// leader looks after each of its own commits and those that a standby tells it of, and otherwise every
// second; `serve`, which shares its folder with commands, ten times as often. Any leader starts a recorded
// run that has no job, unless its folder is gone, as it is once the job has succeeded.
package deploy

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/internal/shelf"
	"example.com/drover/coordinator/registry"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/suggest"
)

const (
	formatVersion = 1
	maxFunctions  = 10_000
	keptVersions  = 10
	keptRuns      = 20
)

// A record is what is stored of a function.
type record struct {
	Name     string    `json:"name"`
	Owner    string    `json:"owner"`
	Created  time.Time `json:"created"`
	Current  int       `json:"current"`
	Versions []version `json:"versions"` // oldest first
	Paused   bool      `json:"paused,omitempty"`
	Key      string    `json:"key,omitempty"` // signs its messages, unless a secret does

	// Revision changes with the trigger or its position, and so voids what was worked out from those.
	Revision string `json:"revision"`
	// Ticked is the time up to which the schedule's ticks are dealt with, and Noted the same for the ends of jobs.
	Ticked time.Time `json:"ticked"`
	Noted  time.Time `json:"noted"`
	Runs   []run     `json:"runs,omitempty"` // oldest first

	Outbox      []api.Run `json:"outbox,omitempty"`      // the messages that are yet to be delivered
	Undelivered string    `json:"undelivered,omitempty"` // why the last that failed did
}

type version struct {
	Number     int            `json:"number"`
	Owner      string         `json:"owner"`
	Deployed   time.Time      `json:"deployed"`
	Key        string         `json:"key,omitempty"`   // the client's idempotency key
	Local      bool           `json:"local,omitempty"` // it names files of the machine that deployed it
	Definition api.Definition `json:"definition"`
}

// A run is open until it has an end. If an open one has an error, that is why its job was refused.
type run struct {
	api.Run
	Upload string `json:"upload,omitempty"` // where its files arrived
}

func (r *record) version(number int) *version {
	if i := slices.IndexFunc(r.Versions, func(v version) bool { return v.Number == number }); i >= 0 {
		return &r.Versions[i]
	}
	return nil
}

func (r *record) definition() *api.Definition { return &r.version(r.Current).Definition }

// trigger returns the current version's, which is empty if it has none.
func (r *record) trigger() api.Trigger {
	if r == nil || r.definition().Trigger == nil {
		return api.Trigger{}
	}
	return *r.definition().Trigger
}

func (r *record) open() []run {
	return slices.DeleteFunc(slices.Clone(r.Runs), func(r run) bool { return r.State.Ended() })
}

func (r *record) function() api.Function {
	v := r.version(r.Current)
	return api.Function{
		Function: *spec.Describe(r.Name, &v.Definition), Version: v.Number, Owner: v.Owner, Deployed: v.Deployed,
		Trigger: v.Definition.Trigger, Paused: r.Paused,
	}
}

// Config is what a catalog works with.
type Config struct {
	Access   *files.Access
	Builtins registry.Functions
	// Flags are the names that no parameter may have.
	Flags func() []string
	// Local allows functions to name this machine's files, where there is no server.
	Local bool
	// Jobs lists, newest first, up to limit of a function's jobs that the caller sees and that have not ended before a time.
	Jobs func(ctx context.Context, function string, since time.Time, limit int) ([]api.Job, error)
	// AllowSecrets refuses the secrets that the caller may not use.
	AllowSecrets func(ctx context.Context, names []string) error
	NewID        func() string
	Now          func() time.Time
}

// A Catalog is the deployed functions of a namespace, as the caller in each context may use them.
type Catalog struct {
	Config
	shelf *shelf.Shelf[record]
	// changing keeps this process from letting two functions close a cycle at once.
	changing sync.Mutex
}

var _ api.Deployer = (*Catalog)(nil)

// NewCatalog returns a catalog. It reads nothing yet.
func NewCatalog(cfg Config) *Catalog {
	return &Catalog{Config: cfg, shelf: shelf.New[record](cfg.Access.Namespace, "functions", formatVersion)}
}

func (c *Catalog) get(ctx context.Context, name string) (*record, error) {
	r, err := c.shelf.Get(ctx, name)
	if r != nil || err != nil {
		return r, err
	} else if c.Builtins.Find(name) != nil {
		return nil, api.Errorf(api.Invalid, "", "%s is built in, and not deployed", name)
	}
	all, err := c.shelf.All(ctx)
	if err != nil {
		return nil, err
	}
	names := c.Builtins.Names()
	for _, r := range all {
		names = append(names, r.Name)
	}
	return nil, api.Errorf(api.NotFound, "", "there is no function %q%s", name, suggest.Nearest(name, names))
}

// owned is get for a caller that is to change the function.
func (c *Catalog) owned(ctx context.Context, name string) (*record, error) {
	r, err := c.get(ctx, name)
	if err == nil {
		err = mayChange(ctx, r)
	}
	return r, err
}

func mayChange(ctx context.Context, r *record) error {
	if r != nil && !access.From(ctx).Owns(r.Owner) {
		return api.Errorf(api.Forbidden, "", "the function %s belongs to %s", r.Name, r.Owner)
	}
	return nil
}

// Find returns a function with its whole definition, for a [spec.Expander].
func (c *Catalog) Find(ctx context.Context, name string) (api.Function, error) {
	r, err := c.get(ctx, name)
	if err != nil {
		return api.Function{}, err
	} else if r.version(r.Current).Local && !c.Local {
		return api.Function{}, api.Errorf(api.Invalid, "", "%s was deployed without a server and names local files, which a server does not use", name)
	}
	fn := r.function()
	fn.Definition = r.definition()
	return fn, nil
}

// Expander returns one for a new job.
func (c *Catalog) Expander(job string) *spec.Expander {
	return &spec.Expander{Functions: c.Builtins, Find: c.Find, Job: job, Now: c.Now()}
}

// Awaited returns the ids of the open runs, whose folders are no strays though they may have no job.
func (c *Catalog) Awaited(ctx context.Context) (map[string]bool, error) {
	all, err := c.shelf.All(ctx)
	ids := map[string]bool{}
	for i := 0; err == nil && i < len(all); i++ {
		for _, run := range all[i].open() {
			ids[run.Job] = true
		}
	}
	return ids, err
}

var errStale = errors.New("the function has changed meanwhile")

// amend changes a function, together with some operations on dfs://. If there are
// any, it fails with errStale unless the record still has the revision that was read.
func (c *Catalog) amend(ctx context.Context, read *record, change func(*record), ops ...namespace.Op) error {
	return c.shelf.Update(ctx, read.Name, func(r *record) (*record, error) {
		if r == nil || !r.Created.Equal(read.Created) || len(ops) > 0 && r.Revision != read.Revision {
			return nil, errStale
		} else if len(ops) > 0 {
			r.Revision = newRevision()
		}
		change(r)
		return r, nil
	}, ops...)
}

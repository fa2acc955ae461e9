// Package coordinator runs jobs. It gives the leader's loop, which is pure, its
// clock, journal, queue and stores. It holds no state of its own, so any
// coordinator can take the lead from another.
package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/cache"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/lead"
	"example.com/drover/coordinator/registry"
	"example.com/drover/coordinator/sched"
	"example.com/drover/coordinator/secret"
	"example.com/drover/coordinator/tokens"
	"example.com/drover/runtime/task"
)

// A Journal is a durable log of records, each of which belongs to a job.
type Journal interface {
	// Read passes fn the records after a position, and returns the last
	// position. That is lower than after if the journal has been replaced.
	Read(ctx context.Context, after uint64, fn func(job string, record []byte) error) (uint64, error)
	// Append adds a record only if the journal still ends at a position, and
	// returns the new one. With no job it adds a mark that Read leaves out.
	Append(ctx context.Context, after uint64, job string, record []byte) (uint64, error)
	// Forget removes a job's records.
	Forget(ctx context.Context, job string) error
}

// A Queue is the leader's link to the workers. Anything sent may be lost.
type Queue interface {
	// Listen empties the lanes, asks every worker for a heartbeat and, until
	// ctx ends, delivers what workers send, beginning with all stored reports.
	Listen(ctx context.Context, inbox chan<- Message) error
	// Publish fails only for a task that can never be sent.
	Publish(lane string, t *task.Task) error
	Withdraw(lane string, posting uint64)
	Mend(sched.Mend)
	Order(worker string, o task.Order)
	// LiveLog asks a worker what an attempt has logged so far.
	LiveLog(ctx context.Context, worker, attempt string) (task.LiveLog, error)
	// Sync returns once every report that is stored has been delivered.
	Sync(ctx context.Context) error
	// Trim drops the stored reports up to a position.
	Trim(position uint64)
	// Trouble says what keeps this process from using the queue, the journal or
	// the lease, in words that anyone may read; or "". It needs no Listen.
	Trouble() string
}

// A Message is one thing that a worker has sent.
type Message = lead.Message

// A Lease is held by one coordinator at a time.
type Lease interface {
	// Take returns a context that ends when ctx does or the lease is lost, and a
	// function that gives the lease up. The context is nil if another holds it.
	Take(ctx context.Context) (held context.Context, release func(), err error)
}

// Config is what a coordinator works with.
type Config struct {
	Journal Journal
	Queue   Queue
	// Lease is nil if a file lock keeps other coordinators, and their workers, away.
	Lease   Lease
	Access  *files.Access
	Cache   *cache.Cache
	Secrets *secret.Store
	// Tokens, if set, has the scoped tokens, whose jobs end with them.
	Tokens *tokens.Keyring
	// Functions are those that a spec may name.
	Functions registry.Functions
	// Deployed, if set, finds the others, as [spec.Expander.Find] does.
	Deployed func(ctx context.Context, name string) (api.Function, error)
	// Ended, if set, is told of each end of a deployed function's job. It must not wait.
	Ended func(api.Job)

	// Build names the source that workers must have been built from. It is empty
	// where none can come from another process.
	Build     string
	Heartbeat time.Duration
	// Slots is what to plan for when no more are at work.
	Slots int
	// Memory is what the state of jobs may take, in bytes.
	Memory int64
	// Retention is how long a job is remembered, and can be resumed, after its end.
	Retention time.Duration
	// FailedSize is the disk.Bound on what jobs keep for that.
	FailedSize int64
	// Interrupted, if set, is the error with which a new leader fails the jobs
	// that it finds running, in place of carrying on with them.
	Interrupted string
	// NewID names a job.
	NewID func() string
	// Mend, if set, is called when a coordinator without a lease has lost its
	// journal or queue, before it tries to lead again.
	Mend func(context.Context) error
	// Lead, if set, runs for as long as this coordinator leads.
	Lead func(context.Context)
	// Stores describes the stores, for Cluster.
	Stores func(context.Context) []api.Store
	// Disk accounts for them, and for whatever else this process keeps.
	Disk func(context.Context) (api.Disk, error)
	Log  *slog.Logger
}

// A Coordinator serves [api.Service] while it leads.
type Coordinator struct {
	cfg     Config
	account account

	mu      sync.Mutex
	term    *term
	leading chan struct{} // closed when the first term begins
}

var _ api.Service = (*Coordinator)(nil)

// New returns a coordinator, which does nothing until Run.
func New(cfg Config) *Coordinator { return &Coordinator{cfg: cfg, leading: make(chan struct{})} }

// Leading is closed once the coordinator first leads.
func (c *Coordinator) Leading() <-chan struct{} { return c.leading }

// Run leads whenever it can, until ctx ends. With neither a lease nor Mend it gives up at the first error.
func (c *Coordinator) Run(ctx context.Context) error {
	standby, said := &lead.Standby{Functions: c.cfg.Functions, Life: max(c.cfg.Retention, time.Hour)}, ""
	for {
		led, err := c.campaign(ctx, standby)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, job.ErrFormat) || err != nil && c.cfg.Lease == nil && c.cfg.Mend == nil:
			return err
		case err == nil:
			said = ""
		case led || err.Error() != said:
			said = err.Error()
			c.cfg.Log.Warn("not leading", "error", err)
		}
		if err != nil && c.cfg.Mend != nil {
			if err := c.cfg.Mend(ctx); err != nil {
				c.cfg.Log.Warn("cannot mend the journal", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(c.cfg.Heartbeat / 2):
		}
	}
}

// campaign leads for one term if the lease is free, and otherwise catches up with the journal.
func (c *Coordinator) campaign(ctx context.Context, standby *lead.Standby) (led bool, err error) {
	held := ctx
	if c.cfg.Lease != nil {
		var release func()
		if held, release, err = c.cfg.Lease.Take(ctx); err != nil {
			return false, err
		}
		if held == nil {
			return false, standby.CatchUp(time.Now(), c.reader(ctx))
		}
		defer release()
	}
	loop, err := standby.TakeOver(time.Now(), c.reader(held), c.loopConfig())
	if err != nil {
		return false, err
	}
	t := newTerm(held, &c.cfg, loop)
	err = t.run(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.term == nil {
			close(c.leading)
		}
		c.term, led = t, true
	})
	return led, err
}

func (c *Coordinator) reader(ctx context.Context) lead.Reader {
	return func(after uint64, fn func(string, []byte) error) (uint64, error) {
		return c.cfg.Journal.Read(ctx, after, fn)
	}
}

func (c *Coordinator) loopConfig() lead.Config {
	layout := sched.Config{
		Heartbeat: c.cfg.Heartbeat, Racks: map[string]string{}, StoreHosts: map[string]string{}, Alone: c.cfg.Lease == nil, Build: c.cfg.Build,
	}
	for _, site := range c.cfg.Access.Stores.All() {
		layout.Racks[site.Host], layout.StoreHosts[site.Name] = site.Rack, site.Host
	}
	return lead.Config{Config: layout, Interrupted: c.cfg.Interrupted}
}

// Abort ends the present term with an error.
func (c *Coordinator) Abort(cause error) {
	if t, err := c.current(); err == nil {
		t.stop(cause)
	}
}

// Settle returns once every report that workers have stored is in the journal.
// Call it before stopping a coordinator whose queue does not outlive it.
func (c *Coordinator) Settle(ctx context.Context) error {
	t, err := c.current()
	if err != nil {
		return err
	}
	if err := t.Queue.Sync(ctx); err != nil {
		return err
	}
	return t.do(ctx, func() error { return nil })
}

var errStandby = api.Errorf(api.Unavailable, "", "this coordinator is not leading")

// current returns the latest term, whose calls fail if it is over.
func (c *Coordinator) current() (*term, error) {
	c.mu.Lock()
	t := c.term
	c.mu.Unlock()
	if t != nil && t.ctx.Err() == nil {
		return t, nil
	}
	if cause := c.cfg.Queue.Trouble(); cause != "" {
		return nil, api.Errorf(api.Unavailable, "", "%v: %s", errStandby, cause)
	}
	return nil, errStandby
}

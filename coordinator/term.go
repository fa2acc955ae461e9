package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/plan"
	"example.com/drover/coordinator/sched"
)

// maxBatch is how many inputs may share one write to the journal.
const maxBatch = 1024

// A term is one period of leadership. Its loop alone touches the scheduler and
// the jobs; everything else sends it calls.
type term struct {
	*Config
	*replica
	ctx  context.Context
	stop context.CancelCauseFunc

	sched    *sched.Scheduler
	inbox    chan Message
	calls    chan call
	watchers map[string][]*watcher
	reported uint64 // the position of the last report taken

	planner     plan.Planner
	outputs     outputs
	datasets    map[string]map[int]*dataset // by job and stage
	keeper      keeper
	planning    map[string]planning // by job
	submissions singleflight.Group
	background  sync.WaitGroup
}

// A call runs in the loop. Done, if set, is closed once all it saw is in the journal.
type call struct {
	run  func()
	done chan struct{}
}

func newTerm(ctx context.Context, cfg *Config, past *replica) *term {
	t := &term{
		Config: cfg, replica: past, inbox: make(chan Message, maxBatch), calls: make(chan call, maxBatch),
		watchers: map[string][]*watcher{}, planning: map[string]planning{}, datasets: map[string]map[int]*dataset{},
		planner: plan.Planner{Access: cfg.Access, Cache: cfg.Cache, Memory: plan.NewMemory(cfg.Memory)}, outputs: outputs{access: cfg.Access},
	}
	t.keeper = keeper{failures: map[string]failure{}, removing: map[string]bool{}, refused: map[string]string{}}
	t.ctx, t.stop = context.WithCancelCause(ctx)
	layout := sched.Config{
		Heartbeat: cfg.Heartbeat, Racks: map[string]string{}, StoreHosts: map[string]string{},
		Epoch: past.position, Alone: cfg.Lease == nil, Build: cfg.Build,
	}
	for _, site := range cfg.Access.Stores.All() {
		layout.Racks[site.Host], layout.StoreHosts[site.Name] = site.Rack, site.Host
	}
	t.sched = sched.New(layout, past.jobs, time.Now())
	for _, j := range past.jobs.All {
		t.planner.Memory.Weigh(j)
	}
	if cfg.Interrupted != "" {
		t.sched.FailAll(cfg.Interrupted)
	}
	return t
}

// run leads until the term's context ends or the journal refuses a write.
func (t *term) run(begun func()) error {
	defer t.outputs.releaseAll()
	defer t.background.Wait()
	defer t.stop(nil)
	if err := t.Queue.Listen(t.ctx, t.inbox); err != nil {
		return fmt.Errorf("opening the queue: %w", err)
	}
	t.Log.Info("leading", "jobs", len(t.jobs.All))
	if t.Lead != nil {
		t.background.Go(func() { t.Lead(t.ctx) })
	}
	t.weighFailures(t.jobs.All...)
	begun()

	ticker := time.NewTicker(t.Heartbeat / sched.TicksPerBeat)
	defer ticker.Stop()
	var waiting []chan struct{}
	take := func(c call) {
		c.run()
		if c.done != nil {
			waiting = append(waiting, c.done)
		}
	}
	for {
		if err := t.flush(); err != nil {
			return err
		}
		for _, done := range waiting {
			close(done)
		}
		waiting = waiting[:0]

		var first func()
		select {
		case <-t.ctx.Done():
			return context.Cause(t.ctx)
		case m := <-t.inbox:
			first = func() { t.receive(m) }
		case c := <-t.calls:
			first = func() { take(c) }
		case <-ticker.C:
		}
		t.sched.SetTime(time.Now())
		if first != nil {
			first()
		}
		// Heartbeats that have arrived are read before anyone is judged silent.
		for range len(t.inbox) {
			t.receive(<-t.inbox)
		}
		for range len(t.calls) {
			take(<-t.calls)
		}
		if first == nil {
			t.sched.SetQueueTrouble(t.Queue.Trouble())
			t.sched.Tick()
			t.keepHouse()
		}
	}
}

func (t *term) receive(m Message) {
	switch {
	case m.Heartbeat != nil:
		t.sched.Heartbeat(*m.Heartbeat)
	case m.Started != nil:
		t.sched.Started(*m.Started)
	case m.Report != nil:
		t.sched.Report(m.Report)
		t.reported = cmp.Or(m.Position, t.reported) // it goes back if the queue is replaced
	}
}

// flush persists the scheduler's events, and only then acts on its effects.
func (t *term) flush() error {
	effects := t.sched.Flush()
	if err := t.persist(effects.Records); err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	t.keeper.persisted = t.reported
	for _, ticket := range effects.Withdraw {
		t.Queue.Withdraw(ticket.Lane, ticket.Number)
	}
	for _, m := range effects.Mend {
		t.Queue.Mend(m)
	}
	for _, o := range effects.Orders {
		t.Queue.Order(o.Worker, o.Order)
	}
	t.send(effects.Publish)
	t.weigh(effects.Records)
	for _, c := range effects.Chores {
		t.start(c)
	}
	t.tidy(&effects)
	for _, id := range effects.Changed {
		t.notify(id)
	}
	return nil
}

func (t *term) persist(records []sched.Record) (err error) {
	var order []string
	events := map[string][]job.Event{}
	for _, r := range records {
		if events[r.Job] == nil {
			order = append(order, r.Job)
		}
		events[r.Job] = append(events[r.Job], r.Event)
	}
	for _, id := range order {
		for _, record := range job.Records(events[id]) {
			if t.position, err = t.Journal.Append(t.ctx, t.position, id, record); err != nil {
				return err
			}
		}
	}
	return nil
}

// do runs fn in the loop, and returns once all that it saw or did is in the journal.
func (t *term) do(ctx context.Context, fn func() error) error {
	var err error
	c := call{run: func() { err = fn() }, done: make(chan struct{})}
	for calls := t.calls; ; calls = nil {
		select {
		case calls <- c:
		case <-c.done:
			return err
		case <-t.ctx.Done():
			return errStandby
		case <-ctx.Done():
			if t.ctx.Err() != nil { // ctx may be the term's own
				return errStandby
			}
			return ctx.Err()
		}
	}
}

// post runs fn in the loop, unless the term ends first.
func (t *term) post(fn func()) {
	select {
	case t.calls <- call{run: fn}:
	case <-t.ctx.Done():
	}
}

package coordinator

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/lead"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/coordinator/sched"
)

// maxQueued is how many messages, and how many calls, may wait for the loop.
const maxQueued = 1024

// A term is one period of leadership. It drives a [lead.Loop] with the real clock,
// journal and queue. One goroutine alone touches the loop, the scheduler and the
// jobs; everything else sends it calls.
type term struct {
	*Config
	ctx  context.Context
	stop context.CancelCauseFunc

	loop     *lead.Loop
	sched    *sched.Scheduler // the loop's, for calls
	jobs     *job.Table       // likewise
	inbox    chan Message
	calls    chan call
	watchers map[string][]*watcher

	writeTime time.Duration // of the last append to the journal

	planner     plan.Planner
	outputs     outputs
	datasets    map[string]map[int]*dataset // by job and stage
	keeper      keeper
	errands     map[string]chan job.Event // by the id of their job
	chores      map[*lead.Try]context.CancelFunc
	submissions singleflight.Group
	background  sync.WaitGroup
}

// A call is the arguments of [lead.Loop.Call], on their way there.
type call struct{ run, answer func() }

func newTerm(ctx context.Context, cfg *Config, loop *lead.Loop) *term {
	t := &term{
		Config: cfg, loop: loop, jobs: loop.Jobs, inbox: make(chan Message, maxQueued), calls: make(chan call, maxQueued),
		watchers: map[string][]*watcher{}, chores: map[*lead.Try]context.CancelFunc{}, datasets: map[string]map[int]*dataset{},
		planner: plan.Planner{Access: cfg.Access, Cache: cfg.Cache, Memory: plan.NewMemory(cfg.Memory)}, outputs: outputs{access: cfg.Access},
	}
	t.keeper = keeper{failures: map[string]failure{}, removing: map[string]bool{}, refused: map[string]string{}}
	t.errands = map[string]chan job.Event{}
	t.ctx, t.stop = context.WithCancelCause(ctx)
	for _, j := range t.jobs.All {
		t.planner.Memory.Weigh(j)
	}
	return t
}

// run does what the loop asks, until the term's context ends or the loop does.
func (t *term) run(begun func()) error {
	defer t.outputs.releaseAll()
	defer t.background.Wait()
	defer t.stop(nil)
	ticker := time.NewTicker(t.Heartbeat / sched.TicksPerBeat)
	defer ticker.Stop()
	for {
		action, err := t.loop.Next(time.Now())
		t.sched = t.loop.Sched
		if err != nil {
			return err
		}
		switch action := action.(type) {
		case *lead.Write:
			began := time.Now()
			t.loop.Written(t.Journal.Append(t.ctx, action.After, action.Job, action.Record))
			t.writeTime = time.Since(began)
		case lead.Ahead:
			t.startAhead(action)
		case lead.Listen:
			err = t.listen(begun)
		case *lead.Batch:
			t.act(action)
		default:
			err = t.gather(ticker.C)
		}
		if err != nil {
			return err
		}
	}
}

func (t *term) listen(begun func()) error {
	if err := t.Queue.Listen(t.ctx, t.inbox); err != nil {
		return fmt.Errorf("opening the queue: %w", err)
	}
	t.Log.Info("leading", "jobs", len(t.jobs.All))
	if t.Lead != nil {
		t.background.Go(func() { t.Lead(t.ctx) })
	}
	if t.Tokens != nil {
		t.background.Go(t.endWithTokens)
	}
	t.weighFailures(t.jobs.All...)
	begun()
	return nil
}

// gather waits for input, and gives the loop all that has come.
func (t *term) gather(ticks <-chan time.Time) error {
	select {
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	case m := <-t.inbox:
		t.loop.Receive(m)
	case c := <-t.calls:
		t.loop.Call(c.run, c.answer)
	case <-ticks:
		t.loop.Tick(t.Queue.Trouble())
	}
	t.drain()
	return nil
}

// drain gives the loop all that has come.
func (t *term) drain() {
	// Calls are counted first, so that each comes with the messages delivered before it.
	for range len(t.calls) {
		c := <-t.calls
		t.loop.Call(c.run, c.answer)
	}
	for range len(t.inbox) {
		t.loop.Receive(<-t.inbox)
	}
}

// maxLinger bounds the wait for chores that may save a write, after one that was slow.
const maxLinger = 50 * time.Millisecond

// startAhead starts chores, and waits for them for a small part of the write that they may save.
func (t *term) startAhead(tries lead.Ahead) {
	var done []<-chan struct{}
	for _, c := range tries {
		done = append(done, t.start(c))
	}
	linger := time.After(min(t.writeTime/4, maxLinger))
waiting:
	for _, finished := range done {
		select {
		case <-finished:
		case <-linger:
			break waiting
		}
	}
	t.drain()
}

func (t *term) act(b *lead.Batch) {
	for _, posting := range b.Withdraw {
		t.Queue.Withdraw(posting.Lane, posting.Number)
	}
	for _, m := range b.Mend {
		t.Queue.Mend(m)
	}
	for _, o := range b.Orders {
		t.Queue.Order(o.Worker, o.Order)
	}
	if b.Trim > 0 {
		t.Queue.Trim(b.Trim)
	}
	t.send(b.Publish)
	t.returnErrands(b.Errands)
	t.weigh(b.Records)
	for _, c := range b.Start {
		t.start(c)
	}
	for _, c := range b.Stop {
		t.chores[c]()
	}
	if t.tidy(&b.Effects); b.Ticked {
		t.keepHouse()
	}
	for _, id := range b.Changed {
		t.notify(id)
	}
	for _, answer := range b.Answers {
		answer()
	}
}

// do runs fn in the loop, and returns once all that it saw or did is in the journal.
func (t *term) do(ctx context.Context, fn func() error) error {
	var err error
	done := make(chan struct{})
	c := call{run: func() { err = fn() }, answer: func() { close(done) }}
	for calls := t.calls; ; calls = nil {
		select {
		case calls <- c:
		case <-done:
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

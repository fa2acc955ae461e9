package sched

import (
	"slices"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/task"
)

// Config is what a scheduler is told once.
type Config struct {
	// Heartbeat is the workers' interval, and the unit of every other delay.
	Heartbeat time.Duration
	// Racks has the rack of each host with a store.
	Racks map[string]string
	// StoreHosts has the host of each store.
	StoreHosts map[string]string
	// Epoch grows with each new leader, and keeps its postings apart.
	Epoch uint64
	// Alone says that no worker can have outlived the last leader.
	Alone bool
	// Build is what a worker must state to be given tasks.
	Build string
}

// Delays, in heartbeats.
const (
	// AckBeats is how long JetStream waits for a sign of life before it redelivers.
	AckBeats = 5
	// deadBeats is how long a worker, or an attempt, may go unheard.
	deadBeats = 6
	// TicksPerBeat is how often Tick should be called.
	TicksPerBeat = 10
)

// Effects is what the caller must do. Nothing else may be done, and no state
// shown to anyone, until the records are in the journal.
type Effects struct {
	Records  []Record
	Errands  []Record // the events of errands, which the journal does not get
	Withdraw []Posting
	Mend     []Mend
	Publish  []Publication
	Orders   []Order
	Chores   []job.Chore
	Discard  []task.Blob  // files staged by attempts that do not count
	Cache    []CacheEntry // results worth keeping
	Changed  []string     // jobs whose status may differ
}

// A Record is an event for the journal.
type Record struct {
	Job   string
	Event job.Event
}

// A Posting names one message in a lane.
type Posting struct {
	Lane   string
	Number uint64
}

// A Publication puts a task in a lane. The caller turns From and Side into the task's datasets.
type Publication struct {
	Lane       string
	Task       task.Task
	From, Side []job.Input
}

// An Order is for one worker.
type Order struct {
	Worker string
	task.Order
}

// A CacheEntry is a result under its task's fingerprint.
type CacheEntry struct {
	Fingerprint string
	Result      job.Result
}

// A Scheduler decides what runs where. Call SetTime, any of the input methods,
// and then Flush. Collections that are walked are slices, so that equal input
// gives equal effects.
type Scheduler struct {
	cfg  Config
	jobs *job.Table
	now  time.Time
	out  Effects

	// Nothing is published before opens, so that workers can first say what they are running.
	opens time.Time
	// The last leader's attempts that no worker has named by adoptsUntil are lost.
	adoptsUntil time.Time
	spent       time.Time // up to which the allowance of writes for starts is used

	live     []*liveJob
	liveByID map[string]*liveJob
	owners   map[string]*owner
	unsolved []*liveJob // that need their next steps worked out

	fleet
	postings map[uint64]*posting
	attempts map[string]*liveAttempt
	issued   uint64
	pending  int  // tasks that wait for a lane, in all jobs
	fresh    bool // every lane is worth another look

	jam          jam // of the queue as a whole
	queueTrouble string

	taskSeconds  float64
	attemptCount map[string]int64
	endedCount   map[api.State]int64
}

// New returns a scheduler that carries on with the jobs of a table.
func New(cfg Config, jobs *job.Table, now time.Time) *Scheduler {
	s := &Scheduler{
		cfg: cfg, jobs: jobs, now: now, opens: now, issued: cfg.Epoch << 32,
		liveByID: map[string]*liveJob{}, owners: map[string]*owner{},
		fleet: newFleet(), postings: map[uint64]*posting{}, attempts: map[string]*liveAttempt{},
		attemptCount: map[string]int64{}, endedCount: map[api.State]int64{},
	}
	for _, j := range jobs.All {
		if j.Ended == 0 {
			s.admit(j)
			if !cfg.Alone {
				s.opens = now.Add(cfg.Heartbeat)
			}
		}
	}
	if s.adoptsUntil = now; !cfg.Alone {
		s.adoptsUntil = now.Add(s.beats(deadBeats))
	}
	s.reapOrphans()
	return s
}

// SetTime moves the clock. After a gap, the silence of others says nothing about them.
func (s *Scheduler) SetTime(now time.Time) {
	if now.Sub(s.now) > s.beats(2) {
		for _, w := range s.workers {
			w.seen = now
			for _, a := range w.attempts {
				a.seen = now
			}
		}
	}
	s.now = now
}

// Tick does what is due with time.
func (s *Scheduler) Tick() {
	s.solve()
	s.reapWorkers()
	s.reapOrphans()
	s.reclaimPostings()
	for _, r := range s.live {
		if r.retrying {
			s.touch(r)
		}
	}
	s.solve()
	s.fresh = true
	s.fill()
	s.backUpStragglers()
	s.makeWayForErrands()
}

// Flush works out what follows from the input so far, and returns the effects.
func (s *Scheduler) Flush() Effects {
	s.solve()
	s.fill()
	s.noteStarts()
	out := s.out
	s.out = Effects{}
	slices.Sort(out.Changed)
	out.Changed = slices.Compact(out.Changed)
	return out
}

func (s *Scheduler) solve() {
	for len(s.unsolved) > 0 {
		r := s.unsolved[0]
		s.unsolved = s.unsolved[1:]
		s.advance(r)
		r.unsolved = false
	}
}

// apply applies an event and queues it for the journal.
func (s *Scheduler) apply(id string, e job.Event) {
	e.At = job.At(s.now)
	if r := s.liveByID[id]; r != nil && r.errands != nil {
		r.Apply(e)
		s.out.Errands = append(s.out.Errands, Record{id, e})
		return
	}
	s.jobs.Apply(id, e)
	s.out.Records = append(s.out.Records, Record{id, e})
}

// record is apply for an event from which something follows.
func (s *Scheduler) record(id string, e job.Event) {
	s.apply(id, e)
	s.out.Changed = append(s.out.Changed, id)
	r := s.liveByID[id]
	if r == nil {
		return
	}
	r.recorded = true
	s.touch(r)
	if e.Reopened != nil {
		s.reopened(r, e.Reopened)
	}
	if e.Extended != nil {
		s.extendQueues(r)
	}
}

// changeAll says that what every job waits for may have changed.
func (s *Scheduler) changeAll() {
	for _, r := range s.live {
		s.out.Changed = append(s.out.Changed, r.ID)
	}
}

func (s *Scheduler) beats(n float64) time.Duration {
	return time.Duration(n * float64(s.cfg.Heartbeat))
}

// backoff is the wait before the next try, after some have failed.
func (s *Scheduler) backoff(failures int) time.Duration {
	return s.cfg.Heartbeat / 8 << min(failures, 7)
}

func remove[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// Package lead is the leader's loop around the scheduler, as a pure state
// machine: it decides what is written to the journal, what may be done once it
// has been, and when a term is over. It has no goroutine, clock or I/O, so the
// coordinator and the simulator drive the same code.
//
// The next stage is planned while the event that calls for it is journalled, and shares that write. A
// leader discards staged files, frees what a resume would need, or drops reports only after a write, which
// proves that it still leads.
package lead

import (
	"cmp"
	"fmt"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

// Config is what a loop is told once. It sets the Epoch itself.
type Config struct {
	sched.Config
	// Interrupted, if set, is the error with which to fail the jobs that are found running.
	Interrupted string
}

// A Message is one thing that a worker has sent.
type Message struct {
	Heartbeat *task.Heartbeat
	Started   *task.Attempt
	Report    *task.Report
	Position  uint64 // if set, all reports up to it have now been delivered
}

// An Action is what the driver must do next: a [*Write], [Listen], [Ahead] or a [*Batch].
type Action interface{ action() }

// A Write adds a record to the journal, if that still ends at After. One with no
// job is a mark, which holds nothing. The outcome goes to [Loop.Written].
type Write struct {
	After  uint64
	Job    string
	Record []byte
}

// Listen empties the lanes, asks every worker for a heartbeat, and from then on
// passes what workers send to [Loop.Receive], beginning with all stored reports.
type Listen struct{}

// Ahead has chores to start although their batch is still open. The driver may wait a
// moment for them: outcomes that come before the next [Loop.Next] share the batch's writes.
type Ahead []*Try

const (
	// maxAhead is how often one batch is kept open. It covers reserving, listing, growing and building.
	maxAhead = 4
	// wary is for how many heartbeats a new leader plans nothing ahead. A job that kills
	// coordinators must be in the journal by then, or the deaths would not be counted.
	wary = 2
)

// A Batch is what follows from some input. Its records are in the journal. It is
// valid until the next call of [Loop.Next], and so long the jobs are as the journal has them.
type Batch struct {
	sched.Effects
	Start   []*Try // one for each of the Chores of the effects
	Stop    []*Try // started before or just now, and no longer wanted; they too must finish
	Trim    uint64 // if set, the stored reports up to this position may go
	Ticked  bool
	Answers []func() // to be called last
}

func (*Write) action() {}
func (Listen) action() {}
func (Ahead) action()  {}
func (*Batch) action() {}

// A Loop is one term of a leader. Input only queues, and may come at any time;
// [Loop.Next] takes all that has gathered as one batch, which shares its writes.
type Loop struct {
	// Sched is nil until Listen has been done. Only a call may change it, or the jobs.
	Sched *sched.Scheduler
	Jobs  *job.Table

	cfg       Config
	standby   *Standby
	now       time.Time
	began     time.Time
	listening bool
	err       error // that has ended the term

	messages []Message
	calls    []call
	ticked   bool
	trouble  string
	fence    bool

	position uint64  // of the journal's end
	writes   []Write // that the held batch waits for
	writing  bool    // the first of them is with the driver
	batch    Batch
	opened   int  // how often it has been kept open
	held     bool // it has yet to be released

	planning []*Try // in hand, and cut short by a verdict

	reported uint64 // the position of the last report taken
	safe     uint64 // up to which no later leader needs the reports
	trimmed  uint64
	lastTrim time.Time
}

type call struct{ run, answer func() }

// Receive queues a worker's message.
func (l *Loop) Receive(m Message) { l.messages = append(l.messages, m) }

// Call queues a function that may read and change the jobs. Answer, if set, is
// released once all that it saw or did is in the journal.
func (l *Loop) Call(run, answer func()) { l.calls = append(l.calls, call{run, answer}) }

// Fence has a call's answer wait for a write, which shows that nobody else leads. Use it in the call.
func (l *Loop) Fence() { l.fence = true }

// Tick queues what is due with time. It should come [sched.TicksPerBeat] times a
// heartbeat, with what keeps the coordinator from using the queue, or "".
func (l *Loop) Tick(trouble string) { l.ticked, l.trouble = true, trouble }

// Written takes the outcome of a write. Any error ends the term: another may
// lead by now, and the jobs hold events that the journal may not.
func (l *Loop) Written(position uint64, err error) {
	if err != nil {
		l.err = fmt.Errorf("writing the journal: %w", err)
	}
	l.position, l.writes, l.writing = position, l.writes[1:], false
}

// Next returns the next action, or nil if the loop waits for input or for a
// write. After an error nothing more may be done in the term's name.
func (l *Loop) Next(now time.Time) (Action, error) {
	for l.now = now; l.err == nil && !l.writing; {
		switch {
		case len(l.writes) > 0:
			write := l.writes[0]
			write.After, l.writing = l.position, true
			return &write, nil
		case l.held:
			return l.release(), nil
		case !l.listening:
			l.listening = true
			return Listen{}, nil
		case l.Sched == nil:
			l.begin()
			l.began = now
			l.take()
			l.close()
		case len(l.messages)+len(l.calls) > 0 || l.ticked || l.opened > 0:
			l.take()
			if tries := l.ahead(); len(tries) > 0 {
				return tries, nil
			}
			l.close()
		default:
			return nil, nil
		}
	}
	return nil, l.err
}

// take gives the scheduler all queued input, for the open batch or a new one.
func (l *Loop) take() {
	if l.opened == 0 {
		l.batch, l.fence = Batch{}, false
	}
	b := &l.batch
	messages, calls, ticked := l.messages, l.calls, l.ticked
	l.messages, l.calls, l.ticked = messages[:0], nil, false
	l.Sched.SetTime(l.now)
	// Reports are read before a client is answered, and heartbeats before anyone is judged silent.
	for _, m := range messages {
		l.read(m)
	}
	clear(messages)
	for _, c := range calls {
		if c.run(); c.answer != nil {
			b.Answers = append(b.Answers, c.answer)
		}
	}
	if b.Ticked = b.Ticked || ticked; ticked {
		l.Sched.SetQueueTrouble(l.trouble)
		l.Sched.Tick()
	}
}

// ahead returns the chores for which the batch stays open.
func (l *Loop) ahead() Ahead {
	if l.opened == maxAhead || l.now.Sub(l.began) < wary*l.cfg.Heartbeat {
		return nil
	}
	l.opened++
	return l.tries(l.Sched.Ahead())
}

// close ends the batch's input, and holds back its effects.
func (l *Loop) close() {
	b := &l.batch
	l.opened = 0
	b.Effects = l.Sched.Flush()
	l.held, l.writes = true, writesOf(b.Records)
	// Only a write shows that nobody else leads. A deposed leader would take the
	// results of stages that it has never heard of for waste.
	if len(l.writes) == 0 && (l.fence || len(b.Discard) > 0) {
		l.writes = []Write{{}}
	}
	if len(l.writes) > 0 {
		l.safe = l.reported
	}
}

func (l *Loop) read(m Message) {
	switch {
	case m.Heartbeat != nil:
		l.Sched.Heartbeat(*m.Heartbeat)
	case m.Started != nil:
		l.Sched.Started(*m.Started)
	case m.Report != nil:
		l.Sched.Report(m.Report)
		l.reported = cmp.Or(m.Position, l.reported) // it goes back if the queue is replaced
	}
}

// writesOf packs each job's events into as few writes as it can.
func writesOf(records []sched.Record) (writes []Write) {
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
			writes = append(writes, Write{Job: id, Record: record})
		}
	}
	return writes
}

// release completes the held batch, whose writes are done.
func (l *Loop) release() *Batch {
	b := &l.batch
	l.held = false
	l.assign(b)
	if b.Ticked && l.safe != l.trimmed && l.now.Sub(l.lastTrim) >= l.cfg.Heartbeat {
		b.Trim, l.trimmed, l.lastTrim = l.safe, l.safe, l.now
	}
	return b
}

package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/lead"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/coordinator/sched"
)

// A leader connects one term of the real loop to the world. It decides nothing.
type leader struct {
	*world
	*lead.Loop
	inbox
	standby *lead.Standby // its process
	chores  map[*lead.Try]bool

	writing bool
	doomed  bool // dies in one of its next writes
	frozen  time.Time
	stopped bool
	ousted  bool // the lease has gone to another
}

func newStandby() *lead.Standby { return &lead.Standby{Functions: functions, Life: time.Hour} }

// lead starts the first coordinator, and waits until it leads.
func (w *world) lead() {
	w.takeOver(newStandby())
	w.runUntil(beat, func() bool { return w.leader != nil })
}

func (w *world) takeOver(s *lead.Standby) {
	loop, err := s.TakeOver(w.now, w.read, lead.Config{Config: w.cfg})
	w.require(err == nil, "no takeover: %v", err)
	(&leader{world: w, Loop: loop, standby: s, chores: map[*lead.Try]bool{}}).drive()
}

// elect passes the lease from a leader to a standby, in a while.
func (w *world) elect(from *leader, s *lead.Standby) {
	from.ousted, w.leader = true, nil
	w.require(s.CatchUp(w.now, w.read) == nil, "a standby cannot follow")
	w.after(w.upTo(8*beat), func() { w.takeOver(s) })
}

// depose kills the leader.
func (w *world) depose() {
	w.trace("the leader dies")
	w.leader.stop()
	w.elect(w.leader, newStandby())
}

func (l *leader) stop() {
	l.stopped = true
	l.listeners = slices.DeleteFunc(l.listeners, func(other *leader) bool { return other == l })
}

// drive does what the loop asks, until it waits.
func (l *leader) drive() {
	for !l.stopped && !l.now.Before(l.frozen) {
		began := time.Now()
		action, err := l.Next(l.now)
		l.thinking += time.Since(began)
		if err != nil {
			l.trace("a term ends: %v", err)
			if l.stop(); !l.ousted {
				l.elect(l, l.standby)
			}
		}
		switch action := action.(type) {
		case *lead.Write:
			l.write(action)
		case lead.Listen:
			l.listen()
		case lead.Ahead:
			for _, c := range action {
				l.start(c)
			}
			if l.chance(0.5) { // it lingers
				l.after(l.upTo(50*time.Millisecond), l.drive)
				return
			}
		case *lead.Batch:
			l.act(action)
		default:
			return
		}
	}
}

func (l *leader) listen() {
	l.trace("a leader begins")
	l.leader, l.owner, l.listeners = l, l, append(l.listeners, l)
	clear(l.lanes)
	for _, k := range l.workers {
		l.post(k.heartbeat)
	}
	l.every(beat, l.readReports)
	l.every(beat/sched.TicksPerBeat, func() { l.Tick(""); l.drive() })
}

func (l *leader) every(interval time.Duration, do func()) {
	var again func()
	again = func() {
		if do(); !l.stopped {
			l.after(interval, again)
		}
	}
	l.after(0, again)
}

// tell runs a function in the loop.
func (l *leader) tell(run func()) {
	l.Call(run, nil)
	l.drive()
}

// ask is a client's request about a job, which is nil if unknown. No answer may come.
func (w *world) ask(id string, run func(*leader, *job.Job), answer func()) {
	if l := w.leader; l != nil {
		l.Call(func() { run(l, l.Jobs.Get(id)) }, func() { l.agrees(id); answer() })
		l.drive()
	}
}

func (l *leader) act(b *lead.Batch) {
	if onlyStarts(b.Records) {
		l.startWrites++
	}
	for _, id := range b.Changed {
		l.agrees(id)
		l.jobs[id].check(l.Jobs.Get(id))
	}
	for _, t := range b.Withdraw {
		l.post(func() {
			l.lanes[t.Lane] = slices.DeleteFunc(l.lanes[t.Lane], func(m *message) bool { return m.Task.Posting == t.Number })
		})
	}
	for _, m := range b.Mend {
		l.post(func() { l.mend(m) })
	}
	for _, p := range b.Publish {
		l.send(p)
	}
	for _, o := range b.Orders {
		if k := l.byID[o.Worker]; k != nil {
			l.post(func() { k.obey(o.Order) })
		}
	}
	for _, staged := range b.Discard {
		l.trace("discard %s", staged.Key)
		l.post(func() { delete(l.objects, staged.Key) })
	}
	if b.Trim > 0 {
		l.trim(b.Trim)
	}
	for _, c := range b.Start {
		l.start(c)
	}
	for _, c := range b.Stop {
		l.require(l.chores[c], "a chore that is not in hand is stopped")
		l.chores[c] = false
	}
	for _, answer := range b.Answers {
		answer()
	}
}

func (l *leader) send(p sched.Publication) {
	id := p.Task.ID
	l.trace("publish %s to %q", id, p.Lane)
	l.require(l.Jobs.Get(id.Job).Open(id) != nil, "task %s was published, and needs no work", id)
	if len(p.From) > 0 && l.dark() && l.chance(l.faulty) { // the list of its inputs cannot be stored
		l.after(l.upTo(beat), func() { l.tell(func() { l.Unsent(&p.Task, errDark) }) })
		return
	}
	l.post(func() {
		l.lanes[p.Lane] = append(l.lanes[p.Lane], &message{Publication: p})
		l.dispatch(p.Lane)
	})
}

// start does a chore. Some take so long that their job has moved on.
func (l *leader) start(c *lead.Try) {
	l.chores[c] = true
	l.after(l.upTo(50*time.Millisecond), func() {
		if l.stopped {
			return
		}
		var events []job.Event
		var err error
		switch {
		case !l.chores[c] && l.chance(0.5):
			err = context.Canceled
		case l.dark():
			err = errDark
			l.tell(func() { l.Await(c, errDark) })
		case c.Kind == job.Build && l.chance(l.faulty):
			err = plan.ErrCrowded
		default:
			if events = l.jobs[c.Job].perform(&c.Chore); l.chance(l.faulty) { // the work is done, and its answer lost
				err = errors.New("a store did not answer")
			}
		}
		took := l.upTo(50 * time.Millisecond)
		if l.chance(l.faulty) {
			took = l.upTo(4 * beat)
		}
		l.after(took, func() { l.tell(func() { delete(l.chores, c); l.Finish(c, events, err) }) })
	})
}

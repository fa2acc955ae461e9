package sim

import (
	"errors"
	"slices"
	"time"

	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

// A leader is the coordinator's loop around the real scheduler.
type leader struct {
	*sched.Scheduler
	jobs   *job.Table
	taken  []*task.Report // since the last trim
	doomed bool           // dies in the middle of its next write
	frozen time.Time
}

// lead starts a coordinator from the journal.
func (w *world) lead() {
	w.cfg.Epoch++
	l := &leader{jobs: w.replay()}
	l.Scheduler = sched.New(w.cfg, l.jobs, w.now)
	w.leader = l
	w.trace("a leader begins")
	clear(w.lanes)
	for _, r := range w.reports {
		w.deliverReport(r)
	}
	for _, k := range w.workers {
		w.post(k.heartbeat)
	}
	var tick func()
	tick = func() {
		w.tell(l, func() {
			w.reports = slices.DeleteFunc(w.reports, func(r *task.Report) bool { return slices.Contains(l.taken, r) })
			l.taken = nil
			l.Tick()
			w.after(beat/sched.TicksPerBeat, tick)
		})
	}
	tick()
}

// tell gives a leader one input, if it still leads, and carries out the effects.
func (w *world) tell(l *leader, input func()) {
	if l == nil || l != w.leader {
		return
	}
	if w.now.Before(l.frozen) {
		w.after(l.frozen.Sub(w.now)+w.upTo(time.Millisecond), func() { w.tell(l, input) })
		return
	}
	began := time.Now()
	l.SetTime(w.now)
	input()
	effects := l.Flush()
	w.thinking += time.Since(began)

	records := effects.Records
	if onlyStarts(records) {
		w.startWrites++
	}
	dies := l.doomed && len(records) > 0
	if dies {
		records = records[:w.rand.IntN(len(records)+1)]
	}
	for _, r := range records {
		if !w.forget {
			w.journal = append(w.journal, entry{r.Job, job.Records([]job.Event{r.Event})[0]})
		}
	}
	if dies {
		w.depose()
		return
	}
	for _, id := range effects.Changed {
		w.jobs[id].check(l.jobs.Get(id))
	}
	w.act(l, &effects)
}

func (w *world) depose() {
	w.trace("the leader dies")
	w.leader = nil
	w.after(w.upTo(8*beat), w.lead)
}

func (w *world) act(l *leader, effects *sched.Effects) {
	for _, t := range effects.Withdraw {
		w.post(func() {
			w.lanes[t.Lane] = slices.DeleteFunc(w.lanes[t.Lane], func(m *message) bool { return m.Task.Ticket == t.Number })
		})
	}
	for _, m := range effects.Mend {
		w.post(func() { w.mend(m) })
	}
	for _, p := range effects.Publish {
		id := p.Task.ID
		w.trace("publish %s to %q", id, p.Lane)
		w.require(l.jobs.Get(id.Job).Open(id) != nil, "task %s was published, and needs no work", id)
		w.post(func() {
			w.lanes[p.Lane] = append(w.lanes[p.Lane], &message{Publication: p})
			w.dispatch(p.Lane)
		})
	}
	for _, o := range effects.Orders {
		if k := w.byID[o.Worker]; k != nil {
			w.post(func() { k.obey(o.Order) })
		}
	}
	for _, staged := range effects.Discard {
		w.post(func() { delete(w.objects, staged.Key) })
	}
	for _, c := range effects.Chores {
		w.after(w.upTo(50*time.Millisecond), func() {
			if l != w.leader {
				return
			}
			if w.dark() {
				w.tell(l, func() { l.Stall(&c, errDark, 0) })
				return
			}
			events, err := w.jobs[c.Job].perform(&c), error(nil)
			if w.chance(w.faulty) { // the work is done, and its answer lost
				err = errors.New("a store did not answer")
			}
			w.after(w.upTo(50*time.Millisecond), func() { w.tell(l, func() { l.Finish(&c, events, err, false) }) })
		})
	}
}

func (w *world) deliverReport(r *task.Report) {
	if w.deaf {
		return
	}
	l := w.leader
	w.assure(func() {
		w.tell(l, func() {
			w.trace("report %s %s by %s", r.Attempt.Task, r.Outcome, r.Attempt.ID)
			l.Report(r)
			l.taken = append(l.taken, r)
		})
	})
}

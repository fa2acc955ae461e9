package sim

import (
	"slices"
	"time"

	"example.com/drover/coordinator/internal/lead"
	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

// A message is a task in a lane. As in JetStream, it comes again unless it is
// acked, and anyone's ack removes it.
type message struct {
	sched.Publication
	due time.Time // zero until it is delivered
}

type worker struct {
	*world
	id, host, lane string
	slots, fits    int       // fits is how many tasks its memory holds
	asking         time.Time // since when
	pace           float64   // how many times as long its tasks take
	broken         bool      // fails everything
	cutOff         bool      // reaches no storage
	dead, draining bool
	frozen, rests  time.Time
	running        []*attempt
	broadcasts     []task.StageID
}

type attempt struct {
	task.Attempt
	message *message
	began   time.Time
}

// key names what the attempt stores.
func (a *attempt) key() string { return "jobs/20270101-000000-000000000/work/" + a.ID }

func (w *world) hire(host string, slots int) *worker {
	k := &worker{world: w, id: w.name("w"), host: host, slots: slots, fits: slots, pace: 1}
	if _, hasStore := w.cfg.Racks[host]; hasStore {
		k.lane = host
	}
	w.workers, w.byLane[k.lane], w.byID[k.id] = append(w.workers, k), append(w.byLane[k.lane], k), k
	var pulse func()
	pulse = k.awake(func() {
		k.heartbeat()
		for _, a := range k.running {
			a.message.due = w.now.Add(sched.AckBeats * beat)
		}
		w.dispatch(k.lane)
		w.after(beat, pulse)
	})
	pulse()
	return k
}

// awake returns an action that waits while the worker is paused, and is dropped if it dies.
func (k *worker) awake(do func()) (action func()) {
	return func() {
		if k.now.Before(k.frozen) {
			k.after(k.frozen.Sub(k.now), action)
		} else if !k.dead {
			do()
		}
	}
}

func (k *worker) heartbeat() {
	if k.dead || k.now.Before(k.frozen) {
		return
	}
	b := task.Heartbeat{Worker: k.id, Host: k.host, Lane: k.lane, Slots: k.slots, Draining: k.draining, Broadcasts: slices.Clone(k.broadcasts)}
	if !k.pulling() {
		k.asking = time.Time{}
	} else if k.asking.IsZero() {
		k.asking = k.now
	} else {
		b.Asking = k.now.Sub(k.asking)
	}
	for _, a := range k.running {
		b.Running = append(b.Running, a.Attempt)
	}
	if b.Gone = k.draining && len(k.running) == 0; b.Gone {
		k.die()
	}
	k.broadcast(lead.Message{Heartbeat: &b})
}

func (k *worker) die() {
	k.trace("%s ends", k.id)
	k.dead = true
	isK := func(other *worker) bool { return other == k }
	k.workers, k.byLane[k.lane] = slices.DeleteFunc(k.workers, isK), slices.DeleteFunc(k.byLane[k.lane], isK)
}

func (k *worker) pulling() bool {
	alone := slices.ContainsFunc(k.running, func(a *attempt) bool { return a.Alone })
	return len(k.running) < k.fits && !alone && !k.draining && !k.now.Before(k.frozen) && !k.now.Before(k.rests)
}

// dispatch hands a lane's messages to workers with free slots.
func (w *world) dispatch(lane string) {
	for _, m := range slices.Clone(w.lanes[lane]) {
		if w.now.Before(m.due) || !w.delivers(lane) {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(w.byLane[lane]), func(k *worker) bool { return !k.pulling() })
		if len(free) == 0 {
			return
		}
		pick(w, free).start(m)
	}
}

func (k *worker) start(m *message) {
	t := &m.Task
	m.due = k.now.Add(sched.AckBeats * beat)
	a := &attempt{task.Attempt{ID: k.name("a"), Task: t.ID, Posting: t.Posting, Worker: k.id, Host: k.host, Alone: t.Alone}, m, k.now}
	k.running, k.asking = append(k.running, a), time.Time{}
	k.starts++
	k.trace("%s starts %s as %s", k.id, t.ID, a.ID)
	k.broadcast(lead.Message{Started: &a.Attempt})
	job := k.jobs[t.ID.Job]
	job.started()
	took := time.Duration(k.pace * float64(job.taskTime+job.long[t.ID.Index]+k.upTo(job.jitter+1)))
	if k.broken {
		took = time.Millisecond
	}
	var end func()
	end = k.awake(func() {
		switch {
		case !slices.Contains(k.running, a):
		case a.Alone && k.running[0] != a: // it has had to wait for the others
			k.after(took+beat, end)
		case k.broken:
			k.finish(a, task.Report{Outcome: task.Failed, Error: "this worker is broken"})
		case job.poison == t.ID:
			k.die()
			k.after(beat, func() { k.hire(k.host, k.slots) })
		default:
			k.finish(a, job.execute(a))
		}
	})
	k.after(took, end)
}

// finish stores the report, and then acks.
func (k *worker) finish(a *attempt, r task.Report) {
	k.running = slices.DeleteFunc(k.running, func(other *attempt) bool { return other == a })
	r.Attempt, r.Took = a.Attempt, k.now.Sub(a.began)
	k.assure(func() { k.store(&r) })
	a.message.due = k.now.Add(sched.AckBeats * beat)
	k.post(func() {
		k.lanes[k.lane] = slices.DeleteFunc(k.lanes[k.lane], func(m *message) bool { return m == a.message })
	})
	k.dispatch(k.lane)
}

func (k *worker) obey(o task.Order) {
	k.awake(func() {
		k.broadcasts = slices.DeleteFunc(k.broadcasts, func(id task.StageID) bool { return slices.Contains(o.Over, id) })
		if o.Rest > 0 {
			k.rests = k.now.Add(o.Rest)
		}
		for _, a := range slices.Clone(k.running) {
			if slices.Contains(o.Cancel, a.ID) {
				k.finish(a, task.Report{Outcome: task.Returned})
			}
		}
	})()
}

// drain is SIGTERM: what has not finished soon is handed back.
func (k *worker) drain() {
	k.draining = true
	k.heartbeat()
	k.after(k.upTo(2*beat), k.awake(func() {
		for len(k.running) > 0 {
			k.finish(k.running[0], task.Report{Outcome: task.Returned})
		}
		k.heartbeat()
	}))
}

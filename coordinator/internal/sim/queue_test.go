package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/sched"
)

// breaks is what is wrong with the queue. Only a mend ends a jam.
type breaks struct {
	jammed    map[string]bool // lanes
	allJammed bool
	cutLanes  map[string]bool // that no mend helps
	deaf      bool            // reports are stored, and not delivered
	mends     []sched.Mend
}

func (w *world) delivers(lane string) bool {
	return !w.allJammed && !w.jammed[lane] && !w.cutLanes[lane]
}

func (w *world) mend(m sched.Mend) {
	w.trace("mend %+v", m)
	w.mends = append(w.mends, m)
	if delete(w.jammed, m.Lane); m.All {
		w.allJammed = false
		clear(w.jammed)
		clear(w.lanes)
	}
}

func (m *model) awaits(t *testing.T, what string) {
	t.Helper()
	if !m.runUntil(time.Minute, func() bool { return strings.Contains(m.status().Waiting, what) }) {
		t.Errorf("the job does not say %q: %+v", what, m.status())
	}
}

func TestJammedLanesAreMendedHoweverManyTheyAre(t *testing.T) {
	for _, hosts := range []int{1, 3, 100} {
		w := calm(1, hosts, 1)
		w.allJammed = true
		m := w.submit(mapJob(), model{splits: 2, taskTime: beat})
		m.awaits(t, "delivers no tasks")
		if status, took := m.finish(t); status.State != api.Succeeded || took > time.Minute {
			t.Errorf("%d hosts: %s after %v", hosts, status.State, took)
		}
	}
}

func TestALaneBeyondMendingHoldsUpNoJobAndHarmsNoOtherLane(t *testing.T) {
	w := calm(1, 3, 1)
	w.cutLanes = map[string]bool{"h0": true}
	if status, took := w.submit(mapJob(), model{splits: 200, taskTime: beat}).finish(t); status.Tasks.Attempts != 200 || took > 120*beat {
		t.Errorf("%+v after %v", status.Tasks, took)
	}
	for _, m := range w.mends {
		if m != (sched.Mend{Lane: "h0"}) {
			t.Errorf("mended %+v", m)
		}
	}
}

// A worker whose tasks take all its memory has idle slots, and asks for nothing.
func TestALaneWhoseWorkersAreBusyIsNotMended(t *testing.T) {
	w := calm(1, 1, 4)
	w.workers[0].fits = 1
	if w.submit(mapJob(), model{splits: 4, taskTime: time.Minute}).finish(t); len(w.mends) > 0 {
		t.Errorf("mended %+v", w.mends)
	}
}

func TestLostReportsAreNamedAndAtLastFailTheJob(t *testing.T) {
	for length, want := range map[time.Duration]api.State{time.Minute: api.Succeeded, time.Hour: api.Failed} {
		w := calm(1, 3, 1)
		w.deaf = true
		w.after(length, func() { w.deaf = false })
		m := w.submit(mapJob(), model{splits: 3, taskTime: beat})
		m.awaits(t, "for the queue: it has lost the report of task")
		if status, _ := m.finish(t); status.State != want || want == api.Failed && !strings.Contains(status.Error, "the queue lost the report") {
			t.Errorf("for %v: %s, %q", length, status.State, status.Error)
		}
	}
}

func TestEachAttemptCountsOnce(t *testing.T) {
	for name, fault := range map[string]func(*world){
		"a takeover": (*world).depose,
		"a restart of everything": func(w *world) {
			w.depose()
			for _, host := range w.hosts {
				w.byLane[host][0].die()
				w.hire(host, 2)
			}
		},
		"a worker is taken for dead": func(w *world) { w.workers[0].frozen = w.now.Add(10 * beat) },
		"a backup wins":              func(w *world) { w.workers[0].pace = 10 },
	} {
		for seed := range uint64(20) {
			w := calm(seed, 3, 2)
			w.forget = false
			m := w.submit(mapJob(), model{splits: 18, taskTime: 4 * beat})
			w.runFor(6 * beat)
			fault(w)
			m.finish(t)
			w.runFor(10 * beat)
			if counted := w.durable.Get(m.id).Status().Tasks.Attempts; counted != w.starts {
				t.Errorf("%s, seed %d: %d attempts began, and %d count", name, seed, w.starts, counted)
			}
		}
	}
}

func TestStartsAddFewWrites(t *testing.T) {
	w := calm(1, 3, 2)
	_, took := w.submit(mapJob(), model{splits: 3000, taskTime: 10 * time.Millisecond}).finish(t)
	if most := int((took + beat) * sched.TicksPerBeat / beat); w.startWrites > most+1 {
		t.Errorf("%d writes for starts alone in %v", w.startWrites, took)
	}
}

// onlyStarts reports whether a write is made for the sake of starts.
func onlyStarts(records []sched.Record) bool {
	return len(records) > 0 && !slices.ContainsFunc(records, func(r sched.Record) bool { return r.Event.Begun == nil })
}

package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
)

var (
	oneSeed = flag.Int("seed", -1, "run only this seed, with a trace")
	seeds   = flag.Int("seeds", 1000, "how many seeds to run")
	merging = flag.Float64("merging", 0.4, "the share of the jobs that get merge stages")
)

func TestSeeds(t *testing.T) {
	for seed := range *seeds {
		if *oneSeed >= 0 {
			seed = *oneSeed
		}
		if _, broken := simulate(t, uint64(seed)); broken != "" {
			t.Fatalf("%s\nreplay with: go test ./coordinator/internal/sim -run Seeds -seed %d -v", broken, seed)
		}
		if *oneSeed >= 0 {
			return
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(10) {
		a, _ := simulate(t, seed)
		b, _ := simulate(t, seed)
		if len(a.entries) == 0 || !reflect.DeepEqual(a.entries, b.entries) {
			t.Errorf("seed %d wrote two different journals", seed)
		}
	}
}

// simulate runs jobs under faults, heals the cluster, and demands that they finish.
func simulate(t *testing.T, seed uint64) (w *world, broken violation) {
	w = newWorld(seed, 2+int(seed%3))
	if *oneSeed >= 0 {
		start := w.now
		w.trace = func(format string, args ...any) {
			t.Logf("%8.3f %s", w.now.Sub(start).Seconds(), fmt.Sprintf(format, args...))
		}
	}
	defer func() {
		r := recover()
		if broken, _ = r.(violation); r != nil && broken == "" {
			broken = violation(fmt.Sprintf("%v\n%s", r, debug.Stack()))
		}
	}()
	w.lead()
	for _, host := range append(slices.Clone(w.hosts), "storeless") {
		w.hire(host, 1+w.rand.IntN(2))
	}
	w.faulty = pick(w, []float64{0, 0.01, 0.1})
	count := 1 + w.rand.IntN(2)
	for range count {
		s := pick(w, shapes())
		s.Priority = w.rand.IntN(3)
		w.after(w.upTo(4*beat), func() {
			m := model{
				splits: w.rand.IntN(7), reducers: 1 + w.rand.IntN(4), records: 4, random: w.chance(0.6),
				taskTime: w.upTo(beat), jitter: w.upTo(3 * beat),
			}
			if w.chance(*merging) { // wide and quick, so that the faults meet merge stages
				m.costs, m.splits, m.reducers, m.jitter = eager, m.splits+6, m.reducers+3, m.jitter/3
			}
			w.submit(s, m)
		})
	}
	for range 3 + w.rand.IntN(10) {
		w.after(w.upTo(15*beat), w.strike)
	}
	w.runFor(16 * beat)
	w.heal()
	for _, id := range w.order {
		w.jobs[id].demandSuccess()
	}
	w.require(len(w.order) == count, "a job was never submitted")
	w.demandRest()
	return w, ""
}

// strike causes one fault.
func (w *world) strike() {
	if len(w.workers) == 0 {
		w.hire(pick(w, w.hosts), 1)
	}
	k, l, span := pick(w, w.workers), w.leader, w.upTo(12*beat)
	fault := pick(w, []string{
		"kill", "kill", "pause", "drain", "slow", "break", "store dies", "store dies", "store pauses", "outage",
		"depose", "depose in a write", "pause leader", "lease lost", "lease lost", "lanes lost", "reports lost", "cancel",
		"lane jams", "all lanes jam", "reports unread",
	})
	w.trace("FAULT %s (%s, %v)", fault, k.id, span)
	switch fault {
	case "kill", "drain":
		if fault == "kill" {
			k.die()
		} else {
			k.drain()
		}
		w.after(span, func() { w.hire(k.host, k.slots) })
	case "pause":
		k.frozen = w.now.Add(span)
	case "slow":
		k.pace = 10
	case "break":
		k.broken = true
	case "store dies", "store pauses":
		store := pick(w, w.hosts[1:]) // one is always left to write to
		w.down[store] = true
		w.after(span, func() { w.down[store] = false })
		maps.DeleteFunc(w.objects, func(_ string, o *object) bool { return o.store == store && fault == "store dies" })
	case "outage":
		w.darkUntil = w.now.Add(span)
	case "lane jams":
		w.jammed[k.lane] = true
	case "all lanes jam":
		w.allJammed = true
	case "reports unread":
		w.deaf = true
		w.after(span, func() { w.deaf = false })
	case "lanes lost":
		clear(w.lanes)
	case "reports lost":
		w.reports = &reportStream{}
		fallthrough
	case "depose":
		if l != nil {
			w.depose()
		}
	case "depose in a write":
		if l != nil {
			l.doomed = true
		}
	case "pause leader", "lease lost":
		if l != nil {
			l.frozen = w.now.Add(span)
		}
		if l != nil && fault == "lease lost" { // it wakes, and goes on until it notices
			w.elect(l, newStandby())
			w.after(span+w.upTo(2*beat), l.stop)
		}
	case "cancel":
		if len(w.order) > 0 {
			id := pick(w, w.order)
			w.ask(id, func(l *leader, j *job.Job) {
				if j != nil {
					_ = l.Sched.Cancel(j) // refused once it commits
				}
			}, func() {})
			w.after(span, func() { w.resume(id) })
		}
	}
}

func (w *world) resume(id string) {
	w.ask(id, func(l *leader, j *job.Job) {
		if j != nil {
			_ = l.Sched.Resume(j) // refused unless there is work left
		}
	}, func() {})
}

// heal ends the faults, and waits out those under way.
func (w *world) heal() {
	w.trace("HEAL")
	w.faulty = 0
	for _, k := range w.workers {
		k.broken, k.pace = false, 1
	}
	w.runUntil(21*beat, w.allEnded)
	w.require(w.runUntil(time.Minute, func() bool { return w.leader != nil }), "nobody leads")
	w.leader.doomed = false
}

func (w *world) allEnded() bool {
	return !slices.ContainsFunc(w.order, func(id string) bool { return !w.jobs[id].ended() })
}

// demandSuccess allows a job to have failed under the faults, but not to hang, nor to fail for long.
func (m *model) demandSuccess() {
	for try := 0; ; try++ {
		m.require(m.runUntil(10*time.Minute, m.ended), "%s hangs: %+v", m.id, m.status())
		status := m.status()
		if status.State == api.Succeeded {
			break
		}
		m.require(try < 2, "%s keeps failing: %s", m.id, status.Error)
		m.runFor(m.upTo(beat))
		m.resume(m.id)
		m.runUntil(time.Minute, func() bool { return !m.ended() })
	}
	j := m.leader.Jobs.Get(m.id)
	for s := range j.Stages {
		m.require(s.Complete() && (s.Merge || s.Counters["records"] == int64(m.splits*m.records)), "stage %d of %s counts %v", s.Number, m.id, s.Counters)
	}
	for i, s := range j.Spec.Steps {
		_, committed := m.committed[i]
		m.require(committed == (s.Output != ""), "%s succeeded, and step %d was not committed", m.id, i)
	}
}

// demandRest checks what is left once every job has ended.
func (w *world) demandRest() {
	w.runFor(beat)
	w.require(w.runUntil(time.Minute, w.allEnded), "the leader never comes to rest")
	queue := w.leader.Sched.Cluster().Queue
	w.require(queue.Jobs == 0 && queue.Waiting == 0 && queue.Running == 0, "with no job, the queue is %+v", queue)
	replayed := w.durable
	for _, id := range w.order {
		for _, parts := range w.jobs[id].committed {
			for _, key := range parts {
				w.require(w.objects[key] != nil, "%s was discarded after its commit", key)
			}
		}
		w.require(len(replayed.Get(id).Begun) == 0, "%s has ended, and not its attempts %v", id, replayed.Get(id).Begun)
		live, again := settled(w.leader.Jobs.Get(id)), settled(replayed.Get(id))
		w.require(reflect.DeepEqual(live, again), "the journal gives\n%+v, not\n%+v", again, live)
	}
}

func settled(j *job.Job) api.Job {
	status := j.Status()
	status.Started = time.Time{} // the journal has it only from attempts that ended
	return status
}

// The simulator is worth only as much as the faults that it finds. This plants
// some in the scheduler and the loop, and runs the seeds against each.
func TestPlantedFaultsAreCaught(t *testing.T) {
	for _, fault := range []struct{ name, file, sound, planted, symptom string }{
		{"a second attempt's result is accepted", "../job/job.go", " || s.IsDone(id.Index) {", " {", "results"},
		{"a rerun that differs voids nothing", "../job/job.go", "j.void(s)", "_ = j.void", "not each record once"},
		{"a rerun that differs voids along only some edges", "../job/frame.go", "range g.Waits(c.Index) {", "range g.Waits(c.Index)[:len(g.Waits(c.Index))/2] {", "not each record once"},
		{"a plan is grown from sizes counted twice", "../job/stage.go", " && s.tasks[i].result == nil {", " {", "has the sizes"},
		{"a merged run outlasts a rerun that differs", "../job/job.go", "if !slices.ContainsFunc(later.After,", "if later.Merge && later.From[0] == s.Number || !slices.ContainsFunc(later.After,", "merged from another result"},
		{"a jammed lane is not mended", "../../sched/jam.go", "All: s.jam.count >= mendAllAfter", "All: false", "hangs"},
		{"a winner that reports twice is discarded", "../../sched/report.go", ".Attempt == report.Attempt.ID", `.Attempt == "-"`, "discarded"},
		{"a batch is released before its writes", "../lead/loop.go", "case len(l.writes) > 0:", "case len(l.writes) > 0 && !l.held:", "the journal has"},
		{"a new leader does not fence the last", "../lead/standby.go", "l.writes = append(l.writes, Write{})", "", "deposed leader has written"},
		{"a deposed leader discards files", "../lead/loop.go", "len(b.Discard) > 0", "false", "discarded"},
	} {
		file, _ := filepath.Abs(fault.file)
		source, err := os.ReadFile(file)
		if err != nil || strings.Count(string(source), fault.sound) != 1 {
			t.Fatalf("%s does not hold %q once (%v)", file, fault.sound, err)
		}
		planted, overlay := filepath.Join(t.TempDir(), "planted.go"), filepath.Join(t.TempDir(), "overlay.json")
		replace, _ := json.Marshal(map[string]any{"Replace": map[string]string{file: planted}})
		for name, text := range map[string]string{planted: strings.Replace(string(source), fault.sound, fault.planted, 1), overlay: string(replace)} {
			if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		merging := "0" // which would give the other faults other symptoms
		if strings.Contains(fault.name, "merged") {
			merging = "1"
		}
		// It stops at the first seed that finds the fault, which any change to the model moves.
		out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-run", "^TestSeeds$", ".", "-seeds", "5000", "-merging", merging).CombinedOutput()
		if !strings.Contains(string(out), fault.symptom) || !strings.Contains(string(out), "replay with") {
			t.Errorf("not caught: %s\n%s", fault.name, out)
		}
		t.Logf("%s: %s", fault.name, regexp.MustCompile(`-seed \d+`).Find(out))
	}
}

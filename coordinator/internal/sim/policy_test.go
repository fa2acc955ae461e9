package sim

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/runtime/task"
)

// calm returns a cluster with no faults and a worker on each host.
func calm(seed uint64, hosts, slots int) *world {
	w := newWorld(seed, hosts)
	w.forget = true
	w.lead()
	for _, host := range w.hosts {
		w.hire(host, slots)
	}
	w.runFor(beat / 2)
	return w
}

func mapJob() api.Spec { return single(step("", mapOnly, "/out", "/in")) }

// finish returns the status of a job at its end, and how long that took from now.
func (m *model) finish(t testing.TB) (api.Job, time.Duration) {
	t.Helper()
	start := m.now
	if !m.runUntil(24*time.Hour, m.ended) {
		t.Fatalf("the job hangs: %+v", m.status())
	}
	return m.status(), m.now.Sub(start)
}

func TestMapsRunWhereTheirBlocksAre(t *testing.T) {
	for seed := range uint64(10) {
		status, _ := calm(seed, 6, 2).submit(mapJob(), model{splits: 200, taskTime: beat, jitter: beat}).finish(t)
		if l := status.Locality; l.Host < 194 || l.Host+l.Rack+l.Remote != 200 {
			t.Errorf("seed %d: %+v", seed, l)
		}
	}
}

func TestWorkersWithoutStoresHelpAtOnce(t *testing.T) {
	w := calm(1, 3, 1)
	for range 9 {
		w.hire("storeless", 1)
	}
	if _, took := w.submit(mapJob(), model{splits: 120, taskTime: beat}).finish(t); took > 12*beat {
		t.Errorf("120 tasks of a second on 12 slots took %v", took)
	}
}

func TestBackupsHideASlowWorker(t *testing.T) {
	run := func(pace float64, noBackups bool) (api.Job, time.Duration) {
		w, s := calm(1, 6, 1), mapJob()
		w.workers[0].pace, s.NoBackups = pace, noBackups
		return w.submit(s, model{splits: 120, taskTime: beat}).finish(t)
	}
	clean, even := run(1, false)
	backed, slow := run(10, false)
	_, slowest := run(10, true)
	if clean.Tasks.Speculative != 0 || backed.Tasks.Speculative == 0 || slow > even*13/10 || slowest <= slow {
		t.Errorf("none slow: %v, %+v; one slow: %v, %+v; without backups: %v", even, clean.Tasks, slow, backed.Tasks, slowest)
	}
}

func TestLanesCoverTheRoundTripsOfShortTasksOnly(t *testing.T) {
	run := func(splits int, taskTime time.Duration) (took time.Duration, ahead int) {
		w := calm(1, 3, 2)
		w.latency = 100 * time.Millisecond
		m, start := w.submit(mapJob(), model{splits: splits, taskTime: taskTime}), w.now
		w.runUntil(time.Hour, func() bool {
			for _, message := range w.lanes["h0"] {
				ahead = max(ahead, message.Task.Ahead)
			}
			return m.ended()
		})
		return w.now.Sub(start), ahead
	}
	// Their slots are busy for 2 seconds. A round trip for each would add 20.
	if took, ahead := run(600, 20*time.Millisecond); took > 4*beat || ahead < 8 {
		t.Errorf("short tasks took %v, with %d ahead", took, ahead)
	}
	if _, ahead := run(60, beat); ahead > 0 {
		t.Errorf("long tasks were %d ahead", ahead)
	}
}

func TestNoTaskWaitsBehindALongOneWhileASlotIsFree(t *testing.T) {
	const hour = 3600 * beat
	for seed := range uint64(20) {
		w, s := calm(seed, 3, 1), mapJob()
		w.latency, s.NoBackups = 100*time.Millisecond, true
		long := map[int]time.Duration{20 + int(seed%4): hour, 24 + int(seed%5): hour, 29: hour}
		m := w.submit(s, model{splits: 30, taskTime: 20 * time.Millisecond, long: long})
		if _, took := m.finish(t); took > hour+10*beat {
			t.Errorf("seed %d: three tasks of an hour took %v on three slots", seed, took)
		}
	}
}

func TestJobsShareByPriority(t *testing.T) {
	for priority, want := range map[int]float64{0: 1, 1: 2, 2: 4} {
		w, s := calm(1, 5, 6), mapJob()
		s.Priority = priority
		long := model{splits: 5000, taskTime: beat, jitter: beat}
		plain, favoured := w.submit(mapJob(), long), w.submit(s, long)
		w.runFor(100 * beat)
		if got := float64(favoured.starts) / float64(plain.starts); got < 0.85*want || got > 1.15*want {
			t.Errorf("priority %d started %.2f times as many tasks, want %v", priority, got, want)
		}
	}
}

func TestASmallJobOvertakesABacklog(t *testing.T) {
	w := calm(1, 3, 2)
	big := w.submit(mapJob(), model{splits: 20_000, taskTime: beat, jitter: beat})
	w.runFor(10 * beat)
	before := big.starts
	small := w.submit(mapJob(), model{splits: 1, taskTime: beat})
	w.runUntil(time.Hour, func() bool { return small.starts > 0 })
	if ahead, window := big.starts-before, 3*3; ahead > window {
		t.Errorf("%d tasks went first; the lanes hold %d", ahead, window)
	}
}

func TestWorkersKeepBroadcastsOnlyForStagesUnderWay(t *testing.T) {
	w := calm(1, 1, 1)
	w.submit(single(step("", mapReduce, "/out", "/in")), model{splits: 2, reducers: 2, records: 1, taskTime: time.Minute})
	k := w.workers[0]
	w.runFor(10 * beat)
	for range 2 { // the maps, then the reducers
		stage := k.running[0].Task.StageID()
		k.broadcasts = append(k.broadcasts, stage, task.StageID{Job: "unknown"}, task.StageID{Job: stage.Job, Stage: 99})
		if w.runFor(time.Minute); !slices.Equal(k.broadcasts, []task.StageID{stage}) {
			t.Fatalf("in stage %v the worker keeps %v", stage, k.broadcasts)
		}
		w.runFor(time.Minute)
	}
	if w.runFor(10 * beat); len(k.broadcasts) > 0 {
		t.Errorf("after the job the worker keeps %v", k.broadcasts)
	}
}

func TestADeadWorkersTaskMovesWithinTenSeconds(t *testing.T) {
	w := calm(1, 3, 1)
	m := w.submit(mapJob(), model{splits: 1, taskTime: time.Minute})
	w.runFor(10 * beat)
	for _, k := range w.workers {
		if len(k.running) > 0 {
			k.die()
			break
		}
	}
	if !w.runUntil(10*time.Second, func() bool { return m.starts == 2 }) {
		t.Error("the task has not started again")
	}
}

func TestABrokenWorkerIsSetAside(t *testing.T) {
	for seed := range uint64(20) {
		w := calm(seed, 3, 1)
		w.workers[0].broken = true
		w.hire("storeless", 2).broken = true
		status, _ := w.submit(mapJob(), model{splits: 60, taskTime: 3 * beat}).finish(t)
		if status.State != api.Succeeded || status.Tasks.Attempts > 90 {
			t.Errorf("seed %d: %s %s, %+v", seed, status.State, status.Error, status.Tasks)
		}
	}
}

func TestAJobThatFailsEverywhereUsesItsAttempts(t *testing.T) {
	w := calm(1, 3, 1)
	for _, k := range w.workers {
		k.broken = true
	}
	status, took := w.submit(mapJob(), model{splits: 1}).finish(t)
	if status.State != api.Failed || status.Tasks.Attempts != 4 || !strings.Contains(status.Error, "failed 4 times: this worker is broken") || took < beat {
		t.Errorf("after %v: %+v", took, status)
	}
}

func TestATaskThatKillsWorkersFailsOnlyItsJob(t *testing.T) {
	w := calm(1, 3, 2)
	innocent := w.submit(mapJob(), model{splits: 100, taskTime: 2 * beat})
	guilty := w.submit(mapJob(), model{splits: 5, taskTime: beat})
	guilty.poison = task.ID{Job: guilty.id, Index: 3}
	status, took := guilty.finish(t)
	if status.State != api.Failed || !strings.Contains(status.Error, "dfs:///in/file-3") || took > time.Minute {
		t.Errorf("after %v: %s %q", took, status.State, status.Error)
	}
	if status, _ := innocent.finish(t); status.State != api.Succeeded {
		t.Errorf("the other job: %s %q", status.State, status.Error)
	}
}

func TestAJobWithNoWorkersSaysSo(t *testing.T) {
	w := newWorld(1, 3)
	w.lead()
	m := w.submit(mapJob(), model{splits: 5, taskTime: beat})
	w.runFor(time.Minute)
	if status, queue := m.status(), w.leader.Sched.Cluster().Queue; !strings.Contains(status.Waiting, "worker") || queue.Waiting != 5 {
		t.Errorf("%q, %+v", status.Waiting, queue)
	}
}

func TestANewLeaderRepeatsNothing(t *testing.T) {
	for seed := range uint64(20) {
		w := calm(seed, 3, 2)
		w.forget = false
		m := w.submit(single(step("", mapReduce, "/out", "/in")), model{splits: 30, reducers: 4, records: 2, taskTime: 2 * beat})
		w.runFor(w.upTo(12 * beat))
		w.depose()
		if status, _ := m.finish(t); status.State != api.Succeeded || m.starts != 34 {
			t.Errorf("seed %d: %s after %d attempts at 34 tasks", seed, status.State, m.starts)
		}
	}
}

// BenchmarkScale gives the loop's cost for each task, and the heap, as a
// simulated cluster grows. Run it with -benchtime 1x.
func BenchmarkScale(b *testing.B) {
	for _, hosts := range []int{10, 100, 1000} {
		b.Run(fmt.Sprintf("hosts=%d,tasks=%d", hosts, 1000*hosts), func(b *testing.B) {
			for b.Loop() {
				w := calm(1, hosts, 8)
				m := w.submit(mapJob(), model{splits: 1000 * hosts, taskTime: 5 * beat, jitter: 5 * beat})
				status, _ := m.finish(b)
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(w.thinking.Microseconds())/float64(status.Tasks.Done), "µs/task")
				b.ReportMetric(100*float64(status.Locality.Host)/float64(status.Tasks.Done), "%local")
				b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB-peak")
			}
		})
	}
}

package sim

import (
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/coordinator/sched"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// eager costs have whatever can be merged merged.
var eager = plan.Costs{Request: 1 << 20, Stage: -1000}

// A fetcher returns a task's run, or nil if that is lost.
type fetcher func(task.ID, task.Run) *object

// join is the work of a merge task. Now and then its store is full.
func (m *model) join(a *attempt, fetch fetcher) task.Report {
	t, o := &a.message.Task, &object{store: a.Host}
	report, bytes := task.Report{Outcome: task.Succeeded, Counters: map[string]int64{"tasks": 1}}, int64(0)
	for _, h := range t.Merge.Runs {
		if bytes += h.Run.Size; m.records == 0 {
			continue
		}
		run := fetch(task.ID{Job: t.ID.Job, Stage: t.Merge.Stage, Index: h.Task}, h.Run)
		if run == nil {
			return report
		}
		o.joined = append(o.joined, run)
	}
	if !m.chance(m.faulty) {
		m.objects[a.key()], report.Output = o, m.store(t.Stage, a.key(), o, bytes)
	}
	return report
}

// open returns the runs of some makers, in their order, from wherever a task is told that they are.
func (m *model) open(reader task.ID, in job.Input, makers mr.Range, fetch fetcher) []*object {
	runs, held := make([]*object, in.Shared.Tasks), 0
	for _, h := range in.Holdings() {
		if h.Makers == nil {
			if held++; makers.From <= h.Task && h.Task < makers.To {
				runs[h.Task] = fetch(task.ID{Job: reader.Job, Stage: in.Number, Index: h.Task}, h.Run)
			}
			continue
		}
		held += len(h.Makers)
		merged := fetch(task.ID{Job: reader.Job, Stage: in.Merged.Number, Index: h.Task}, h.Run)
		for k := 0; merged != nil && k < len(h.Makers); k++ {
			i := h.Makers[k]
			runs[i] = merged.joined[k]
			m.require(digestOf(runs[i]) == in.Result(i).Output.Digest, "task %s reads a run that was merged from another result of task %d", reader, i)
		}
	}
	m.require(held == len(runs), "task %s is given the runs of %d tasks, not %d", reader, held, len(runs))
	return slices.DeleteFunc(runs[makers.From:makers.To], func(o *object) bool { return o == nil })
}

// traffic counts a job's requests for runs, as workers would make them.
type traffic struct {
	reads, writes, merges int64
	perReader             map[job.Input]int64
}

// partBytes is the size of the parts in which a large object is sent.
const partBytes = 8 << 20

// wrote counts a run that is even over its partitions, and says how those are to be found.
func (c *traffic) wrote(stage *task.Stage, run *task.Run) {
	if c.writes++; run.Size > partBytes {
		c.writes += (run.Size+partBytes-1)/partBytes + 1
	}
	if n := stage.Partitions; n > 0 && n*len(task.PackSizes([]int64{run.Size/int64(n) + 1})) > stage.Inline {
		run.Table = n
	}
}

// count counts the reads of a task.
func (c *traffic) count(p *sched.Publication) {
	if merge := p.Task.Merge; merge != nil {
		c.reads, c.merges = c.reads+int64(len(merge.Runs)), c.merges+1
	}
	for _, in := range p.From {
		if _, known := c.perReader[in]; !known {
			c.perReader = map[job.Input]int64{}
			for _, h := range in.Holdings() {
				c.perReader[in] += int64(1 + min(h.Run.Table, 1))
			}
		}
		c.reads += c.perReader[in]
	}
}

// sorting returns the requests of a sort, on hosts of 8 slots.
func sorting(t testing.TB, hosts, splits, reducers int, splitBytes int64) traffic {
	m := calm(1, hosts, 8).submit(single(step("", mapReduce, "/out", "/in")), model{
		splits: splits, reducers: reducers, bytes: splitBytes, costs: plan.ServerCosts, taskTime: 5 * beat, jitter: beat,
	})
	if status, _ := m.finish(t); status.State != api.Succeeded {
		t.Fatalf("%+v", status)
	}
	return m.traffic
}

func TestRunsAreMergedOnlyWhereThatPays(t *testing.T) {
	for name, c := range map[string]struct {
		hosts, splits, reducers int
		bytes, merges, reads    int64
	}{
		"few requests":           {3, 150, 8, 256 << 10, 0, 150 * 8},
		"large ranges":           {3, 400, 100, 64 << 20, 0, 400 * 100},
		"small ranges":           {3, 400, 100, 100 << 10, 3, 400 + 3*100},
		"more than a task opens": {3, 900, 100, 100 << 10, 6, 900 + 6*100},
		"enough for many slots":  {1, 256, 1024, 64 << 20, 4, 256 + 4*1024},
	} {
		if got := sorting(t, c.hosts, c.splits, c.reducers, c.bytes); got.merges != c.merges || got.reads != c.reads {
			t.Errorf("%s: %d merges and %d reads, want %d and %d", name, got.merges, got.reads, c.merges, c.reads)
		}
	}
}

func TestALostMergedRunIsTracedToItsMakers(t *testing.T) {
	for name, c := range map[string]struct {
		lose func(*object) bool
		maps bool // run again
	}{
		"the merged run": {func(o *object) bool { return o.store == "h1" && o.joined != nil }, false},
		"its store":      {func(o *object) bool { return o.store == "h1" }, true},
	} {
		w := calm(1, 3, 2)
		w.forget = false
		m := w.submit(single(step("", mapReduce, "/out", "/in")), model{splits: 30, reducers: 12, records: 12, costs: eager, taskTime: 2 * beat})
		w.runUntil(time.Hour, func() bool { s := m.status().Stages; return len(s) == 3 && s[2].Done > 0 })
		var want int // attempts at maps
		maps.DeleteFunc(w.objects, func(_ string, o *object) bool {
			if c.maps && c.lose(o) && o.joined == nil {
				want++
			}
			return c.lose(o)
		})
		w.depose()
		status, _ := m.finish(t)
		succeeded := map[int32]int{}
		for _, a := range w.leader.Jobs.Get(m.id).History {
			if a.Outcome.Value() == task.Succeeded {
				succeeded[a.Stage]++
			}
		}
		if status.State != api.Succeeded || c.maps == (want == 0) || succeeded[0] < 30+want || succeeded[0] > 30+2*want || succeeded[1] != 3+1 || succeeded[2] != 12 {
			t.Errorf("%s: %s; the stages' successes are %v, and %d runs of maps were lost", name, status.State, succeeded, want)
		}
	}
}

// BenchmarkSortOf100TB counts the requests for the runs of that sort on 1,000 hosts. Run it with -benchtime 1x.
func BenchmarkSortOf100TB(b *testing.B) {
	const splitBytes = 64 << 20
	for b.Loop() {
		c := sorting(b, 1000, 100_000_000_000_000/splitBytes+1, 4096, splitBytes)
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(c.merges), "merges")
		b.ReportMetric(float64(c.reads), "reads")
		b.ReportMetric(float64(c.writes), "writes")
		b.ReportMetric(float64(memory.Sys)/(1<<20), "MiB-peak")
	}
}

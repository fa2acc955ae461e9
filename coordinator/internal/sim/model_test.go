package sim

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	storage "example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// A model is a job whose tasks pass numbered records along. Whatever befalls
// it, each output must hold each record once.
type model struct {
	*world
	id               string
	splits, reducers int
	records          int  // of each split; 0 makes tasks that store nothing
	random           bool // partitions by chance, so that a rerun differs
	taskTime, jitter time.Duration
	long             map[int]time.Duration // what some tasks take besides, by index
	placed           [][]string            // the hosts of each split, if they are not left to chance
	poison           task.ID               // kills its worker
	costs            plan.Costs            // if set, merge stages are planned by these
	bytes            int64                 // of each split's run, if that matters

	severed func(host, store string) bool // if set, whether the one cannot read from the other

	traffic
	starts     int
	firstStart time.Time
	committed  map[int][]string        // the staged parts of each step, once its commit has begun
	grown      map[job.Position]string // the name of each stage that there has been
}

// An object is a run, or a staged part.
type object struct {
	store      string
	partitions [][]int
	joined     []*object // if it is a merged run
}

func step(name string, p mr.Plan, output string, inputs ...string) api.Step {
	return api.Step{Name: name, Function: "model", Code: &api.Code{Plan: api.PlanOf(&p)}, Input: inputs, Output: output}
}

func single(s api.Step) api.Spec { return api.Spec{Step: s} }

var (
	read      = mr.Stage{Name: "map", Read: &mr.Read{}}
	mapOnly   = mr.Plan{Stages: []mr.Stage{read}}
	mapReduce = mr.Plan{Stages: []mr.Stage{read, {Name: "reduce", From: []string{"map"}}}}
	sampled   = mr.Plan{Stages: []mr.Stage{
		{Name: "sample", Read: &mr.Read{Sample: true}}, {Name: "map", Read: &mr.Read{}, Side: []string{"sample"}}, {Name: "reduce", From: []string{"map"}},
	}}
	looped = mr.Plan{
		Stages: []mr.Stage{read, {Name: "round", From: []string{"map"}}, {Name: "end", From: []string{"round"}}},
		Loop:   &mr.Loop{Stage: "round", MaxRounds: 2},
	}
	perFile = mr.Plan{Stages: []mr.Stage{{Name: "convert", Read: &mr.Read{Documents: &mr.Documents{}}}}}
)

// shapes are the jobs to choose from.
func shapes() []api.Spec {
	repeated := step("", mapReduce, "/out", "/in")
	repeated.Repeat = &api.Repeat{Max: 2}
	regrown := api.Step{Function: grower.Name, Input: []string{"/in"}, Output: "/out", Repeat: repeated.Repeat}
	return []api.Spec{
		single(step("", diamond, "/out", "/in")), single(step("", rounds, "/out", "/in")), single(regrown),
		{Steps: []api.Step{{Name: "a", Function: grower.Name, Input: []string{"/in"}}, step("b", diamond, "/b", "a")}},
		single(step("", mapOnly, "/out", "/in")), single(step("", mapReduce, "/out", "/in")),
		single(step("", sampled, "/out", "/in")), single(step("", looped, "/out", "/in")),
		single(step("", perFile, "/out", "/in")), single(repeated),
		{Steps: []api.Step{step("a", mapReduce, "", "/in"), step("b", mapOnly, "/b", "a"), step("c", mapReduce, "/c", "a")}},
	}
}

func (w *world) submit(s api.Spec, m model) *model {
	checked, err := spec.Check(functions, s)
	w.require(err == nil, "bad spec: %v", err)
	m.world, m.id, m.committed, m.grown = w, w.name("job"), map[int][]string{}, map[job.Position]string{}
	w.jobs[m.id], w.order = &m, append(w.order, m.id)
	answered := false
	var try func() // as a client does, until it has an answer
	try = func() {
		if answered {
			return
		}
		w.ask(m.id, func(l *leader, j *job.Job) {
			if j == nil {
				l.Sched.Submit(m.id, job.Submission{Spec: checked.For(m.id)})
			}
		}, func() { answered = true })
		w.after(beat, try)
	}
	try()
	return &m
}

// status is zero while there is no leader that knows the job.
func (m *model) status() api.Job {
	if m.leader == nil || m.leader.Jobs.Get(m.id) == nil {
		return api.Job{}
	}
	return m.leader.Sched.Status(m.leader.Jobs.Get(m.id))
}

func (m *model) ended() bool {
	if m.leader == nil || m.leader.writing {
		return false
	}
	j := m.leader.Jobs.Get(m.id)
	return j != nil && j.Ended != 0
}

func (m *model) perform(c *job.Chore) []job.Event {
	m.trace("%s: %s", m.id, c.Kind)
	switch c.Kind {
	case job.Lay:
		setup, p, err := c.StepSpec().Plan(nil)
		m.require(err == nil, "bad plan: %v", err)
		maps.DeleteFunc(m.grown, func(at job.Position, _ string) bool { return at.Step == c.Step })
		return []job.Event{{Laid: &job.Layout{Step: c.Step, Setup: setup, Plan: job.PlanOf(p), Reducers: m.reducers}}}
	case job.Build:
		var events []job.Event
		if m.costs.Request > 0 {
			if events = plan.Merges(c, m.costs); len(events) > 0 && m.chance(m.faulty) { // a crash keeps the rest from the journal
				return events
			}
		}
		for i, one := range c.Builds() {
			if i == 0 || !m.chance(m.faulty) { // or else it is left for the next chore
				stage, tasks := plan.Describe(one), m.tasks(one)
				stage.Shared.Inline = plan.Inline(len(tasks))
				events = append(events, job.AddStage(stage, tasks)...)
			}
		}
		return events
	case job.Grow:
		return m.grow(c)
	case job.Publish:
		last := c.Stages[len(c.Stages)-1]
		return []job.Event{{Published: &job.Selection{Stage: last.Number, Tasks: last.Unpublished}}}
	case job.Commit:
		m.commit(c)
		return []job.Event{{Committed: &c.Step}}
	}
	return nil
}

func (m *model) tasks(c *job.Chore) (tasks []job.TaskSpec) {
	if c.Planned().Read == nil {
		return plan.Tasks(c)
	}
	if feed := c.Feeds[0]; feed != nil {
		for i := range feed.Shared.Tasks {
			tasks = append(tasks, job.TaskSpec{Source: &job.Source{Stage: feed.Number, Index: i}})
		}
		return tasks
	}
	for i := range m.splits {
		t := job.TaskSpec{
			Label: fmt.Sprintf("dfs:///in/file-%d", i), Bytes: 64 << 20,
			Split: task.Blob{Stores: m.hosts[:min(3, len(m.hosts))], Key: "jobs/20270101-000000-000000000/work/" + m.name("splits-"), Offset: 1 << 20, Size: 200, Sum: m.rand.Uint64()},
		}
		if m.placed != nil {
			t.Hosts = m.placed[i]
		}
		for len(t.Hosts) < min(3, len(m.hosts)) {
			if host := pick(m.world, m.hosts); !slices.Contains(t.Hosts, host) {
				t.Hosts = append(t.Hosts, host)
			}
		}
		tasks = append(tasks, t)
	}
	return tasks
}

func (m *model) started() {
	if m.starts++; m.starts == 1 {
		m.firstStart = m.now
	}
}

// errDark is an outage, in words of its own.
var errDark error = darkness{}

type darkness struct{}

func (darkness) Error() string { return "no store answers" }
func (darkness) Unwrap() error { return storage.ErrUnavailable }

// dark reports whether all storage is away.
func (w *world) dark() bool { return w.now.Before(w.darkUntil) }

// execute does a task's work.
func (m *model) execute(a *attempt) task.Report {
	if m.dark() || m.byID[a.Worker].cutOff {
		return task.Report{Outcome: task.Stalled, Error: errDark.Error(), Waited: m.now.Sub(a.began)}
	}
	t := &a.message.Task
	var records []int
	var starved *task.Report
	fetch := func(from task.ID, run task.Run) *object {
		m.require(run.Key != "", "task %s was given no result of %s", t.ID, from)
		silent := m.down[run.Store] || m.severed != nil && m.severed(a.Host, run.Store)
		if o := m.objects[run.Key]; o != nil && !silent {
			return o
		}
		if starved = (&task.Report{Outcome: task.Starved, Missing: from, MissingKey: run.Key}); silent {
			starved.SilentStore = run.Store
		}
		return nil
	}
	if m.count(&a.message.Publication); t.Merge != nil {
		if report := m.join(a, fetch); starved == nil {
			return report
		}
		return *starved
	}
	records = m.gather(&a.message.Publication, fetch)
	if t.Upstream != nil {
		if o := fetch(t.Upstream.Task, t.Upstream.Run); o != nil {
			records = o.partitions[0]
		}
	} else if !t.Split.IsZero() {
		for i := range m.records {
			records = append(records, t.ID.Index*m.records+i)
		}
	}
	if starved != nil {
		return *starved
	}
	if m.chance(m.faulty) {
		return task.Report{Outcome: task.Failed, Error: "bad luck"}
	}
	return m.emit(a, records)
}

func (m *model) emit(a *attempt, records []int) task.Report {
	stage := a.message.Task.Stage
	o := &object{store: a.Host}
	if avoid := a.message.Task.Avoid; slices.Contains(avoid, o.store) {
		o.store = m.hosts[max(slices.IndexFunc(m.hosts, func(h string) bool { return !slices.Contains(avoid, h) }), 0)]
	}
	if m.records > 0 {
		o.partitions = make([][]int, max(stage.Partitions, 1))
	}
	sizes := make([]int64, len(o.partitions))
	for _, r := range records {
		if !keeps(stage.Name, r) {
			continue
		}
		p := r % len(o.partitions)
		if m.random {
			p = m.rand.IntN(len(o.partitions))
		}
		o.partitions[p] = append(o.partitions[p], r)
		sizes[p]++
	}
	key := a.key()
	if m.records > 0 {
		m.objects[key] = o
	}
	report := task.Report{Outcome: task.Succeeded, Counters: map[string]int64{"records": int64(len(records)), "tasks": 1}}
	if stage.Measured {
		report.Sizes = task.PackSizes(sizes)
	}
	if stage.Output != nil {
		o.store, report.Staged = "", task.Blob{Key: key, Size: 1}
		return report
	}
	report.Output = m.store(stage, key, o, max(m.bytes, 1))
	return report
}

// store settles where a run is, and describes it.
func (m *model) store(stage *task.Stage, key string, o *object, bytes int64) task.Run {
	for m.cfg.Racks[o.store] == "" || m.down[o.store] {
		o.store = pick(m.world, m.hosts)
	}
	run := task.Run{Store: o.store, Key: key, Size: bytes, Digest: digestOf(o)}
	m.wrote(stage, &run)
	return run
}

func digestOf(o *object) uint64 {
	digest := fnv.New64()
	for _, part := range append(slices.Clip(o.joined), o) {
		_, _ = fmt.Fprint(digest, part.partitions)
	}
	return digest.Sum64()
}

// commit checks that a commit plan never changes, and holds each record once.
func (m *model) commit(c *job.Chore) {
	if m.records == 0 {
		return
	}
	var parts []string
	var records []int
	for _, result := range c.Stages[len(c.Stages)-1].Results {
		o := m.objects[result.Staged.Key]
		m.require(o != nil, "%s commits %s, which has been discarded", m.id, result.Staged.Key)
		parts, records = append(parts, result.Staged.Key), append(records, o.partitions[0]...)
	}
	before, again := m.committed[c.Step]
	m.require(!again || slices.Equal(before, parts), "%s commits %v, after %v", m.id, parts, before)
	m.committed[c.Step] = parts
	slices.Sort(records)
	for i := range max(m.splits*m.records, len(records)) {
		m.require(i < len(records) && records[i] == i && i < m.splits*m.records, "the output of %s is not each record once: %v", m.id, records)
	}
}

// check holds after every change to a job: one attempt of each task counts.
func (m *model) check(j *job.Job) {
	if m.records == 0 || j.Ended != 0 {
		return
	}
	for s := range j.Stages {
		if name, known := m.grown[s.Position]; !s.Merge {
			m.require(!known || name == s.Shared.Name, "%s has grown twice: stage %s has become %s", m.id, name, s.Shared.Name)
			m.grown[s.Position] = s.Shared.Name
		}
		done := 0
		for i := range s.Total() {
			if s.IsDone(i) {
				done++
			}
		}
		m.require(s.Done == done && s.Counters["tasks"] == int64(done),
			"stage %d of %s has %d finished tasks, and counts %d results", s.Number, m.id, done, s.Counters["tasks"])
	}
}

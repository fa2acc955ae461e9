package job

import (
	"cmp"
	"slices"
	"strings"

	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/task"
)

// A Kind is a kind of chore.
type Kind string

// The kinds of chore. The words complete "waiting to".
const (
	Reserve Kind = "reserve the output"
	Recheck Kind = "take up its earlier work" // in place of Reserve, for a step that has begun
	Lay     Kind = "list the input"
	Build   Kind = "plan a stage"
	Grow    Kind = "extend the plan"
	Extend  Kind = "list the rest of the input"
	Publish Kind = "publish files"
	Commit  Kind = "commit the output"
	Abandon Kind = "tidy the output"
)

// Plans reports whether a chore only plans, so that its outcome may be dropped.
func (k Kind) Plans() bool { return k == Lay || k == Build || k == Grow || k == Extend }

// A Chore is I/O that the coordinator does for one step of a job, and whose
// outcome is events. It holds all that it needs, and may be repeated.
type Chore struct {
	Kind Kind
	Job  string
	Spec *spec.Job
	Position
	Layout  *Layout
	Graph   *graph.Graph // the plan of the pass or, for chores that do not plan, of the last pass so far
	Sealed  bool
	Workers int   // in the fleet, for Grow
	Budget  int64 // a task's usual memory, if any worker has said

	// Stages are the step's stages so far.
	Stages []*Snapshot
	// Feeds has, for each input that is the unpublished result of a step, that
	// step's last stage; nil for the others.
	Feeds []*Snapshot
	// Formats has the format of each input that is the result of a step.
	Formats []mr.Format
	// Delivered are the stages of the step whose result this one copies to the
	// output, where their rejects belong too.
	Delivered []*Snapshot

	Past *Past // for Recheck, Extend, and the Commit of a step with --update

	unseen []int  // for Grow
	ready  []spot // for Build
}

// Past is what a step did before a restart, a takeover or a resume.
type Past struct {
	Exposed   bool // its commit has begun, now or at some time
	Committed bool
	// Resumed says that its inputs must be as they were, since the job has stood
	// still and has not yet begun its last commits.
	Resumed bool
	// specs has, for each stage, the encoded specs of its tasks.
	specs [][][]byte
	// Readers are the steps that have begun, and build on this one's result.
	Readers []int
	// Consumer names one of them that has published something, if any has.
	Consumer string
}

// Split returns the input of a task in one of the chore's stages.
func (p *Past) Split(stage, i int) task.Blob { return decode[TaskSpec](p.specs[stage][i]).Split }

func (j *Job) past(i int) *Past {
	step := &j.Steps[i]
	p := &Past{Exposed: step.exposed, Committed: step.Committed, Resumed: j.resumed && !j.Committing()}
	for _, s := range step.Stages {
		specs := make([][]byte, len(s.tasks))
		for k, t := range s.tasks {
			specs[k] = t.spec
		}
		p.specs = append(p.specs, specs)
	}
	builds := func(from int) bool { return from == i || slices.Contains(p.Readers, from) }
	for k := i + 1; k < len(j.Steps); k++ {
		later := &j.Steps[k]
		if later.Layout == nil || !slices.ContainsFunc(j.Spec.Steps[k].Needs(), builds) {
			continue
		}
		p.Readers = append(p.Readers, k)
		if s := &j.Spec.Steps[k]; later.exposed || s.PerFile && len(later.Stages) > 0 && later.last().Done+len(later.last().former) > 0 {
			p.Consumer = j.stepName(k)
		}
	}
	return p
}

// StepSpec returns the spec of the chore's step.
func (c *Chore) StepSpec() *spec.Step { return &c.Spec.Steps[c.Step] }

// Input returns the location of one of the step's inputs, or "" for the unpublished result of a step.
func (c *Chore) Input(i int) string {
	if c.StepSpec().From[i] < 0 {
		return c.StepSpec().Input[i]
	}
	from := &c.Spec.Steps[c.StepSpec().From[i]]
	if from.Output != "" && from.Overwrite && !from.File && !from.Shape.Partitioned { // the folder may hold other files too
		return strings.TrimRight(from.Output, "/") + "/" + cmp.Or(from.PartPrefix, "part-") + "*"
	}
	return from.Output
}

// Output returns where the chore's step writes, or nil if only later steps read it.
func (c *Chore) Output() *task.Output { return c.StepSpec().Destination(c.Job) }

// result returns the format of a plan's result, given the counters of its last stage.
func result(g *graph.Graph, counters map[string]int64) mr.Format {
	if f := g.Format; f != mr.Plain || counters[mr.Headless] == 0 {
		return f
	}
	return mr.Excerpt
}

// StoredFormat returns the format to store with the output of a step that has finished.
func (c *Chore) StoredFormat() mr.Format { return result(c.Graph, c.Stages[len(c.Stages)-1].Counters) }

// TooManyRejects reports whether the step has rejected more than it may.
func (c *Chore) TooManyRejects() bool {
	var n int64
	for _, s := range c.Stages {
		n += s.Rejected
	}
	return n > c.StepSpec().MaxRejects
}

// Chore returns a chore for a position, from the job's present state.
func (j *Job) Chore(kind Kind, at Position) Chore {
	step := &j.Steps[at.Step]
	c := Chore{Kind: kind, Job: j.ID, Spec: j.Spec, Position: at, Layout: step.Layout, Sealed: step.Sealed}
	for _, s := range step.Stages {
		c.Stages = append(c.Stages, s.Snapshot())
	}
	if s := c.StepSpec(); s.Delivers && (kind == Commit || kind == Recheck) {
		for _, stage := range j.Steps[s.From[0]].Stages {
			c.Delivered = append(c.Delivered, stage.Snapshot())
		}
	}
	if kind == Recheck || kind == Extend || kind == Commit && c.StepSpec().Update {
		c.Past = j.past(at.Step)
	}
	if c.Graph = step.graph(at.Pass); !kind.Plans() && len(step.Stages) > 0 {
		c.Graph = step.graph(step.last().Pass)
	}
	if kind == Grow {
		c.unseen = step.unseen(at.Pass)
	}
	if kind != Lay && kind != Build && kind != Extend {
		return c
	}
	for _, from := range c.StepSpec().From {
		var feed *Snapshot
		if from >= 0 && j.Spec.Steps[from].Output == "" {
			feed = j.Steps[from].last().Snapshot()
		}
		var format mr.Format
		if from >= 0 {
			maker := &j.Steps[from]
			format = result(maker.graph(maker.last().Pass), maker.last().Counters)
		}
		c.Feeds, c.Formats = append(c.Feeds, feed), append(c.Formats, format)
	}
	if at.Pass > 0 {
		i := slices.IndexFunc(c.Stages, func(s *Snapshot) bool { return s.Pass == at.Pass })
		if i < 0 {
			i = len(c.Stages)
		}
		c.Feeds[0], c.Formats[0] = c.Stages[i-1], result(step.graph(at.Pass-1), c.Stages[i-1].Counters)
	}
	return c
}

// Current reports whether the results that a chore planned from still stand.
func (j *Job) Current(c *Chore) bool {
	for _, s := range slices.Concat(c.Stages, c.Feeds) {
		if s == nil {
			continue
		}
		if now := j.stages[s.Number]; now == nil || now.changes != s.changes {
			return false
		}
	}
	return true
}

package plan

import (
	"context"
	"fmt"
	"slices"

	"example.com/drover/coordinator/cache"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/task"
)

const (
	inlineSplits = 1 << 20 // bytes of a stage's splits that the journal holds itself
	claimEvery   = 1024    // tasks
)

// A reading gathers the tasks of a stage that reads the step's inputs.
type reading struct {
	*Planner
	chore   *job.Chore
	stage   *job.StageSpec
	read    mr.Read
	account *documents.Account

	tasks    []job.TaskSpec
	encoded  int64 // the weight of those that were cut
	splits   *blob.Packer
	basis    string // what every fingerprint covers; empty if results may not be cached
	changing int    // how many tasks, from the first, read what a repeated step replaces

	scan    *job.Snapshot // the stage that found where records start, if any
	scanned int           // how many of its tasks have been used
	state   uint8

	measure  int // as input.Cut has them
	measured *input.Measured
}

func (p *Planner) readTasks(ctx context.Context, c *job.Chore, stage *job.StageSpec, account *documents.Account) ([]job.TaskSpec, error) {
	r := &reading{
		Planner: p, chore: c, stage: stage, account: account, read: *c.Planned().Read,
		splits: blob.NewPacker(p.Access, blob.WorkPrefix(c.Job), inlineSplits), basis: basis(c, stage),
		measure: measures(c), measured: measured(c),
	}
	r.scan = r.findScan()
	// Tasks follow the order of the inputs. Neighbouring locations are cut
	// together, so that small files given one by one still share tasks.
	var group []int
	for i, feed := range c.Feeds {
		if feed == nil && c.ReadsInput(i) {
			group = append(group, i)
		}
		if feed != nil || i == len(c.Feeds)-1 || i == 0 && c.StepSpec().Repeat != nil {
			if err := r.cut(ctx, group); err != nil {
				return nil, err
			}
			group = nil
		}
		if feed != nil && c.ReadsInput(i) && !r.read.Scan && r.measure == 0 {
			if err := p.admit(c, int64(len(r.tasks)+feed.Shared.Tasks), r.encoded); err != nil {
				return nil, err
			}
			r.feed(i, feed)
		}
		if i == 0 {
			r.changing = len(r.tasks)
		}
	}
	splits, err := r.splits.Finish(ctx)
	if err != nil {
		return nil, err
	}
	for i := range r.tasks {
		if r.tasks[i].Source == nil {
			r.tasks[i].Split, splits = splits[0], splits[1:]
		}
	}
	r.reuse(ctx)
	return r.tasks, nil
}

// basis covers all that decides a task's result, apart from its own input.
func basis(c *job.Chore, stage *job.StageSpec) string {
	s := &stage.Shared
	if c.Layout.Identity == "" || s.Output != nil && s.Output.PerFile {
		return ""
	}
	var sides []uint64
	_, edges := c.Graph.Edges(c.Index, c.Round)
	for _, e := range edges {
		for _, result := range c.Maker(e).Results {
			sides = append(sides, result.Output.Digest)
		}
	}
	planned := *c.Planned()
	if planned.Read != nil { // a task depends on the files of its own split, and no others
		read := *planned.Read
		read.Files, planned.Read = nil, &read
	}
	return cache.Fingerprint(c.Layout.Identity, c.Layout.Plan, job.PlannedOf(planned), c.Round, s.Measured, s.Function, s.Setup.Options, s.Setup.Reducers,
		s.Name, s.Env, s.Text, s.Partitions, s.Output != nil, s.Totals, sides, c.Graph.Format, c.Graph.Columns, s.Setup.Shape, s.Setup.Columns,
		c.Spec.Owner) // a client states its files' sums, so one owner's results are not to be trusted for another
}

func (r *reading) findScan() *job.Snapshot {
	i := r.chore.Graph.Scan(r.chore.Index)
	if i < 0 {
		return nil
	}
	r.read.SplitBytes = r.chore.Graph.Stages[i].Read.SplitBytes // its transitions are those of its pieces
	return r.chore.Maker(graph.Edge{Stage: i})
}

// cut adds a task for each split of some listed inputs.
func (r *reading) cut(ctx context.Context, inputs []int) error {
	if len(inputs) == 0 {
		return nil
	}
	cut := input.Cut{Job: r.chore.Job, Read: r.read, Size: r.chore.Layout.SplitSize, Text: r.stage.Shared.Text, Measure: r.measure, Measured: r.measured}
	cut.Read.Inputs, cut.Scanned = inputs, r.read.Scan || r.scan != nil
	if r.read.SplitBytes > 0 && r.chore.StepSpec().SplitSize == 0 {
		cut.Size = r.read.SplitBytes
	}
	local := spec.IsLocal(r.chore.Input(inputs[0]))
	total, expected, err := r.expect(ctx, cut)
	if err != nil {
		return err
	}
	first, done := len(r.tasks), int64(0)
	skipped, err := r.divide(ctx, cut, func(split input.Planned) error {
		if r.read.Scan && !split.Scan {
			return nil
		}
		// Sizes do not tell of every split, nor of long names.
		if done += split.Bytes; len(r.tasks)%claimEvery == claimEvery-1 || len(r.tasks) == maxSplits {
			if limit := r.claim(max(expected, int64(len(r.tasks)+1))); limit != nil {
				pace := float64(len(r.tasks)-first+1) / float64(max(done, 1))
				return r.tooFine(cut, total, int64(first)+int64(pace*float64(max(total, done))), limit)
			}
		}
		t := r.taskOf(split, local)
		t.States = r.states(split)
		if r.basis != "" && r.measure == 0 && split.Identity != "" && len(r.tasks) < cache.MaxEntries {
			t.Fingerprint = cache.Fingerprint(r.basis, split.Identity, t.States)
		}
		r.tasks, r.encoded = append(r.tasks, t), r.encoded+t.Weight()
		return r.splits.Add(ctx, split.Split)
	})
	r.stage.Skipped += skipped
	return err
}

// taskOf returns the task of a split, without that.
func (p *Planner) taskOf(split input.Planned, local bool) job.TaskSpec {
	t := job.TaskSpec{Label: split.Label, Bytes: split.Bytes, Hosts: split.Hosts}
	if local && t.Hosts == nil { // only an embedded job reads local files
		t.Hosts = []string{p.Access.Stores.Config().Host}
	}
	return t
}

// divide yields the splits of a cut, and returns how many files it skipped.
func (r *reading) divide(ctx context.Context, cut input.Cut, yield func(input.Planned) error) (int64, error) {
	listing := &r.chore.Layout.Listing
	if cut.Read.Documents != nil {
		return documents.Splits(ctx, r.Access, listing, documents.Cut{Cut: cut, Output: r.stage.Shared.Output, Originals: r.chore.StepSpec().Originals, Account: r.account}, yield)
	}
	return listing.Splits(ctx, r.Access, cut, yield)
}

// expect refuses a cut from its files' sizes, before anything is built. It returns
// their sum, and the least number of tasks that the stage will have after it.
func (r *reading) expect(ctx context.Context, cut input.Cut) (bytes, tasks int64, err error) {
	listing := &r.chore.Layout.Listing
	for _, i := range cut.Read.Inputs {
		bytes = plus(bytes, listing.Inputs[i].Bytes)
	}
	if bytes/max(cut.Size, 1) < claimEvery { // not worth a second reading of the listing
		return bytes, 0, nil
	}
	count, err := listing.Count(ctx, r.Access, cut)
	if tasks = int64(len(r.tasks)) + count.Splits(); err != nil {
		return 0, 0, err
	}
	if limit := r.claim(tasks); limit != nil {
		return 0, 0, r.tooFine(cut, count.Bytes, tasks, limit)
	}
	return bytes, tasks, nil
}

// claim takes the memory for a number of tasks, or says which limit they pass.
func (r *reading) claim(tasks int64) error {
	if limit := r.fits(tasks); limit != nil {
		return limit
	}
	return r.Memory.claim(r.chore, max(job.Footprint(tasks, 0), job.Footprint(int64(len(r.tasks)), r.encoded)))
}

// states chains the scan's transitions, to prove the state in which each piece starts.
func (r *reading) states(split input.Planned) (states []uint8) {
	if r.scan == nil {
		return nil
	}
	var transitions [][]uint8
	if split.Scan {
		transitions = r.scan.Result(r.scanned).Transitions
		r.scanned++
	}
	for i, continues := range split.Continues {
		if !continues {
			r.state = 0
		}
		if r.state != 0 {
			states = append(append(states, make([]uint8, i-len(states))...), r.state)
		}
		if i < len(transitions) && int(r.state) < len(transitions[i]) {
			r.state = transitions[i][r.state]
		}
	}
	return states
}

// feed adds a task for each part of an earlier step's result. A part is never
// cut, since one that is lost may come back with another size.
func (r *reading) feed(input int, feed *job.Snapshot) {
	name := r.chore.Spec.Steps[feed.Step].Name
	if name == "" {
		name = feed.Shared.Function
	}
	var format mr.Format
	if r.chore.Layout.Setup.Formats != nil { // a step laid by 0.1.0 goes on with plain lines
		format = r.read.FormatOf(r.chore.Formats[input])
	}
	for i := range feed.Shared.Tasks {
		path := fmt.Sprintf("part %d of %s", i, name)
		if r.read.Files != nil && !slices.Contains(r.read.Files, path) {
			continue
		}
		r.tasks = append(r.tasks, job.TaskSpec{
			Source: &job.Source{Stage: feed.Number, Index: i, Input: input, Format: format},
			Label:  path, Bytes: feed.Result(i).Output.Size,
		})
	}
}

// reuse fills in the results that are known already: from the last pass of a
// repeated step, for the inputs that do not change, and from the cache.
func (r *reading) reuse(ctx context.Context) {
	if c := r.chore; c.Pass > 0 && c.Layout.Plan.Pure && !c.Layout.Plan.Grows && !c.Graph.Loops(c.Index) && len(r.stage.Side) == 0 {
		before := c.Latest(r.stage.Shared.Name)
		for i := r.changing; i < len(r.tasks); i++ {
			result := before.Result(i + before.Shared.Tasks - len(r.tasks))
			result.Rejects, result.Rejected = task.Blob{}, 0 // listed once
			r.tasks[i].Known = task.Encode(result)
		}
		return
	}
	fingerprints := make([]string, len(r.tasks))
	for i, t := range r.tasks {
		fingerprints[i] = t.Fingerprint
	}
	for i, result := range r.Cache.Find(ctx, fingerprints) {
		if result != nil && r.stage.Shared.Output != nil {
			r.tasks[i].Earlier = result.Part
		} else if result != nil {
			r.tasks[i].Known = task.Encode(result)
		}
	}
}

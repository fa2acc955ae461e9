package plan

import (
	"cmp"
	"context"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/task"
)

const (
	// listedFirst is how many files of an input a per-file step lists before it begins without the rest.
	listedFirst = 4096
	// One extension takes so many tasks, or those that come within so long of its first.
	extendedAtOnce, extendedWithin = 128, 250 * time.Millisecond
)

// A feeder lists a per-file step's input and cuts it, from one Extend chore to the next.
// It dies with the process; another then begins again, and leaves out what has tasks.
type feeder struct {
	stage, tasks int // the stage's number, and how many tasks it has if all extensions have counted
	stop         context.CancelFunc
	splits       chan input.Planned
	taken        []input.Planned // for an extension that has yet to be made

	// These are set once splits is closed.
	end     job.Extension
	account documents.Account
	err     error
}

type stepKey struct {
	job  string
	step int
}

// Extend returns the event that gives a stage the next tasks of its input, which goes
// on being listed until life ends, or [Planner.Forget] is called.
func (p *Planner) Extend(ctx, life context.Context, c *job.Chore, slots int) ([]job.Event, error) {
	stage, key := c.Stages[0], stepKey{c.Job, c.Step}
	found, _ := p.feeders.Load(key)
	f, _ := found.(*feeder)
	if f == nil || f.stage != stage.Number || f.tasks != stage.Shared.Tasks {
		p.drop(key)
		f = p.feed(life, c, slots)
		p.feeders.Store(key, f)
	}
	ended, err := f.take(ctx)
	if ended && f.err != nil {
		p.drop(key)
		return nil, f.err
	}
	e := job.Extension{Step: c.Step}
	if err == nil {
		e.Specs, err = p.specs(ctx, c, f.taken)
	}
	if err != nil {
		return nil, err
	}
	if f.tasks, f.taken = f.tasks+len(f.taken), nil; !ended {
		return []job.Event{{Extended: &e}}, nil
	}
	p.drop(key)
	e.Listing, e.Skipped, e.Settled = f.end.Listing, f.end.Skipped, f.account.Settled
	return append(job.Notes(f.account.Notes(c.StepSpec().ShownOutput())...), job.Event{Extended: &e}), nil
}

// Forget stops any listing for a job that has ended.
func (p *Planner) Forget(j *job.Job) {
	for i := range j.Steps {
		p.drop(stepKey{j.ID, i})
	}
}

func (p *Planner) drop(key stepKey) {
	if f, ok := p.feeders.LoadAndDelete(key); ok {
		f.(*feeder).stop()
	}
}

func (p *Planner) feed(ctx context.Context, c *job.Chore, slots int) *feeder {
	stage, step := c.Stages[0], c.StepSpec()
	f := &feeder{stage: stage.Number, tasks: stage.Shared.Tasks, splits: make(chan input.Planned, extendedAtOnce)}
	ctx, f.stop = context.WithCancel(object.WithPatience(ctx, object.Brief))
	cut := documents.Cut{
		Cut:    input.Cut{Job: c.Job, Read: *c.Graph.Stages[0].Read, Size: c.Layout.SplitSize, Text: stage.Shared.Text},
		Output: stage.Shared.Output, Originals: step.Originals, Account: &f.account, Before: splitsOf(c),
	}
	if cut.Size = cmp.Or(int64(step.SplitSize), cut.Read.SplitBytes); cut.Size == 0 {
		cut.Resize = func(listed int64) int64 { return max(batchSize(listed, parallelism(slots)), c.Layout.SplitSize) }
	}
	cut.Expected, _ = c.Layout.Listing.Choose(ctx, p.Access, cut.Read).Totals()
	go func() {
		defer close(f.splits)
		f.end.Listing, f.err = input.Follow(ctx, p.Access, listRequest(c), &c.Layout.Listing, func(l *input.Listing) (err error) {
			f.end.Skipped, err = documents.Splits(ctx, p.Access, l, cut, func(split input.Planned) error {
				select {
				case f.splits <- split:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
			return err
		})
	}()
	return f
}

// take waits for the splits of one extension, and reports whether they are the last.
func (f *feeder) take(ctx context.Context) (ended bool, err error) {
	var enough <-chan time.Time
	for len(f.taken) < extendedAtOnce {
		if len(f.taken) > 0 && enough == nil {
			enough = time.After(extendedWithin)
		}
		select {
		case split, ok := <-f.splits:
			if !ok {
				return true, nil
			}
			f.taken = append(f.taken, split)
		case <-enough:
			return false, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	return false, nil
}

// specs stores some splits, and returns their tasks.
func (p *Planner) specs(ctx context.Context, c *job.Chore, splits []input.Planned) ([][]byte, error) {
	if limit := p.fits(int64(c.Stages[0].Shared.Tasks + len(splits))); limit != nil {
		return nil, files.Refusef("the input makes too many tasks, and %v; %s", limit, fewer)
	}
	if err := p.admit(c, int64(len(splits)), 0); err != nil {
		return nil, err
	}
	packer := blob.NewPacker(p.Access, blob.WorkPrefix(c.Job), 0)
	for _, split := range splits {
		if err := packer.Add(ctx, split.Split); err != nil {
			return nil, err
		}
	}
	stored, err := packer.Finish(ctx)
	specs := make([][]byte, len(stored))
	for i, b := range stored {
		t := p.taskOf(splits[i], spec.IsLocal(c.Input(0)))
		t.Split = b
		specs[i] = task.Encode(&t)
	}
	return specs, err
}

// splitsOf returns those of a per-file step's tasks.
func splitsOf(c *job.Chore) []task.Blob {
	splits := make([]task.Blob, c.Stages[0].Shared.Tasks)
	for i := range splits {
		splits[i] = c.Past.Split(0, i)
	}
	return splits
}

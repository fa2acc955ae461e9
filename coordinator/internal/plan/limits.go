package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/graph"
	"example.com/drover/runtime/input"
)

const (
	maxSplits = input.MaxSplits

	// How many files of a step's input are measured at its submission. The first
	// is one page of an S3 listing; the second is for splits of under minSplit.
	fewFiles, manyFiles = 1000, 100_000
)

// fits refuses a number of splits that no stage may have, even alone.
func (p *Planner) fits(splits int64) error {
	switch {
	case splits > p.Memory.limit/job.TaskBytes && p.Memory.limit/job.TaskBytes < maxSplits:
		return p.Memory.short(0)
	case splits > maxSplits:
		return fmt.Errorf("the limit is %s", humanize.Comma(maxSplits))
	}
	return nil
}

// tooFine explains that a cut passes a limit, and how to stay within it.
func (p *Planner) tooFine(cut input.Cut, bytes, splits int64, limit error) error {
	if errors.Is(limit, ErrCrowded) {
		return limit
	}
	made := fmt.Sprintf("%s into %s splits", api.Size(bytes), humanize.Comma(splits))
	if n := cut.Read.LinesPerSplit; n > 0 {
		return files.Refusef("a split for every %d lines cuts %s or so, and %v; give each more lines", n, made, limit)
	}
	// A plan may read its input twice.
	enough := max(2*floorPower(2*(bytes/max(min(maxSplits, p.Memory.limit/job.TaskBytes), 1)), 2), 2*floorPower(cut.Size, 2))
	advice := fmt.Sprintf("raise it to %s or more", api.Size(enough))
	if cut.Size <= 4096 {
		advice = fmt.Sprintf("a size without a unit is in bytes: did you mean %dMiB?", cut.Size)
	}
	return files.Refusef("a split size of %s cuts %s, and %v; %s", api.Size(cut.Size), made, limit, advice)
}

// A forecast is the least number of tasks that a job will have, as far as its
// spec and the first of its files show.
type forecast struct {
	*Planner
	tasks int64
	parts []int64 // of each step's result
}

// measure returns what to show the files of a step's input to, and the counts
// that it keeps, by input.
func measure(step *spec.Step) (see func(int, files.File) bool, counts []input.Count, err error) {
	_, plan, err := step.Plan(slices.Repeat([]int64{-1}, len(step.Input)))
	if err != nil {
		return nil, nil, err
	}
	cut, left := input.Cut{Size: cmp.Or(int64(step.SplitSize), maxSplit)}, fewFiles
	if cut.Size < minSplit {
		left = manyFiles
	}
	for _, stage := range plan.Stages {
		if stage.Read != nil && !stage.Read.Sample && stage.Read.Files == nil {
			cut.Read = *stage.Read
		}
	}
	if cut.Read.Documents != nil || cut.Read.LinesPerSplit > 0 { // sizes say nothing of their splits
		left = 0
	}
	counts = slices.Repeat([]input.Count{{Cut: cut}}, len(step.Input))
	return func(i int, f files.File) bool {
		counts[i].Add(f)
		left--
		return left > 0
	}, counts, nil
}

// add takes the job's next step, and refuses it if the coordinator cannot hold it too.
func (f *forecast) add(step *spec.Step, counts []input.Count) error {
	_, plan, err := step.Plan(slices.Repeat([]int64{-1}, len(step.Input)))
	if err != nil {
		return err
	}
	var readers, others, width, splits, bytes int64
	g := graph.New(plan, plan.Grow != nil, max(step.Reducers, 1))
	for i, stage := range g.Stages {
		rounds := int64(1)
		if g.Loops(i) && g.Loop.Counter == "" {
			rounds = int64(g.Loop.MaxRounds)
		}
		if stage.Read == nil {
			width = int64(stage.Tasks)
			others += width * rounds
			continue
		}
		own, size, fed := f.read(step, stage.Read, counts)
		if limit := f.fits(own); limit != nil {
			return api.Errorf(api.Invalid, step.Path, "%v", f.tooFine(counts[0].Cut, size, own, limit))
		}
		if own > splits {
			splits, bytes = own, size
		}
		width, readers = own+fed, readers+(own+fed)*rounds
	}
	if g.Open {
		width = 1
	}
	f.parts, f.tasks = append(f.parts, width), f.tasks+readers+others
	if step.Repeat != nil && step.Until == nil { // each further round reads the parts of the one before
		f.tasks += (width + others) * int64(step.Repeat.Max-1)
	}
	if f.tasks <= f.Memory.limit/job.TaskBytes {
		return nil
	}
	tasks := humanize.Comma(f.tasks)
	if 3*splits > f.tasks {
		limit := fmt.Errorf("the job into %s tasks, and %w", tasks, f.Memory.short(0))
		return api.Errorf(api.Invalid, step.Path, "%v", f.tooFine(counts[0].Cut, bytes, splits, limit))
	}
	return api.Errorf(api.Invalid, step.Path, "the job would have %s tasks or more, and %v; %s", tasks, f.Memory.short(0), fewer)
}

// read returns the splits and bytes of files that a stage reads, and the parts of earlier steps.
func (f *forecast) read(step *spec.Step, read *mr.Read, counts []input.Count) (splits, bytes, parts int64) {
	for i, count := range counts {
		switch {
		case read.Sample || read.Files != nil || len(read.Inputs) > 0 && !slices.Contains(read.Inputs, i):
		case step.From[i] < 0:
			splits, bytes = plus(splits, count.Splits()), plus(bytes, count.Bytes)
		case !read.Scan:
			parts += f.parts[step.From[i]]
		}
	}
	return splits, bytes, parts
}

// plus adds sizes, which sparse files can make overflow.
func plus(a, b int64) int64 { return a + min(max(b, 0), math.MaxInt64-a) }

const fewer = "ask for fewer reducers, rounds or steps, or for larger splits"

// admit claims the memory for the tasks of the stage that a chore builds.
func (p *Planner) admit(c *job.Chore, tasks, encoded int64) error {
	limit := p.Memory.claim(c, job.Footprint(tasks, encoded))
	if limit == nil || errors.Is(limit, ErrCrowded) {
		return limit
	}
	return files.Refusef("stage %d of its step has %s tasks, and %v; %s", len(c.Stages)+1, humanize.Comma(tasks), limit, fewer)
}

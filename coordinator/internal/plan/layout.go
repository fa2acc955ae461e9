// Package plan turns steps into stages and tasks. It does the I/O that package
// job's Lay and Build chores ask for, and goes only by a function's description.
//
// A built-in may name its inputs in its options (Function.Inputs); they are then resolved, sent and checked
// as any input is. One that writes a table (Function.Table) is told the shape that its output asks for; if
// later steps need another, the job gets a step that converts the result.
//
// A built-in's plan may grow when a stage ends. Reports then carry the size of each partition, of which the
// coordinator keeps only sums. Each growth is an event in the journal, and outlasts the voiding of its
// stages. If a result that the plan has read comes out differently, the job fails, and a resume begins the
// step again. With a single store, a loop keeps only its last two rounds, and makes the others again if it
// must.
package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/cache"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/ship"
	"example.com/drover/runtime/task"
)

// A Planner plans for one cluster.
type Planner struct {
	Access *files.Access
	Cache  *cache.Cache
	Memory *Memory

	feeders sync.Map // of *feeder, by stepKey
	memos   sync.Map // of *files.Memo, by stepKey: what the check of a step has seen, until it is laid
}

// compressionRatio is a guess, used only to choose the number of reducers.
const compressionRatio = 4

// Lay pins a step's input and fixes its plan and sizes, for a fleet with a number of slots.
func (p *Planner) Lay(ctx context.Context, c *job.Chore, slots int) (*job.Layout, error) {
	step, err := p.replanned(ctx, c.StepSpec())
	if err != nil {
		return nil, err
	}
	request := listRequest(c)
	// A new plan may gather its documents otherwise.
	request.Documents = step.Documents()
	if d := request.Documents; d != nil && d.Manifest == "" && step.PlanFolder() == "" { // which may name any file at any time
		request.AtMost = listedFirst
	}
	listing, err := input.List(p.recall(ctx, c), p.Access, request)
	if err != nil {
		return nil, err
	}

	sizes, stored, expanded := weigh(c, listing)
	if reliesOn(step, sizes) {
		if err := listing.Look(ctx, p.Access); err != nil {
			return nil, err
		}
		sizes, stored, expanded = weigh(c, listing)
	}
	setup, plan, err := step.Plan(sizes, formatsOf(c, listing)...)
	if err != nil {
		return nil, err
	}

	if setup.Columns, err = p.loadedColumns(ctx, step); err != nil {
		return nil, err
	}

	parallel := parallelism(slots)
	layout := &job.Layout{
		Step: c.Step, Setup: setup, Plan: job.PlanOf(withMeasurers(*plan)), Listing: *listing,
		Reducers:  cmp.Or(step.Reducers, reducers(expanded, parallel)),
		SplitSize: cmp.Or(int64(step.SplitSize), p.splitSize(step, plan.Pure, stored, parallel)),
	}
	files, code := cargoes(c.Job, c.Spec, step)
	if step.Adds && !step.Overwrite {
		if files.Files, err = p.lastMark(ctx, step); err != nil {
			return nil, err
		}
	}
	var filesID, codeID string
	if layout.Files, filesID, err = ship.Pin(ctx, p.Access, files); err != nil {
		return nil, err
	}
	if layout.Code, codeID, err = ship.Pin(ctx, p.Access, code); err != nil {
		return nil, err
	}
	// A secret's value may decide a result, and must not go into a fingerprint.
	if plan.Pure && !c.Spec.NoCache && len(spec.SecretsOf(c.Spec.Steps)) == 0 && (layout.Files.IsZero() || filesID != "") && (layout.Code.IsZero() || codeID != "") {
		layout.Identity = cache.Fingerprint(filesID, codeID)
	}
	if step.PerFile {
		layout.Recipe, err = p.recipe(ctx, step, filesID, codeID)
	}
	return layout, err
}

// lastMark returns what ships the mark of a step's output, if that has one. A client has sent its own.
func (p *Planner) lastMark(ctx context.Context, step *spec.Step) ([]string, error) {
	at, err := files.Parse(cmp.Or(step.Kept, step.Output))
	if err != nil {
		return nil, err
	}
	mark, found, err := output.LastMark(ctx, p.Access.View(), at)
	if !found {
		return nil, err
	}
	return []string{mark.At.String() + "#" + mr.MarkFile}, err
}

// loadedColumns returns the columns of the keyed table that a step loads: the oldest, as many as a task's message can carry.
func (p *Planner) loadedColumns(ctx context.Context, step *spec.Step) ([]string, error) {
	table, ok := step.Loads()
	if !ok {
		return nil, nil
	}
	if err := p.Access.Tables.Flush(ctx, table); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	names, err := p.Access.Tables.Columns(ctx, table)
	room := 64 << 10
	return slices.DeleteFunc(names, func(name string) bool {
		room -= len(name)
		return room < 0
	}), err
}

// weigh returns the sizes for mr.Setup, and the input's bytes as stored and as read.
func weigh(c *job.Chore, listing *input.Listing) (sizes []int64, stored, expanded int64) {
	sizes = make([]int64, len(listing.Inputs))
	for i, listed := range listing.Inputs {
		if feed := c.Feeds[i]; feed != nil {
			for _, result := range feed.Results {
				listed.Bytes += result.Output.Size
			}
		}
		stored += listed.Bytes
		expanded += listed.Bytes
		sizes[i] = 2 * floorPower(listed.Bytes, 2)
		if listed.Compressed {
			expanded += listed.Bytes * (compressionRatio - 1)
		}
		if listed.Compressed || c.StepSpec().Repeat != nil && i == 0 {
			sizes[i] = -1
		}
	}
	return sizes, stored, expanded
}

// reliesOn reports whether a step would be planned otherwise if its input were compressed.
func reliesOn(step *spec.Step, sizes []int64) bool {
	_, known, _ := step.Plan(sizes)
	_, unknown, _ := step.Plan(slices.Repeat([]int64{-1}, len(sizes)))
	text := func(s mr.Stage) bool { return s.Read != nil && !s.Read.Binary }
	return known != nil && slices.ContainsFunc(known.Stages, text) && !bytes.Equal(task.Encode(known), task.Encode(unknown))
}

// formatsOf returns each format in a step's input.
func formatsOf(c *job.Chore, listing *input.Listing) (formats []mr.Format) {
	for i, listed := range listing.Inputs {
		formats = append(formats, listed.Formats...)
		if c.Feeds[i] != nil {
			formats = append(formats, c.Formats[i])
		}
	}
	slices.Sort(formats)
	return slices.Compact(formats)
}

func (p *Planner) splitSize(step *spec.Step, pure bool, bytes, parallel int64) int64 {
	if step.PerFile {
		return batchSize(bytes, parallel)
	}
	stored := slices.ContainsFunc(step.Input, func(in string) bool { return !spec.IsLocal(in) })
	size := splitSize(bytes, parallel, pure && stored)
	if stores := p.Access.Stores; stored && len(stores.All()) > 1 {
		size = min(size, max(stores.Config().BlockSize, minSplit)) // no host holds more than a block in one piece
	}
	return size
}

// listRequest names all the inputs of a chore's step that have files.
func listRequest(c *job.Chore) input.Request {
	step := c.StepSpec()
	request := inputRequest(c.Job, step)
	for i, from := range step.From {
		if from >= 0 {
			request.Inputs[i], request.AllowEmpty = c.Input(i), true
		}
	}
	request.Documents, request.Formats = step.Documents(), c.Formats
	return request
}

// inputRequest names the inputs of a step that are locations.
func inputRequest(id string, step *spec.Step) input.Request {
	r := input.Request{Job: id, Inputs: slices.Clone(step.Input), Output: step.Output, Originals: step.Originals, AllowEmpty: step.AllowEmpty, Update: step.Update, Arrivals: step.Arrivals}
	for i, from := range step.From {
		if from >= 0 {
			r.Inputs[i] = ""
		}
	}
	return r
}

func cargoes(id string, j *spec.Job, step *spec.Step) (list, code ship.Cargo) {
	list, code = ship.Cargo{Job: id, Files: step.Files, Archives: step.Archives, Originals: step.Originals}, ship.Cargo{Job: id}
	list.Results = map[string]func(string) bool{}
	for side, from := range step.Awaits {
		writer := &j.Steps[from]
		list.Results[side] = func(name string) bool { return !files.IsMarker(name) && (writer.PerFile || writer.IsPart(name)) }
	}
	if step.Code != nil {
		for _, platform := range slices.Sorted(maps.Keys(step.Code.Executables)) {
			code.Files = append(code.Files, step.Code.Executables[platform]+"#"+platform)
		}
	}
	return list, code
}

package transfer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/plan"
	"example.com/drover/coordinator/spec"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

// local reaches only the caller's own files.
var local = new(files.System)

// A trip is what is done for one job before it is submitted.
type trip struct {
	*Courier
	api.Transfer
	steps   []spec.Step
	tickets []string
	prints  bool

	client  *dfs.Client // once something is to be uploaded
	loaded  map[string]bool
	sources []files.Sources
	cached  []namespace.Op // copies out of the server's cache, once the sources are there
}

// prepare awaits the job's outputs and sends its files. It returns what the server must know of them, if anything.
func (t *trip) prepare(ctx context.Context, s api.Spec) (sent *api.Transfer, err error) {
	if t.server != nil {
		err = t.checkLocal(ctx)
	}
	for i := 0; err == nil && i < len(t.steps); i++ {
		switch step := &t.steps[i]; {
		case step.Output == files.Stdout:
			err = t.expectPrint(step)
		case t.server != nil && isOwn(step.Output):
			err = t.expectFiles(ctx, step)
		}
	}
	if err != nil || t.server == nil {
		return nil, err
	}
	_, err = spec.Relocate(t.functions, s, func(p spec.Mention) (string, error) {
		awaited := p.Role != spec.Input && slices.ContainsFunc(t.steps, func(s spec.Step) bool { return s.Awaited(p.Location) })
		if !isOwn(p.Location) || p.Role == spec.Output || awaited {
			return p.Location, nil
		}
		return p.Location, t.load(ctx, p)
	})
	if len(t.tickets)+len(t.sources) > 0 {
		sent = &t.Transfer
	}
	if err == nil && len(t.sources) > 0 {
		err = t.upload(ctx)
	}
	return sent, err
}

// isOwn reports whether a resolved location is on this machine.
func isOwn(location string) bool { return path.IsAbs(location) }

// spelled returns a path as a spec, which is JSON, can hold it.
func spelled(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strings.Trim(strconv.Quote(name), `"`)
}

// undo removes what was prepared for a job that has not begun. It is only tidying.
func (t *trip) undo(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	ops := []namespace.Op{discard(path.Join(files.UploadsFolder, t.Key))}
	for _, key := range t.tickets {
		t.release(ctx, key)
		_ = t.Forget(key)
		ops = append(ops, discard(path.Join(files.ResultsFolder, key)))
	}
	if t.client != nil {
		_ = t.client.Commit(ctx, ops...)
	}
}

func discard(path string) namespace.Op {
	op := namespace.Remove(path)
	op.SkipTrash = true
	return op
}

// checkLocal does for the caller's files what the server does for its own.
func (t *trip) checkLocal(ctx context.Context) error {
	steps := slices.Clone(t.steps)
	var outputs []string
	for i := range steps {
		if out := &steps[i].Output; *out == files.Stdout {
			*out = ""
		} else if isOwn(*out) {
			outputs = append(outputs, *out)
		}
	}
	if err := plan.CheckOverlaps(steps); err != nil {
		return err
	}
	if outputs == nil {
		outputs = []string{""}
	}
	for _, step := range t.steps {
		if d := step.Documents(); d != nil && isOwn(d.Manifest) && !step.Awaited(d.Manifest) {
			if err := documents.CheckManifest(ctx, local, d, step.Text()); err != nil {
				return err
			}
		}
		inputs := slices.DeleteFunc(slices.Clone(step.Input), func(in string) bool { return !isOwn(in) })
		for _, out := range outputs {
			if err := input.Check(ctx, local, input.Request{Inputs: inputs, Output: out, AllowEmpty: step.AllowEmpty}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trip) expectPrint(step *spec.Step) error {
	switch {
	case t.prints:
		return api.Errorf(api.Invalid, step.Field("output"), "only one step can print its result")
	case step.PerFile:
		return api.Errorf(api.Invalid, "", "%s writes a file for each input, so it cannot print its result: give -o a folder", step.Function)
	case step.Shape.Format.Binary() && t.Terminal:
		return api.Errorf(api.Invalid, "", "%s is not text, so it is not printed on a terminal: add -o FILE.%[1]s", step.Shape.Format)
	case step.Compress != "":
		return api.Errorf(api.Invalid, "", "-o - prints text: pipe it to %s in place of --compress", step.Compress)
	}
	t.prints = true
	key, result, _ := spec.ResultOf(t.Key, files.Stdout)
	return t.issue(ticket{Output: task.Output{Job: key, Location: files.Stdout}, Result: result})
}

// expectFiles reserves a local output.
func (t *trip) expectFiles(ctx context.Context, step *spec.Step) error {
	key, result, kept := spec.ResultOf(t.Key, spelled(step.Output))
	awaited := ticket{Output: *step.Destination(key), Result: result}
	_, err := t.reserve(ctx, awaited.Output, output.Fresh)
	if err == nil {
		err = t.issue(awaited)
	}
	if err == nil && step.Update {
		err = t.loadPrevious(ctx, awaited, kept, step.Feeds, step.Documents())
	} else if err == nil && step.Adds && !step.Overwrite {
		err = t.loadMark(ctx, step, kept)
	}
	return err
}

func (t *trip) issue(awaited ticket) error {
	t.tickets = append(t.tickets, awaited.Output.Job)
	return cmp.Or(t.dropOldTickets(), t.saveTicket(awaited))
}

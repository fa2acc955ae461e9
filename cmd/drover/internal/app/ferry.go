package app

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/plan"
	"example.com/drover/coordinator/spec"
	"example.com/drover/infra/engine"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

// Stdout is the output that prints a job's result.
const Stdout = files.Stdout

// A ferry takes the caller's own files to a server, and prepares to bring the
// results back. With no server it deals only with Stdout.
type ferry struct {
	*App
	steps   []spec.Step
	remote  bool
	folder  string   // on dfs://, for the uploads
	tickets []string // their keys
	prints  bool
	results map[string]string // where the server writes each local output

	client   *dfs.Client // once something is to be uploaded
	sources  []dfs.Sources
	standIns int64          // that the sources have yielded
	cached   []namespace.Op // copies out of the server's cache, once the sources are there
}

// local reaches only the caller's own files.
var local = &files.Access{}

// carry returns the spec to submit. The locations of s are absolute, or Stdout.
func (a *App) carry(ctx context.Context, s api.Spec) (api.Spec, *ferry, error) {
	checked, err := spec.Check(engine.Functions, s)
	if err != nil {
		return s, nil, err
	}
	server, _ := a.Client() // Jobs has succeeded
	f := &ferry{App: a, steps: checked.Steps(), remote: server != nil, folder: blob.NewKey(files.UploadsFolder + "/"), results: map[string]string{}}
	if f.remote {
		err = f.checkLocal(ctx)
	}
	if err == nil {
		s, err = spec.Relocate(engine.Functions, s, func(p spec.Place) (string, error) {
			switch {
			case p.Role == spec.Output && p.Location == Stdout:
				return f.expectPrint(p.Field)
			case !f.remote || !spec.IsLocal(p.Location):
				return p.Location, nil
			case p.Role == spec.Output:
				return f.expectFiles(ctx, p.Field)
			}
			if to := f.awaited(p.Location); to != "" {
				return to, nil
			}
			return f.load(ctx, p)
		})
	}
	if err == nil {
		err = f.upload(ctx)
	}
	if err != nil {
		f.undo(ctx)
	}
	return s, f, err
}

// submitted takes the outcome of the submission, and returns its error.
func (f *ferry) submitted(ctx context.Context, _ api.Job, err error) error {
	if api.KindOf(err) != "" { // after any other error the job may have begun
		f.undo(ctx)
	}
	return err
}

// undo removes what was prepared for a job that has not begun. It is only tidying.
func (f *ferry) undo(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	ops := []namespace.Op{discard(f.folder)}
	for _, key := range f.tickets {
		_ = os.RemoveAll(f.ticketDir(key))
		ops = append(ops, discard(path.Join(files.ResultsFolder, key)))
	}
	if f.client != nil {
		_ = f.client.Commit(ctx, ops...)
	}
}

func discard(path string) namespace.Op {
	op := namespace.Remove(path)
	op.SkipTrash = true
	return op
}

// checkLocal does for the caller's files what the server does for its own.
func (f *ferry) checkLocal(ctx context.Context) error {
	steps := slices.Clone(f.steps)
	for i := range steps {
		if steps[i].Output == Stdout {
			steps[i].Output = ""
		}
	}
	if err := plan.CheckOverlaps(steps); err != nil {
		return err
	}
	outputs := []string{""}
	for _, step := range steps {
		if step.Output != "" && spec.IsLocal(step.Output) {
			outputs = append(outputs, step.Output)
		}
	}
	for _, step := range f.steps {
		if d := step.Documents(); d != nil && spec.IsLocal(d.Manifest) && !step.Awaited(d.Manifest) {
			if err := documents.CheckManifest(ctx, local, d, step.Text()); err != nil {
				return err
			}
		}
		var inputs []string
		for i, name := range step.Input {
			if step.From[i] < 0 && spec.IsLocal(name) {
				inputs = append(inputs, name)
			}
		}
		for _, out := range outputs[min(len(outputs)-1, 1):] {
			if err := input.Check(ctx, local, input.Request{Inputs: inputs, Output: out, AllowEmpty: step.AllowEmpty}); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaited returns where the server will find a local file that one of the job's steps writes, or "".
func (f *ferry) awaited(side string) string {
	for _, step := range f.steps {
		if from, ok := step.Awaits[side]; ok {
			out := f.steps[from].Output
			return f.results[out] + strings.TrimPrefix(side, out)
		}
	}
	return ""
}

// writer returns the step that writes the output in a field.
func (f *ferry) writer(field string) *spec.Step {
	return &f.steps[slices.IndexFunc(f.steps, func(s spec.Step) bool { return s.Output != "" && s.Field("output") == field })]
}

// expectPrint returns where a job is to write what will be printed.
func (f *ferry) expectPrint(field string) (string, error) {
	step, t := f.writer(field), ticket{Output: task.Output{Job: blob.NewKey(""), Location: Stdout}}
	switch {
	case f.prints:
		return "", Usage("%s: only one step can print its result", field)
	case step.PerFile:
		return "", Usage("%s writes a file for each input, so it cannot print its result: give -o a folder", step.Function)
	case step.Compress != "":
		return "", Usage("-o - prints text: pipe it to %s in place of --compress", step.Compress)
	}
	f.prints = true
	for _, s := range f.steps { // a step may leave its output to one that copies it
		if _, planned, err := s.Plan(slices.Repeat([]int64{-1}, len(s.Input))); err == nil && s.Path == step.Path {
			t.Header = t.Header || planned.Header
		}
	}
	return f.issue(t)
}

// expectFiles reserves a local output, and returns where the server is to write it.
func (f *ferry) expectFiles(ctx context.Context, field string) (string, error) {
	t := ticket{Output: *f.writer(field).Destination(blob.NewKey(""))}
	if _, err := f.reserve(ctx, t.Output, output.Fresh); err != nil {
		return "", err
	}
	f.results[t.Output.Location] = t.result().String()
	if t.Output.Update {
		previous, err := f.previous(ctx, t.Output, t.result().Path, f.writer(field).Feeds)
		if err != nil {
			return "", err
		}
		f.sources = append(f.sources, previous)
	}
	return f.issue(t)
}

// issue saves a ticket, and returns the output that it is for.
func (f *ferry) issue(t ticket) (string, error) {
	key := t.Output.Job
	f.tickets = append(f.tickets, key)
	at := t.result()
	if !f.remote {
		at = files.Location{Path: filepath.Join(f.ticketDir(key), files.OwnName, key)}
	}
	return at.String(), cmp.Or(f.dropOldTickets(), f.saveTicket(t))
}

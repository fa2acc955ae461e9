package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/infra/engine"
)

// Historian returns the one that goes with Jobs.
func (a *App) Historian() (api.Historian, error) {
	jobs, err := a.Jobs()
	if err != nil {
		return nil, err
	}
	return jobs.(api.Historian), nil
}

// checkOwn refuses a path in the spec of a job, unless that was sent from here.
func (a *App) checkOwn(id string, earlier api.Spec, path string) error {
	c, err := a.openCourier()
	if err != nil || a.embedded != nil || earlier.Transfer != nil && earlier.Transfer.Sender == c.Sender() {
		return err
	}
	return Usage("job %s came from another machine or data folder, so %s may be another file here; give another in its place, or check and run what drover job spec %[1]s prints",
		id, Printable(path))
}

// CheckPackage says why the Go package of an earlier job cannot be built again.
func (a *App) CheckPackage(id string, earlier api.Spec, dir string) error {
	if err := a.checkOwn(id, earlier, dir); err != nil {
		return err
	} else if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return Usage("job %s ran the Go package %s, which a rerun builds again, and it is gone", id, dir)
	}
	return nil
}

// Again makes s, which is the spec of an earlier job with its user's changes, ready to run.
// It may move this process to the folder in which that job was submitted.
func (a *App) Again(ctx context.Context, id string, earlier, s api.Spec) (api.Spec, error) {
	c, err := a.openCourier()
	if err != nil {
		return s, err
	}
	functions, err := c.Expander().Described(ctx, s) // a parameter may name a file too
	if err != nil {
		return s, err
	}
	err = spec.CheckCodeFits(earlier.Step, s.Step)
	if !slices.Equal(spec.Named(engine.Functions, earlier.Step), spec.Named(engine.Functions, s.Step)) {
		s.NamedInput = nil
	}
	now := spec.LocalFiles(functions, s)
	for _, path := range spec.LocalFiles(functions, earlier) {
		if _, still := slices.BinarySearch(now, path); still && err == nil {
			err = a.checkOwn(id, earlier, path)
			break
		}
	}
	for _, step := range append(slices.Clone(s.Steps), s.Step) {
		if spec.IsPackage(step.Function) && err == nil {
			err = a.CheckPackage(id, earlier, step.Function)
		}
	}
	if err == nil {
		s, err = a.rename(id, earlier, s)
	}
	if err != nil {
		return s, err
	}
	if s.RerunOf = id; a.embedded != nil {
		return a.embedded.Unmask(s)
	}
	return s, nil
}

// rename has the options name their inputs anew, since a query or a folder of
// tables may have changed. Their relative paths mean what they did before.
func (a *App) rename(id string, earlier, s api.Spec) (api.Spec, error) {
	before, now := spec.Named(engine.Functions, earlier.Step), spec.Named(engine.Functions, s.Step)
	var kept, added bool // relative paths
	for _, name := range now {
		if spec.IsLocal(name) && !filepath.IsAbs(name) {
			kept, added = kept || slices.Contains(before, name), added || !slices.Contains(before, name)
		}
	}
	own := func(step api.Step) bool { return slices.ContainsFunc(step.NamedInput, filepath.IsAbs) }
	here, _ := os.Getwd()
	if !own(earlier.Step) && !slices.ContainsFunc(earlier.Steps, own) {
		return s, nil // the server names its own
	}
	if len(s.Steps) == 0 && !kept {
		return spec.Unnamed(s), nil
	}
	switch err := a.checkOwn(id, earlier, earlier.Folder); {
	case err != nil:
		return s, err
	case earlier.Folder == here:
	case added:
		return s, Usage("the options of job %s name files from %s; to name others beside them, give whole paths or rerun it from there", id, earlier.Folder)
	default:
		s, err := spec.Relocate(engine.Functions, s, func(p spec.Mention) (string, error) {
			if !spec.IsLocal(p.Location) || p.Location == Stdout || filepath.IsAbs(p.Location) {
				return p.Location, nil
			}
			return here + "/" + p.Location, nil // a slash at its end means a folder
		})
		if failure := os.Chdir(earlier.Folder); failure != nil {
			return s, Usage("the options of job %s name files from a folder that cannot be entered: %w", id, failure)
		}
		return spec.Unnamed(s), err
	}
	return spec.Unnamed(s), nil
}

package disk

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/spec"
)

// Strays frees what clients have uploaded for jobs that they never submitted.
type Strays struct {
	Namespace *namespace.Namespace
	// Foreign reports whether a folder is that of a job which another process has run.
	Foreign func(name string) bool

	suspects map[string]bool
}

// Sweep removes the folders that no job names, and that none did at the sweep
// before. So a client has the time between two sweeps to submit.
func (s *Strays) Sweep(ctx context.Context, jobs []*spec.Job) error {
	now, err := s.Namespace.Snapshot(ctx)
	if err != nil {
		return err
	}
	suspects := map[string]bool{}
	for _, top := range []string{files.UploadsFolder, files.ResultsFolder} {
		folder, err := now.Stat(ctx, top)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		for e, err := range now.List(ctx, folder, "") {
			if err != nil {
				return err
			}
			if !s.Foreign(e.Name()) {
				suspects[e.Path] = true
			}
		}
		for _, j := range jobs {
			for _, path := range carried(j, top) {
				delete(suspects, path)
			}
		}
	}
	strays := slices.DeleteFunc(slices.Collect(maps.Keys(suspects)), func(path string) bool { return !s.suspects[path] })
	s.suspects = suspects
	_, err = s.Namespace.Discard(ctx, strays...)
	return err
}

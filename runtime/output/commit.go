package output

import (
	"context"
	"io"
	"slices"

	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// A Result is what the accepted report of one task gives to the output.
type Result struct {
	Staged, Manifest, Rejects task.Blob
	// Published spares Commit the work of publishing Staged again.
	Published bool
}

// Publish makes the files of one per-file task visible. It may be repeated.
func (r *Reservation) Publish(ctx context.Context, staged task.Blob) error {
	list, err := readStaged(ctx, r.access, staged)
	if err != nil || len(list.Files) == 0 {
		return err
	}
	return r.place.apply(ctx, change{files: list.Files, resumed: r.resumed})
}

// Commit publishes a step, given the results of all its stages in order, and
// discards all else that was staged. It writes _SUCCESS, last, if success is
// set. It may be repeated after an error or a crash, and releases the
// reservation when it succeeds. It fails with ErrLost if a staged file is gone.
func (r *Reservation) Commit(ctx context.Context, results []Result, success bool) error {
	c := change{success: success, last: true, resumed: r.resumed}
	var err error
	if r.out.PerFile {
		// Task by task, so that memory does not grow with the files.
		for i := 0; err == nil && i < len(results); i++ {
			if !results[i].Published {
				err = r.Publish(ctx, results[i].Staged)
			}
		}
	} else if c.files, err = unpublished(ctx, r.access, results); err == nil {
		err = r.refuseOthers(ctx, c.files)
	}
	if err != nil {
		return err
	}
	lists, err := r.stageLists(ctx, results)
	if err != nil {
		return err
	}
	c.files = append(c.files, lists...)
	return r.conclude(ctx, c)
}

// conclude makes the last change, which also removes what it supersedes.
func (r *Reservation) conclude(ctx context.Context, c change) (err error) {
	if c.remove, err = r.superseded(ctx, c.files); err != nil {
		return err
	}
	if err := r.place.apply(ctx, c); err != nil {
		return err
	}
	r.Release()
	return nil
}

// Abandon ends a failed or cancelled step, and releases the reservation. It keeps the
// staged parts in results for a resume, and discards the rest. A per-file step's
// results are published and listed in _manifest.jsonl, for --update.
func (r *Reservation) Abandon(ctx context.Context, results []Result) error {
	defer r.Release()
	if r.out.PerFile && slices.ContainsFunc(results, func(r Result) bool { return !r.Manifest.IsZero() }) {
		return r.Commit(ctx, results, false)
	}
	keep, err := unpublished(ctx, r.access, results)
	if err != nil {
		return err
	}
	return r.place.sweep(ctx, keep)
}

// refuseOthers keeps a resumed job from mixing its parts with those of a job
// that has written the output meanwhile. The place judges parts of one name.
func (r *Reservation) refuseOthers(ctx context.Context, files []staged) error {
	if !r.resumed || r.out.Overwrite {
		return nil
	}
	own := namesOf(files)
	return r.access.View().Walk(ctx, r.at, location.Visitor{
		Wants: func(name string, folder bool) bool {
			return !folder && !own[name] && (name == location.ManifestName || r.isPart(name))
		},
		File: func(f location.File) error { return appeared(f.At) },
	})
}

func namesOf(files []staged) map[string]bool {
	names := make(map[string]bool, len(files))
	for _, f := range files {
		names[f.Name] = true
	}
	return names
}

// stageLists stages _rejects.jsonl, if there are rejects, and a per-file step's
// _manifest.jsonl.
func (r *Reservation) stageLists(ctx context.Context, results []Result) (files []staged, err error) {
	rejects := slices.ContainsFunc(results, func(r Result) bool { return !r.Rejects.IsZero() })
	if !rejects && !r.out.PerFile {
		return nil, nil
	}
	if _, err := r.place.open(ctx); err != nil { // an earlier Commit may have swept the place
		return nil, err
	}
	s, err := NewStaging(ctx, r.access, r.out)
	if err != nil {
		return nil, err
	}
	defer func() { s.Close(err == nil) }()
	if rejects {
		err = s.stage(location.RejectsName, true, func() error {
			return r.join(ctx, s, results, func(r Result) task.Blob { return r.Rejects })
		})
	}
	if err == nil && r.out.PerFile {
		err = s.stage(location.ManifestName, true, func() error { return r.writeManifest(ctx, s, results) })
	}
	if err == nil {
		_, err = s.Finish()
	}
	return s.list.Files, err
}

func (s *Staging) stage(name string, replace bool, write func() error) error {
	if err := s.Create(name, replace); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	return s.Keep()
}

// join writes one blob of each result.
func (r *Reservation) join(ctx context.Context, w io.Writer, results []Result, pick func(Result) task.Blob) error {
	for _, result := range results {
		data, err := blob.Get(ctx, r.access, pick(result))
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// superseded names the files of an earlier job that no new file replaces.
func (r *Reservation) superseded(ctx context.Context, files []staged) (names []string, err error) {
	if !r.out.Overwrite && !r.out.PerFile {
		return nil, nil
	}
	fresh := namesOf(files)
	if r.out.PerFile {
		_, kind, err := r.access.View().Stat(ctx, r.at.Join(location.RejectsName))
		if kind == location.Regular && !fresh[location.RejectsName] {
			names = []string{location.RejectsName}
		}
		return names, err
	}
	err = r.access.View().Walk(ctx, r.at, location.Visitor{
		Wants: func(name string, folder bool) bool {
			return !folder && !fresh[name] && (name == location.RejectsName || r.isPart(name))
		},
		File: func(f location.File) error {
			names = append(names, f.Name)
			return nil
		},
	})
	return names, err
}

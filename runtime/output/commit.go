package output

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// A Result is what the accepted report of one task gives to the output.
type Result struct {
	Staged, Manifest, Rejects, Skipped task.Blob
	// FirstLine is for [Renumber], of Rejects.
	FirstLine int64
	// Former has the Staged of the task's earlier results, which were lost.
	Former []task.Blob
	// Format, in any one result, is stored beside the parts.
	Format mr.Format
	// Settled, in any one result, is the [Previous.Settled] of the step's planning.
	Settled uint64
	// Published spares Publish and Commit the work of publishing Staged again.
	Published bool

	written bool // an audit looks only at its files that are Written
}

// Commit publishes a step, given the results of all its stages in order, and
// discards all else that was staged. It writes _SUCCESS, last, if success is
// set. It may be repeated after an error or a crash, and releases the
// reservation when it succeeds. It fails with ErrLost if a staged file is gone.
func (r *Reservation) Commit(ctx context.Context, results []Result, success bool) error {
	c := change{success: success, last: true, resumed: r.phase != Fresh}
	results, err := withoutSpare(ctx, r.access, results)
	if err != nil {
		return err
	}
	if r.out.PerFile {
		if err = r.publish(ctx, results, func([]staged) {}); err == nil {
			err = r.removeStrays(ctx, results)
		}
	} else {
		err = r.eachStaged(ctx, results, func(_ Result, files []staged) error {
			c.files = append(c.files, files...)
			return nil
		})
	}
	if err != nil {
		return err
	}
	if r.at.Kind == files.Table { // it has no markers or lists
		return r.place.apply(ctx, c)
	}
	if err := r.refuseOthers(ctx, &c); err != nil {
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
func (r *Reservation) conclude(ctx context.Context, c change) error {
	c.durable = r.out.PerFile
	old, err := r.superseded(ctx, c.files)
	if c.remove = append(c.remove, old...); err != nil {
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
	if r.out.PerFile && anyHas(results, manifestOf) {
		return r.Commit(ctx, results, false)
	}
	keep, err := unpublished(ctx, r.access, results)
	if err != nil {
		return err
	}
	return errors.Join(r.removeStrays(ctx, results), r.place.sweep(ctx, keep))
}

// refuseOthers keeps a job from mixing its parts with those of one that has written
// the output meanwhile: while this one was stopped or, on S3, from another cluster.
// The place judges parts of one name.
func (r *Reservation) refuseOthers(ctx context.Context, c *change) error {
	if r.out.Adds && !r.out.Overwrite {
		return r.follow(ctx, c)
	} else if r.out.PerFile || r.out.File || r.out.Overwrite || !c.resumed && r.at.Kind != files.S3 {
		return nil
	}
	own := namesOf(c.files)
	return r.access.View().Walk(ctx, r.at, files.Visitor{
		Wants: func(name string, folder bool) bool {
			c.resumed = c.resumed || own[name]
			if folder {
				return r.out.Partitioned && files.IsPartition(path.Base(name))
			}
			return !own[name] && (name == files.ManifestName || r.isPart(name))
		},
		File: func(f files.File) error { return appeared(f.At) },
	})
}

func namesOf(files []staged) map[string]bool {
	names := make(map[string]bool, len(files))
	for _, f := range files {
		names[f.Name] = true
	}
	return names
}

// optionalLists are written only if they have lines.
var optionalLists = map[string]func(Result) task.Blob{files.RejectsName: rejectsOf, files.SkippedName: skippedOf}

func anyHas(results []Result, pick func(Result) task.Blob) bool {
	return slices.ContainsFunc(results, func(r Result) bool { return !pick(r).IsZero() })
}

func formatOf(results []Result) (f mr.Format) {
	for _, r := range results {
		f = cmp.Or(f, r.Format)
	}
	return f
}

// stageLists stages the format's marker, the optional lists, and then a per-file step's _manifest.jsonl.
func (r *Reservation) stageLists(ctx context.Context, results []Result) (all []staged, err error) {
	format := formatOf(results)
	if r.out.File || !anyHas(results, rejectsOf) && !r.out.PerFile && format == mr.Plain {
		return nil, nil
	}
	if _, err := r.place.open(ctx); err != nil { // an earlier Commit may have swept the place
		return nil, err
	}
	if p, ok := r.place.(*dfsPlace); ok {
		p.lists = true
	}
	s := newStaging(ctx, r.place, r.at, r.out)
	defer func() { s.Close(err == nil) }()
	if format != mr.Plain {
		err = s.stage(files.FormatName(format), true, func() error { return nil })
	}
	for name, pick := range optionalLists {
		if err == nil && anyHas(results, pick) {
			err = s.stage(name, true, func() error {
				return r.eachLine(ctx, results, pick, func(line []byte) error {
					_, err := s.Write(line)
					return err
				})
			})
		}
	}
	if err == nil && r.out.PerFile && !r.settled(ctx, results) {
		err = s.stage(files.ManifestName, true, func() error { return r.writeManifest(ctx, s, results) })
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

// superseded names the files of an earlier job that no new file replaces.
func (r *Reservation) superseded(ctx context.Context, list []staged) (names []string, err error) {
	if r.out.File || !r.out.Overwrite && !r.out.PerFile && !r.orphaned && r.phase < Committing {
		return nil, nil
	}
	fresh := namesOf(list)
	if r.out.PerFile {
		// The new manifest has taken in the list of damage.
		for _, name := range []string{files.RejectsName, files.SkippedName, files.DamagedName} {
			if _, kind, err := r.access.View().Stat(ctx, r.at.Join(name)); err != nil {
				return nil, err
			} else if kind == files.Regular && !fresh[name] {
				names = append(names, name)
			}
		}
		return names, nil
	}
	others := otherJobs{}
	err = r.access.View().Walk(ctx, r.at, files.Visitor{
		Wants: func(name string, folder bool) bool {
			if folder {
				return r.out.Overwrite && files.IsPartition(path.Base(name))
			}
			return !others.own(name) && !fresh[name] && (files.IsFormatName(name) || r.out.Overwrite && (name == files.RejectsName || files.MarkNumber(name) >= 0 || r.isPart(name)))
		},
		File: func(f files.File) error {
			names = append(names, f.Name)
			return nil
		},
	})
	return names, err
}

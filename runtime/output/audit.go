package output

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
)

// A sighting is what an output holds under the name of a staged file.
type sighting int

const (
	absent  sighting = iota
	intact           // that file
	altered          // that file, with other content
	another          // some other file
)

// An Audit says which of a step's results no longer stand.
type Audit struct {
	// Lost has the indexes of the results whose tasks must run again.
	Lost []int
	// Altered names their files that are in the output with other content.
	Altered Names
	// Unmarked says that a committed step has lost _SUCCESS or one of its lists.
	Unmarked bool

	remove []string
}

// Audit checks the files of a step's results, staged or published, against what
// was recorded of them. It changes nothing. A part that another file has replaced
// is a *files.Refusal.
func (r *Reservation) Audit(ctx context.Context, results []Result) (*Audit, error) {
	inspect, err := r.place.inspector(ctx, r.out.PerFile || r.phase >= Committing)
	if err != nil {
		return nil, err
	}
	if results, err = withoutSpare(ctx, r.access, results); err != nil {
		return nil, err
	}
	a, err := r.audit(ctx, inspect, results)
	if err == nil && r.phase == Committed && !r.out.File {
		a.Unmarked, err = r.unmarked(ctx, results)
	}
	return a, err
}

// Glance is an Audit of published files that costs one listing: it takes a file of
// the recorded size as intact.
func (r *Reservation) Glance(ctx context.Context, results []Result) (*Audit, error) {
	results = slices.Clone(results)
	for i := range results {
		// Publishing will check the others' files, but for those that attempts have written.
		if results[i].written = !results[i].Published; results[i].written && r.at.Kind != files.S3 {
			results[i] = Result{}
		}
	}
	if !anyHas(results, stagedOf) {
		return &Audit{}, nil
	}
	var listed []uint64
	var sum tally
	err := r.access.View().Walk(ctx, r.at, files.Visitor{
		Wants: func(name string, _ bool) bool { return !files.IsMarker(name) },
		File: func(f files.File) error {
			listed = append(listed, sum.add(f.Name, f.Size))
			return nil
		},
		Borrows: true,
	})
	if err != nil && !files.IsRefusal(err) { // such as of someone's broken link; the rest is looked at singly
		return nil, err
	}
	// Mostly the output holds just what this process has published, and no task's list need be read.
	if r.phase == Fresh && sum == r.published && r.tasks == standing(results) {
		return &Audit{}, nil
	}
	slices.Sort(listed)
	inspect, err := r.place.inspector(ctx, false)
	if err != nil {
		return nil, err
	}
	return r.audit(ctx, func(ctx context.Context, f staged) (sighting, bool, error) {
		if _, ok := slices.BinarySearch(listed, new(tally).add(f.Name, f.Size)); ok {
			return intact, false, nil
		}
		return inspect(ctx, f)
	}, results)
}

// A tally is equal for the same names and sizes, in any order.
type tally uint64

// add returns the file's own share.
func (t *tally) add(name string, size int64) uint64 {
	share := xxh3.HashStringSeed(name, uint64(size))
	*t += tally(share)
	return share
}

// standing counts the results that have files.
func standing(results []Result) (n int) {
	for _, r := range results {
		if !r.Staged.IsZero() {
			n++
		}
	}
	return n
}

func (r *Reservation) audit(ctx context.Context, inspect inspector, results []Result) (*Audit, error) {
	lost, remove := make([]bool, len(results)), make([][]string, len(results))
	group, checking := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i, result := range results {
		group.Go(func() (err error) {
			lost[i], remove[i], err = r.auditResult(checking, inspect, result)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	a := &Audit{remove: slices.Concat(remove...)}
	for i := range results {
		if lost[i] {
			a.Lost = append(a.Lost, i)
		}
	}
	for _, name := range a.remove {
		a.Altered.Add(name)
	}
	return a, nil
}

func (r *Reservation) auditResult(ctx context.Context, inspect inspector, result Result) (lost bool, remove []string, err error) {
	list, err := readStaged(ctx, r.access, result.Staged)
	if err != nil {
		return false, nil, err
	}
	published := result.Published || r.phase == Committed
	for _, f := range list.Files {
		if result.written && !f.Written {
			continue
		}
		seen, waiting, err := inspect(ctx, f)
		switch {
		case err != nil:
			return false, nil, explain(r.at.Join(f.Name), err)
		case seen == intact, waiting && !published:
			continue
		case seen == altered, seen == another && published && r.out.PerFile:
			remove = append(remove, f.Name)
		case seen == another && published:
			return false, nil, conflictf("%v has been replaced since the job wrote it; remove it to have it made again", r.at.Join(f.Name))
		}
		lost = true
	}
	return lost, remove, ctx.Err()
}

func (r *Reservation) unmarked(ctx context.Context, results []Result) (bool, error) {
	for name, wanted := range map[string]bool{
		files.SuccessName:  true,
		files.RejectsName:  anyHas(results, rejectsOf),
		files.SkippedName:  anyHas(results, skippedOf),
		files.ManifestName: anyHas(results, manifestOf),
	} {
		file, kind, err := r.access.View().Stat(ctx, r.at.Join(name))
		if err != nil || wanted && (kind != files.Regular || file.Size == 0 && name != files.SuccessName) {
			return true, err
		}
	}
	return false, nil
}

// Retract removes the altered files of an audit, and _SUCCESS if the step had written it.
func (r *Reservation) Retract(ctx context.Context, a *Audit) error {
	if len(a.remove) == 0 && r.phase != Committed {
		return nil
	}
	return r.place.apply(ctx, change{remove: a.remove})
}

// filesOf lists the files of a result. Each may replace the one that an earlier
// result of the same task has published.
func (r *Reservation) filesOf(ctx context.Context, result Result) ([]staged, error) {
	list, err := readStaged(ctx, r.access, result.Staged)
	if err != nil || len(result.Former) == 0 {
		return list.Files, err
	}
	inspect, err := r.place.inspector(ctx, false)
	if err != nil {
		return nil, err
	}
	for _, b := range result.Former {
		former, err := readStaged(ctx, r.access, b)
		if err != nil {
			return nil, err
		}
		for _, old := range former.Files {
			if i := slices.IndexFunc(list.Files, func(f staged) bool { return f.Name == old.Name && !f.Replace }); i >= 0 {
				seen, _, err := inspect(ctx, old)
				if err != nil {
					return nil, err
				}
				list.Files[i].Replace = seen == intact
			}
		}
	}
	return list.Files, nil
}

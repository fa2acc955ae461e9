package output

import (
	"context"
	"slices"

	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// filesAtOnce is about the most files in one change, which bounds its memory.
const filesAtOnce = 1 << 14

// Publish makes the files of some per-file tasks visible, in as few changes as it can.
// It may be repeated. With ErrLost, those of any of the tasks may have been published.
func (r *Reservation) Publish(ctx context.Context, results ...Result) error {
	var sum tally
	tasks := 0
	err := r.publish(ctx, results, func(files []staged) {
		for i := range files {
			sum.add(files[i].Name, files[i].Size)
		}
		tasks++
	})
	if err == nil {
		r.published, r.tasks = r.published+sum, r.tasks+tasks
	}
	if err == nil && anyHas(results, stagedOf) { // so any _SUCCESS has gone
		r.invite(ctx)
	}
	return err
}

func (r *Reservation) publish(ctx context.Context, results []Result, see func([]staged)) error {
	c := change{resumed: r.phase != Fresh, durable: true}
	flush := func() (err error) {
		if len(c.files) > 0 {
			err = r.place.apply(ctx, c)
		}
		c.files, c.entries = c.files[:0], nil
		return err
	}
	err := r.eachStaged(ctx, results, func(result Result, files []staged) error {
		see(files)
		c.files, c.entries = append(c.files, files...), append(c.entries, result.Manifest)
		if len(c.files) < filesAtOnce {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func stagedOf(r Result) task.Blob { return r.Staged }

func blobsOf(results []Result, pick func(Result) task.Blob) []task.Blob {
	blobs := make([]task.Blob, len(results))
	for i, r := range results {
		blobs[i] = pick(r)
	}
	return blobs
}

// eachStaged calls fn with the files of each result that has some yet to be published.
func (r *Reservation) eachStaged(ctx context.Context, results []Result, fn func(Result, []staged) error) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Published || r.Staged.IsZero() })
	for data, err := range blob.Each(ctx, r.access, blobsOf(results, stagedOf)) {
		var files []staged
		if err == nil {
			results[0].Staged = task.Blob{Data: data}
			files, err = r.filesOf(ctx, results[0])
		}
		if err == nil {
			err = fn(results[0], files)
		}
		if results = results[1:]; err != nil {
			return err
		}
	}
	return nil
}

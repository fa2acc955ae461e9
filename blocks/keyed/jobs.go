package keyed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/sorted"
)

// rememberedJobs is how many jobs a manifest knows to have written it.
const rememberedJobs = 256

// Stage commits the parts of a job, in the order of their keys, for the next flush to adopt
// as one run. It makes the table if there is none. It may be repeated.
func (c *Catalog) Stage(ctx context.Context, name, job string, parts []blocks.File) error {
	load, parts, err := c.gather(ctx, name, job, parts)
	if err != nil {
		return err
	}
	stage := func(e *edit) error {
		if err := e.take(job, load, parts); err != nil {
			return err
		}
		if err := e.checkSpelling(load); err != nil {
			return err
		}
		return e.write(ctx, loadPrefix+job, sorted.Encode(load))
	}
	if err := c.updateUnder(ctx, job, name, stage); !IsRefusal(err, fs.ErrNotExist) {
		return err
	}
	if err := c.create(ctx, name, 1, 0); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return c.updateUnder(ctx, job, name, stage)
}

// checkSpelling refuses a load that would give a column a second spelling, since SQL would read only one of the two.
// A load takes the table's spellings as it begins, so this is one that another has overtaken, or that cannot choose.
func (e *edit) checkSpelling(load *sorted.Part) error {
	schema := e.Schema
	for _, staged := range e.loads {
		schema = schema.With(staged.Schema)
	}
	known, loaded := schema.Names(), load.Schema.Names()
	unnamed := map[string]string{} // the table's columns that the load lacks
	for _, name := range known {
		if !slices.Contains(loaded, name) {
			unnamed[format.Fold(name)] = name
		}
	}
	for _, name := range loaded {
		if other, ok := unnamed[format.Fold(name)]; ok && !slices.Contains(known, name) {
			return files.Refusef("the result has a column %q, and the table %s has %q; spell it as the table does, with AS", name, e.name, other)
		}
	}
	return nil
}

// gather describes a job's parts as one, and returns those that hold rows.
func (c *Catalog) gather(ctx context.Context, name, job string, parts []blocks.File) (all *sorted.Part, filled []blocks.File, err error) {
	described := make([]*sorted.Part, len(parts))
	if err := each(len(parts), readsAtOnce, func(i int) (err error) {
		described[i], err = decode[sorted.Part](ctx, c, name, parts[i])
		return err
	}); err != nil {
		return nil, nil, err
	}
	all, last := new(sorted.Part), ""
	for i, part := range described {
		all.Schema, all.Merged = all.Schema.With(part.Schema), part.Merged
		f := part.Files[0]
		if len(f.Segments) == 0 {
			continue
		}
		if first := f.Segments[0].First; first <= last {
			return nil, nil, files.Refusef("the key %.60q is in two parts of the result, or out of order", first)
		}
		f.Name, f.Size, last = fmt.Sprintf("%s-%05d", job, i), parts[i].Size, f.Segments[len(f.Segments)-1].Last
		all.Files, filled = append(all.Files, f), append(filled, parts[i])
	}
	return all, filled, nil
}

// take puts a job's files in the folder, unless it has written the table before.
func (e *edit) take(job string, all *sorted.Part, parts []blocks.File) error {
	if slices.Contains(e.Jobs, job) {
		return errUnchanged
	}
	e.Jobs = append(e.Jobs[max(len(e.Jobs)-rememberedJobs+1, 0):], job)
	for i, f := range all.Files {
		e.put(f.Name, parts[i])
	}
	return nil
}

// Mark sets runs aside for a job to merge: all, or those that are due. It takes the place of any other job's mark.
func (c *Catalog) Mark(ctx context.Context, name, job string, all bool) error {
	return c.update(ctx, name, func(e *edit) error {
		if slices.Contains(e.Jobs, job) || e.Compaction != nil && e.Compaction.Job == job {
			return errUnchanged
		}
		n := len(e.Runs)
		if !all {
			n = Due(e.Manifest, time.Now())
		}
		e.Compaction = &sorted.Compaction{Job: job}
		for _, run := range e.Runs[:n] {
			e.Compaction.Runs = append(e.Compaction.Runs, run.ID)
		}
		return nil
	})
}

// Replace puts the parts of a compaction in the place of the runs that were marked for it. It may be repeated.
func (c *Catalog) Replace(ctx context.Context, name, job string, parts []blocks.File) error {
	merged, parts, err := c.gather(ctx, name, job, parts)
	if err != nil {
		return err
	}
	return c.updateUnder(ctx, job, name, func(e *edit) error {
		if err := e.take(job, merged, parts); err != nil {
			return err
		}
		at := e.Find(merged.Merged)
		if e.Compaction == nil || e.Compaction.Job != job || !slices.Equal(e.Compaction.Runs, merged.Merged) || at < 0 && len(merged.Merged) > 0 {
			return files.Refusef("another compaction of %s has begun since this one did", name)
		}
		if e.Compaction = nil; at >= 0 {
			e.replace(at, at+len(merged.Merged), sorted.Run{ID: job, Time: time.Now().UnixMicro(), Files: merged.Files})
		}
		return nil
	})
}

package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

var errRemoved = errors.New("the job's result is gone: it was removed before it was delivered")

// patience is longer than a command's, since the job has outlasted such outages too.
const patience = 10 * time.Minute

// Deliver brings home the outputs that the courier's folder awaits of a job that
// has ended, and gives up their reservations. After an error it may be called again.
func (c *Courier) Deliver(ctx context.Context, job api.Job) error {
	ctx = object.WithPatience(ctx, object.Patience{Silent: patience, Busy: patience, Notify: c.Waiting})
	for _, key := range job.Tickets {
		defer c.release(ctx, key)
		t, err := c.loadTicket(key)
		if err != nil {
			return err
		} else if t == nil || job.State != api.Succeeded && (!job.Partial || t.Delivered == job.Ended.UnixNano()) {
			continue
		}
		if err := c.deliver(ctx, job, *t); errors.Is(err, errRemoved) {
			return err
		} else if err != nil {
			// Not wrapped: whatever the cause, it is too late for "nothing was started".
			return fmt.Errorf("%v; the result is kept: drover job wait %s", err, job.ID)
		}
	}
	return nil
}

func (c *Courier) deliver(ctx context.Context, job api.Job, t ticket) error {
	key := t.Output.Job
	at, view, remove := files.Location{Path: c.printFolder(key)}, local.View(), func() error { return nil }
	if c.server != nil {
		client, err := c.Files(ctx)
		if err != nil {
			return err
		}
		folder := path.Join(files.ResultsFolder, key)
		release, _ := client.Keep(ctx, folder) // against a job rm; reading says what else is wrong
		defer release()
		at, view = files.Location{Kind: files.DFS, Path: t.Result}, client.View()
		remove = func() error { return client.Commit(ctx, discard(folder)) }
	}
	var list []files.File
	err := view.Walk(ctx, at, files.Visitor{File: func(f files.File) error {
		if list = append(list, f); !filepath.IsLocal(f.Name) {
			return fmt.Errorf("%v cannot be a local file", f)
		}
		return nil
	}})
	finished := t.Output.File && len(list) > 0 || slices.ContainsFunc(list, func(f files.File) bool { return f.Name == files.SuccessName })
	switch {
	case err != nil:
	case !finished && job.State == api.Succeeded:
		err = errRemoved
	case !finished && (!t.Output.PerFile || len(list) == 0): // another step of the job has failed
		return nil
	case t.Output.Location == files.Stdout:
		err = c.print(ctx, view.System, list, t.Header, job.ID)
	default:
		err = c.download(ctx, view.System, list, t)
	}
	if err != nil {
		return err
	}
	if job.State != api.Succeeded {
		t.Delivered = job.Ended.UnixNano()
		return c.saveTicket(t)
	}
	if err := errors.Join(c.Forget(key), remove()); err != nil {
		c.Say("drover: cannot remove %v: %v", at, err)
	}
	return nil
}

// reserve holds a local output until it is released.
func (c *Courier) reserve(ctx context.Context, out task.Output, phase output.Phase) (*output.Reservation, error) {
	if r, ok := c.held.Load(out.Job); ok {
		return r.(*output.Reservation), nil
	}
	r, err := output.Reserve(ctx, &files.Access{LockDir: filepath.Join(c.dir, "locks")}, out, phase)
	if err == nil {
		c.held.Store(out.Job, r)
	}
	return r, err
}

func (c *Courier) release(ctx context.Context, key string) {
	if r, ok := c.held.LoadAndDelete(key); ok {
		_ = r.(*output.Reservation).Abandon(ctx, nil) // removes empty folders only
	}
}

func (c *Courier) download(ctx context.Context, from *files.System, list []files.File, t ticket) error {
	out, phase := t.Output, output.Fresh
	if t.Delivered != 0 { // what is there is this job's own
		out.Update, out.Overwrite, phase = out.PerFile, !out.PerFile, output.Committing
	} else if t.Begun {
		phase = output.Committing
	}
	r, err := c.reserve(ctx, out, phase)
	if t.Begun = true; err == nil {
		err = c.saveTicket(t)
	}
	if err != nil {
		return err
	}
	var size int64
	for _, f := range list {
		size += f.Size
	}
	add, done := func(int) {}, func() {}
	if size > 1<<20 {
		add, done = c.Meter("downloading", int64(len(list)), size)
	}
	defer done()
	err = r.Import(ctx, list, func(ctx context.Context, w io.Writer, f files.File) error {
		return from.Copy(ctx, io.MultiWriter(w, counter(add)), f)
	})
	if err == nil {
		c.held.Delete(out.Job)
	}
	return err
}

// print writes parts to Stdout, for as long as anyone reads it.
func (c *Courier) print(ctx context.Context, from *files.System, list []files.File, header bool, job string) error {
	var parts []files.File
	formats := files.Formats{}
	for _, f := range list {
		if f.Name == files.RejectsName {
			defer c.Say("to see the rejects: drover job logs %s", job)
		}
		if formats.Note(f.Name) || files.IsMarker(f.Name) {
			continue
		}
		if f.Format = formats.Of(f.Name); header && f.Format == mr.Plain {
			f.Format = mr.Delimited
		}
		parts = append(parts, f)
	}
	if err := output.Merge(ctx, c.Stdout, from, parts); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

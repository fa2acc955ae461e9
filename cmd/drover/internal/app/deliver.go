package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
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

// deliveryPatience is longer than a command's, since the job has outlasted such outages too.
var deliveryPatience = object.Patience{Silent: 10 * time.Minute, Busy: 10 * time.Minute}

// Deliver brings home the output of a job that has ended, if this data folder
// submitted it with a local output or Stdout, and returns the status to show.
func (a *App) Deliver(ctx context.Context, job api.Job) (api.Job, error) {
	outputs := job.Outputs
	job = Shown(job)
	for _, from := range outputs {
		key, _ := files.Ticket(from)
		if key == "" {
			continue
		}
		t, err := a.loadTicket(key)
		if err != nil {
			return job, err
		} else if t == nil {
			continue
		}
		if job.State != api.Succeeded && (!job.Partial || t.Delivered == job.Ended.UnixNano()) {
			continue
		}
		if err := a.deliver(a.bear(ctx, deliveryPatience), job, *t, from); errors.Is(err, errRemoved) {
			return job, err
		} else if err != nil {
			// Not wrapped: whatever the cause, it is too late for "nothing was started".
			return job, fmt.Errorf("%v; the result is kept: drover job wait %s", err, job.ID)
		}
	}
	return job, nil
}

func (a *App) deliver(ctx context.Context, job api.Job, t ticket, from string) error {
	at, err := files.Parse(from)
	if err != nil {
		return err
	}
	access, view, remove := local, local.View(), func() error { return nil }
	if at.Kind == files.DFS {
		client, err := a.Files(ctx)
		if err != nil {
			return err
		}
		folder, _ := at.Within(files.ResultsFolder)
		release, _ := client.Keep(ctx, folder) // against a job rm; reading says what else is wrong
		defer release()
		snapshot, err := client.Snapshot(ctx)
		if err != nil {
			return err
		}
		access = &files.Access{Stores: client.Stores()}
		view, remove = access.ViewOf(snapshot), func() error { return client.Commit(ctx, discard(folder)) }
	}
	list, err := resultFiles(ctx, view, at)
	finished := slices.ContainsFunc(list, func(f files.File) bool { return f.Name == files.SuccessName })
	switch {
	case err != nil:
	case !finished && job.State == api.Succeeded:
		err = errRemoved
	case !finished && (!t.Output.PerFile || len(list) == 0): // another step of the job has failed
		return nil
	case t.Output.Location == Stdout:
		err = a.print(ctx, access, list, t.Header, job.ID)
	default:
		err = a.download(ctx, access, list, t)
	}
	if err != nil {
		return err
	}
	if job.State != api.Succeeded {
		t.Delivered = job.Ended.UnixNano()
		return a.saveTicket(t)
	}
	if err := errors.Join(os.RemoveAll(a.ticketDir(t.Output.Job)), remove()); err != nil {
		a.Say("drover: cannot remove %v: %v", at, err)
	}
	return nil
}

// resultFiles lists what a job has written, without the stand-ins that it was given.
func resultFiles(ctx context.Context, view *files.View, at files.Location) (list []files.File, err error) {
	err = view.Walk(ctx, at, files.Visitor{File: func(f files.File) error {
		if !filepath.IsLocal(f.Name) {
			return fmt.Errorf("%v cannot be a local file", f)
		}
		if !output.IsStandIn(f) {
			list = append(list, f)
		}
		return nil
	}})
	return list, err
}

// reserve holds a local output until it is delivered, or the app is closed.
func (a *App) reserve(ctx context.Context, out task.Output, phase output.Phase) (r *output.Reservation, err error) {
	if r = a.held[out.Job]; r == nil {
		s, _ := a.Settings()
		if r, err = output.Reserve(ctx, &files.Access{LockDir: s.Path("locks")}, out, phase); err == nil {
			a.held[out.Job] = r
		}
	}
	return r, err
}

func (a *App) download(ctx context.Context, from *files.Access, list []files.File, t ticket) error {
	out, phase := t.Output, output.Fresh
	if t.Delivered != 0 { // what is there is this job's own
		out.Update, out.Overwrite, phase = out.PerFile, !out.PerFile, output.Committing
	} else if t.Begun {
		phase = output.Committing
	}
	r, err := a.reserve(ctx, out, phase)
	if t.Begun = true; err == nil {
		err = a.saveTicket(t)
	}
	if err != nil {
		return err
	}
	var size int64
	for _, f := range list {
		size += f.Size
	}
	var m meter
	if size > 1<<20 {
		m.start(a, "downloading", int64(len(list)), size)
		defer m.finish()
	}
	err = r.Import(ctx, list, func(ctx context.Context, w io.Writer, f files.File) error {
		return from.Copy(ctx, io.MultiWriter(w, &m), f)
	})
	if err == nil {
		delete(a.held, out.Job)
	}
	return err
}

// print writes parts to standard output, for as long as anyone reads it.
func (a *App) print(ctx context.Context, from *files.Access, list []files.File, header bool, job string) error {
	// Without this a closed pipe would end the process before it had tidied up. It
	// stays in force, since the summary may go into the same pipe.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var parts []files.File
	formats := files.Formats{}
	for _, f := range list {
		if f.Name == files.RejectsName {
			defer a.Say("to see the rejects: drover job logs %s", job)
		}
		if formats.Note(f.Name) || files.IsMarker(f.Name) {
			continue
		}
		if f.Format = formats.Of(f.Name); header && f.Format == mr.Plain {
			f.Format = mr.Delimited
		}
		parts = append(parts, f)
	}
	if err := Merge(ctx, a.Stdout, from, parts); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

package output

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// A Phase says how far a step had got when its output is reserved.
type Phase int

// The phases of a step.
const (
	Fresh      Phase = iota // nothing has run
	Resumed                 // by a restart, a takeover or job resume
	Committing              // the journal says that Commit may have begun
	Committed               // and that it has ended
)

// A Reservation is one job's hold on an output. It dies with the process. Only
// Publish may be called at the same time as itself.
type Reservation struct {
	// OnSpoiled, if set, is called by a Commit that finds an earlier job's output gone or
	// changed, before it touches the manifest. Its error ends the Commit.
	OnSpoiled func(context.Context) error

	access  *files.Access
	out     task.Output
	at      files.Location
	place   place
	unclaim func()
	phase   Phase
	// orphaned says that the output holds the marker of a format and no parts, as
	// "rm OUTPUT/*" leaves it. The commit removes it.
	orphaned bool
}

func conflictf(format string, args ...any) error {
	return &files.Refusal{Message: fmt.Sprintf(format, args...), Conflict: true}
}

// Reserve checks an output and holds it; call it at submission. An output that
// may not be written is a *files.Refusal. Out.Job names the dfs:// lease.
func Reserve(ctx context.Context, a *files.Access, out task.Output, phase Phase) (*Reservation, error) {
	p, at, err := findPlace(ctx, a, out)
	if err != nil {
		return nil, err
	}
	r := &Reservation{access: a, out: out, at: at, place: p, phase: phase}
	if r.unclaim, err = claim(a.LockDir, out.Job, at); err != nil {
		return nil, err
	}
	// The first look keeps a refused job from making folders. The second, under
	// the place's lock, sees a job that ended in between.
	mine := phase >= Committing || phase == Resumed && out.PerFile
	err = r.check(ctx, a.View(), mine)
	if err == nil && phase == Resumed && out.PerFile && !out.Update {
		var kind files.Type
		if _, kind, err = a.View().Stat(ctx, at.Join(files.SuccessName)); kind != files.Missing {
			err = conflictf("another job has finished %v since this one began", at)
		}
	}
	if err == nil {
		var kept bool
		kept, err = p.open(ctx)
		if err == nil && at.Kind == files.Local {
			if err = r.check(ctx, a.View(), mine); err != nil && !kept {
				_ = p.sweep(ctx, nil)
			}
		}
	}
	if err != nil {
		r.Release()
		return nil, err
	}
	return r, nil
}

// Check refuses what Reserve would, as far as an output's files show.
func Check(ctx context.Context, view *files.View, out task.Output) error {
	at, err := files.Parse(out.Location)
	if err != nil {
		return err
	}
	return (&Reservation{out: out, at: at}).check(ctx, view, false)
}

// Release gives up the reservation and changes nothing else. It may be repeated.
// A job that is refused after Reserve should call Abandon instead.
func (r *Reservation) Release() {
	r.place.close()
	if r.unclaim != nil {
		r.unclaim()
		r.unclaim = nil
	}
}

// check refuses an output that may not be written. Mine says that this job has
// begun to publish there.
func (r *Reservation) check(ctx context.Context, view *files.View, mine bool) error {
	// On S3 an object hides the keys below it.
	for at := r.at; at.Path != "/"; at, _ = at.Split() {
		file, kind, err := view.Stat(ctx, at)
		if err != nil && at == r.at {
			return err
		}
		if kind == files.Regular && (at.Kind != files.S3 || file.Size > 0) {
			return conflictf("%v exists and is a file; an output is a folder", at)
		}
		if kind == files.Folder {
			break
		}
	}
	switch {
	case mine || r.out.Update:
		return nil
	case r.out.Overwrite && !r.out.PerFile:
		return r.checkOverwrite(ctx, view)
	}
	return view.Walk(ctx, r.at, files.Visitor{
		Wants: func(name string, _ bool) bool { return name != files.TemporaryName },
		File: func(f files.File) error {
			if files.IsFormatName(f.Name) {
				r.orphaned = true
				return nil
			}
			flag := "--overwrite to replace an earlier job's parts"
			if r.out.PerFile {
				flag = "--update to add to it"
			}
			return conflictf("output %v exists and is not empty: choose another, or pass %s", r.at, flag)
		},
	})
}

// checkOverwrite refuses parts that might be another program's, which would be
// either destroyed or mixed with the new ones.
func (r *Reservation) checkOverwrite(ctx context.Context, view *files.View) error {
	var part string
	marked := false
	err := view.Walk(ctx, r.at, files.Visitor{
		Wants: func(name string, folder bool) bool {
			marked = marked || name == files.SuccessName || name == files.TemporaryName
			return !folder && r.concerns(name)
		},
		File: func(f files.File) error {
			switch {
			case f.Name == files.ManifestName:
				return conflictf("%v holds a per-file job's output, which --overwrite does not replace", r.at)
			case r.isPart(f.Name):
				part = f.Name
			case !files.IsMarker(f.Name):
				return conflictf("%v is not a part that Drover wrote, so --overwrite will not replace it", f.At)
			}
			return nil
		},
	})
	if err == nil && part != "" && !marked {
		return conflictf("%v has no %s beside it to show that a job wrote it, so --overwrite will not replace it", r.at.Join(part), files.SuccessName)
	}
	return err
}

// concerns reports whether a name at the top of an output is, or looks like, a job's.
func (r *Reservation) concerns(name string) bool {
	return files.IsMarker(name) || strings.HasPrefix(name, "part-") || r.isPart(name)
}

func (r *Reservation) isPart(name string) bool {
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	for _, prefix := range []string{"part-r-", "part-m-", "part-", r.out.PartPrefix} {
		digits, ok := strings.CutPrefix(name, prefix)
		if ok && prefix != "" && len(digits) >= 5 && strings.Trim(digits, "0123456789") == "" {
			return true
		}
	}
	return false
}

// A claimNote is the content of a claim: a locked file in Access.LockDir.
type claimNote struct {
	Job string
	At  files.Location
}

// claim refuses an output that overlaps that of another live job on this data folder.
func claim(dir, job string, at files.Location) (release func(), err error) {
	if dir == "" {
		return nil, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	unlockAll, err := files.Lock(dir, true)
	if err != nil {
		return nil, err
	}
	defer unlockAll()
	claims, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	real := at.Real()
	for _, e := range claims {
		if other, live := readClaim(filepath.Join(dir, e.Name())); live && other.Job != job && (other.At.Holds(real) || real.Holds(other.At)) {
			return nil, conflictf("job %s is writing to %v", other.Job, other.At)
		}
	}
	name := filepath.Join(dir, blob.NewKey(claimPrefix))
	if err := os.WriteFile(name, task.Encode(claimNote{job, real}), 0o600); err != nil {
		return nil, err
	}
	unlock, err := files.Lock(name, true)
	return func() {
		_ = os.Remove(name) // or else the next claim does
		unlock()
	}, err
}

const claimPrefix = "output-"

// readClaim reads a live claim, and removes a dead one.
func readClaim(name string) (note claimNote, live bool) {
	if !strings.HasPrefix(filepath.Base(name), claimPrefix) {
		return note, false
	}
	unlock, err := files.Lock(name, false)
	defer unlock()
	if !errors.Is(err, files.ErrLocked) {
		_ = os.Remove(name)
		return note, false
	}
	data, err := os.ReadFile(name)
	live = err == nil && task.Decode(data, &note) == nil
	return note, live
}

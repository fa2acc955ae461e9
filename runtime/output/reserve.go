package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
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

// A Reservation is one job's hold on an output. It dies with the process.
// It is for one goroutine at a time.
type Reservation struct {
	// OnSpoiled, if set, is called by a Commit that finds an earlier job's output gone or
	// changed, before it touches the manifest. Its error ends the Commit.
	OnSpoiled func(context.Context) error

	access  *files.Access
	out     task.Output
	at      files.Location // the folder of its files
	place   place
	unclaim func()
	phase   Phase
	// published sums up what Publish has made visible, and tasks counts whose files those are.
	published tally
	tasks     int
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
	if at.Kind == files.Table {
		_, err := p.open(ctx)
		return r, err
	}
	if r.unclaim, err = claim(a.LockDir, out.Job, r.location()); err != nil {
		return nil, err
	}
	if at.Kind == files.DFS && phase == Fresh { // nothing to look for but a lease, which can be taken meanwhile
		var work errgroup.Group
		work.Go(func() error { return p.(*dfsPlace).begin(ctx) })
		if err := cmp.Or(r.check(ctx, a.View(), false), work.Wait()); err != nil {
			r.Release()
			return nil, err
		}
		return r, nil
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
	if out.PerFile && at.Kind == files.S3 && phase < Committing {
		if _, kind, err := a.View().Stat(ctx, at.Join(files.SuccessName)); err == nil && kind == files.Missing {
			r.invite(ctx)
		}
	}
	return r, nil
}

// Check refuses what Reserve would, as far as an output's files show.
func Check(ctx context.Context, view *files.View, out task.Output) error {
	at, err := files.Parse(out.Location)
	if err != nil {
		return err
	}
	if out.File {
		at, _ = at.Split()
	}
	return (&Reservation{out: out, at: at}).check(ctx, view, false)
}

// location returns the output as its user named it.
func (r *Reservation) location() files.Location {
	if r.out.File {
		return r.at.Join(path.Base(r.out.Location))
	}
	return r.at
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
	for at := r.location(); at.Path != "/"; at, _ = at.Split() {
		file, kind, err := view.Stat(ctx, at)
		switch own := at == r.location(); {
		case err != nil && own:
			return err
		case own && r.out.File && kind == files.Folder:
			return conflictf("%v is a folder, and that name stands for one file: remove it, or write %[1]v/ for a folder of parts", at)
		case own && r.out.File && kind == files.Regular && !mine && !r.out.Overwrite:
			return conflictf("output %v exists: choose another, or pass --overwrite to replace it", at)
		case own && r.out.File:
		case kind == files.Regular && r.out.File && (at.Kind != files.S3 || file.Size > 0):
			return conflictf("%v is a file, so nothing can be written under it", at)
		case kind == files.Regular && (at.Kind != files.S3 || file.Size > 0):
			return conflictf("%v exists and is a file; an output is a folder", at)
		}
		if kind == files.Folder {
			break
		}
	}
	switch {
	case mine || r.out.Update || r.out.File:
		return nil
	case r.out.Overwrite && !r.out.PerFile:
		return r.checkOverwrite(ctx, view)
	case r.out.Adds:
		if _, found, err := LastMark(ctx, view, r.at); found || err != nil {
			return err
		}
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
	marked, others := false, otherJobs{}
	err := view.Walk(ctx, r.at, files.Visitor{
		Wants: func(name string, folder bool) bool {
			marked = marked || name == files.SuccessName || name == files.TemporaryName
			if folder {
				return files.IsPartition(path.Base(name))
			}
			if inPartition(name) { // any file there would be read as a part of a partitioned table
				return r.out.Partitioned && !strings.HasPrefix(path.Base(name), ".") || !others.own(name) && r.isPart(name)
			}
			return r.concerns(name)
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
	if format, _ := files.NamedFormat(name); format != mr.Plain && format.Known() {
		if inPartition(name) {
			name = path.Base(name)
		}
		return isNumbered(strings.TrimSuffix(name, "."+string(format)), "part-")
	}
	for _, prefix := range []string{"part-r-", "part-m-", "part-", r.out.PartPrefix} {
		if prefix != "" && isNumbered(name, prefix) {
			return true
		}
	}
	return false
}

func isNumbered(name, prefix string) bool {
	digits, ok := strings.CutPrefix(name, prefix)
	return ok && len(digits) >= 5 && strings.Trim(digits, "0123456789") == ""
}

// inPartition reports whether a file of an output is in folders, all of them named key=value.
func inPartition(name string) bool {
	folders := strings.Split(name, "/")
	return len(folders) > 1 && !slices.ContainsFunc(folders[:len(folders)-1], func(f string) bool { return !files.IsPartition(f) })
}

// otherJobs holds the folders within an output that are outputs themselves.
type otherJobs map[string]bool

// own reports whether a file of a walk is in such a folder. Their markers come first.
func (o otherJobs) own(name string) bool {
	if dir, base := path.Split(name); dir != "" && files.IsMarker(base) {
		o[path.Clean(dir)] = true
	}
	for dir := path.Dir(name); dir != "." && len(o) > 0; dir = path.Dir(dir) {
		if o[dir] {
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

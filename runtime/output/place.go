// Package output stages, publishes and discards the results of steps.
//
// Attempts stage files where no reader looks. Only the coordinator publishes,
// and only what accepted reports name, so no other attempt can touch the output.
// The one exception, a per-file step on S3, is in invite.go.
package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// ErrLost means that a staged file is gone: its task must run again.
var ErrLost = errors.New("what was staged for it is gone")

// formatVersion is that of staged lists, _manifest.jsonl and _rejects.jsonl.
const formatVersion = 1

// A stagedList is the content of Report.Staged.
type stagedList struct {
	Version int         `cbor:"1,keyasint"`
	Output  task.Output `cbor:"2,keyasint"`
	Files   []staged    `cbor:"3,keyasint"`
	// Blocks, if set, has those of all the files, which then have none of their own.
	Blocks *blocks.List `cbor:"4,keyasint,omitempty"`
}

func (l stagedList) encode() []byte {
	if l.Files[0].Blocks != nil {
		l.Files, l.Blocks = slices.Clone(l.Files), new(blocks.List)
		for i := range l.Files {
			l.Blocks.Add(l.Files[i].Blocks)
			l.Files[i].Blocks = nil
		}
	}
	return task.Encode(l)
}

// A staged file is complete and, unless it is Written, invisible.
type staged struct {
	Name    string `cbor:"1,keyasint"`
	Size    int64  `cbor:"2,keyasint,omitempty"`
	Replace bool   `cbor:"3,keyasint,omitempty"` // a file of that name is Drover's to replace

	Temp     string         `cbor:"4,keyasint,omitempty"` // local: its name; S3: the key of its note
	Modified int64          `cbor:"5,keyasint,omitempty"` // local: tells it once it is renamed
	Upload   *object.Upload `cbor:"6,keyasint,omitempty"`
	Store    string         `cbor:"7,keyasint,omitempty"` // S3: of its note
	Blocks   *blocks.File   `cbor:"8,keyasint,omitempty"`
	Sum      blocks.Sum     `cbor:"9,keyasint,omitzero"`   // local, or Written
	Inode    uint64         `cbor:"10,keyasint,omitempty"` // local

	Spare bool `cbor:"11,keyasint,omitempty"` // it is published only if no other task has a part

	// Written says that the attempt has put the file on S3 itself, where it has a Version.
	Written bool   `cbor:"12,keyasint,omitempty"`
	Version string `cbor:"13,keyasint,omitempty"`
}

// A change is what one publication does to an output.
type change struct {
	files   []staged
	remove  []string    // once the files are in place
	success bool        // _SUCCESS goes first in any case, and returns last if this is set
	last    bool        // nothing else that is staged is wanted
	resumed bool        // the output has been without a reservation since the job began
	durable bool        // what has been published must be on the disk before the lists and _SUCCESS
	entries []task.Blob // of the manifest, for files
}

// A place is an output at one kind of location. All but create may be repeated.
// That of an output which is one file is the folder that holds it, where it touches nothing else.
type place interface {
	// open makes the place ready for staging, and reports whether what was
	// staged before may still be there. Close undoes any lock that it takes.
	open(ctx context.Context) (kept bool, err error)
	close()
	// stager returns what stages one attempt's files.
	stager(ctx context.Context) stager
	apply(ctx context.Context, c change) error
	// inspector is told whether many of the files may have been published.
	inspector(ctx context.Context, many bool) (inspector, error)
	discard(ctx context.Context, files []staged) error
	// sweep discards all that the job has staged, but for some files.
	sweep(ctx context.Context, keep []staged) error
}

// A stager writes files, one at a time.
type stager interface {
	create(name string) (io.Writer, error)
	// keep finishes the current file, and drop forgets it, if there is one.
	keep(f *staged) error
	drop()
	// flush makes the kept files complete, and may fill in more of them.
	flush(kept []staged) error
	close()
}

// findPlace also returns the folder in which the output's files are published.
func findPlace(ctx context.Context, a *files.Access, out task.Output) (place, files.Location, error) {
	at, err := files.Parse(out.Location)
	if err != nil {
		return nil, at, err
	}
	origin, file := out.Origin, ""
	if out.File {
		at, file = at.Split()
		origin, _ = path.Split(origin)
	}
	switch at = at.CopyOf(origin); at.Kind {
	case files.DFS:
		return &dfsPlace{access: a, at: at, file: file, job: out.Job}, at, nil
	case files.Table:
		return &tablePlace{dfsPlace{access: a, at: at, job: out.Job}, out.Compacts}, at, nil
	case files.S3:
		bucket, err := a.Bucket(ctx, at.Bucket)
		return &s3Place{access: a, at: at, file: file, job: out.Job, bucket: bucket, perFile: out.PerFile, update: out.Update}, at, err
	}
	return &localPlace{access: a, at: at, file: file, job: out.Job, flusher: flusher{root: at.Path}}, at, nil
}

func readStaged(ctx context.Context, a *files.Access, b task.Blob) (list stagedList, err error) {
	if b.IsZero() {
		return list, nil
	}
	if err = blob.Decode(ctx, a, b, &list); err == nil && list.Version != formatVersion {
		err = fmt.Errorf("a list of staged files has version %d; this release reads version %d", list.Version, formatVersion)
	}
	if err != nil || list.Blocks == nil {
		return list, err
	}
	refs, err := list.Blocks.Files(len(list.Files))
	for i := range refs {
		list.Files[i].Blocks = &refs[i]
	}
	return list, err
}

// Discard removes what an attempt that does not count has staged. It needs no
// reservation, and may be called after the job has ended.
func Discard(ctx context.Context, a *files.Access, staged task.Blob) error {
	list, err := readStaged(ctx, a, staged)
	if err != nil || len(list.Files) == 0 {
		return err
	}
	p, _, err := findPlace(ctx, a, list.Output)
	if err != nil {
		return err
	}
	return p.discard(ctx, list.Files)
}

// Purge removes all that a job has left staged, but for the files of some
// results. It needs no reservation, since it touches nothing that is published.
// Call it before deleting blob.JobPrefix.
func Purge(ctx context.Context, a *files.Access, out task.Output, keep ...Result) error {
	p, _, err := findPlace(ctx, a, out)
	if err != nil {
		return err
	}
	files, err := unpublished(ctx, a, keep)
	if err != nil {
		return err
	}
	// Whoever knows only an output's name cannot tell if it is a folder.
	if local, ok := p.(*localPlace); ok && !out.File && len(keep) == 0 {
		beside := &localPlace{job: out.Job}
		beside.at, beside.file = local.at.Split()
		if !missing(beside.temporary()) {
			return beside.sweep(ctx, nil)
		}
	}
	return p.sweep(ctx, files)
}

// withoutSpare returns a step's results without the spare part, if there are other parts.
func withoutSpare(ctx context.Context, a *files.Access, results []Result) ([]Result, error) {
	first := slices.IndexFunc(results, func(r Result) bool { return !r.Staged.IsZero() })
	if first < 0 || !anyHas(results[first+1:], stagedOf) {
		return results, nil
	}
	list, err := readStaged(ctx, a, results[first].Staged)
	if len(list.Files) == 1 && list.Files[0].Spare {
		results = slices.Clone(results)
		results[first].Staged = task.Blob{}
	}
	return results, err
}

// unpublished lists the files that results have staged.
func unpublished(ctx context.Context, a *files.Access, results []Result) (files []staged, err error) {
	for _, result := range results {
		if result.Published {
			continue
		}
		list, err := readStaged(ctx, a, result.Staged)
		if err != nil {
			return nil, err
		}
		files = append(files, list.Files...)
	}
	return files, nil
}

// appeared is the error for a file that is in the way of a staged one.
func appeared(at files.Location) error {
	return conflictf("%v has appeared since the job began, and is not Drover's to replace", at)
}

// Package ingest rolls a stream of records into compressed files on dfs://. Each
// is committed together with the position that it reaches, if that still is the one
// at which it began, so no record is lost or repeated, whatever dies or runs twice.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

// MaxRollSize bounds the file that is held in memory.
const MaxRollSize = 2 << 30

const (
	// lastPatience is how long storage is waited for once the ingest has been told to stop.
	lastPatience = 15 * time.Second
	// gapInterval is the least time between two tellings of dropped records.
	gapInterval = 5 * time.Second
)

// Options shape an ingest.
type Options struct {
	Folder string
	// A file ends when its first record is Roll old, or it has RollSize bytes before compression.
	Roll     time.Duration
	RollSize int64
	Ext      string // of the files, before .gz

	Header   bool   // the first record begins each file
	Columns  string // or else this line does
	NoHeader bool   // the first record is not to be taken for one
	Envelope bool   // records are written as JSON, with their origin
	SetAside bool   // a record that cannot be a line is kept apart, and is no error

	Say func(format string, args ...any)
	// Final reports whether an error of storage is not worth waiting for.
	Final func(error) bool
	// Committed is called after each commit.
	Committed func()
}

// CSV reports whether records are rows, whose quoted cells may hold line breaks.
func (o *Options) CSV() bool { return o.Ext == "csv" || o.Header || o.Columns != "" }

// A Summary counts what a run has committed, and the records that the source dropped.
type Summary struct {
	Records  int64 `json:"records"`
	Files    int64 `json:"files"`
	Bytes    int64 `json:"bytes"` // as stored
	SetAside int64 `json:"set_aside"`
	Dropped  int64 `json:"dropped"`
}

type ingest struct {
	writer
	folder    folder
	storing   context.Context // outlasts the signal to stop
	source    Source
	cursor    Cursor
	committed map[int32]mark
	begun     time.Time // when the first record or move since the last commit came
	toldGaps  time.Time
	unsaved   []dfs.Content // of a commit that has failed for good
	summary   Summary

	answered, waiting bool // the source has, and is waited for
}

// Run ingests until the source or ctx ends, and then commits what it has read.
func Run(ctx context.Context, client *dfs.Client, source Source, o Options) (Summary, error) {
	storing, giveUp := context.WithCancelCause(object.WithPatience(context.WithoutCancel(ctx), object.Patience{}))
	defer giveUp(nil)
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(lastPatience, func() { giveUp(fmt.Errorf("storage did not take the last file within %v", lastPatience)) })
	})()
	in := &ingest{
		writer: writer{Options: &o, stdin: source.Name() == "", noted: map[string]bool{}},
		folder: folder{client: client, path: o.Folder, source: source.Name()}, storing: storing, source: source,
	}
	if o.Columns != "" {
		in.header = []byte(o.Columns + "\n")
	}
	// This proves the right to write, before anything is read that could then be lost.
	if err := client.Commit(ctx, namespace.Mkdir(o.Folder), namespace.Touch(o.Folder, time.Time{})); errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrInvalid) {
		return Summary{}, files.Refusef("%v", err)
	} else if err != nil {
		return Summary{}, err
	}
	if err := in.begin(); err != nil {
		return Summary{}, err
	}
	err := in.follow(ctx)
	if errors.Is(err, ErrReplaced) {
		err = fmt.Errorf("%w; to read it from its start, use another folder or remove %s", err, tree.URL(in.folder.positionPath()))
	}
	rest := source.Close()
	if in.unsaved == nil {
		if last := in.roll(rest); !errors.Is(last, errOvertaken) {
			err = errors.Join(err, last)
		}
	} else if len(rest) > 0 {
		in.unsaved = append(in.unsaved, dfs.Content{Path: in.folder.stem + ".rest", Data: rest})
	}
	if in.unsaved != nil && in.stdin {
		err = fmt.Errorf("%w; %s", err, rescue(in.unsaved))
	}
	return in.summary, err
}

// begin sets the cursor to the position that has been committed.
func (in *ingest) begin() error {
	p, err := in.folder.load(in.storing)
	if err == nil {
		in.committed, in.cursor = p.Partitions, Cursor{id: p.ID, marks: map[int32]mark{}, gaps: map[int32]gap{}, take: in.take}
		maps.Copy(in.cursor.marks, p.Partitions)
	}
	return err
}

// take rolls a full file before the next record, when the cursor has passed all of its own.
func (in *ingest) take(r *Record) error {
	if in.size() >= in.RollSize {
		if err := in.roll(nil); err != nil {
			return err
		}
	}
	return in.write(r)
}

// follow reads and rolls, until the source ends or fails.
func (in *ingest) follow(ctx context.Context) error {
	for {
		err := in.poll(ctx)
		if time.Since(in.toldGaps) >= gapInterval {
			in.tellGaps()
		}
		if in.begun.IsZero() && in.pending() {
			in.begun = time.Now()
		}
		switch {
		case err == io.EOF && (in.stdin || ctx.Err() != nil):
			return nil
		case err == io.EOF: // but another copy may commit first, and less
			if err = in.roll(nil); err == nil {
				return nil
			}
		case err == nil && !in.begun.IsZero() && (time.Since(in.begun) >= in.Roll || in.size() >= in.RollSize):
			err = in.roll(nil)
		}
		if errors.Is(err, errOvertaken) {
			in.source.Close()
			err = in.persist(in.begin)
		}
		if err != nil {
			return err
		}
	}
}

// poll polls the source, or spends a moment waiting for it to come back.
func (in *ingest) poll(ctx context.Context) error {
	err := in.source.Poll(ctx, &in.cursor)
	switch _, gone := errors.AsType[away](err); {
	case gone && ctx.Err() != nil:
		return io.EOF
	case gone && in.answered:
		if !in.waiting {
			in.Say("waiting for the source: %v", err)
		}
		in.waiting = true
		in.source.Close()
		time.Sleep(5 * PollWait)
		return nil
	case err == nil && in.waiting:
		in.Say("the source is back")
	}
	in.answered, in.waiting = true, false
	return err
}

func (in *ingest) pending() bool { return in.size() > 0 || !maps.Equal(in.cursor.marks, in.committed) }

func (in *ingest) tellGaps() {
	for _, partition := range slices.Sorted(maps.Keys(in.cursor.gaps)) {
		g := in.cursor.gaps[partition]
		in.summary.Dropped, in.toldGaps = in.summary.Dropped+g.count, time.Now()
		in.Say("the source has dropped %s that had not been read, at offsets %d to %d%s", english.Plural(int(g.count), "record", ""), g.first, g.last, ofPartition(partition))
	}
	clear(in.cursor.gaps)
}

// roll commits what has been read, with the start of a record that will not end.
func (in *ingest) roll(torn []byte) error {
	if in.tellGaps(); !in.pending() && len(torn) == 0 {
		return nil
	}
	stem := in.folder.nextStem(time.Now())
	var contents []dfs.Content
	var news []string
	add := func(name string, data []byte, holds string) {
		contents = append(contents, dfs.Content{Path: path.Join(in.Folder, name), Data: data})
		news = append(news, tree.URL(path.Join(in.Folder, name))+": "+holds)
	}
	after := in.summary
	if n := in.data.records; n > 0 {
		add(stem+"."+in.Ext+".gz", in.data.seal(), english.Plural(int(n), "record", ""))
		after.Records, after.Files, after.Bytes = after.Records+n, after.Files+1, after.Bytes+int64(len(contents[0].Data))
	}
	if n := in.aside.records; n > 0 {
		add(path.Join(asideFolder, stem+".jsonl.gz"), in.aside.seal(), english.Plural(int(n), "record", "")+" set aside")
		after.SetAside += n
	}
	if len(torn) > 0 {
		add(path.Join(asideFolder, stem+".rest"), torn, english.Plural(len(torn), "byte", "")+" set aside, which were read but not taken as records")
	}
	p := position{positionVersion, in.cursor.id, stem, maps.Clone(in.cursor.marks)}
	switch err := in.persist(func() error { return in.folder.commit(in.storing, contents, p) }); {
	case errors.Is(err, errOvertaken):
		in.Say("another copy is ingesting this source into %s, and has committed first; going on from there", tree.URL(in.Folder))
		in.forget()
		in.cursor.marks = maps.Clone(in.committed) // what it had passed is in no file
		return err
	case err != nil:
		in.unsaved = append([]dfs.Content{}, contents...)
		return err
	}
	for _, line := range news {
		in.Say("%s", line)
	}
	in.summary, in.committed = after, p.Partitions
	in.forget()
	in.Committed()
	return nil
}

func (in *ingest) forget() {
	in.data.reset()
	in.aside.reset()
	in.begun = time.Time{}
}

// persist repeats a request to storage while it may yet succeed.
func (in *ingest) persist(request func() error) error {
	said := false
	return object.Repeat(in.storing, request(), request, func(err error) bool {
		lasting := err == nil || errors.Is(err, errOvertaken) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, fs.ErrPermission) || in.Final(err)
		if !lasting && !said && in.storing.Err() == nil {
			said = true
			in.Say("waiting for storage: %v", err)
		}
		return !lasting
	})
}

// rescue writes files that could not be committed to a local folder, and says where.
func rescue(contents []dfs.Content) string {
	dir, err := os.MkdirTemp("", "drover-ingest-")
	for _, c := range contents {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, path.Base(c.Path)), c.Data, 0o600)
		}
	}
	if err != nil {
		return fmt.Sprintf("what was read since the last file is lost: %v", err)
	}
	return "what was read since the last file is in " + dir
}

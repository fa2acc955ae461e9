// Package keyed keeps tables of sorted rows, as trees of merged runs on dfs://.
//
// A table is a folder with a manifest and the files of its runs. While servers
// run, a change goes to a log first. The log gives the order: every server follows
// it into memory, and any may flush what it holds. Without servers, a change is
// flushed at once.
//
//   - A read first catches up. Readers share one question to the stream's leader, which is believed only
//     within a second of a write that it has acknowledged; otherwise the question is a write. `serve` has
//     no need to ask.
//   - A job gets a table as one file: its manifest and then its runs. A range of that file stands for a
//     range of keys, so tables are pinned, split and cached as files are. Loads and compactions are jobs
//     whose parts become one run.
package keyed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/sorted"
)

// ErrBusy means that a call did nothing, and may succeed later.
var ErrBusy = errors.New("try again later")

// ErrUnsure means that a write was not acknowledged, and may yet take effect.
var ErrUnsure = errors.New("the write may or may not have been made")

// A refusal wraps fs.ErrNotExist, fs.ErrExist, fs.ErrInvalid or ErrBusy.
type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

// IsRefusal reports whether an error is this package's own of a kind, such as fs.ErrNotExist, and no store's.
func IsRefusal(err, kind error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.kind == kind //nolint:errorlint // a kind is never wrapped
}

func missing(name string) error {
	return refuse(fs.ErrNotExist, "there is no table %.200q; drover table create makes one", name)
}

// An order puts the changes to tables in order, and knows how each table stands.
type order interface {
	// view returns a table with every change that was acknowledged before the call.
	view(ctx context.Context, name string) (*view, error)
	write(ctx context.Context, name string, rows []cells.Row) error
	// flush adopts the staged loads, and returns once the runs hold what a view would have had.
	flush(ctx context.Context, name string) error
	// changed follows a commit to a table's folder, and returns once every later view will know of it.
	changed(ctx context.Context, name string) error
}

// Tables are the keyed tables of a namespace. Their methods may be called at once.
type Tables struct {
	*Catalog
	order order
}

// Direct returns the tables of a namespace on which no server runs, and none has left changes in its log.
func Direct(ns *namespace.Namespace) *Tables {
	c := NewCatalog(ns)
	return &Tables{c, direct{c}}
}

// A view is a table's layers at one time.
type view struct {
	*sorted.Manifest
	layers []sorted.Layer
}

func (v *view) stack() sorted.Stack {
	return sorted.Stack{Layers: v.layers, Versions: v.Versions, Expired: v.Expired(time.Now().UnixMicro())}
}

// Create makes an empty table, which keeps so many versions of a cell for a time or, with 0, for ever.
func (t *Tables) Create(ctx context.Context, name string, versions int, ttl time.Duration) error {
	switch err := files.CheckTable(name); {
	case err != nil:
		return refuse(fs.ErrInvalid, "%v", err)
	case versions < 1 || versions > cells.MaxVersions:
		return refuse(fs.ErrInvalid, "a table keeps from 1 to %d versions, not %d", cells.MaxVersions, versions)
	case ttl != 0 && ttl < time.Millisecond:
		return refuse(fs.ErrInvalid, "cells cannot be kept for %v", ttl)
	}
	return t.create(ctx, name, versions, ttl)
}

// Drop moves a table to the trash, with all that was written to it.
func (t *Tables) Drop(ctx context.Context, name string) error {
	if err := t.order.flush(ctx, name); err != nil {
		return err
	}
	if err := t.ns.Commit(ctx, "", namespace.Remove(files.TableFolder(name))); err != nil {
		return err
	}
	return t.order.changed(ctx, name)
}

// Restore brings back from the trash the table of a name that was dropped last, as a table that does not exist.
func (t *Tables) Restore(ctx context.Context, name, as string) error {
	if err := files.CheckTable(as); err != nil {
		return refuse(fs.ErrInvalid, "%v", err)
	}
	err := t.restore(ctx, name, as)
	if IsRefusal(err, fs.ErrExist) {
		return refuse(fs.ErrExist, "the table %s exists; restore the dropped one under another name", as)
	}
	return err
}

// Flush returns once a snapshot of the namespace has every acknowledged write and staged load of a table.
func (t *Tables) Flush(ctx context.Context, name string) error {
	if err := t.order.flush(ctx, name); err != nil {
		return err
	}
	return t.update(ctx, name, func(e *edit) error {
		if e.TTL == 0 {
			return errUnchanged
		}
		e.AsOf = time.Now().UnixMicro()
		return nil
	})
}

// Write makes changes, each to its row atomically, and in their order.
func (t *Tables) Write(ctx context.Context, name string, rows []cells.Row) error {
	for _, row := range rows {
		if err := row.Check(); err != nil {
			return refuse(fs.ErrInvalid, "%v", err)
		}
	}
	return t.order.write(ctx, name, rows)
}

// Get returns every version in some rows. A row that is absent has no cells.
func (t *Tables) Get(ctx context.Context, name string, keys ...string) ([]cells.Row, error) {
	for _, key := range keys {
		if err := cells.CheckKey(key); err != nil {
			return nil, refuse(fs.ErrInvalid, "%v", err)
		}
	}
	rows, err := t.get(ctx, name, keys)
	if errors.Is(err, blocks.ErrUnreadable) && t.order.changed(ctx, name) == nil { // a run may have been compacted and collected
		return t.get(ctx, name, keys)
	}
	return rows, err
}

// getsAtOnce is how many of one call's rows are looked up at a time.
const getsAtOnce = 32

func (t *Tables) get(ctx context.Context, name string, keys []string) ([]cells.Row, error) {
	v, err := t.order.view(ctx, name)
	if err != nil {
		return nil, err
	}
	stack, rows := v.stack(), make([]cells.Row, len(keys))
	return rows, each(len(keys), getsAtOnce, func(i int) (err error) {
		rows[i].Key = keys[i]
		rows[i].Cells, err = stack.Get(ctx, keys[i])
		return err
	})
}

// Scan calls fn for the rows of a range, as they were at one time, until it returns
// false. A row has every version; it is fn's to change, and valid during the call.
func (t *Tables) Scan(ctx context.Context, name string, keys cells.Range, fn func(key string, row []cells.Cell) bool) error {
	v, err := t.order.view(ctx, name)
	if err != nil {
		return err
	}
	return v.stack().Scan(ctx, keys, fn)
}

// direct is the order of the namespace's own commits.
type direct struct{ *Catalog }

// directCache is enough for a command, which reads little twice.
const directCache = 32 << 20

func (d direct) view(ctx context.Context, name string) (*view, error) {
	s, err := d.load(ctx, name)
	if err != nil {
		return nil, err
	}
	return &view{s.Manifest, d.open(s, s.Runs, sorted.NewCache(directCache))}, nil
}

func (d direct) write(ctx context.Context, name string, rows []cells.Row) error {
	return d.update(ctx, name, func(e *edit) error {
		m, now := newMemory(e.Versions), time.Now().UnixMicro()
		if len(rows) == 0 {
			return errUnchanged
		}
		for _, row := range rows {
			e.Clock = tick(e.Clock, now)
			if err := m.add(row.Key, string(cells.Append(nil, row.Cells)), e.Clock); err != nil {
				return err
			}
		}
		return e.addRows(ctx, m)
	})
}

func (d direct) flush(ctx context.Context, name string) error {
	return d.update(ctx, name, func(e *edit) error {
		if len(e.loads) == 0 {
			return errUnchanged
		}
		for job := range e.loads {
			e.Clock = tick(e.Clock, time.Now().UnixMicro())
			e.adopt(job, e.Clock)
		}
		return nil
	})
}

func (direct) changed(context.Context, string) error { return nil }

// tick returns the time of a change, which is later than the last whatever the clock that gave now.
func tick(last, now int64) int64 { return max(last+1, now) }

// The names in a table's folder, beside those of its runs' files.
const (
	manifestName = "manifest"
	loadPrefix   = "load-" // and a job's id: the part that it has staged
)

func jobOf(name string) (job string, isLoad bool) { return strings.CutPrefix(name, loadPrefix) }

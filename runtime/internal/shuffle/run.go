package shuffle

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// A MissingError says that a run is lost or damaged: its task must run again.
type MissingError struct {
	Task task.ID
	Key  string
	Err  error
	// Silent names its store, if that gives no answer.
	Silent string
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("cannot read the output of task %v: %v", e.Task, e.Err)
}

// A run is one to be read.
type run struct {
	*task.Run
	access *files.Access
	from   task.ID
}

// end returns where the frames end.
func (r run) end() int64 {
	if r.Table > 0 {
		return r.Size - int64(r.Table+1)*entryBytes
	}
	return r.Size
}

// check refuses a run whose format is not this one.
func (r run) check(ctx context.Context) error {
	if r.Size > 0 && r.Version != version {
		return r.missing(ctx, errRelease)
	}
	return nil
}

// locate returns the spans of those of some partitions that are not empty. Only a run
// with a table takes a request, for their entries alone.
func (r run) locate(ctx context.Context, partitions mr.Range) (spans []span, err error) {
	if err := r.check(ctx); err != nil {
		return nil, err
	}
	var at int64
	add := func(partition int, size int64) {
		switch last := len(spans) - 1; {
		case size == 0 || partition < partitions.From || partition >= partitions.To:
		case last >= 0 && spans[last].partition == partition:
			spans[last].end += size
		default:
			spans = append(spans, span{partition, at, at + size})
		}
		at += size
	}
	for at+headerBytes <= int64(len(r.Data)) {
		partition, length, _ := parseHeader(r.Data[at:])
		add(partition, int64(headerBytes+length))
	}
	for partition, size := range r.Sizes.All {
		if add(partition, size); partition >= partitions.To {
			break
		}
	}
	if n := min(partitions.To, r.Table) - partitions.From; n > 0 {
		offsets, err := r.entries(ctx, partitions.From, n+1)
		if err != nil {
			return nil, err
		}
		at = offsets[0]
		for i, next := range offsets[1:] {
			add(partitions.From+i, next-at)
		}
	}
	return spans, nil
}

// entries reads a part of the table.
func (r run) entries(ctx context.Context, first, n int) ([]int64, error) {
	table, offsets := make([]byte, n*entryBytes), make([]int64, n)
	if err := r.read(ctx, func(site object.Site) error {
		return blob.ReadAt(ctx, r.access, site, r.Key, table, r.end()+int64(first)*entryBytes)
	}); err != nil {
		return nil, err
	}
	sound := make([]byte, 0, len(table))
	for i := range offsets {
		offsets[i] = int64(binary.LittleEndian.Uint64(table[i*entryBytes:]))
		sound = appendEntry(sound, first+i, offsets[i], r.Digest)
	}
	if !bytes.Equal(sound, table) {
		return nil, r.missing(ctx, errDamaged)
	}
	return offsets, nil
}

// read makes a request to the run's store. If that is away and another answers,
// the run counts as missing, to be made again there; if none does, it waits.
func (r run) read(ctx context.Context, request func(object.Site) error) error {
	stores := r.access.Stores
	site, ok := stores.Site(r.Store)
	if !ok {
		return r.missing(ctx, fmt.Errorf("store %s is not among this cluster's: %w", r.Store, object.ErrNotFound))
	}
	return object.Persist(ctx, func() error {
		err := request(site)
		if err != nil && !errors.Is(err, object.ErrNotFound) && stores.Probe(ctx, site) == nil {
			err = request(site) // one dropped connection should not cost a task
		}
		if errors.Is(err, object.ErrUnavailable) {
			others := slices.DeleteFunc(slices.Clone(stores.All()), func(other object.Site) bool { return other.Name == site.Name })
			if stores.ProbeAny(ctx, others) != nil {
				return err
			}
		}
		return r.missing(ctx, err)
	})
}

func (r run) missing(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return files.NoEOF(err)
	}
	missing := &MissingError{Task: r.from, Key: r.Key, Err: err}
	if errors.Is(err, object.ErrUnavailable) {
		missing.Silent = r.Store
	}
	return missing
}

package dfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"

	"github.com/google/uuid"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

const (
	parallelBlocks = 4
	// stageEvery bounds how many files wait in memory for their blocks to be sent.
	stageEvery = 50_000
	// parallelCompares is how many sources are read at once to see if they are there already.
	parallelCompares = 16
	// maxRemembered is the most sources that are listed once rather than twice.
	maxRemembered = 120_000
)

// Options shape an upload. All may be left out.
type Options struct {
	Overwrite bool // replace files that differ

	// Planned is told the size of the work before it starts. Bytes is negative
	// if it is not known.
	Planned func(files, bytes int64)
	// Progress is told of each stretch of bytes, perhaps from several goroutines.
	Progress func(bytes int)

	BlockSize int64
	Replicas  int
	// Resume names the upload. After an interruption, one of the same name
	// reads its sources again and sends only the blocks that are not there yet.
	Resume string
}

// A meter reports what is read through it.
type meter struct {
	io.Reader
	progress func(int)
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.progress != nil {
		m.progress(n)
	}
	return n, err
}

// Upload stores files and folders, which appear all at once or not at all.
// Missing parents are made. A path that is taken is refused before any block is
// sent, where that can be known.
func (c *Client) Upload(ctx context.Context, sources files.Sources, o Options) (files.Transfer, error) {
	if stores := len(c.Stores().All()); o.Replicas < 0 || o.Replicas > stores {
		return files.Transfer{}, namespace.Refusal(fmt.Sprintf("there cannot be %d replicas on %d stores", o.Replicas, stores))
	}
	before, err := c.Snapshot(ctx)
	if err != nil {
		return files.Transfer{}, err
	}
	u := &upload{Client: c, Options: o, before: before}
	if sources, err = u.plan(ctx, sources); err != nil {
		return files.Transfer{}, err
	}
	journal, err := c.openJournal(ctx, o)
	if err != nil {
		return files.Transfer{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go c.keepAlive(ctx, journal.lease, namespace.UploadLease, cancel)

	err = u.run(ctx, sources, journal)
	u.result.Resumed = journal.resumed.Load()
	// Blocks that have filled the stores must be the collector's to take.
	if u.result.Resumable = journal.close(err == nil || object.IsFull(err)); !u.result.Resumable {
		c.release(ctx, journal.lease)
	}
	return u.result, err
}

// release is safe even if the commit's fate is unknown.
func (c *Client) release(ctx context.Context, lease string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = c.Release(ctx, lease) // or else it lapses
}

func (c *Client) keepAlive(ctx context.Context, lease string, life time.Duration, fail context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(life / 24):
			if err := c.Renew(ctx, lease); errors.Is(err, namespace.ErrLeaseLost) {
				fail(err)
			}
		}
	}
}

type upload struct {
	*Client
	Options
	before tree.Snapshot
	stored sync.Map // of the blocks of before that have been seen to be there
	result files.Transfer
}

// present reports whether a source can be left out, given that plan has passed it.
func (u *upload) present(ctx context.Context, s files.Source) bool {
	if u.Overwrite || s.Open == nil || s.Size < 0 || u.result.Unchanged == 0 {
		return false
	}
	_, err := u.before.Stat(ctx, s.Path)
	return err == nil
}

// plan measures the sources and checks them against what is there. It returns
// those that are needed, to go through once.
func (u *upload) plan(ctx context.Context, sources files.Sources) (files.Sources, error) {
	comparing, planning := errgroup.WithContext(ctx)
	comparing.SetLimit(parallelCompares)
	var count, bytes, listed int64
	var needed []files.Source
	unknown, many := false, false
	for s, err := range sources {
		var old *tree.Entry
		if err = cmp.Or(err, planning.Err(), namespace.CheckTarget(tree.Clean(s.Path))); err == nil {
			old, err = u.twin(ctx, s)
		}
		if err == nil && old == nil && u.guided() {
			if listed++; listed > MaxListed {
				err = namespace.Refusal(fmt.Sprintf("a scoped token uploads at most %d files and folders at once; send them in parts", MaxListed))
			}
		}
		if err != nil {
			comparing.Go(func() error { return err }) // unless a comparison has failed first
			break
		}
		if old != nil {
			comparing.Go(func() error { return u.compare(planning, s, *old) })
			u.result.Unchanged++
			continue
		}
		if s.Open != nil {
			count, bytes, unknown = count+1, bytes+s.Size, unknown || s.Size < 0
		}
		if needed = append(needed, s); many || len(needed) > maxRemembered {
			needed, many = nil, true
		}
	}
	if err := comparing.Wait(); err != nil {
		return nil, err
	}
	if unknown {
		bytes = -1
	}
	if u.Planned != nil {
		u.Planned(count, bytes)
	}
	return func(yield func(files.Source, error) bool) {
		for i, s := range needed {
			if needed[i] = (files.Source{}); !yield(s, nil) {
				return
			}
		}
		if !many {
			return
		}
		for s, err := range sources {
			if (err != nil || !u.present(ctx, s)) && !yield(s, err) {
				return
			}
		}
	}, nil
}

// twin returns the file in a source's place, if that must be equal to it.
func (u *upload) twin(ctx context.Context, s files.Source) (*tree.Entry, error) {
	old, err := u.before.Stat(ctx, s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var e tree.Entry
	if s.Open == nil {
		e.Folder = new(tree.Link)
	}
	if e.IsDir() || old.IsDir() || u.Overwrite || s.Size < 0 {
		return nil, namespace.Clash(old, e, true)
	}
	return new(old), nil
}

func (u *upload) compare(ctx context.Context, s files.Source, old tree.Entry) error {
	var e tree.Entry
	if s.Size == old.File.Size {
		r, err := s.Open(ctx)
		if err != nil {
			return err
		}
		e.File.Sum, err = blocks.SumOf(r)
		if err := errors.Join(err, r.Close()); err != nil {
			return err
		}
	}
	if err := namespace.Clash(old, e, false); err != nil {
		return err
	}
	return u.checkStored(ctx, old)
}

// checkStored reads a byte of each block of a file that is about to be called
// unchanged, since its owner may then remove the source.
func (u *upload) checkStored(ctx context.Context, e tree.Entry) error {
	for _, extent := range e.File.Extents {
		if _, seen := u.stored.Load(extent.Block.ID); seen {
			continue
		}
		r := u.Open(ctx, e, extent.At, 1)
		_, err := io.ReadFull(r, make([]byte, 1))
		if err = errors.Join(err, r.Close()); errors.Is(err, blocks.ErrUnreadable) {
			return tree.Exists(e.Path, "an equal file exists, but a block of it has no good replica; --overwrite replaces it")
		} else if err != nil {
			return err
		}
		u.stored.Store(extent.Block.ID, nil)
	}
	return nil
}

// run writes the sources under the lease, and then publishes them.
func (u *upload) run(ctx context.Context, sources files.Sources, journal *journal) error {
	options := blocks.WriteOptions{Lease: journal.lease, BlockSize: u.BlockSize, Replicas: u.Replicas, Parallel: parallelBlocks}
	if journal.file != nil {
		options.Journal = journal
	}
	w := u.Stores().NewWriter(ctx, options)
	defer w.Close()
	staged := u.newStage(ctx, journal.lease)
	var waiting []tree.Entry
	stage := func() error {
		err := w.Flush()
		for i := 0; i < len(waiting) && err == nil; i++ {
			f := waiting[i].File
			if slices.ContainsFunc(f.Extents, func(e blocks.Extent) bool { return len(e.Block.Stores) < f.Replicas }) {
				u.result.UnderReplicated++
			}
			err = staged.Add(ctx, waiting[i])
		}
		waiting = waiting[:0]
		return err
	}
	for s, err := range files.ReadAhead(ctx, sources) {
		var e tree.Entry
		if err == nil {
			e, err = u.write(ctx, w, s)
		}
		if waiting = append(waiting, e); err == nil && len(waiting) == stageEvery {
			err = stage()
		}
		if err != nil {
			return err
		}
	}
	if err := stage(); err != nil {
		return err
	}
	ops, err := staged.ops(ctx, u.Overwrite)
	if err != nil {
		return err
	}
	return u.Apply(ctx, namespace.Change{Lease: journal.lease, Key: uuid.NewString(), Ops: ops})
}

func (u *upload) write(ctx context.Context, w *blocks.Writer, s files.Source) (tree.Entry, error) {
	if s.Open == nil {
		return tree.Entry{Path: s.Path, Folder: new(tree.Link)}, nil
	}
	r, err := s.Open(ctx)
	if err != nil {
		return tree.Entry{}, err
	}
	n, err := w.ReadFrom(meter{r, u.Progress})
	if err := errors.Join(err, r.Close()); err != nil {
		return tree.Entry{}, fmt.Errorf("%s: %w", tree.URL(s.Path), err)
	}
	if n < s.Size {
		return tree.Entry{}, fmt.Errorf("%s: its source shrank from %d bytes to %d while it was read", tree.URL(s.Path), s.Size, n)
	}
	u.result.Files++
	u.result.Bytes += n
	return tree.Entry{Path: s.Path, File: w.End()}, nil
}

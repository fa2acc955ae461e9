package dfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/namespace"
)

const journalVersion = 1

// A journal file is a sequence of notes, one for each finished block. It is
// not synced: a note that is lost only costs sending its block again.
type note struct {
	_       struct{} `cbor:",toarray"`
	Version int
	Lease   string
	Content blocks.Sum
	Block   blocks.Block
}

// A journal is an upload's lease, and its memory of the blocks sent under it.
type journal struct {
	lease    string
	stores   *blocks.Stores
	replicas int
	lock     *flock.Flock
	file     *os.File // nil if the upload cannot be resumed
	sent     map[blocks.Sum]blocks.Block
	resumed  atomic.Int64
}

func newLease() string { return "upload-" + uuid.NewString() }

// takeLease takes a new lease, for an upload.
func (c *Client) takeLease(ctx context.Context) (string, error) {
	if issuer, ok := c.Backend.(Issuer); ok {
		return issuer.Issue(ctx)
	}
	lease := newLease()
	return lease, c.Acquire(ctx, lease, namespace.UploadLease)
}

// openJournal takes over the lease of an interrupted upload, or else a new one.
func (c *Client) openJournal(ctx context.Context, o Options) (*journal, error) {
	j := &journal{stores: c.Stores(), replicas: o.Replicas, sent: map[blocks.Sum]blocks.Block{}}
	if j.replicas == 0 {
		j.replicas = c.Stores().Config().Replicas
	}
	if o.Resume != "" && c.journals != "" {
		j.load(c.journals, o.Resume)
	}
	err := namespace.ErrLeaseLost
	if j.lease != "" {
		err = c.Renew(ctx, j.lease)
	}
	if errors.Is(err, namespace.ErrLeaseLost) {
		clear(j.sent)
		if j.lease, err = c.takeLease(ctx); err == nil && j.file != nil {
			err = j.file.Truncate(0)
		}
	}
	if err != nil {
		j.close(false)
		return nil, err
	}
	return j, nil
}

// load opens the journal of a name. If it cannot, because the same upload is
// running already or the folder is not writable, the upload goes without.
func (j *journal) load(dir, name string) {
	if os.MkdirAll(dir, 0o700) != nil {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > 7*namespace.UploadLease {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
	name = filepath.Join(dir, fmt.Sprintf("%016x", xxh3.HashString(name)))
	lock := flock.New(name)
	if locked, _ := lock.TryLock(); !locked {
		return
	}
	// An upload that ended just now has removed the file that was locked here.
	file, err := os.OpenFile(name, os.O_RDWR|os.O_APPEND, 0)
	if err == nil {
		locked, _ := lock.Stat()
		if opened, _ := file.Stat(); !os.SameFile(locked, opened) {
			err = errors.Join(os.ErrNotExist, file.Close())
		}
	}
	if err != nil {
		_ = lock.Unlock()
		return
	}
	j.lock, j.file = lock, file
	data, _ := io.ReadAll(file)
	notes, whole := cbor.NewDecoder(bytes.NewReader(data)), 0
	for n := (note{}); notes.Decode(&n) == nil && n.Version == journalVersion && n.Block.ID.Tag() == blocks.TagOf(n.Lease) && (j.lease == "" || j.lease == n.Lease); n = (note{}) {
		j.lease, j.sent[n.Content], whole = n.Lease, n.Block, notes.NumBytesRead()
	}
	_ = file.Truncate(int64(whole)) // a torn note would hide those after it
}

// Find trusts a note only as far as the stores still have its block.
func (j *journal) Find(ctx context.Context, content blocks.Sum) (blocks.Block, bool) {
	b, ok := j.sent[content]
	var holders []string
	for _, site := range j.stores.Named(b.Stores) {
		if j.stores.Has(ctx, site, b) {
			holders = append(holders, site.Name)
		}
	}
	if b.Stores = holders; !ok || len(holders) < blocks.Quorum(j.replicas) {
		return blocks.Block{}, false
	}
	j.resumed.Add(b.Size)
	return b, true
}

func (j *journal) Add(content blocks.Sum, b blocks.Block) error {
	_, err := j.file.Write(blocks.Marshal(note{Version: journalVersion, Lease: j.lease, Content: content, Block: b}))
	return err
}

// close reports whether there is anything left to resume.
func (j *journal) close(finished bool) (resumable bool) {
	if j.file == nil {
		return false
	}
	if info, err := j.file.Stat(); err == nil && info.Size() > 0 && !finished {
		resumable = true
	} else {
		_ = os.Remove(j.file.Name())
	}
	_ = j.file.Close()
	_ = j.lock.Unlock()
	return resumable
}

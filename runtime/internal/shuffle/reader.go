package shuffle

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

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
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("cannot read the output of task %v: %v", e.Task, e.Err)
}

// A Partition is one partition of a run. Every byte is verified before it is returned.
type Partition struct {
	span
	ctx    context.Context
	access *files.Access
	from   task.ID
	run    task.Run
	site   object.Site
	data   []byte // if it came with the index
}

// Find reads the index of the run that a task wrote.
func Find(ctx context.Context, a *files.Access, from task.ID, run task.Run, partition int) (*Partition, error) {
	parts, err := findAll(ctx, a, from, run, mr.Range{From: partition, To: partition + 1})
	if len(parts) == 0 {
		return &Partition{}, err
	}
	return &parts[0], nil
}

// findAll is Find for those of some partitions that are not empty.
func findAll(ctx context.Context, a *files.Access, from task.ID, run task.Run, partitions mr.Range) (parts []Partition, err error) {
	p := &Partition{ctx: ctx, access: a, from: from, run: run}
	find := func() (err error) {
		parts, err = p.find(partitions)
		return err
	}
	if run.Key != "" {
		err = p.read(find)
	} else if len(run.Data) > 0 {
		err = p.missing(find())
	}
	return parts, err
}

// read makes a request to the run's store. If that is away and another answers,
// the run counts as missing, to be made again there; if none does, it waits.
func (p *Partition) read(request func() error) error {
	stores := p.access.Stores
	return object.Persist(p.ctx, func() error {
		err := request()
		if err != nil && !errors.Is(err, object.ErrNotFound) && stores.Probe(p.ctx, p.site) == nil {
			err = request() // one dropped connection should not cost a task
		}
		if errors.Is(err, object.ErrUnavailable) {
			others := slices.DeleteFunc(slices.Clone(stores.All()), func(site object.Site) bool { return site.Name == p.site.Name })
			if stores.ProbeAny(p.ctx, others) != nil {
				return err
			}
		}
		return p.missing(err)
	})
}

func (p *Partition) find(partitions mr.Range) (parts []Partition, err error) {
	// One read takes all of a small run, and the index of nearly any other.
	tail := p.run.Data
	if p.run.Key != "" {
		if tail, err = p.tail(16<<10 + p.run.Size/(frameBytes/sumBytes)); err != nil {
			return nil, err
		}
	}
	if len(tail) < trailerBytes || !bytes.HasSuffix(tail, []byte(magic)) {
		return nil, errDamaged
	}
	length := binary.LittleEndian.Uint64(tail[len(tail)-trailerBytes:])
	if length > uint64(p.run.Size)-uint64(trailerBytes) {
		return nil, errDamaged
	}
	n := int(length) + trailerBytes
	if n > len(tail) {
		if tail, err = p.tail(int64(n)); err != nil {
			return nil, err
		}
	}
	index := tail[len(tail)-n : len(tail)-trailerBytes]
	if xxh3.Hash(index) != p.run.Digest {
		return nil, errDamaged
	}
	for _, s := range find(index, partitions) {
		part := *p
		part.span = s
		if at := s.offset - (p.run.Size - int64(len(tail))); at >= 0 {
			part.data = tail[at : at+s.size]
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (p *Partition) tail(n int64) ([]byte, error) {
	var ok bool
	if p.site, ok = p.access.Stores.Site(p.run.Store); !ok {
		return nil, fmt.Errorf("store %s is not among this cluster's: %w", p.run.Store, object.ErrNotFound)
	}
	data := make([]byte, min(n, p.run.Size))
	return data, blob.ReadAt(p.ctx, p.access, p.site, p.run.Key, data, p.run.Size-int64(len(data)))
}

func (p *Partition) missing(err error) error {
	if err == nil || p.ctx.Err() != nil {
		return files.NoEOF(err)
	}
	return &MissingError{Task: p.from, Key: p.run.Key, Err: err}
}

// Size returns the partition's length.
func (p *Partition) Size() int64 { return p.size }

// Open reads a range, which must lie within the partition.
func (p *Partition) Open(offset, length int64) io.ReadCloser { return p.open(offset, length) }

func (p *Partition) open(offset, length int64) *reader {
	r := &reader{Partition: p, at: offset - offset%frameBytes, skip: int(offset % frameBytes), left: length}
	r.end = min(frames(offset+length)*frameBytes, p.size)
	return r
}

type reader struct {
	*Partition
	at, end int64 // whole frames that are yet to be fetched
	skip    int   // bytes of the first frame that precede the range
	left    int64 // bytes of the range that are yet to be returned
	ready   []byte
	frame   []byte
	link    *link
	body    io.ReadCloser
}

func (r *reader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.left)]
	if len(r.ready) == 0 {
		next := int(min(frameBytes, r.end-r.at))
		if r.skip == 0 && len(p) >= next { // whole frames go straight to the caller
			if int64(len(p)) < r.end-r.at {
				p = p[:len(p)-len(p)%frameBytes]
			}
			if err := r.fetch(p); err != nil {
				return 0, err
			}
			r.left -= int64(len(p))
			return len(p), nil
		}
		if err := r.nextFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.ready)
	r.ready, r.left = r.ready[n:], r.left-int64(n)
	return n, nil
}

// nextFrame makes one frame ready.
func (r *reader) nextFrame() error {
	size := min(frameBytes, r.end-r.at)
	if r.frame == nil {
		r.frame = make([]byte, size)
	}
	if err := r.fetch(r.frame[:size]); err != nil {
		return err
	}
	r.ready, r.skip = r.frame[r.skip:size], 0
	return nil
}

// fetch fills p with the next frames, and verifies them.
func (r *reader) fetch(p []byte) error {
	if r.data != nil {
		copy(p, r.data[r.at:])
	} else if err := r.read(func() error { return r.download(p) }); err != nil {
		return err
	}
	for len(p) > 0 {
		n := min(len(p), frameBytes)
		if xxh3.Hash(p[:n]) != binary.LittleEndian.Uint64(r.sums[r.at/frameBytes*sumBytes:]) {
			return r.missing(errDamaged)
		}
		p, r.at = p[n:], r.at+int64(n)
	}
	if r.at == r.end {
		_ = r.Close()
	}
	return nil
}

func (r *reader) download(p []byte) error {
	if r.body != nil {
		// A merge may leave a stream idle until the store drops it, so a
		// failure here is worth a new request.
		if r.link.do(func() error { return r.fill(p) }) == nil {
			return nil
		}
	}
	_ = r.Close()
	r.link = newLink(r.ctx, r.access.Stores, r.site)
	return r.link.do(func() error {
		body, err := r.site.Get(r.link.ctx, r.run.Key, object.Range{Offset: r.offset + r.at, Length: r.end - r.at})
		if err != nil {
			return err
		}
		r.body = body
		return r.fill(p)
	})
}

func (r *reader) fill(p []byte) error {
	_, err := io.ReadFull(r.body, p)
	return err
}

func (r *reader) Close() error {
	if r.body != nil {
		_ = r.body.Close()
	}
	if r.link != nil {
		r.link.cut()
	}
	r.body, r.link = nil, nil
	return nil
}

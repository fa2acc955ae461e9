package shuffle

import (
	"context"
	"io"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

// A Partition is one partition of a run, to be read at random. Every byte is verified before it is returned.
type Partition struct {
	span
	ctx context.Context
	run run
}

// Find locates a partition in the run that a task wrote without [Writer.Pack].
func Find(ctx context.Context, a *files.Access, from task.ID, written task.Run, partition int) (*Partition, error) {
	p := &Partition{ctx: ctx, run: run{&written, a, from}}
	spans, err := p.run.locate(ctx, mr.Range{From: partition, To: partition + 1})
	if len(spans) > 0 {
		p.span = spans[0]
	}
	return p, err
}

const stride = headerBytes + frameBytes

// Size returns the partition's length.
func (p *Partition) Size() int64 {
	stored := p.end - p.offset
	return stored - (stored+stride-1)/stride*headerBytes
}

// Open reads a range, which must lie within the partition.
func (p *Partition) Open(offset, length int64) io.ReadCloser {
	first, last := offset/frameBytes, (offset+length-1)/frameBytes
	f := p.run.frames(p.ctx, p.offset+first*stride, min(p.offset+(last+1)*stride, p.end))
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(&skipper{f, offset % frameBytes}, length), f}
}

// A skipper leaves out the first bytes of a reader.
type skipper struct {
	io.Reader
	skip int64
}

func (s *skipper) Read(p []byte) (int, error) {
	if s.skip > 0 {
		n, err := io.CopyN(io.Discard, s.Reader, s.skip)
		if s.skip -= n; err != nil {
			return 0, err
		}
	}
	return s.Reader.Read(p)
}

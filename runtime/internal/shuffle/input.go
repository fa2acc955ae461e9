package shuffle

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

// A Selection says what a task reads of an earlier stage.
type Selection struct {
	Stage      task.StageID
	Runs       []task.Run // of all its tasks
	Partitions mr.Range
	Makers     mr.Range

	// Hold is how many bytes may stay in memory, so that several small partitions
	// of one run take one request.
	Hold int64
}

// An Input opens the parts of a selection: what one maker put in one partition.
// They are numbered by partition, then by maker. It is safe for concurrent use.
type Input struct {
	Selection
	ctx    context.Context
	access *files.Access
	makers []maker // if there are several partitions
}

// A maker keeps what one run's index has said, for its other partitions.
type maker struct {
	turn  chan struct{} // held to use the rest
	found bool
	parts []Partition // that are not empty
}

// NewInput returns an input. It makes no request.
func NewInput(ctx context.Context, a *files.Access, s Selection) *Input {
	in := &Input{Selection: s, ctx: ctx, access: a}
	if size(s.Partitions) > 1 {
		in.makers = make([]maker, size(s.Makers))
		for i := range in.makers {
			in.makers[i].turn = make(chan struct{}, 1)
		}
	}
	return in
}

func size(r mr.Range) int { return r.To - r.From }

// Parts returns how many parts there are.
func (in *Input) Parts() int { return size(in.Partitions) * size(in.Makers) }

// Open returns at once, and fetches the part's first bytes in the background.
// Any failure is left for Read.
func (in *Input) Open(i int) io.ReadCloser {
	partition, m := in.Partitions.From+i/size(in.Makers), i%size(in.Makers)
	o := &opening{}
	if in.Runs[in.Makers.From+m].Key == "" || in.held(m, partition) {
		o.start(in.ctx, in, m, partition)
		return o
	}
	ctx, cancel := context.WithCancel(in.ctx)
	o.cancel, o.started = cancel, make(chan struct{})
	go func() {
		defer close(o.started)
		o.start(ctx, in, m, partition)
	}()
	return o
}

// held reports whether a part is known to need no request.
func (in *Input) held(m, partition int) bool {
	if in.makers == nil {
		return false
	}
	select {
	case in.makers[m].turn <- struct{}{}:
		defer func() { <-in.makers[m].turn }()
		p := in.makers[m].part(partition)
		return in.makers[m].found && (p.size == 0 || p.data != nil)
	default:
		return false
	}
}

func (m *maker) part(partition int) Partition {
	i, ok := slices.BinarySearchFunc(m.parts, partition, func(p Partition, n int) int { return cmp.Compare(p.number, n) })
	if !ok {
		return Partition{}
	}
	return m.parts[i]
}

func (in *Input) find(ctx context.Context, m, partition int) (*Partition, error) {
	from := task.ID{Job: in.Stage.Job, Stage: in.Stage.Stage, Index: in.Makers.From + m}
	if in.makers == nil {
		return Find(ctx, in.access, from, in.Runs[from.Index], partition)
	}
	known := &in.makers[m]
	select {
	case known.turn <- struct{}{}:
		defer func() { <-known.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if !known.found {
		parts, err := findAll(ctx, in.access, from, in.Runs[from.Index], in.Partitions)
		if err == nil {
			err = hold(parts, in.Hold/int64(len(in.makers)))
		}
		if err != nil {
			return nil, err
		}
		known.parts, known.found = parts, true
	}
	p := known.part(partition)
	p.ctx = ctx
	return &p, nil
}

// hold gives a run's neighbouring partitions their data if that is within a limit,
// and otherwise lets go of what came with the index.
func hold(parts []Partition, limit int64) error {
	if len(parts) == 0 || parts[0].run.Key == "" {
		return nil
	}
	first, last := &parts[0], &parts[len(parts)-1]
	var data []byte
	switch n := last.offset + last.size - first.offset; {
	case n > limit:
	case first.data != nil:
		data = bytes.Clone(first.data[:n])
	default:
		data = make([]byte, n)
		err := first.read(func() error {
			return blob.ReadAt(first.ctx, first.access, first.site, first.run.Key, data, first.offset)
		})
		if err != nil {
			return err
		}
	}
	for i := range parts {
		if p := &parts[i]; data != nil {
			p.data = data[p.offset-first.offset:][:p.size]
		} else {
			p.data = nil
		}
	}
	return nil
}

// An opening is a part whose first bytes may be on their way.
type opening struct {
	started chan struct{} // nil if there is nothing to wait for
	cancel  context.CancelFunc
	reader  *reader
	err     error
}

func (o *opening) start(ctx context.Context, in *Input, m, partition int) {
	var p *Partition
	if p, o.err = in.find(ctx, m, partition); o.err != nil {
		return
	}
	if o.reader = p.open(0, p.size); p.size > 0 && p.data == nil {
		o.err = o.reader.nextFrame()
	}
}

func (o *opening) Read(p []byte) (int, error) {
	if o.started != nil {
		<-o.started
	}
	if o.err != nil {
		return 0, o.err
	}
	return o.reader.Read(p)
}

func (o *opening) Close() error {
	if o.started != nil {
		o.cancel()
		<-o.started
	}
	if o.reader == nil {
		return nil
	}
	return o.reader.Close()
}

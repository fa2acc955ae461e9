package shuffle

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/task"
)

const (
	// smallPart is the size up to which a part takes less time to send than to ask for.
	smallPart = 256 << 10
	// An input has so many requests under way for each store, and in all. A folder gains little from more.
	requestsPerStore, requestsPerFolder, maxRequests = 64, 4, 256
)

// A Selection says what a task reads of an earlier stage.
type Selection struct {
	Stage      task.StageID
	Merge      int            // the stage that wrote the merged runs
	Runs       []task.Holding // in the order in which they are first needed
	Partitions mr.Range
	Makers     mr.Range

	// Hold is how many bytes may wait in memory to be read. What is worth fetching
	// beyond that waits in the folder Scratch, if there is one.
	Hold    int64
	Scratch string
	// Progress, if set, is called as they come.
	Progress func()
}

// An Input opens the parts of a selection: what one maker put in one partition.
// They are numbered by partition, then by maker. It is safe for concurrent use.
//
// From its first use on it goes through all the runs, many at once. It gathers the
// range of a merged run, or one of small parts, in one request. Other parts are streamed.
type Input struct {
	Selection
	ctx     context.Context
	cancel  context.CancelFunc
	access  *files.Access
	sources []source
	holder  []int32 // by maker, its source plus one
	spool   spool

	start   sync.Once
	taken   atomic.Int64 // sources
	loaders sync.WaitGroup
}

// A source is one run of an input.
type source struct {
	*task.Holding
	run    run
	loaded chan struct{} // closed once the rest is set
	parts  []part        // that are not empty, in order
	stash  *stash        // nil if they lie in the run
	err    error
}

type part struct {
	partition, maker int32
	offset, end      int64
}

// NewInput returns an input, which the caller must close. It makes no request.
func NewInput(ctx context.Context, a *files.Access, s Selection) *Input {
	in := &Input{Selection: s, access: a, holder: make([]int32, size(s.Makers)), spool: spool{dir: s.Scratch}}
	in.ctx, in.cancel = context.WithCancel(ctx)
	in.spool.memory.Store(s.Hold)
	for i := range s.Runs {
		h := &s.Runs[i]
		from, makers := task.ID{Job: s.Stage.Job, Stage: s.Merge, Index: h.Task}, h.Makers
		if makers == nil {
			from.Stage, makers = s.Stage.Stage, []int{h.Task}
		}
		wanted := false
		for _, maker := range makers {
			if s.Makers.From <= maker && maker < s.Makers.To {
				in.holder[maker-s.Makers.From], wanted = int32(len(in.sources)+1), true
			}
		}
		if wanted {
			in.sources = append(in.sources, source{Holding: h, run: run{&h.Run, a, from}, loaded: make(chan struct{})})
		}
	}
	return in
}

func size(r mr.Range) int { return r.To - r.From }

// Parts returns how many parts there are.
func (in *Input) Parts() int { return size(in.Partitions) * size(in.Makers) }

// Guess returns about how many bytes the parts have, if the stage has so many partitions.
func (in *Input) Guess(partitions int) (bytes int64) {
	for i := range in.sources {
		bytes += in.sources[i].run.Size
	}
	return bytes / int64(max(partitions, 1)) * int64(size(in.Partitions))
}

// Start begins to fetch, unless that has begun.
func (in *Input) Start() {
	in.start.Do(func() {
		requests := 0
		for _, site := range in.access.Stores.All() {
			if site.Folder {
				requests += requestsPerFolder
			} else {
				requests += requestsPerStore
			}
		}
		buffers := max(int(in.Hold/readBytes), requestsPerFolder)
		for range min(requests, maxRequests, buffers, len(in.sources)) {
			in.loaders.Go(func() {
				for i := in.taken.Add(1); i <= int64(len(in.sources)); i = in.taken.Add(1) {
					s := &in.sources[i-1]
					s.err = in.load(s)
					close(s.loaded)
				}
			})
		}
	})
}

// Wait returns once all that is to be gathered has been, or has failed.
func (in *Input) Wait() {
	in.Start()
	in.loaders.Wait()
}

// Close frees the input. Its parts can no longer be read.
func (in *Input) Close() {
	in.cancel()
	in.loaders.Wait()
	in.spool.close()
}

func (in *Input) load(s *source) error {
	if in.ctx.Err() != nil {
		return context.Cause(in.ctx)
	}
	spans, err := s.run.locate(in.ctx, in.Partitions)
	if len(spans) == 0 {
		return err
	}
	offset, end := spans[0].offset, spans[len(spans)-1].end
	small := end-offset <= smallPart*int64(len(spans))
	fits := end-offset <= in.Hold/int64(len(in.sources)) || len(spans) > 1 && in.Scratch != ""
	if s.Makers != nil || small && fits && s.run.Key != "" {
		return in.gather(s, offset, end)
	}
	for _, p := range spans {
		s.parts = append(s.parts, part{int32(p.partition), int32(s.Task), p.offset, p.end})
	}
	return nil
}

// gather reads a range of a run into a stash.
func (in *Input) gather(s *source, offset, end int64) error {
	s.stash = &stash{spool: &in.spool, expect: end - offset}
	f := s.run.frames(in.ctx, offset, end)
	defer func() { _ = f.Close() }()
	take := func(maker int, data []byte) error {
		p := part{int32(f.partition), int32(maker), s.stash.size, s.stash.size}
		if n := len(s.parts); n == 0 || s.parts[n-1].compare(p) != 0 {
			s.parts = append(s.parts, p)
		}
		s.parts[len(s.parts)-1].end += int64(len(data))
		return s.stash.write(data)
	}
	var chunks unjoiner
	for {
		err := f.next()
		switch {
		case err == io.EOF:
			return s.stash.seal()
		case err != nil:
		case s.Makers == nil:
			err = take(s.Task, f.data)
		default:
			err = chunks.split(f.data, func(member int, data []byte) error {
				if member >= len(s.Makers) {
					return s.run.missing(in.ctx, errDamaged)
				}
				return take(s.Makers[member], data)
			})
		}
		if err != nil {
			return err
		}
		if in.Progress != nil {
			in.Progress()
		}
	}
}

func (p part) compare(other part) int {
	return cmp.Or(cmp.Compare(p.partition, other.partition), cmp.Compare(p.maker, other.maker))
}

// Open returns at once, and fetches the part's first bytes in the background.
// Any failure is left for Read.
func (in *Input) Open(i int) io.ReadCloser {
	in.Start()
	m := i % size(in.Makers)
	if in.holder[m] == 0 {
		return &stashReader{}
	}
	s, wanted := &in.sources[in.holder[m]-1], part{partition: int32(in.Partitions.From + i/size(in.Makers)), maker: int32(in.Makers.From + m)}
	select {
	case <-s.loaded:
		if r, streamed := s.open(in.ctx, wanted); s.err == nil && !streamed {
			return r
		}
	default:
	}
	ctx, cancel := context.WithCancel(in.ctx)
	o := &opening{cancel: cancel, started: make(chan struct{})}
	go func() {
		defer close(o.started)
		o.err = o.start(ctx, s, wanted)
	}()
	return o
}

// open returns a reader that has made no request, and whether it will.
func (s *source) open(ctx context.Context, wanted part) (_ io.ReadCloser, streamed bool) {
	i, ok := slices.BinarySearchFunc(s.parts, wanted, part.compare)
	switch {
	case !ok:
		return &stashReader{}, false
	case s.stash != nil:
		return &stashReader{s.stash, s.parts[i].offset, s.parts[i].end}, false
	}
	return s.run.frames(ctx, s.parts[i].offset, s.parts[i].end), s.run.Key != ""
}

// An opening is a part whose first bytes may be on their way.
type opening struct {
	started chan struct{} // closed once the rest is set
	cancel  context.CancelFunc
	reader  io.ReadCloser
	err     error
}

func (o *opening) start(ctx context.Context, s *source, wanted part) error {
	select {
	case <-s.loaded:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.err != nil {
		return s.err
	}
	var streamed bool
	if o.reader, streamed = s.open(ctx, wanted); streamed {
		return o.reader.(*frames).next()
	}
	return nil
}

func (o *opening) Read(p []byte) (int, error) {
	if <-o.started; o.err != nil {
		return 0, o.err
	}
	return o.reader.Read(p)
}

func (o *opening) Close() error {
	o.cancel()
	if <-o.started; o.reader == nil {
		return nil
	}
	return o.reader.Close()
}

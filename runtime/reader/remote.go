package reader

import (
	"cmp"
	"container/list"
	"context"
	"io"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/input"
)

const (
	// A binary file says what it is at its start, and where its parts are at its end.
	headBytes, tailBytes = 4 << 10, 128 << 10
	// smallFile is one that is fetched whole in place of its ends.
	smallFile = 2 * tailBytes
	// filesAhead is of how many pieces the ends are fetched before their turn.
	filesAhead = 64

	// soonShare is how many files that are wanted soon fit in a stock.
	soonShare = 64

	maxFetch = 8 << 20
	maxGap   = 256 << 10 // unwanted bytes that cost less than another request
)

// A remoteFile is a [Stock]'s entry, whose lock guards it.
type remoteFile struct {
	stock  *Stock
	key    stockKey
	system *files.System
	file   files.File

	extents []*extent
	bytes   int64
	use     *list.Element
	removed bool
}

// An extent is one early read. Once it is done, it has its data unless it has failed.
type extent struct {
	driver.Range
	of   *remoteFile
	done chan struct{}
	data []byte
}

func (e *extent) fetch(ctx context.Context) {
	data := make([]byte, e.To-e.From)
	if _, err := e.of.readDirectly(ctx, data, e.From); err == nil {
		e.data = data
	}
}

func (r *remoteFile) is(f files.File) bool {
	return r.file.Size == f.Size && r.file.Version == f.Version && (f.Blocks == nil || r.file.Blocks.Sum == f.Blocks.Sum)
}

func (r *remoteFile) readDirectly(ctx context.Context, p []byte, offset int64) (int, error) {
	h, err := r.system.OpenRandom(ctx, r.file)
	if err != nil {
		return 0, err
	}
	defer func() { _ = h.Close() }()
	return h.ReadAt(p, offset)
}

// at returns the extent that has a byte, or nil.
func (r *remoteFile) at(offset int64) *extent {
	for _, e := range slices.Backward(r.extents) {
		if e.From <= offset && offset < e.To {
			return e
		}
	}
	return nil
}

// lacks returns some ranges without those, or the starts of those, that have been asked for.
func (r *remoteFile) lacks(ranges []driver.Range) (rest []driver.Range) {
	for _, x := range ranges {
		for e := r.at(x.From); e != nil && x.From < x.To; e = r.at(x.From) {
			x.From = e.To
		}
		if x.To = min(x.To, r.file.Size); x.From >= 0 && x.From < x.To {
			rest = append(rest, x)
		}
	}
	return rest
}

// fetch begins on some ranges if they take at most so many bytes. Only if they are
// wanted soon may they take the place of the job's others.
func (r *remoteFile) fetch(ranges []driver.Range, most int64, soon bool) {
	s := r.stock
	s.mu.Lock()
	defer s.mu.Unlock()
	ranges = r.lacks(ranges)
	slices.SortFunc(ranges, func(a, b driver.Range) int { return cmp.Compare(a.From, b.From) })
	var requests []driver.Range
	var bytes int64
	for _, x := range ranges {
		if n := len(requests); n > 0 && x.From-requests[n-1].To <= maxGap && x.To-requests[n-1].From <= maxFetch {
			last := &requests[n-1]
			bytes, last.To = bytes+max(x.To-last.To, 0), max(x.To, last.To)
			continue
		}
		for bytes += x.To - x.From; x.From < x.To && bytes <= most; x.From += maxFetch {
			requests = append(requests, driver.Range{From: x.From, To: min(x.From+maxFetch, x.To)})
		}
	}
	if r.removed || bytes > most || r.bytes+bytes > s.Limit || !soon && s.jobBytes[r.key.job]+bytes > s.Limit {
		return
	}
	s.charge(r, bytes)
	for _, x := range requests {
		e := &extent{Range: x, of: r, done: make(chan struct{})}
		r.extents = append(r.extents, e)
		s.enqueue(e)
	}
}

// read fills as much of the start of p as has been asked for, and has come.
func (r *remoteFile) read(ctx context.Context, p []byte, offset int64) (n int) {
	for n < len(p) {
		r.stock.mu.Lock()
		e := r.at(offset + int64(n))
		r.stock.mu.Unlock()
		if e == nil {
			break
		}
		select {
		case <-ctx.Done():
			return n
		case <-e.done:
		}
		if e.data == nil {
			break
		}
		n += copy(p[n:], e.data[offset+int64(n)-e.From:])
	}
	return n
}

// stocked returns the stock's entry for a piece's file, or nil if it is not one for the stock.
func (r *Reader) stocked(p input.Piece) *remoteFile {
	if r.Stock == nil || !r.Binary || r.upstream != nil || !p.Blocks.IsZero() || !r.remote(p) ||
		p.File.Blocks != nil && !covers(p.File.Blocks, 0, p.File.Size) {
		return nil
	}
	return r.Stock.file(r.Task.ID.Job, &r.Access.System, p.File)
}

// fetchEnds begins on the ends of the files from a piece on, as far as they leave others room.
func (r *Reader) fetchEnds(piece int) {
	if r.Stock == nil || !r.Binary {
		return
	}
	ahead := int(min(max(r.Stock.Limit/(8*smallFile), 1), filesAhead))
	for r.endsBegun = max(r.endsBegun, piece); r.endsBegun < min(piece+ahead, len(r.Pieces)); r.endsBegun++ {
		p := r.Pieces[r.endsBegun]
		ends := []driver.Range{{From: max(p.File.Size-tailBytes, 0), To: p.File.Size}}
		if p.File.Size <= smallFile {
			ends[0].From = 0
		} else if p.Offset == 0 {
			ends = append(ends, driver.Range{To: headBytes})
		}
		if f := r.stocked(p); f != nil {
			f.fetch(ends, smallFile, true)
		}
	}
}

// Remote implements executor.Input.
func (r *Reader) Remote(path string) driver.RemoteFile {
	if r.Stock != nil {
		if f := r.Stock.find(r.Task.ID.Job, path); f != nil {
			return taskFile{r.ctx, f}
		}
	}
	return nil
}

// A taskFile is a remote file as one task reads it.
type taskFile struct {
	ctx context.Context
	*remoteFile
}

func (f taskFile) ReadAt(p []byte, offset int64) (int, error) {
	n := f.read(f.ctx, p, offset)
	if n < len(p) && offset+int64(n) >= f.file.Size {
		return n, io.EOF
	}
	more, err := f.readDirectly(f.ctx, p[n:], offset+int64(n))
	return n + more, err
}

func (f taskFile) Fetch(ranges []driver.Range, soon bool) {
	if soon {
		f.fetch(ranges, f.stock.Limit/soonShare, true)
	} else {
		f.fetch(ranges, f.stock.Limit, false)
	}
}

func (f taskFile) Holds(ranges []driver.Range) bool {
	f.stock.mu.Lock()
	defer f.stock.mu.Unlock()
	return len(f.lacks(ranges)) == 0
}

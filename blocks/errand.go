package blocks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/drover/blocks/object"
)

// errandRequests is how many blocks an errand has in hand at once, memory allowing.
const errandRequests = 16

// An Errand is upkeep that reads or writes the bytes of blocks. Any process with
// the stores can do it, at any time and any number of times: it removes nothing,
// and writes only verified bytes. One of Check, Copy and Pack is set.
type Errand struct {
	Near   string // the store that it reads most
	Bytes  int64  // about how much
	Urgent bool   // one more loss would lose data

	Check []ID // replicas on Near
	Copy  []Copy
	Pack  *Pack
}

// A Copy gives a block more replicas, or better ones.
type Copy struct {
	Block  Block // its Stores are thought to have good replicas; a manifest has no Size
	Stored int64 // the size of a replica
	To     []string
}

// A Pack joins ranges of blocks into a new block.
type Pack struct {
	Lease    string
	Replicas int
	From     []Spans
}

// Spans are some ranges of a block, each an offset and a length.
type Spans struct {
	Block  *Block
	Ranges [][2]int64
}

// An Outcome is what came of an Errand, item by item.
type Outcome struct {
	Checked []Finding
	Copied  []Copied
	Packed  *Block // nil if it could not be written
	Skipped []int  // those of Pack.From that are unreadable, and left out

	Silent  []string // the stores that did not answer
	Failure string   // one reason why something is not done
	Full    bool     // that reason is a lack of space
}

// A Finding is the state of a replica.
type Finding uint8

// The findings.
const (
	Unanswered Finding = iota
	Good
	Missing
	Corrupt
)

// Copied is the result of a Copy.
type Copied struct {
	Stored int64    // 0 if the block could not be read
	Lost   bool     // and that although its stores answered
	To     []string // the stores that took it
}

// Memory returns the least that the errand needs.
func (e *Errand) Memory() int64 {
	need := int64(2 * frameSize)
	if e.Pack != nil {
		need += StoredSize(e.Bytes)
	}
	for _, c := range e.Copy {
		need = max(need, c.Stored+2*frameSize)
	}
	return need
}

// A trip is one go at an errand.
type trip struct {
	*Stores
	mu sync.Mutex
	Outcome
}

// Do does an errand within some memory, and calls progress after each block. It waits out no outage.
func (s *Stores) Do(ctx context.Context, e *Errand, memory int64, progress func()) Outcome {
	ctx = object.WithPatience(ctx, object.Patience{})
	t := &trip{Stores: s, Outcome: Outcome{Checked: make([]Finding, len(e.Check)), Copied: make([]Copied, len(e.Copy))}}
	// A store that failed a while ago may be back. One that fails now is not asked again.
	var doubted []string
	for _, c := range e.Copy {
		doubted = append(doubted, c.To...)
	}
	doubted = slices.DeleteFunc(append(doubted, e.Near), s.Alive)
	s.Each(ctx, s.Named(slices.Compact(slices.Sorted(slices.Values(doubted)))), s.Probe)
	if e.Pack != nil {
		t.pack(ctx, e, progress)
	}
	var next atomic.Int64
	var wg sync.WaitGroup
	items := int64(len(e.Check) + len(e.Copy))
	for range min(max(memory/e.Memory(), 1), errandRequests, items) {
		wg.Go(func() {
			var buf bytes.Buffer
			for i := next.Add(1) - 1; i < items && ctx.Err() == nil; i = next.Add(1) - 1 {
				if len(e.Check) > 0 {
					t.Checked[i] = t.check(ctx, e.Near, e.Check[i])
				} else {
					t.Copied[i] = t.copy(ctx, &e.Copy[i], &buf)
				}
				progress()
			}
		})
	}
	wg.Wait()
	return t.Outcome
}

// fail notes a failure, and those of some stores that are silent.
func (t *trip) fail(err error, stores ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Failure == "" {
		t.Failure, t.Full = err.Error(), object.IsFull(err)
	}
	for _, store := range stores {
		if !t.Alive(store) && !slices.Contains(t.Silent, store) {
			t.Silent = append(t.Silent, store)
		}
	}
}

// reach returns those of some stores that have not failed.
func (t *trip) reach(stores ...string) []object.Site {
	return slices.DeleteFunc(t.Named(stores), func(site object.Site) bool {
		dead := !t.Alive(site.Name)
		if dead {
			t.fail(errors.New("store "+site.Name+" does not answer"), site.Name)
		}
		return dead
	})
}

func (t *trip) check(ctx context.Context, store string, id ID) Finding {
	for _, site := range t.reach(store) {
		switch err := t.checkReplica(ctx, site, id); {
		case err == nil:
			return Good
		case errors.Is(err, object.ErrNotFound):
			return Missing
		case errors.Is(err, ErrCorrupt) || t.Probe(ctx, site) == nil: // a live store cannot give it back whole
			return Corrupt
		default:
			t.fail(err, store)
		}
	}
	return Unanswered
}

func (t *trip) copy(ctx context.Context, c *Copy, buf *bytes.Buffer) Copied {
	buf.Reset()
	buf.Grow(int(min(c.Stored, StoredSize(MaxBlockSize))) + bytes.MinRead)
	err := t.readReplica(ctx, c.Block.ID, t.Named(c.Block.Stores), buf)
	if err != nil && c.Block.Size > 0 {
		err = t.salvage(ctx, &c.Block, buf)
	}
	if err != nil {
		t.fail(err, c.Block.Stores...)
		return Copied{Lost: ctx.Err() == nil && !errors.Is(err, object.ErrUnavailable)}
	}
	done, failures := t.PutAll(ctx, t.reach(c.To...), c.Block.ID.Key(), buf.Bytes())
	if len(failures) > 0 {
		t.fail(cmp.Or(failures...), c.To...)
	}
	return Copied{Stored: int64(buf.Len()), To: Names(done)}
}

func (t *trip) pack(ctx context.Context, e *Errand, progress func()) {
	data := make([]byte, 0, StoredSize(e.Bytes))
	for i, from := range e.Pack.From {
		var f File
		for _, r := range from.Ranges {
			f.Extents, f.Size = append(f.Extents, Extent{At: f.Size, Offset: r[0], Length: r[1], Block: from.Block}), f.Size+r[1]
		}
		more := data[:len(data)+int(f.Size)]
		r := t.Open(ctx, "small files", f, 0, -1)
		_, err := io.ReadFull(r, more[len(data):])
		if _ = r.Close(); err == nil {
			data = more
		} else {
			t.Skipped = append(t.Skipped, i) // it stays, for fsck to report
		}
		progress()
	}
	if len(data) == 0 {
		return
	}
	b := new(Block)
	if err := t.store(ctx, b, data, e.Pack.Lease, e.Pack.Replicas); err != nil {
		t.fail(err, Names(t.sites)...)
		return
	}
	t.Packed = b
}

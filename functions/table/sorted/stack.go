package sorted

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"example.com/drover/functions/table/cells"
)

// A Layer holds a folded change for each of some keys. Its methods may be called at once.
type Layer interface {
	// Time is that of the cells that have none.
	Time() int64
	// Get returns the bytes of a key's change, or "".
	Get(ctx context.Context, key string) (string, error)
	Cursor(ctx context.Context, keys cells.Range) Cursor
}

// A Cursor goes through a layer as it was when the cursor was made.
type Cursor interface {
	// Next returns a key and its change, which are valid until the next call.
	Next() (key, row string, ok bool)
	// Close returns the error that ended the cursor, if one did.
	Close() error
}

// A Stack is layers that are read as one.
type Stack struct {
	Layers   []Layer // newest first
	Versions int
	Expired  int64
	// Partial says that there are older layers, for which deletions must be kept.
	Partial bool
}

// Get returns the cells of a row, which are the caller's.
func (s Stack) Get(ctx context.Context, key string) ([]cells.Cell, error) {
	s.warm(ctx, key)
	var room [16]string
	found := room[:0]
	for _, layer := range s.Layers {
		row, err := layer.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if found = append(found, row); cells.Clears(row) {
			break
		}
	}
	folder := cells.Folder{Versions: s.Versions, Expired: s.Expired}
	for i, row := range slices.Backward(found) {
		if err := folder.Add(row, s.Layers[i].Time()); err != nil {
			return nil, err
		}
	}
	return folder.Fold(!s.Partial), nil
}

// warm brings a key's blocks into the cache from all the runs at once, if several have yet to be opened there.
func (s Stack) warm(ctx context.Context, key string) {
	var cold []Layer
	for i := 0; i < len(s.Layers) && len(s.Layers) > 2; i++ {
		if run, ok := s.Layers[i].(*stored); ok && run.cache != nil {
			if holder := run.holder(key); holder != nil && holder.reader.Load() == nil {
				cold = append(cold, run)
			}
		}
	}
	if len(cold) > 1 {
		var reading sync.WaitGroup
		for _, run := range cold {
			reading.Go(func() { _, _ = run.Get(ctx, key) }) // the caller meets any error again
		}
		reading.Wait()
	}
}

// A head is where a cursor has got to.
type head struct {
	Cursor
	key, row string
	time     int64
	age      int
	ended    bool
}

func (h *head) advance() bool {
	var ok bool
	h.key, h.row, ok = h.Next()
	h.ended = !ok
	return ok
}

// compare puts the older of two changes to a key first.
func (h *head) compare(other *head) int {
	return cmp.Or(cmp.Compare(h.key, other.key), other.age-h.age)
}

// Scan calls fn for each row of a range that has cells, in order, until it returns false.
// The row is fn's to change, and valid during the call.
func (s Stack) Scan(ctx context.Context, keys cells.Range, fn func(key string, row []cells.Cell) bool) (err error) {
	if keys.Empty() {
		return nil
	}
	var heads []*head
	var seeking sync.WaitGroup
	for age, layer := range s.Layers {
		h := &head{Cursor: layer.Cursor(ctx, keys), time: layer.Time(), age: age}
		heads = append(heads, h)
		seeking.Go(func() { h.advance() })
	}
	seeking.Wait()
	defer func() {
		for _, h := range heads {
			err = cmp.Or(err, h.Close())
		}
	}()
	heads = slices.DeleteFunc(heads, func(h *head) bool {
		if h.ended {
			err = cmp.Or(err, h.Close())
		}
		return h.ended
	})
	slices.SortFunc(heads, (*head).compare)
	folder := cells.Folder{Versions: s.Versions, Expired: s.Expired}
	for err == nil && len(heads) > 0 {
		key, n := heads[0].key, 0
		for ; n == 0 || n < len(heads) && heads[n].key == key; n++ {
			if err := folder.Add(heads[n].row, heads[n].time); err != nil {
				return err
			}
		}
		if row := folder.Fold(!s.Partial); len(row) > 0 && !fn(key, row) {
			return nil
		}
		for n--; n >= 0; n-- {
			if h := heads[n]; !h.advance() {
				heads, err = slices.Delete(heads, n, n+1), cmp.Or(err, h.Close())
				continue
			}
			for i := n; i+1 < len(heads) && heads[i].compare(heads[i+1]) > 0; i++ {
				heads[i], heads[i+1] = heads[i+1], heads[i]
			}
		}
	}
	return err
}

// Copy writes the stack's rows of a range as one run's.
func (s Stack) Copy(ctx context.Context, keys cells.Range, w *Writer) (err error) {
	failure := s.Scan(ctx, keys, func(key string, row []cells.Cell) bool {
		err = w.Add(key, row)
		return err == nil
	})
	return cmp.Or(failure, err)
}

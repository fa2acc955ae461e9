package reader

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/text"
)

const (
	// maxCountBytes is how far into a file lines are counted by reading it again.
	maxCountBytes = 1 << 30
	keptTallies   = 16
)

// Tallies remembers the lines that a worker's attempts have counted for their
// messages, so that those which fail in one file read it once between them. The
// zero value is ready, and may be shared.
type Tallies struct {
	mu    sync.Mutex
	files []*tally // the newest last
}

// A tally is what has been counted of one version of a file.
type tally struct {
	key   string
	turn  chan struct{} // holds a value while an attempt uses marks
	marks []mark        // in order
}

// A mark says how many lines start before an offset.
type mark struct{ offset, lines int64 }

func (ts *Tallies) of(key string) *tally {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if i := slices.IndexFunc(ts.files, func(t *tally) bool { return t.key == key }); i >= 0 {
		return ts.files[i]
	}
	t := &tally{key: key, turn: make(chan struct{}, 1), marks: []mark{{}}}
	ts.files = append(ts.files[max(len(ts.files)+1-keptTallies, 0):], t)
	return t
}

// linesBefore counts the lines of a file that come before a piece.
func (r *Reader) linesBefore(p input.Piece) (int64, error) {
	t := r.Tallies.of(fmt.Sprintln(r.Task.ID.Job, p.File.At, p.File.Stamp(), r.Task.Stage.Text))
	for waiting := true; waiting; {
		select {
		case t.turn <- struct{}{}:
			waiting = false
		case <-time.After(100 * time.Millisecond):
			r.Progress() // the attempt whose turn it is counts for this one too
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
	defer func() { <-t.turn }()
	i, found := slices.BinarySearchFunc(t.marks, p.Offset, func(m mark, offset int64) int { return cmp.Compare(m.offset, offset) })
	if found {
		return t.marks[i].lines, nil
	}
	last, err := r.countOn(p, t.marks[i-1], p.Offset, func(m mark) {
		t.marks = slices.Insert(t.marks, i, m)
		i++
	})
	return last.lines, err
}

// countOn counts the lines of a piece's file from a mark up to an offset. It tells
// note of a mark for each chunk on the way, and of the last.
func (r *Reader) countOn(p input.Piece, m mark, to int64, note func(mark)) (mark, error) {
	t, err := r.source(p).Lines(m.offset, to-m.offset)
	if err != nil {
		return m, err
	}
	defer t.Close()
	for r.ctx.Err() == nil {
		r.Progress()
		data, err := t.Read(t.End)
		if errors.Is(err, io.EOF) {
			m.offset = to
			note(m)
			return m, nil
		}
		if err != nil {
			return m, err
		}
		if m = (mark{t.Pos(), m.lines + text.CountLines(data)}); m.offset < to && !t.Whole {
			note(m)
		}
	}
	return m, r.ctx.Err()
}

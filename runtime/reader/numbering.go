package reader

import (
	"context"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/task"
)

// span returns what the task knows of its range, if it has only a part of a file.
func (r *Reader) span() *task.Span {
	if len(r.Pieces) != 1 || r.Scan || r.Sample {
		return nil
	}
	p := r.Pieces[0]
	if p.Offset == 0 && !p.Followed() || p.File.At.Kind == files.Table {
		return nil
	}
	s := &task.Span{File: xxh3.HashString(p.File.String()), Offset: p.Offset, Length: p.Length, Lines: r.ownLines}
	if r.result.Rejected > 0 {
		s.Split = r.Task.Split
	}
	return s
}

// A Numbering finds where in their files the tasks of one stage began to count
// lines, from the counts of the tasks before them.
type Numbering struct {
	Access *files.Access
	Text   task.Text
	// Recount lets it read the ranges that no task has counted.
	Recount bool

	known mark
	spans []*task.Span // from there on
}

// Add takes the span, or nil, of the next task that has a result.
func (n *Numbering) Add(s *task.Span) {
	if last := len(n.spans) - 1; s == nil || last >= 0 && (n.spans[last].File != s.File || n.spans[last].Offset >= s.Offset) {
		n.known, n.spans = mark{}, n.spans[:0]
	}
	if s != nil {
		n.spans = append(n.spans, s)
	}
}

// First returns the number in its file of the first line of the task last added,
// which must have rejects. It is 0 if unknown, or if the task had whole files.
func (n *Numbering) First(ctx context.Context) (int64, error) {
	for ; len(n.spans) > 0; n.spans = n.spans[1:] {
		s, last := n.spans[0], n.spans[len(n.spans)-1]
		if s != last && s.Lines < 0 {
			continue
		}
		if n.known.offset < s.Offset {
			if !n.Recount || s.Offset > maxCountBytes {
				return 0, nil
			}
			r, err := Open(ctx, Env{Access: n.Access, Task: &task.Task{Split: last.Split, Stage: &task.Stage{Text: n.Text}}, Progress: func() {}})
			if err != nil {
				return 0, err
			}
			reached, err := r.countOn(r.Pieces[0], n.known, s.Offset, func(mark) {})
			if r.Close(); err != nil {
				return 0, err
			}
			n.known = reached
		}
		if s == last {
			return n.known.lines + 1, nil
		}
		n.known = mark{s.Offset + s.Length, n.known.lines + s.Lines}
	}
	return 0, nil
}

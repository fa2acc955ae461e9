package input

import (
	"context"
	"errors"
	"io"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/internal/text"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

// MaxSplits is how many splits one stage may have.
const MaxSplits = 5_000_000

// Marks are the lengths of the ranges into which a file is cut by lines.
type Marks []int64

// Measure returns the encoded marks of each file of a split that has Lines.
func (s Split) Measure(ctx context.Context, a *files.Access, how task.Text, progress func()) ([]byte, error) {
	all, room := make([]Marks, len(s.Pieces)), MaxSplits // one more is enough to have the stage refused
	for i, p := range s.Pieces {
		var err error
		if all[i], err = measure(text.File(ctx, &a.System, p.File, how), s.Lines, room, progress); err != nil {
			return nil, err
		}
		room -= len(all[i])
	}
	return versioned.Encode(all), nil
}

// measure reads a file to mark it after every so many lines, at most room times.
// One that cannot be split stays whole.
func measure(s *text.Source, every, room int, progress func()) (marks Marks, err error) {
	if ok, err := s.Splittable(); !ok || err != nil {
		return Marks{s.Size}, err
	}
	body, err := s.Open(0, s.Size)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	buffer := make([]byte, min(s.Size+1, 256<<10))
	var at, start int64
	var last byte
	for lines := 0; err == nil && len(marks) < room; progress() {
		var n int
		n, err = body.Read(buffer)
		for _, b := range buffer[:n] {
			if last == '\n' || last == '\r' && b != '\n' && !s.Text.KeepCR {
				if lines++; lines == every {
					marks, start, lines = append(marks, at-start), at, 0
				}
			}
			at, last = at+1, b
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return append(marks, s.Size-start), err
}

// Measured hands out, file by file, what the tasks of one stage have measured.
type Measured struct {
	Blobs []task.Blob // by task
	rest  []Marks
}

func (m *Measured) next(ctx context.Context, a *files.Access) (marks Marks, err error) {
	for ; len(m.rest) == 0; m.Blobs = m.Blobs[1:] {
		if len(m.Blobs) == 0 {
			return nil, errors.New("the lines of some files have not been counted")
		}
		if m.rest, err = versioned.Load[[]Marks](ctx, a, m.Blobs[0]); err != nil {
			return nil, err
		}
	}
	marks, m.rest = m.rest[0], m.rest[1:]
	return marks, nil
}

// cutByLines cuts a file at its marks.
func (p *planner) cutByLines(whole Piece) (err error) {
	var marks Marks
	if p.Measured != nil {
		marks, err = p.Measured.next(p.ctx, p.access)
	} else {
		marks, err = measure(text.File(p.ctx, &p.access.System, whole.File, p.Text), p.Read.LinesPerSplit, MaxSplits, func() {})
	}
	for at := int64(0); err == nil && len(marks) > 0; at, marks = at+marks[0], marks[1:] {
		err = p.alone(&whole, at, marks[0])
	}
	return err
}

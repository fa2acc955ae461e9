package pipe

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"example.com/drover/functions/mr"
)

// errEnough leaves the rest of a piece unread.
var errEnough = errors.New("the command has stopped reading")

// A Mapper pipes a task's split through a command. One process reads each piece
// from its start to its end, that of an empty file too.
type Mapper struct {
	*Command
	Sink Sink

	// Shared gives the lines of all the pieces to one process instead.
	Shared bool
	// PieceEnv is called for each process that reads one piece, and adds to its environment.
	PieceEnv func(mr.Source) []string
	// Format, if set, appends what the command is given in place of the lines.
	Format func(dst []byte, l Lines) []byte
	// Offsets fills in Lines.Offsets.
	Offsets bool
}

// A mapping is the state of one attempt.
type mapping struct {
	Mapper
	t         *mr.Task
	formatted []byte
	aside     [][]byte // long lines, mapped from files

	lines     int     // that have been read; not counted beyond fewLines
	witnesses excerpt // single lines of the split, by which to see that the command works
}

// Run is the body of a map task. If the command fails on a line, it finds that
// line and rejects it.
func (m Mapper) Run(t *mr.Task) error {
	attempt := &mapping{Mapper: m, t: t}
	defer attempt.dropAside()
	if t.MaxRejects > 0 {
		return attempt.tolerate()
	}
	return attempt.stream()
}

// read passes the split to fn, which may return errEnough. It says of each run
// of lines whether it is the first of a process.
func (m *mapping) read(fn func(l Lines, first bool) error) error {
	first := true
	return m.t.Pieces(func(p *mr.Piece) error {
		first = first || !m.Shared
		err := p.Chunks(func(c mr.Chunk) error {
			l := Lines{Data: c.Data, piece: p, number: c.Line}
			if m.Offsets {
				l.Offsets = offsetsOf(p, c)
			}
			m.note(l)
			defer func() { first = false }()
			return fn(l, first)
		})
		if err == nil && first && !m.Shared && p.Offset == 0 {
			err = fn(Lines{piece: p}, true)
		}
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	})
}

func (m *mapping) start(ctx context.Context, piece *mr.Piece, log io.Writer, consume func(io.Reader) error) (*process, error) {
	var env []string
	if !m.Shared {
		env = m.PieceEnv(piece.Source)
	}
	return m.Command.start(ctx, m.t, env, log, consume)
}

// feed gives the command lines by send, one of its methods, and reports whether it is still reading.
func (m *mapping) feed(send func([]byte) bool, l Lines) bool {
	m.t.Progress()
	if m.Format == nil {
		return send(l.Data)
	}
	m.formatted = m.Format(m.formatted[:0], l)
	return send(m.formatted)
}

// stream is for a job that allows no rejects. Any failure ends the attempt, so
// output goes straight to the sink, and only the latest input is kept, in which
// to look for the line at fault.
func (m *mapping) stream() error {
	var (
		p            *process // nil once it has ended
		older, newer store
		head         excerpt                                      // p's first lines, once older has lost them
		window       = int(min(max(m.t.Memory/32, 2<<20), 4<<20)) // more than a pipe holds
		began        = time.Now()
	)
	finish := func() error {
		if p == nil {
			return nil
		}
		ended := p
		p = nil
		if failure := ended.finish(); failure != nil {
			ctx, cancel := context.WithTimeout(m.t.Context(), time.Minute+2*time.Since(began))
			defer cancel()
			fed := slices.Concat(older.excerpt, newer.excerpt)
			s := &search{mapping: m, ctx: ctx, head: head}
			if s.warranted(failure, fed) {
				if err := s.sift(fed); mr.IsFatal(err) {
					return err
				}
			}
			return m.failed(fed[0], fed[len(fed)-1], failure)
		}
		ended.report.count(m.t)
		older.reset()
		newer.reset()
		head = nil
		return nil
	}
	err := m.read(func(l Lines, first bool) (err error) {
		if first {
			if err := finish(); err != nil {
				return err
			}
			if p, err = m.start(m.t.Context(), l.piece, m.t.Log(), m.Sink.drain); err != nil {
				return err
			}
		}
		if p == nil {
			return errEnough
		}
		if len(newer.data) >= window {
			if head == nil {
				head = older.first(headLines)
			}
			older.reset()
			older, newer = newer, older
		}
		if err := m.keep(&newer, l); err != nil {
			return err
		}
		if !m.feed(p.spend, l) {
			return finish()
		}
		return nil
	})
	if err != nil {
		if p != nil {
			p.abort()
		}
		return err
	}
	return finish()
}

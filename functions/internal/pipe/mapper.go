package pipe

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"example.com/drover/functions/mr"
)

const (
	// In a split of more than a few pieces, small ones may share a process.
	fewPieces  = 16
	smallPiece = 1 << 20
)

// errEnough leaves the rest of a piece unread.
var errEnough = errors.New("the command has stopped reading")

// A Mapper pipes a task's split through a command.
type Mapper struct {
	*Command
	Sink Sink

	// PieceEnv is added to the environment of a process that reads one piece.
	PieceEnv func(mr.Source) []string
	// Share, if set, reports whether many small files may go through one process.
	Share func() bool
	// Format, if set, appends what the command is given in place of the lines.
	Format func(dst []byte, l Lines) []byte
	// Empty runs the command for an empty file too.
	Empty bool
}

// A mapping is the state of one attempt.
type mapping struct {
	Mapper
	t         *mr.Task
	formatted []byte
	witness   excerpt // a line that the command has accepted
}

// Run is the body of a map task. If the command fails on a line, it finds that
// line and rejects it.
func (m Mapper) Run(t *mr.Task) error {
	attempt := &mapping{Mapper: m, t: t}
	if t.MaxRejects > 0 {
		return attempt.batches()
	}
	return attempt.stream()
}

// read passes the split to fn, which may return errEnough.
func (m *mapping) read(fn func(Lines) error) error {
	share := sync.OnceValue(func() bool { return m.Share != nil && m.Share() })
	return m.t.Pieces(func(p *mr.Piece) error {
		l := Lines{Offset: p.Offset, piece: p, owner: p}
		if p.Pieces > fewPieces && p.Length < smallPiece && share() {
			l.owner = nil
		}
		err := p.Chunks(func(c mr.Chunk) error {
			l.Offset += int64(len(l.Data))
			l.Data, l.number = c.Data, c.Line
			return fn(l)
		})
		if err == nil && m.Empty && l.Data == nil && p.Offset == 0 {
			err = fn(l)
		}
		if errors.Is(err, errEnough) {
			return nil
		}
		return err
	})
}

func (m *mapping) start(ctx context.Context, owner *mr.Piece, log io.Writer, consume func(io.Reader) error) (*process, error) {
	var env []string
	if owner != nil {
		env = m.PieceEnv(owner.Source)
	}
	return m.Command.start(ctx, m.t, env, log, consume)
}

func (m *mapping) feed(p *process, l Lines) bool {
	if m.Format == nil {
		return p.feed(l.Data)
	}
	m.formatted = m.Format(m.formatted[:0], l)
	return p.feed(m.formatted)
}

// stream is for a job that allows no rejects. Any failure ends the attempt, so
// output goes straight to the sink, and only the latest input is kept, in which
// to look for the line at fault.
func (m *mapping) stream() error {
	var (
		p            *process
		owner        *mr.Piece
		sated        bool // owner's process has ended early, and well
		older, newer store
		window       = int(min(max(m.t.Memory/32, 2<<20), 4<<20)) // more than a pipe holds
		began        = time.Now()
	)
	finish := func() error {
		if p == nil {
			return nil
		}
		ended := p
		p = nil
		fed := slices.Concat(older.excerpt, newer.excerpt)
		if failure := ended.finish(); failure != nil {
			ctx, cancel := context.WithTimeout(m.t.Context(), time.Minute+2*time.Since(began))
			defer cancel()
			return m.blame(ctx, fed, fed, failure, nil)
		}
		ended.report.count(m.t)
		m.accepted(fed)
		older.reset()
		newer.reset()
		return nil
	}
	err := m.read(func(l Lines) (err error) {
		if l.owner != owner {
			if err := finish(); err != nil {
				return err
			}
			owner, sated = l.owner, false
		}
		if sated {
			return errEnough
		}
		if p == nil {
			if p, err = m.start(m.t.Context(), owner, m.t.Log(), m.Sink.drain); err != nil {
				return err
			}
		}
		if len(newer.data) >= window {
			older.reset()
			older, newer = newer, older
		}
		newer.add(l)
		if sated = !m.feed(p, l); sated {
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

// batches is for a job that allows rejects. Input is held a batch at a time,
// and a process's output waits in a file until the process has succeeded.
func (m *mapping) batches() error {
	held, err := newSpool(m.t)
	if err != nil {
		return err
	}
	defer held.close()
	var batch store
	flush := func() error {
		for rest := batch.excerpt; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].owner == rest[0].owner {
				n++
			}
			if failure := m.try(m.t.Context(), rest[:n], m.t.Log(), held); failure != nil {
				if err := m.blame(m.t.Context(), rest[:n], batch.excerpt, failure, held); err != nil {
					return err
				}
			}
			rest = rest[n:]
		}
		batch.reset()
		return nil
	}
	err = m.read(func(l Lines) error {
		if batch.add(l); int64(len(batch.data)) < min(max(m.t.Memory/16, 1<<20), 64<<20) {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

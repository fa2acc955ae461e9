package pipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

// samples is how many other lines are tried before concluding that a command
// fails on anything.
const samples = 16

// errNoCulprit says that a failure cannot be put down to a line.
var errNoCulprit = errors.New("no line is at fault")

// try runs a fresh process on an excerpt. With a spool, its output and counters
// are kept if it succeeds; without one they are always dropped.
func (m *mapping) try(ctx context.Context, e excerpt, log io.Writer, held *spool) error {
	out := io.Discard
	if held != nil {
		if err := held.reset(); err != nil {
			return err
		}
		out = held
	}
	p, err := m.start(ctx, e[0].owner, log, copyTo(out))
	if err != nil {
		return err
	}
	for _, l := range e {
		if !m.feed(p, l) {
			break
		}
	}
	if err := p.finish(); err != nil {
		return err
	}
	m.accepted(e)
	if held == nil {
		return nil
	}
	p.report.count(m.t)
	return m.Sink.drain(held.content())
}

func (m *mapping) accepted(e excerpt) {
	if len(e[0].Data) > 0 {
		m.witness = e.first()
	}
}

// suspect reports whether a line could have caused a failure.
func suspect(failure error) bool {
	exit, ok := errors.AsType[*proc.ExitError](failure)
	if !ok || unrunnable(exit) {
		return false
	}
	// These come from outside, as when memory runs out. A shell adds 128.
	return !slices.ContainsFunc([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}, func(s syscall.Signal) bool {
		return exit.Signal == s || exit.Code == 128+int(s)
	})
}

// blame handles the failure of a process that was given e, a part of nearby. It
// returns nil if it has rejected the lines at fault and kept the output of all
// the others. A line is at fault if the command fails on it alone, twice, yet
// succeeds on no input and on another line.
func (m *mapping) blame(ctx context.Context, e, nearby excerpt, failure error, held *spool) error {
	if suspect(failure) && m.try(ctx, excerpt{{owner: e[0].owner}}, io.Discard, nil) == nil {
		err := m.bisect(ctx, e, nearby, held)
		if held == nil && mr.IsFatal(err) || held != nil && !errors.Is(err, errNoCulprit) {
			return err
		}
	}
	if cause := context.Cause(m.t.Context()); cause != nil {
		return cause // such as a combiner's failure
	}
	where := e[0].piece.Path
	if last := e[len(e)-1].piece; last != e[0].piece {
		where += " to " + last.Path
	}
	return fmt.Errorf("%s: %s: %w", where, m.Role, failure)
}

// bisect rejects the lines at fault in an excerpt on which the command has failed.
func (m *mapping) bisect(ctx context.Context, e, nearby excerpt, held *spool) error {
	halves := e.halve()
	if halves == nil {
		return m.reject(ctx, e, nearby)
	}
	verdict := errNoCulprit
	for _, half := range halves {
		var log proc.Tail // only that of a run that counts belongs in the task's log
		switch err := m.try(ctx, half, &log, held); {
		case suspect(err):
			if verdict = m.bisect(ctx, half, nearby, held); verdict != nil {
				return verdict
			}
		case err != nil:
			return fmt.Errorf("%s: %w", m.Role, err)
		case held != nil:
			_, _ = io.WriteString(m.t.Log(), log.String())
		}
	}
	return verdict
}

func (m *mapping) reject(ctx context.Context, e, nearby excerpt) error {
	failure := m.try(ctx, e, io.Discard, nil)
	if !suspect(failure) || !m.works(ctx, nearby) {
		return errNoCulprit
	}
	l := e[0]
	return l.piece.Reject(l.number, bytes.TrimSuffix(l.Data, []byte("\n")), fmt.Errorf("%s: %w", m.Role, failure))
}

// works reports whether the command accepts some line just now. With only one
// or two lines to go by, it gets the benefit of the doubt.
func (m *mapping) works(ctx context.Context, nearby excerpt) bool {
	accepts := func(line excerpt) bool { return m.try(ctx, line, io.Discard, nil) == nil }
	if m.witness != nil {
		return accepts(m.witness)
	}
	others := nearby.sample(samples)
	return slices.ContainsFunc(others, accepts) || len(others) <= 2 && ctx.Err() == nil
}

// A spool is a scratch file that holds one process's output.
type spool struct {
	file *os.File
	size int64
}

func newSpool(t *mr.Task) (*spool, error) {
	dir, err := t.TempDir()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "mapper-")
	return &spool{file: file}, err
}

func (s *spool) Write(p []byte) (int, error) {
	n, err := s.file.WriteAt(p, s.size)
	s.size += int64(n)
	return n, err
}

func (s *spool) content() io.Reader { return io.NewSectionReader(s.file, 0, s.size) }

func (s *spool) reset() error {
	s.size = 0
	return s.file.Truncate(0)
}

func (s *spool) close() { _ = s.file.Close() } // the worker removes the folder

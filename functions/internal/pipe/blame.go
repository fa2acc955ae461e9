package pipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"example.com/drover/functions/mr/proc"
)

const (
	// samples is how many lines of the split, and how many near a suspect, are
	// tried before concluding that a command fails on anything.
	samples = 16
	// longSample is the size of the largest chunk that lends one.
	longSample = 1 << 20
	// fewLines in a whole split are too few to try.
	fewLines = 2
	// headLines is how many lines may make a header.
	headLines = 8
)

// errNoCulprit says that a failure cannot be put down to a line.
var errNoCulprit = errors.New("no line is at fault")

// note keeps what a later search needs of lines that have just been read.
func (m *mapping) note(l Lines) {
	if m.lines <= fewLines {
		m.lines += countLines(l.Data)
	}
	if len(m.witnesses) < samples && len(l.Data) <= longSample {
		m.witnesses = slices.Concat(m.witnesses, l.last(), excerpt{l}.first(1)) // a row, and perhaps a header
	}
}

// failed returns the error for a process's failure that no line explains.
func (m *mapping) failed(first, last Lines, failure error) error {
	if cause := context.Cause(m.t.Context()); cause != nil {
		return cause // such as a combiner's failure
	}
	where := first.piece.Path
	if last.piece != first.piece {
		where += " to " + last.piece.Path
	} else if first.piece.Length == 0 {
		where += ", which is empty"
	}
	return fmt.Errorf("%s: %s: %w", where, m.Role, failure)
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

// A search looks for the bad lines in the input of a process that has failed.
// Each trial is a fresh process whose output is dropped. It gets the first good
// lines before those in question, since the command may expect a header.
//
// A line is bad if the command fails on it twice, yet succeeds with another
// line in its place.
type search struct {
	*mapping
	ctx      context.Context
	head     excerpt
	good     []spooled // the lines that have passed, in order
	rejected int
}

func (s *search) try(e excerpt) error {
	e = slices.Concat(s.head, e)
	p, err := s.start(s.ctx, e[0].piece, io.Discard, copyTo(io.Discard))
	if err != nil {
		return err
	}
	for _, l := range e {
		if !s.feed(p.feed, l) {
			break
		}
	}
	return p.finish()
}

// warranted spares the search for a command that was killed or cannot start.
// The input in question begins with e.
func (s *search) warranted(failure error, e excerpt) bool {
	return suspect(failure) && (len(e[0].Data) == 0 || s.try(excerpt{{piece: e[0].piece}}) == nil || s.try(e.first(1)) == nil)
}

// sift rejects the bad lines of the next excerpt, and adds the others to good.
func (s *search) sift(e excerpt) error { return s.bisect(e, e) }

func (s *search) bisect(e, nearby excerpt) error {
	switch err := s.try(e); {
	case err == nil:
		s.head = append(s.head, e.first(headLines-len(s.head))...)
		for _, l := range e {
			s.good = append(s.good, spooledOf(l))
		}
		return nil
	case !suspect(err):
		return fmt.Errorf("%s: %w", s.Role, err)
	}
	halves := e.halve()
	if halves == nil {
		return s.reject(e[0], nearby)
	}
	before := s.rejected
	for _, half := range halves {
		if err := s.bisect(half, nearby); err != nil {
			return err
		}
	}
	if s.rejected == before {
		return errNoCulprit
	}
	return nil
}

func (s *search) reject(l Lines, nearby excerpt) error {
	failure := s.try(excerpt{l})
	if !suspect(failure) || !s.works(nearby) {
		return errNoCulprit
	}
	reason := fmt.Errorf("%s: %w", s.Role, failure)
	if len(l.Data) == 0 {
		reason = fmt.Errorf("the file is empty: %w", reason)
	}
	s.rejected++
	return l.piece.Reject(l.number, bytes.TrimSuffix(l.Data, []byte("\n")), reason)
}

// works reports whether the command accepts some line just now. With too few
// to go by, it gets the benefit of the doubt.
func (s *search) works(nearby excerpt) bool {
	for _, l := range slices.Concat(s.witnesses, nearby.sample(samples)) {
		if s.try(excerpt{l}) == nil {
			s.witnesses = slices.Insert(s.witnesses[:min(len(s.witnesses), samples)], 0, l) // to be tried first
			return true
		}
	}
	return s.lines <= fewLines && len(nearby[0].Data) > 0 && s.ctx.Err() == nil
}

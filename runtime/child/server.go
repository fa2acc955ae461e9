package child

import (
	"fmt"
	"io"
	"slices"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/child/internal/wire"
	"example.com/drover/runtime/executor"
)

// maxRead bounds what one call reads of a run.
const maxRead = 1 << 20

// A server answers the calls of one attempt from its host.
type server struct {
	host   executor.Host
	runs   map[int64]io.ReadCloser
	opened int64
	buf    []byte
	errors []error // see wire.Error.Cause
}

func (s *server) answer(call wire.Message, data []byte) (wire.Message, []byte) {
	answer, data, err := s.call(call, data)
	if err == io.EOF { // a wrapped one is a store's complaint
		answer.EOF = true
	} else if err != nil {
		s.errors = append(s.errors, err)
		answer.Error = &wire.Error{Text: err.Error(), Fatal: mr.IsFatal(err), Cause: len(s.errors)}
	}
	return answer, data
}

func (s *server) call(m wire.Message, in []byte) (answer wire.Message, out []byte, err error) {
	switch h := s.host; m.Op {
	case wire.Progress:
		_, _ = h.Log().Write(nil)
	case wire.OpenRun:
		var run io.ReadCloser
		if run, err = h.OpenRun(m.Text, int(m.N)); err == nil {
			s.opened++
			answer.N, s.runs[s.opened] = s.opened, run
		}
	case wire.ReadRun:
		size := int(min(m.Size, maxRead))
		s.buf = slices.Grow(s.buf[:0], size)
		size, err = s.runs[m.N].Read(s.buf[:size])
		out = s.buf[:size]
	case wire.CloseRun:
		err = s.runs[m.N].Close()
		delete(s.runs, m.N)
	case wire.WriteRun:
		err = h.WriteRun(int(m.N), in)
	case wire.WriteOutput:
		err = h.WriteOutput(in)
	case wire.NextPiece:
		answer.Source = new(mr.Source)
		*answer.Source, err = h.NextPiece()
	case wire.NextChunk, wire.NextChunkBeyond:
		var c mr.Chunk
		c, err = h.NextChunk(m.Op == wire.NextChunkBeyond)
		answer.N, out = c.Line, c.Data
	case wire.Head:
		out, err = h.Head(int(m.N))
	case wire.Tail:
		out, err = h.Tail(int(m.N))
	case wire.ReadFileAt:
		size := int(min(m.Size, wire.MaxReadAt))
		s.buf = slices.Grow(s.buf[:0], size)
		size, err = h.ReadFileAt(m.Piece, s.buf[:size], m.N)
		out = s.buf[:size]
	case wire.Transition:
		err = h.Transition(slices.Clone(in))
	case wire.Reject:
		err = h.Reject(m.Piece, m.N, in, m.Text)
	case wire.Position:
		answer.Text = h.Position(m.Piece, m.N)
	case wire.NextDocument:
		answer.Document = new(mr.DocumentInfo)
		*answer.Document, err = h.NextDocument()
	case wire.DocumentFile:
		answer.Text, err = h.DocumentFile(int(m.N))
	case wire.WriteDocument:
		var n int
		n, err = h.WriteDocument(in)
		answer.N = int64(n)
	case wire.AdvanceDocument:
		h.AdvanceDocument(int(m.N), m.Share)
	case wire.FinishDocument:
		err = h.FinishDocument(*m.Outcome)
	default:
		err = fmt.Errorf("unknown call %d", m.Op)
	}
	return answer, out, err
}

// restore turns the child's error back into one that wraps the host's.
func (s *server) restore(e *wire.Error) error {
	if e == nil {
		return nil
	}
	err := childError{text: e.Text}
	if e.Cause > 0 && e.Cause <= len(s.errors) {
		err.cause = s.errors[e.Cause-1]
	}
	if e.Fatal {
		return mr.Fatal(err)
	}
	return err
}

func (s *server) close() {
	for _, run := range s.runs {
		_ = run.Close() // it was only read
	}
}

type childError struct {
	text  string
	cause error
}

func (e childError) Error() string { return e.text }
func (e childError) Unwrap() error { return e.cause }

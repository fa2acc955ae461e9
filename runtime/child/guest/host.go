package guest

import (
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/child/internal/wire"
	"example.com/drover/runtime/executor"
)

const progressInterval = 50 * time.Millisecond

// A host is the worker's [executor.Host], seen from the child. Calls take turns,
// which is safe because none of them waits for the function.
type host struct {
	mu     sync.Mutex
	conn   *wire.Conn
	chunk  []byte
	shared *executor.Broadcasts

	log          io.Writer
	lastProgress atomic.Int64
}

// call returns the answer and its bytes, in buf if they fit.
func (h *host) call(m wire.Message, data, buf []byte) (answer wire.Message, _ []byte, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err = h.conn.Send(m, data); err == nil {
		buf, err = h.conn.Receive(&answer, buf)
	}
	switch {
	case err != nil:
		die("lost the worker: %v", err)
	case answer.EOF:
		err = io.EOF
	case answer.Error != nil && answer.Error.Fatal:
		err = mr.Fatal(answer.Error)
	case answer.Error != nil:
		err = answer.Error
	}
	return answer, buf, err
}

func (h *host) tell(m wire.Message, data []byte) error {
	_, _, err := h.call(m, data, nil)
	return err
}

func (h *host) NextPiece() (mr.Source, error) {
	answer, _, err := h.call(wire.Message{Op: wire.NextPiece}, nil, nil)
	if err != nil {
		return mr.Source{}, err
	}
	return *answer.Source, os.Setenv("DROVER_INPUT_FILE", answer.Source.Path)
}

func (h *host) NextChunk(beyond bool) (mr.Chunk, error) {
	m := wire.Message{Op: wire.NextChunk}
	if beyond {
		m.Op = wire.NextChunkBeyond
	}
	answer, data, err := h.call(m, nil, h.chunk)
	h.chunk = slices.Grow(data, driver.ChunkSlack)
	return mr.Chunk{Data: h.chunk, Line: answer.N}, err
}

func (h *host) Head(n int) ([]byte, error) {
	_, data, err := h.call(wire.Message{Op: wire.Head, N: int64(n)}, nil, nil)
	return data, err
}

func (h *host) Tail(n int) ([]byte, error) {
	_, data, err := h.call(wire.Message{Op: wire.Tail, N: int64(n)}, nil, nil)
	return data, err
}

func (h *host) ReadFileAt(piece int, p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		m := wire.Message{Op: wire.ReadFileAt, Piece: piece, N: offset + int64(n), Size: int64(min(len(p)-n, wire.MaxReadAt))}
		var data []byte
		_, data, err = h.call(m, nil, p[n:])
		n += len(data)
	}
	return n, err
}

func (*host) Remote(string) driver.RemoteFile { return nil }

func (h *host) Transition(next []uint8) error { return h.tell(wire.Message{Op: wire.Transition}, next) }

func (h *host) Reject(piece int, line int64, record []byte, reason string) error {
	return h.tell(wire.Message{Op: wire.Reject, Piece: piece, N: line, Text: reason}, record)
}

func (h *host) Position(piece int, line int64) string {
	answer, _, _ := h.call(wire.Message{Op: wire.Position, Piece: piece, N: line}, nil, nil)
	return answer.Text
}

func (h *host) NextDocument() (mr.DocumentInfo, error) {
	answer, _, err := h.call(wire.Message{Op: wire.NextDocument}, nil, nil)
	if err != nil {
		return mr.DocumentInfo{}, err
	}
	return *answer.Document, nil
}

func (h *host) DocumentFile(i int) (string, error) {
	answer, _, err := h.call(wire.Message{Op: wire.DocumentFile, N: int64(i)}, nil, nil)
	return answer.Text, err
}

func (h *host) WriteDocument(p []byte) (int, error) {
	answer, _, err := h.call(wire.Message{Op: wire.WriteDocument}, p, nil)
	return int(answer.N), err
}

func (h *host) AdvanceDocument(pages int, share float64) {
	_ = h.tell(wire.Message{Op: wire.AdvanceDocument, N: int64(pages), Share: share}, nil) // it cannot fail
}

func (h *host) FinishDocument(o driver.Outcome) error {
	return h.tell(wire.Message{Op: wire.FinishDocument, Outcome: &o}, nil)
}

func (h *host) WriteRun(partition int, p []byte) error {
	return h.tell(wire.Message{Op: wire.WriteRun, N: int64(partition)}, p)
}

func (h *host) WriteOutput(p []byte) error { return h.tell(wire.Message{Op: wire.WriteOutput}, p) }

func (h *host) OpenRun(stage string, i int) (io.ReadCloser, error) {
	answer, _, err := h.call(wire.Message{Op: wire.OpenRun, N: int64(i), Text: stage}, nil, nil)
	if err != nil {
		return nil, err
	}
	return runReader{h, answer.N}, nil
}

type runReader struct {
	host   *host
	handle int64
}

func (r runReader) Read(p []byte) (int, error) {
	_, data, err := r.host.call(wire.Message{Op: wire.ReadRun, N: r.handle, Size: int64(len(p))}, nil, p)
	return len(data), err
}

func (r runReader) Close() error {
	return r.host.tell(wire.Message{Op: wire.CloseRun, N: r.handle}, nil)
}

func (h *host) Broadcasts() *executor.Broadcasts { return h.shared }

func (h *host) Log() io.Writer { return logWriter{h} }

// A logWriter writes where the function's prints go, which keeps the two in order.
type logWriter struct{ *host }

func (w logWriter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		return w.log.Write(p)
	}
	if tick := time.Now().UnixNano() / int64(progressInterval); w.lastProgress.Swap(tick) != tick {
		return 0, w.tell(wire.Message{Op: wire.Progress}, nil)
	}
	return 0, nil
}

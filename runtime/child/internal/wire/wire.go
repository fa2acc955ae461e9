// Package wire is the protocol between a worker and a Go function's process.
//
// The child writes [Greeting]. Then, for each [Order] of the worker, it makes
// any number of calls, each answered before the next, and ends with [Done].
package wire

import (
	"bufio"
	"encoding/gob"
	"io"
	"slices"
	"syscall"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/executor"
)

const (
	// Greeting carries the protocol's version.
	Greeting = "drover function 1\n"

	// EndOfLog is what the child prints before Done, so that the worker can tell
	// which attempt printed what. Only its first byte is zero.
	EndOfLog = "\x00drover: end of the attempt's log\n"
)

// The child's descriptors.
const (
	FromWorker = 3
	ToWorker   = 4
	Window     = 5 // a file to map, of WindowSize bytes
)

// WindowSize is the size of the shared memory.
const WindowSize = 1 << 20

// MaxReadAt is the most that one call of ReadFileAt may ask for.
const MaxReadAt = 8 << 20

// MapWindow maps the shared memory.
func MapWindow(fd int) ([]byte, error) {
	return syscall.Mmap(fd, 0, WindowSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
}

// An Order asks for an attempt or, without one, for a [Description].
type Order struct {
	Attempt *executor.Work
	// With Plan, the description has the plan for Setup.
	Plan  bool
	Setup mr.Setup
}

// A Description is the data of Done, as JSON.
type Description struct {
	Function mr.Function
	Plan     *mr.Plan
}

// An Op is a method of [executor.Host], or one of the first four.
type Op uint8

// The calls of a child.
const (
	Done Op = iota + 1
	Progress
	ReadRun
	CloseRun
	OpenRun
	WriteRun
	WriteOutput
	NextPiece
	NextChunk
	NextChunkBeyond
	Head
	Tail
	Transition
	Reject
	Position
	NextDocument
	DocumentFile
	WriteDocument
	FinishDocument
	ReadFileAt
	AdvanceDocument
)

// A Message is a call or its answer. Each uses the few fields that it needs.
type Message struct {
	Op       Op
	N, Size  int64
	Piece    int
	Share    float64
	Text     string
	Source   *mr.Source
	Document *mr.DocumentInfo
	Outcome  *driver.Outcome
	Counters map[string]int64
	EOF      bool
	Error    *Error
}

// An Error is an error on its way across.
type Error struct {
	Text  string
	Fatal bool
	// Cause numbers the host's errors from 1, so that the worker gets its own
	// error back when the function returns it.
	Cause int
}

func (e *Error) Error() string { return e.Text }

// A Conn carries values, each with some raw bytes. The two ends take turns to
// send, so bytes that fit can go by a window of memory that they share, which
// costs a fraction of what a pipe does.
type Conn struct {
	window  []byte
	in      *bufio.Reader
	out     *bufio.Writer
	decoder *gob.Decoder
	encoder *gob.Encoder
}

// NewConn returns a connection on two pipes and a window.
func NewConn(r io.Reader, w io.Writer, window []byte) *Conn {
	c := &Conn{window: window, in: bufio.NewReader(r), out: bufio.NewWriter(w)}
	// A decoder reads no further than it must from an io.ByteReader.
	c.decoder, c.encoder = gob.NewDecoder(c.in), gob.NewEncoder(c.out)
	return c
}

// Send sends a value and its bytes.
func (c *Conn) Send(value any, data []byte) error {
	if err := c.encoder.Encode(value); err != nil {
		return err
	}
	if err := c.encoder.Encode(len(data)); err != nil {
		return err
	}
	if len(data) <= len(c.window) {
		copy(c.window, data)
	} else if _, err := c.out.Write(data); err != nil {
		return err
	}
	return c.out.Flush()
}

// Receive reads a value, and returns its bytes, in buf if they fit.
func (c *Conn) Receive(value any, buf []byte) ([]byte, error) {
	var size int
	if err := c.decoder.Decode(value); err != nil {
		return nil, err
	}
	if err := c.decoder.Decode(&size); err != nil {
		return nil, err
	}
	if size > cap(buf) {
		buf = slices.Grow(buf[:0], size+driver.ChunkSlack)
	}
	if size <= len(c.window) {
		return append(buf[:0], c.window[:size]...), nil
	}
	_, err := io.ReadFull(c.in, buf[:size])
	return buf[:size], err
}

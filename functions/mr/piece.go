package mr

import (
	"fmt"

	"example.com/drover/functions/mr/driver"
)

// A Source says where a piece comes from.
type Source struct {
	Path   string // the file's location, as users would write it
	Name   string // relative to its INPUT argument
	Input  int    // which INPUT argument it belongs to
	Offset int64  // the piece holds the lines that start in this range of the file
	Length int64
	Size   int64 // of the whole file, as stored
	Pieces int   // in the whole split
	State  uint8 // at the piece's first line, by the scan stage; 0 at the start of a file

	// Format is what the step that made the file has declared. Header is a table's
	// first row, with its line end, in the piece that begins the file.
	Format Format
	Header string

	// With [Read.Digest], SHA256 is the file's in hex, or else Damage says why it cannot be read.
	SHA256, Damage string
}

// A Chunk is a stretch of whole lines, each ended by one LF. Data has 64 bytes of spare
// capacity, so that vector loads may run past the last line.
type Chunk struct {
	Data []byte // valid, and the function's to change, until the next chunk is asked for
	Line int64  // how many lines of the piece came before

	// Offset is where the first line starts in the file, and CRLF has the index
	// in Data of each LF that is two bytes there; CR has that of each that is a CR.
	// Only built-in functions get them, and they do not hold for a table's rows.
	// Nor does Offset for text converted from another encoding.
	Offset   int64
	CRLF, CR []int32
}

// A Piece is the part of one file that lies in a task's split.
type Piece struct {
	Source
	input input
	index int
}

// Pieces calls fn for each piece of the task's split, in order.
func (t *Task) Pieces(fn func(*Piece) error) error {
	return drain(t.input.NextPiece, func(s Source) error {
		t.pieces++
		p := &Piece{s, t.input, t.pieces - 1}
		if s.Format.HasHeader() && s.Offset == 0 {
			if err := p.readHeader(); err != nil {
				return err
			}
		}
		return fn(p)
	})
}

// Remote returns a remote file that a [Read.Binary] stage of the job has lately taken on
// this worker, or nil. Only built-in functions get any.
func (t *Task) Remote(path string) driver.RemoteFile {
	if t == nil || t.input == nil {
		return nil
	}
	return t.input.Remote(path)
}

// Chunks calls fn for each chunk of the piece. Those of a table hold whole rows,
// and not its header.
func (p *Piece) Chunks(fn func(Chunk) error) error {
	if p.Header != "" {
		return p.rowChunks(fn)
	}
	return drain(func() (Chunk, error) { return p.input.NextChunk(false) }, fn)
}

// Beyond returns lines that follow the piece, for a record that runs past its
// end, or io.EOF at the end of the file.
func (p *Piece) Beyond() (Chunk, error) { return p.input.NextChunk(true) }

// Head returns the first lines of the piece's file: at least n bytes, unless
// the file is shorter. They are the caller's to keep.
func (p *Piece) Head(n int) ([]byte, error) { return p.input.Head(n) }

// Tail returns the lines that start in the last n bytes of the piece, or nothing
// if its file can be read only from the start.
func (p *Piece) Tail(n int) ([]byte, error) { return p.input.Tail(n) }

// ReadAt is [io.ReaderAt] over the stored bytes of the piece's whole file, which
// are neither unpacked nor decoded. It may be called at any time until the task
// ends, from many goroutines, and does not disturb the reading of lines. Each call
// may be a request to a store, so ask for much at once.
func (p *Piece) ReadAt(b []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("%s: a read at byte %d", p.Path, offset)
	}
	return p.input.ReadFileAt(p.index, b, offset)
}

// Transition gives a scan stage's result: a parser in state s at the piece's
// first line is in state next[s] after its last.
func (p *Piece) Transition(next ...uint8) error { return p.input.Transition(next) }

// Reject lists the record at a line of the piece as bad. If the job allows no
// more rejects it returns an error, which the function should return. Unlike
// reading, it may be done after the task has moved on to later pieces.
func (p *Piece) Reject(line int64, record []byte, reason error) error {
	return p.input.Reject(p.index, line, record, reason.Error())
}

// Position names the file and place of a line of the piece.
func (p *Piece) Position(line int64) string { return p.input.Position(p.index, line) }

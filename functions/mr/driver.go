package mr

import "io"

// Input is the worker's side of a Read stage. Functions use it through [Task]
// and [Piece]. Each method but NextPiece and NextDocument concerns the current
// piece or document, and none may be called at the same time as another,
// except that Reject and ReadFileAt may overlap the rest.
type Input interface {
	// NextPiece moves to the split's next piece, or returns io.EOF.
	NextPiece() (Source, error)
	// NextChunk returns the piece's next lines, or io.EOF. With beyond it goes
	// on past the piece's end, as far as the end of the file.
	NextChunk(beyond bool) (Chunk, error)
	// Head returns the first lines of the piece's file, decoded as chunks are:
	// at least n bytes, unless the file is shorter.
	Head(n int) ([]byte, error)
	// Tail returns the lines that start in the last n bytes of the piece, or
	// nothing if its file can be read only from the start.
	Tail(n int) ([]byte, error)
	// ReadFileAt is io.ReaderAt over the stored bytes of a piece's file, piece being
	// the index of any that NextPiece has returned.
	ReadFileAt(piece int, p []byte, offset int64) (int, error)
	// Transition records a scan's result for the piece.
	Transition(next []uint8) error
	// Reject lists a bad record, line being its index within a piece, and piece
	// the index of any that NextPiece has returned. The error is nil if the
	// task may go on; otherwise it names file and position.
	Reject(piece int, line int64, record []byte, reason string) error
	// Position describes a line of such a piece for a message: "a.txt line 7".
	Position(piece int, line int64) string

	// NextDocument moves to the split's next document, or returns io.EOF.
	NextDocument() (DocumentInfo, error)
	// DocumentFile returns the path of a local file, not to be changed, that
	// holds the document's file i until the document is finished.
	DocumentFile(i int) (string, error)
	// WriteDocument appends to the document's output.
	WriteDocument(p []byte) (int, error)
	// FinishDocument keeps the output or, if the outcome has a reason,
	// discards it and lists the document as rejected.
	FinishDocument(Outcome) error
}

// A Source says where a piece comes from.
type Source struct {
	Path   string // the file's location, as users would write it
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
}

// ChunkSlack is the spare capacity after a chunk's data, so that vector loads
// may run past the last line.
const ChunkSlack = 64

// A Chunk is a run of whole lines, each ended by one LF.
type Chunk struct {
	Data []byte // valid, and the function's to change, until the next chunk is asked for
	Line int64  // how many lines of the piece came before

	// Offset is where the first line starts in the file, and CRLF has the index
	// in Data of each LF that is two bytes there. Only built-in functions get
	// them, and they do not hold for text converted from another encoding, or
	// for a table's rows.
	Offset int64
	CRLF   []int32
}

// DocumentInfo describes the input of one output file.
type DocumentInfo struct {
	Name   string            // the output's path within the output folder
	Files  []FileInfo        // in order
	Fields map[string]string // a manifest's other columns, such as "title"
}

// FileInfo describes one input file of a document.
type FileInfo struct {
	Name string // relative to its INPUT argument
	Path string // its location, as users would write it
	Size int64
}

// An Outcome is what _manifest.jsonl or _rejects.jsonl says of a document.
type Outcome struct {
	Pages   int
	Repairs []string
	Reason  string // why the document is rejected
	File    int    // the file at fault
}

// Records is a stream of records in key order.
type Records interface {
	// Next returns the next record, valid until the following call. At the end,
	// or after an error, ok is false.
	Next() (key, value []byte, ok bool)
	Err() error
}

// Batches is a stream of what a stage's tasks sent.
type Batches interface {
	// Next returns the next batch, whole. It is valid, and the function's to change,
	// until the following call. It starts on a 16-byte boundary, and has 64 bytes
	// of spare capacity. At the end, or after an error, ok is false.
	Next() (batch []byte, ok bool)
	Err() error
}

// Engine is the executor's side of a task. Functions use it through [Task].
// Emitting and writing may overlap reading, but not one another; Count and Log
// may be called at any time. Nothing may be used once the stage's Run returns.
type Engine interface {
	// Emit copies a record to the stage's output. In a plan's last stage it
	// writes the line "key TAB value", or "key" if the value is nil. A failure
	// is kept, and ends the task at its next read.
	Emit(key, value []byte)
	// EmitInt emits n as [AppendInt] encodes it or, in a plan's last stage, in
	// decimal.
	EmitInt(key []byte, n int64)
	// EmitTo is Emit with the partition chosen by the caller. It fails in a
	// stage with Fold or Combine.
	EmitTo(partition int, key, value []byte)
	// PartitionBy replaces the stage's Partition. Call it before emitting.
	PartitionBy(partition func(key []byte, n int) int)
	// Send copies a batch of at most 1 GiB to a partition, in a stage with Sends.
	// A failure is kept, as with Emit.
	Send(partition int, batch []byte)
	// Write appends bytes to the part that a task of the last stage writes.
	io.Writer
	// Records returns a From stage's input.
	Records() Records
	// Grouping returns the Group of the stage that emitted Records, or nil.
	Grouping() func(key []byte) []byte
	// Side returns all the output of a side stage, anew at each call.
	Side(stage string) Records
	// Batches returns what a stage with Sends sent, anew at each call: the task's
	// share of a stage in From, or all of one in Side. Batches come in the order
	// of partitions, then of the tasks that made them, then as they were sent.
	Batches(stage string) Batches
	// Reserve asks for memory beyond the quarter of the budget that the function
	// may always hold. The executor makes way, by spilling, for up to 11/16 of the
	// budget in all, less with Fold or Combine or beside broadcasts. On false
	// nothing is reserved, and the function must do without. It never waits for
	// another task. Reserve and Release may not overlap emitting.
	Reserve(bytes int64) bool
	// Release gives reserved memory back. The task's end releases the rest.
	Release(bytes int64)
	// Broadcast is the executor's side of [Broadcast].
	Broadcast(key string, load func() (value any, bytes int64, err error)) (any, error)
	// TempDir returns a folder for temporary files, which is removed after the attempt.
	TempDir() (string, error)
	// Count adds to a counter.
	Count(name string, n int64)
	// Log is the attempt's log. Writing to it, even nothing, shows progress.
	Log() io.Writer
}

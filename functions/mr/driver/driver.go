// Package driver is what joins the SDK to the executor and the worker. It is not
// for functions, and may change in any release.
//
// Package mr imports it, so its types stand here as parameters of the same names.
package driver

import "io"

// Long is the size from which a line or a record is worth the trouble of not copying.
const Long = 16 << 20

// A Key keeps a key of the executor's Records while later ones are read.
type Key struct{ room []byte }

// Hold returns a key that is valid until the next call. A long one is never
// overwritten, and so needs no copy.
func (k *Key) Hold(key []byte) []byte {
	if len(key) >= Long {
		return key
	}
	if k.room == nil {
		k.room = []byte{}
	}
	k.room = append(k.room[:0], key...)
	return k.room
}

// NewTask is the function by which the executor makes an mr.Task. Package mr sets it.
var NewTask any

// Input is the worker's side of a Read stage. Functions use it through mr.Task
// and mr.Piece. Each method but NextPiece and NextDocument concerns the current
// piece or document, and none may be called at the same time as another,
// except that Reject and ReadFileAt may overlap the rest.
type Input[Source, Chunk, DocumentInfo any] interface {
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
	// Remote returns a remote file that a Binary stage of the job has lately taken on this
	// worker, or nil. Any stage may ask.
	Remote(path string) RemoteFile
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
	// holds the document's file i, or [Earlier], until the document is finished.
	DocumentFile(i int) (string, error)
	// WriteDocument appends to the document's output.
	WriteDocument(p []byte) (int, error)
	// AdvanceDocument is mr.Document.Advance.
	AdvanceDocument(pages int, share float64)
	// FinishDocument keeps the output or, if the outcome has a reason,
	// discards it and lists the document as rejected.
	FinishDocument(Outcome) error
}

// A Witness is an Input that wants to know the position of the line at which a function panics.
type Witness interface{ PanicsAt(position string) }

// PlanStage names a stage that no function has. Its one task writes the function's
// plan as JSON, for options with which no client has asked for it.
const PlanStage = "drover-plan"

// A RemoteFile is one whose ranges the worker can fetch before the job's tasks read them.
type RemoteFile interface {
	io.ReaderAt
	// Fetch begins on all the ranges or, for want of room, on none. Those that the task
	// will read soon must be fewer, and may take the place of the job's earlier ones.
	Fetch(ranges []Range, soon bool)
	// Holds reports whether all the ranges have been asked for.
	Holds(ranges []Range) bool
}

// A Range is some bytes of a file, without the one at To.
type Range struct{ From, To int64 }

// ChunkSlack is the spare capacity after a chunk's data, so that vector loads
// may run past the last line.
const ChunkSlack = 64

// Earlier stands for the output that a document had before. Its path is "" if there is none.
const Earlier = -1

// PageOCR is mr.PageOCR.
type PageOCR struct {
	Page       int     `json:"page"` // from 1
	Engine     string  `json:"engine"`
	Languages  string  `json:"languages"`
	Words      int     `json:"words"`
	Confidence float64 `json:"confidence"` // the words' mean, from 0 to 100
}

// An Outcome is what _manifest.jsonl or _rejects.jsonl says of a document.
type Outcome struct {
	Pages   int
	Repairs []string
	Reason  string // why the document is rejected
	File    int    // the file at fault

	OCR        []PageOCR
	Companions []string // the paths of local files, as in mr.DocumentInfo.Companions
}

// A Part says which file of its output a task begins. The methods of mr.Task say what each field means.
type Part struct {
	Folder      string
	Run         int
	Spare, Mark bool
}

// Engine is the executor's side of a task. The methods of mr.Task say what each does.
type Engine[Records, Batches any] interface {
	Emit(key, value []byte)
	EmitInt(key []byte, n int64)
	EmitTo(partition int, key, value []byte)
	PartitionBy(partition func(key []byte, n int) int)
	Send(partition int, batch []byte)
	io.Writer
	BeginPart(Part) error

	Records() Records
	// Grouping returns the Group of the stage that emitted Records, or nil.
	Grouping() func(key []byte) []byte
	Side(stage string) Records
	Batches(stage string) Batches

	Reserve(bytes int64) bool
	Release(bytes int64)
	// Broadcast is mr.Broadcast for a value of any type.
	Broadcast(key string, load func() (value any, bytes int64, err error)) (any, error)

	TempDir() (string, error)
	Count(name string, n int64)
	Log() io.Writer
}

// Package sorted reads and writes the files of a keyed table, and merges its layers.
//
// A table is a stack of runs. A run is changes to rows in the order of their keys,
// cut into segments, each a sorted table of Pebble's. A file holds some segments.
package sorted

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// A Manifest says what a table holds.
type Manifest struct {
	ID       string        `cbor:"id"` // tells the table from an earlier one of its name
	Created  int64         `cbor:"created"`
	Versions int           `cbor:"versions"`
	TTL      time.Duration `cbor:"ttl,omitempty"`

	Runs   []Run  `cbor:"runs,omitempty"` // newest first
	Schema Schema `cbor:"schema"`

	// The runs hold what a log says of the table, up to a position. Clock is the time of the last change there.
	Log      string `cbor:"log,omitempty"`
	Position uint64 `cbor:"position,omitempty"`
	Clock    int64  `cbor:"clock,omitempty"`
	// AsOf is the time by which jobs tell what has expired.
	AsOf int64 `cbor:"as_of,omitempty"`

	// Jobs are the last that have written the table, so that none does so twice.
	Jobs       []string    `cbor:"jobs,omitempty"`
	Compaction *Compaction `cbor:"compaction,omitempty"`
}

// A Compaction names neighbouring runs that a job is to merge, and that nothing else may.
type Compaction struct {
	Job  string   `cbor:"job"`
	Runs []string `cbor:"runs"`
}

// A Run is one layer of a table.
type Run struct {
	ID    string `cbor:"id"`
	Time  int64  `cbor:"time"` // of its making, and of the cells that have none
	Files []File `cbor:"files"`
}

// A File is segments, one after another.
type File struct {
	Name     string    `cbor:"name"`
	Size     int64     `cbor:"size"`
	Segments []Segment `cbor:"segments"`
}

// A Segment is a sorted table of Pebble's.
type Segment struct {
	_           struct{} `cbor:",toarray"`
	First, Last string   // keys
	Rows        int64
	Size        int64
	Data        int64 // the bytes before its filter and index
}

// A Part describes what a job has written, to its commit.
type Part struct {
	Files  []File   `cbor:"files"`
	Schema Schema   `cbor:"schema"`
	Merged []string `cbor:"merged,omitempty"` // the runs that a compaction has read
}

// Totals returns the bytes of a run, and how many rows it changes.
func (r Run) Totals() (bytes, rows int64) {
	for _, f := range r.Files {
		bytes += f.Size
		for _, s := range f.Segments {
			rows += s.Rows
		}
	}
	return bytes, rows
}

// Totals is the sum over the runs, in which a row may count several times.
func (m *Manifest) Totals() (bytes, rows int64) {
	for _, r := range m.Runs {
		b, n := r.Totals()
		bytes, rows = bytes+b, rows+n
	}
	return bytes, rows
}

// Expired returns the latest time of a cell that has expired by now.
func (m *Manifest) Expired(now int64) int64 {
	if m.TTL == 0 {
		return 0
	}
	return now - m.TTL.Microseconds()
}

// Find returns where some neighbouring runs are, or -1.
func (m *Manifest) Find(ids []string) int {
	for i := 0; len(ids) > 0 && i+len(ids) <= len(m.Runs); i++ {
		if slices.EqualFunc(m.Runs[i:i+len(ids)], ids, func(r Run, id string) bool { return r.ID == id }) {
			return i
		}
	}
	return -1
}

// A manifest or a part is stored as a frame, its CBOR, and the frame again, so that it can be found from either end.
const (
	magic   = "DRVT"
	version = 1
	// FrameSize is the length of what [Length] reads.
	FrameSize = len(magic) + 4 + 8
)

var (
	encoder = sync.OnceValues(cbor.EncOptions{Sort: cbor.SortCanonical, String: cbor.StringToByteString}.EncMode)
	decoder = sync.OnceValues(cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxNestedLevels: math.MaxUint16, ByteStringToString: cbor.ByteStringToStringAllowed}.DecMode)
)

// Encode returns the stored bytes of a manifest or a part.
func Encode[T Manifest | Part](v *T) []byte {
	mode, _ := encoder()       // its options are valid
	body, _ := mode.Marshal(v) // and these are plain data
	frame := binary.BigEndian.AppendUint32([]byte(magic), version)
	frame = binary.BigEndian.AppendUint64(frame, uint64(len(body)+2*FrameSize))
	return slices.Concat(frame, body, frame)
}

var errForeign = errors.New("it is not part of a keyed table")

// Length returns the size of what [Encode] wrote, from its first or last [FrameSize] bytes. It is at most limit.
func Length(frame []byte, limit int64) (int64, error) {
	if len(frame) < FrameSize || string(frame[:len(magic)]) != magic {
		return 0, errForeign
	}
	if v := binary.BigEndian.Uint32(frame[len(magic):]); v != version {
		return 0, fmt.Errorf("a later release wrote it: it has version %d, and this release reads version %d", v, version)
	}
	n := int64(binary.BigEndian.Uint64(frame[len(magic)+4:]))
	if n < int64(2*FrameSize) || n > limit {
		return 0, errForeign
	}
	return n, nil
}

// Decode is the inverse of [Encode].
func Decode[T Manifest | Part](data []byte) (*T, error) {
	n, err := Length(data, int64(len(data)))
	if err != nil {
		return nil, err
	}
	mode, _ := decoder()
	v := new(T)
	return v, mode.Unmarshal(data[FrameSize:n-int64(FrameSize)], v)
}

package keyed

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/drover/functions/table/cells"
)

// ErrGone means that a log has been replaced, or no longer has a record.
var ErrGone = errors.New("the tables' log has moved on")

// A Log holds the changes to all tables, in their order. Its methods may be called at once.
type Log interface {
	// ID tells the log from those that it has replaced.
	ID() string
	// Bounds returns the positions of the first and last records when it was opened. An empty log's first is after its last.
	Bounds() (first, last uint64)
	// Shared reports whether other processes append too.
	Shared() bool
	// Append stores a record once, and returns its position. After ErrGone or ErrBusy it has
	// not been stored, and after any other error it may have been.
	Append(ctx context.Context, record []byte) (uint64, error)
	// End returns a position that no Append, in any process, had passed before the call.
	End(ctx context.Context) (uint64, error)
	// Read returns a record, which may be empty.
	Read(ctx context.Context, position uint64) ([]byte, error)
	// Trim drops the records before a position.
	Trim(ctx context.Context, position uint64) error
	// Discard drops the whole log, so that another takes its place.
	Discard(ctx context.Context) error
}

// An Opener returns the log, which it makes if there is none. Until ctx ends it passes most of
// what other processes append to echo, which keeps the bytes.
type Opener func(ctx context.Context, echo func(position uint64, record []byte)) (Log, error)

// A record is its version, and then entries.
const (
	recordVersion = 1
	// maxRecord leaves room for a message's headers.
	maxRecord = 1<<20 - 4<<10
)

// An entry is one event of one table.
type entry struct {
	kind      byte
	table, id string
	time      int64 // by the clock of the server that appended it
	body      string
}

// The kinds of entry.
const (
	rowsEntry    = 'w' // the body is changes to rows
	sealEntry    = 's' // what memory holds is to be flushed, and takes no more
	loadEntry    = 'l' // the body names a job, whose staged run lies on all earlier changes; it is alone in its record
	changedEntry = 'c' // the folder must be read again before any later entry
	flushedEntry = 'f' // it should be, soon
)

func (e entry) append(dst []byte) []byte {
	dst = cells.AppendText(cells.AppendText(append(dst, e.kind), e.table), e.id)
	return cells.AppendText(binary.BigEndian.AppendUint64(dst, uint64(e.time)), e.body)
}

// size is at least the bytes that append takes.
func (e entry) size() int { return len(e.table) + len(e.id) + len(e.body) + 32 }

func parseRecord(record string) (entries []entry, err error) {
	if record == "" {
		return nil, nil
	} else if record[0] != recordVersion {
		return nil, fmt.Errorf("a later release has written the tables' log: it has version %d, and this release reads version %d", record[0], recordVersion)
	}
	for rest := record[1:]; rest != ""; {
		var ok bool
		e := entry{kind: rest[0]}
		if e.table, rest, ok = cells.CutText(rest[1:]); ok {
			e.id, rest, ok = cells.CutText(rest)
		}
		if ok = ok && len(rest) >= 8; ok {
			e.time = int64(binary.BigEndian.Uint64([]byte(rest[:8])))
			e.body, rest, ok = cells.CutText(rest[8:])
		}
		if !ok {
			return nil, errors.New("a record of the tables' log is malformed")
		}
		entries = append(entries, e)
	}
	return entries, nil
}

package job

import (
	"errors"
	"fmt"

	"example.com/drover/runtime/task"
)

// A record of the journal is a version and some events of one job.
const recordVersion = 1

// ErrFormat means that the journal holds a record that this release cannot read.
var ErrFormat = errors.New("the journal is damaged, or was written by a later release of Drover")

type record struct {
	Version int      `json:"version"`
	Events  [][]byte `json:"events"`
	// An event too large for one record begins in records that each hold a Piece
	// of it and no events. Before is how many of its bytes earlier records hold.
	Piece  []byte `json:"piece,omitempty"`
	Before int    `json:"before,omitempty"`
}

// recordBytes keeps a record well under JetStream's limit on a message.
const recordBytes = 2 * batchBytes

// Records packs events into as few records as JetStream's limit allows. Every
// prefix of a job's events is a sound state, so a crash between them is safe.
func Records(events []Event) (records [][]byte) {
	r, size := record{Version: recordVersion}, 0
	for _, e := range events {
		data := task.Encode(e)
		if size += len(data); size > recordBytes && len(r.Events) > 0 {
			records = append(records, task.Encode(r))
			r, size = record{Version: recordVersion}, len(data)
		}
		for ; len(data) > recordBytes; data = data[recordBytes:] {
			records = append(records, task.Encode(record{Version: recordVersion, Piece: data[:recordBytes], Before: r.Before}))
			r.Before += recordBytes
		}
		r.Events = append(r.Events, data)
	}
	return append(records, task.Encode(r))
}

// Replay applies one record of a job.
func (t *Table) Replay(id string, data []byte) error {
	var r record
	if err := task.Decode(data, &r); err != nil || r.Version != recordVersion {
		return fmt.Errorf("job %s: %w", id, ErrFormat)
	}
	begun := t.begun[id]
	delete(t.begun, id)
	if r.Before < 0 || r.Before > len(begun) {
		if t.Get(id) == nil {
			return nil // the job was being forgotten
		}
		return fmt.Errorf("job %s: %w", id, ErrFormat)
	}
	// This drops the pieces of an event that a crash left unfinished.
	if begun = begun[:r.Before]; len(r.Events) == 0 {
		t.begun[id] = append(begun, r.Piece...)
	} else if r.Before > 0 {
		r.Events[0] = append(begun, r.Events[0]...)
	}
	for _, data := range r.Events {
		var e Event
		if err := task.Decode(data, &e); err != nil {
			return fmt.Errorf("job %s: %w", id, ErrFormat)
		}
		t.Apply(id, e)
	}
	return nil
}

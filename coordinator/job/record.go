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
}

// Records packs events into as few records as JetStream's limit allows. Every
// prefix of a job's events is a sound state, so a crash between them is safe.
func Records(events []Event) (records [][]byte) {
	r, size := record{Version: recordVersion}, 0
	for _, e := range events {
		data := task.Encode(e)
		if size += len(data); size > 2*batchBytes && len(r.Events) > 0 {
			records = append(records, task.Encode(r))
			r.Events, size = nil, len(data)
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
	for _, data := range r.Events {
		var e Event
		if err := task.Decode(data, &e); err != nil {
			return fmt.Errorf("job %s: %w", id, ErrFormat)
		}
		t.Apply(id, e)
	}
	return nil
}

package queue

import (
	"context"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"example.com/drover/runtime/task"
)

const (
	// Together these stay under the 1 MiB that NATS allows a message by default.
	maxReport = 768 << 10
	maxBatch  = 128 << 10
)

// A reporter stores a worker's reports. Those that come while one message is on
// its way share the next, and so its sync.
type reporter struct {
	conn    *Conn
	sending sync.Mutex

	gathering sync.Mutex
	next      *batch
}

type batch struct {
	reports []cbor.RawMessage
	size    int
	once    sync.Once
	err     error
}

func (r *reporter) Report(ctx context.Context, report *task.Report) error {
	data := task.Encode(report)
	if len(data) > maxReport {
		data = task.Encode(task.Report{Attempt: report.Attempt, Outcome: task.Fatal, Error: "its report is too large: it has too many counters"})
	}
	for {
		b := r.join(data)
		b.once.Do(func() { b.err = r.store(ctx, b) })
		if b.err == nil || !r.conn.pause(ctx) {
			return b.err
		}
	}
}

func (r *reporter) join(report []byte) *batch {
	r.gathering.Lock()
	defer r.gathering.Unlock()
	if r.next == nil || r.next.size > maxBatch {
		r.next = &batch{}
	}
	r.next.reports = append(r.next.reports, report)
	r.next.size += len(report)
	return r.next
}

func (r *reporter) store(ctx context.Context, b *batch) error {
	r.sending.Lock()
	defer r.sending.Unlock()
	r.gathering.Lock()
	if r.next == b {
		r.next = nil
	}
	r.gathering.Unlock()

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := r.conn.Store(ctx, reportStream, reportSubject, task.Encode(b.reports))
	return r.conn.Note("store a report", err)
}

package task

import "context"

// A Queue is a worker's link to the coordinator. Its methods may be called at once.
type Queue interface {
	// Next waits for one task from the worker's lane, riding out outages. It
	// fails only when ctx ends.
	Next(ctx context.Context) (Delivery, error)
	// Started announces an attempt, and returns once the message has left the
	// process, so that a task that kills its worker is known.
	Started(Attempt)
	// Report stores a report durably, trying until ctx ends.
	Report(ctx context.Context, r *Report) error
	// Beat sends a heartbeat, without guarantee.
	Beat(Heartbeat)
	// Orders delivers the coordinator's orders for this worker.
	Orders() <-chan Order
}

// A Delivery is a task taken from a lane. It is delivered again unless the
// worker calls InProgress at every heartbeat, and at last Ack.
type Delivery interface {
	Task() *Task
	InProgress()
	Ack()
}

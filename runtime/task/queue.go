package task

import "context"

// A Queue is a worker's link to the coordinator. Its methods may be called at once.
type Queue interface {
	// Pull asks the worker's lane for n tasks, and passes each to take as it comes. It returns
	// when all have come or ctx has ended, or else after a few heartbeats, as in an outage.
	Pull(ctx context.Context, n int, take func(Delivery))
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
	// Return has the task delivered again at once.
	Return()
}

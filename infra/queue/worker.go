package queue

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

const (
	// pullBeats is how long one pull waits, and so how long it can be lost unnoticed.
	pullBeats = 3
	// minPullHeartbeat is the least that the client library takes.
	minPullHeartbeat = 500 * time.Millisecond
	maxWaiting       = 1 << 16 // pulls in one lane
)

// Worker returns a worker's side of the queue, which takes orders until ctx ends.
func (c *Conn) Worker(ctx context.Context, id, lane string) (task.Queue, error) {
	w := &worker{Conn: c, lane: lane, orders: make(chan task.Order, 1024), reporter: reporter{conn: c}}
	take := func(o *task.Order) {
		select {
		case w.orders <- *o:
		default: // it will be repeated
		}
	}
	// The lane is opened before the first heartbeat asks for tasks. If JetStream
	// is not ready, Next keeps trying.
	_, _ = w.open(ctx)
	return w, errors.Join(subscribe(ctx, c, orderSubjects+token(id), take), subscribe(ctx, c, orderSubjects+everyWorker, take))
}

type worker struct {
	*Conn
	lane   string
	orders chan task.Order
	reporter

	mu       sync.Mutex
	consumer jetstream.Consumer
}

func (w *worker) open(ctx context.Context) (jetstream.Consumer, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.consumer != nil {
		return w.consumer, nil
	}
	stream, err := w.stream(ctx, taskStream)
	if err != nil {
		return nil, err
	}
	w.consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: "lane-" + w.laneToken(w.lane), FilterSubject: taskSubjects + w.laneToken(w.lane) + ".*",
		AckWait: sched.AckBeats * w.Heartbeat, MaxAckPending: -1, MaxWaiting: maxWaiting,
		InactiveThreshold: time.Hour, // ends the lanes of earlier builds
	})
	return w.consumer, err
}

func (w *worker) Next(ctx context.Context) (task.Delivery, error) {
	for warned := false; ctx.Err() == nil; {
		m, err := w.pull(ctx)
		switch {
		case err == nil:
			if t := decode[task.Task](w.Conn, m.Data()); t != nil {
				return delivery{m, t}, nil
			}
			_ = m.Term() // or it comes again, and is dropped again
		case ctx.Err() != nil || errors.Is(err, nats.ErrTimeout):
		default:
			if !warned {
				w.Log.Warn("cannot take tasks; trying again", "error", err)
			}
			warned = true
			w.mu.Lock()
			w.consumer = nil // JetStream may have lost it
			w.mu.Unlock()
			w.pause(ctx)
		}
	}
	return nil, context.Cause(ctx)
}

func (w *worker) pull(ctx context.Context) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, max(pullBeats*w.Heartbeat, time.Second))
	defer cancel()
	consumer, err := w.open(ctx)
	if err != nil {
		return nil, err
	}
	return consumer.Next(jetstream.FetchContext(ctx))
}

func (w *worker) Started(a task.Attempt) {
	w.send(startSubject, a)
	_ = w.nats.FlushTimeout(w.Heartbeat) // heartbeats name the attempt too
}

func (w *worker) Beat(b task.Heartbeat)     { w.send(beatSubject, b) }
func (w *worker) Orders() <-chan task.Order { return w.orders }

// A delivery's signals may be lost. The task is then delivered again, and the
// coordinator cancels the attempt that it does not need.
type delivery struct {
	message jetstream.Msg
	task    *task.Task
}

func (d delivery) Task() *task.Task { return d.task }
func (d delivery) InProgress()      { _ = d.message.InProgress() }
func (d delivery) Ack()             { _ = d.message.Ack() }

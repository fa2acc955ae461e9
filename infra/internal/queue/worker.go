package queue

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

const (
	// pullBeats is how long one pull waits, and so how long it can be lost unnoticed.
	pullBeats  = 3
	maxWaiting = 1 << 16 // pulls in one lane
)

// Worker returns a worker's side of the queue, which takes orders until ctx ends.
func (c *Conn) Worker(ctx context.Context, id, lane string) (task.Queue, error) {
	w := &worker{Conn: c, lane: lane, orders: make(chan task.Order, 1024), reporter: reporter{conn: c}}
	take := func(m *nats.Msg) {
		o := decode[task.Order](c, m.Data)
		if o == nil {
			return
		}
		o.Answer = func(log task.LiveLog) { _ = m.Respond(task.Encode(log)) } // the coordinator stops waiting
		select {
		case w.orders <- *o:
		default: // it will be repeated
		}
	}
	return w, errors.Join(c.listen(ctx, orderSubjects+token(id), take), c.listen(ctx, orderSubjects+everyWorker, take))
}

type worker struct {
	*Conn
	lane   string
	orders chan task.Order
	reporter

	asking atomic.Pointer[time.Time] // since when Next has waited

	mu       sync.Mutex
	consumer jetstream.Consumer
}

// open returns the lane's consumer, which it makes if need be. The stream is the coordinator's to make.
func (w *worker) open(ctx context.Context) (_ jetstream.Consumer, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.consumer != nil {
		return w.consumer, nil
	}
	if !w.nats.IsConnected() {
		return nil, nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w.consumer, err = w.js.CreateOrUpdateConsumer(ctx, taskStream, jetstream.ConsumerConfig{
		Durable: w.laneConsumer(w.lane), FilterSubject: taskSubjects + w.laneToken(w.lane) + ".*",
		AckWait: sched.AckBeats * w.Heartbeat, MaxAckPending: -1, MaxWaiting: maxWaiting,
		InactiveThreshold: time.Hour, // ends the lanes of earlier builds
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_ = w.Note(openingLane, nil)
		return nil, errors.New("no coordinator has made the lanes yet")
	}
	return w.consumer, w.Note(openingLane, err)
}

const openingLane = "open the lane"

func (w *worker) Next(ctx context.Context) (task.Delivery, error) {
	w.asking.Store(new(time.Now()))
	defer w.asking.Store(nil)
	for warned := false; ctx.Err() == nil; {
		m, err := w.pull(ctx)
		switch {
		case err == nil:
			if t := decode[task.Task](w.Conn, m.Data()); t != nil {
				return delivery{m, t}, nil
			}
			_ = m.Term() // or it comes again, and is dropped again
		case ctx.Err() != nil || errors.Is(err, nats.ErrTimeout) && w.nats.IsConnected():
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
	consumer, err := w.open(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, max(pullBeats*w.Heartbeat, time.Second))
	defer cancel()
	return consumer.Next(jetstream.FetchContext(ctx))
}

func (w *worker) Started(a task.Attempt) {
	w.send(startSubject, a)
	w.flush() // heartbeats name the attempt too
}

func (w *worker) Beat(b task.Heartbeat) {
	if since := w.asking.Load(); since != nil {
		b.Asking = time.Since(*since)
	}
	b.QueueTrouble = w.Trouble()
	w.send(beatSubject, b)
}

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

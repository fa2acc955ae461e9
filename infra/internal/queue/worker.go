package queue

import (
	"cmp"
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

	asking asking
	warned atomic.Bool // of trouble that has yet to pass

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

func (w *worker) Pull(ctx context.Context, n int, take func(task.Delivery)) {
	w.asking.begin(w.Heartbeat)
	defer w.asking.end()
	err := w.pull(ctx, n, take)
	if ctx.Err() != nil || err == nil && w.nats.IsConnected() {
		w.warned.Store(false)
		return
	}
	if !w.warned.Swap(true) {
		w.Log.Warn("cannot take tasks; trying again", "error", cmp.Or(err, nats.ErrDisconnected))
	}
	w.mu.Lock()
	w.consumer = nil // JetStream may have lost it
	w.mu.Unlock()
	w.pause(ctx)
}

func (w *worker) pull(ctx context.Context, n int, take func(task.Delivery)) error {
	consumer, err := w.open(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, max(pullBeats*w.Heartbeat, time.Second))
	defer cancel()
	batch, err := consumer.Fetch(n, jetstream.FetchContext(ctx))
	if err != nil {
		return err
	}
	for m := range batch.Messages() {
		w.asking.answered()
		if t := decode[task.Task](w.Conn, m.Data()); t != nil {
			take(delivery{m, t})
		} else {
			_ = m.Term() // or it comes again, and is dropped again
		}
	}
	return batch.Error()
}

// asking is how long a worker's pulls have gone without a task, as one renews another.
type asking struct {
	mu           sync.Mutex
	pulls        int
	since, ended time.Time
}

func (a *asking) begin(gap time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pulls++; a.pulls == 1 && time.Since(a.ended) > gap {
		a.since = time.Now()
	}
}

func (a *asking) answered() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.since = time.Now()
}

func (a *asking) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pulls, a.ended = a.pulls-1, time.Now()
}

func (a *asking) length() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pulls == 0 {
		return 0
	}
	return time.Since(a.since)
}

func (w *worker) Started(a task.Attempt) {
	w.send(startSubject, a)
	// A flush writes to the socket at once. Its answer is not worth a round trip, since heartbeats name the attempt too.
	if w.nats.IsConnected() {
		_ = w.nats.FlushTimeout(time.Millisecond)
	}
}

func (w *worker) Beat(b task.Heartbeat) {
	b.Asking, b.QueueTrouble = w.asking.length(), w.Trouble()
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
func (d delivery) Return()          { _ = d.message.Nak() }

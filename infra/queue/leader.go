package queue

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/drover/coordinator"
	"example.com/drover/runtime/task"
)

// Leader returns the coordinator's side of the queue.
func (c *Conn) Leader() coordinator.Queue { return &leader{Conn: c} }

type leader struct {
	*Conn
	term atomic.Pointer[streams]
}

// streams is what the latest Listen opened.
type streams struct {
	ctx            context.Context
	tasks, reports jetstream.Stream
}

func (l *leader) Listen(ctx context.Context, inbox chan<- coordinator.Message) (err error) {
	s := &streams{ctx: ctx}
	if s.tasks, err = l.stream(ctx, taskStream); err != nil {
		return err
	}
	if s.tasks.CachedInfo().State.Msgs > 0 {
		if err := s.tasks.Purge(ctx); err != nil {
			return err
		}
	}
	if s.reports, err = l.stream(ctx, reportStream); err != nil {
		return err
	}
	l.term.Store(s)

	deliver := func(m coordinator.Message) {
		select {
		case inbox <- m:
		case <-ctx.Done():
		}
	}
	// Reports are not acked one by one: the journal has them before Trim drops them.
	consumer, err := s.reports.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{InactiveThreshold: 2 * callTimeout})
	if err != nil {
		return err
	}
	reports, err := consumer.Consume(func(m jetstream.Msg) {
		meta, err := m.Metadata()
		batch := decode[[]*task.Report](l.Conn, m.Data())
		if err != nil || batch == nil {
			return
		}
		for i, report := range *batch {
			message := coordinator.Message{Report: report}
			if i == len(*batch)-1 { // only then may the batch be trimmed
				message.Position = meta.Sequence.Stream
			}
			deliver(message)
		}
	}, jetstream.PullHeartbeat(max(l.Heartbeat, minPullHeartbeat)))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, reports.Stop)
	err = errors.Join(
		subscribe(ctx, l.Conn, beatSubject, func(b *task.Heartbeat) { deliver(coordinator.Message{Heartbeat: b}) }),
		subscribe(ctx, l.Conn, startSubject, func(a *task.Attempt) { deliver(coordinator.Message{Started: a}) }),
	)
	l.send(orderSubjects+everyWorker, task.Order{Beat: true})
	return err
}

func (l *leader) taskSubject(lane string, ticket uint64) string {
	return taskSubjects + l.laneToken(lane) + "." + strconv.FormatUint(ticket, 10)
}

// Publish does not wait for the stream's answer. The scheduler notices a task that never starts.
func (l *leader) Publish(lane string, t *task.Task) error {
	if err := l.nats.Publish(l.taskSubject(lane, t.Ticket), task.Encode(t)); errors.Is(err, nats.ErrMaxPayload) {
		return err
	}
	return nil
}

func (l *leader) Withdraw(lane string, ticket uint64) {
	s := l.term.Load()
	go func() { _ = s.tasks.Purge(s.ctx, jetstream.WithPurgeSubject(l.taskSubject(lane, ticket))) }()
}

func (l *leader) Order(worker string, o task.Order) { l.send(orderSubjects+token(worker), o) }

func (l *leader) Trim(position uint64) {
	s := l.term.Load()
	go func() { _ = s.reports.Purge(s.ctx, jetstream.WithPurgeSequence(position+1)) }()
}

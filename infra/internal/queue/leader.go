package queue

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"example.com/drover/coordinator"
	"example.com/drover/coordinator/sched"
	"example.com/drover/runtime/task"
)

// Leader returns the coordinator's side of the queue.
func (c *Conn) Leader() coordinator.Queue { return &leader{Conn: c} }

type leader struct {
	*Conn
	term atomic.Pointer[term]
}

// A term is what the latest Listen opened.
type term struct {
	ctx   context.Context
	lanes *lanes
	inbox *inbox
}

func (l *leader) Listen(ctx context.Context, messages chan<- coordinator.Message) (err error) {
	deliver := func(m coordinator.Message) {
		select {
		case messages <- m:
		case <-ctx.Done():
		}
	}
	t := &term{ctx: ctx}
	if t.lanes, err = l.openLanes(ctx); err != nil {
		return err
	}
	if t.inbox, err = l.openInbox(ctx, deliver); err != nil {
		return err
	}
	l.term.Store(t)
	err = errors.Join(
		subscribe(ctx, l.Conn, beatSubject, func(b *task.Heartbeat) { deliver(coordinator.Message{Heartbeat: b}) }),
		subscribe(ctx, l.Conn, startSubject, func(a *task.Attempt) { deliver(coordinator.Message{Started: a}) }),
	)
	l.send(orderSubjects+everyWorker, task.Order{Beat: true})
	return err
}

func (l *leader) Publish(lane string, t *task.Task) error {
	return l.term.Load().lanes.publish(lane, t)
}

func (l *leader) Withdraw(lane string, posting uint64) { l.term.Load().lanes.withdraw(lane, posting) }
func (l *leader) Mend(m sched.Mend)                    { l.term.Load().lanes.mend(m) }
func (l *leader) Order(worker string, o task.Order)    { l.send(orderSubjects+token(worker), o) }
func (l *leader) Sync(ctx context.Context) error       { return l.term.Load().inbox.sync(ctx) }

func (l *leader) Trim(position uint64) {
	t := l.term.Load()
	go t.inbox.trim(t.ctx, position)
}

func (l *leader) LiveLog(ctx context.Context, worker, attempt string) (log task.LiveLog, err error) {
	ctx, cancel := context.WithTimeout(ctx, max(2*l.Heartbeat, 2*time.Second))
	defer cancel()
	answer, err := l.nats.RequestWithContext(ctx, orderSubjects+token(worker), task.Encode(task.Order{Log: attempt}))
	if err == nil {
		err = task.Decode(answer.Data, &log)
	}
	return log, err
}

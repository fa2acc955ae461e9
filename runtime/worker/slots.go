package worker

import (
	"context"
	"sync"
	"time"

	"example.com/drover/runtime/task"
)

// A slot is held only to compute. Where the coordinator finds that round trips weigh against
// a stage's tasks, it sets their Ahead. The worker then takes tasks ahead of its slots and
// fetches their first input while they wait, and a task stores its output after it has left its slot.

// overlapPart is the part of a slot's memory for the input and output of those tasks.
const overlapPart = 16

// pull asks for tasks whenever there is room for more, until ctx ends.
func (w *worker) pull(ctx, working, reporting context.Context) {
	var pulls sync.WaitGroup
	defer pulls.Wait()
	for w.rest(ctx) {
		n := w.ask()
		if n == 0 {
			select {
			case <-w.freed:
			case <-ctx.Done():
			}
			continue
		}
		pulls.Go(func() {
			w.Queue.Pull(ctx, n, func(d task.Delivery) {
				if n--; !w.take(ctx, working, reporting, d) {
					d.Return()
				}
			})
			w.change(func() {
				if w.asked -= n; n > 0 {
					w.ahead = 0 // the lane has run dry
				}
			})
		})
	}
}

// ask returns how many more tasks may be asked for, and counts them as asked.
func (w *worker) ask() int {
	if w.restLeft() > 0 {
		w.change(func() {})
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	n := max(int((w.total*int64(1+w.ahead)-w.claimed)/w.share)-w.asked, 0)
	w.asked += n
	return n
}

// change alters what decides the room for tasks.
func (w *worker) change(alter func()) {
	w.mu.Lock()
	alter()
	w.mu.Unlock()
	select {
	case w.freed <- struct{}{}:
	default:
	}
}

// take begins an attempt, unless its task has come before a slot is free and is not to wait for one.
func (w *worker) take(ctx, working, reporting context.Context, d task.Delivery) (taken bool) {
	a := w.newAttempt(working, d)
	w.change(func() {
		full := w.claimed+w.share > w.total
		if w.asked--; full && a.task.Ahead == 0 && !w.brisk() {
			w.ahead = 0
			return
		}
		a.early = full || a.task.Ahead > 0
		w.running[a.ID], a.claim, taken = a, a.need, true
		w.claimed += a.claim
	})
	if !taken {
		a.stop(nil)
		return false
	}
	w.ended.Go(func() {
		if w.admit(ctx, a) {
			w.finish(reporting, a, w.execute(a))
		} else {
			w.handBack(a)
		}
	})
	return true
}

// brisk reports whether some slot is soon to be free, since it has a short task.
func (w *worker) brisk() bool {
	for _, a := range w.running {
		if a.claim > 0 && a.task.Ahead > 0 {
			return true
		}
	}
	return false
}

// admit waits for a task's slot, and for what it needs beyond that. One that has been taken ahead
// waits no more than a heartbeat for the slot. Any other that cannot be admitted is stopped.
func (w *worker) admit(ctx context.Context, a *attempt) (begins bool) {
	defer context.AfterFunc(ctx, func() { a.stop(errDrained) })()
	patience := a.ctx
	if a.early {
		var cancel context.CancelFunc
		patience, cancel = context.WithTimeout(a.ctx, w.Heartbeat)
		defer cancel()
	}
	if a.task.Ahead > 0 {
		opened := make(chan struct{})
		go func(open func() *host) {
			growStack()
			open()
			close(opened)
		}(a.open)
		select {
		case <-opened:
		case <-time.After(w.Heartbeat / 2): // so that the coordinator hears what it is waiting for
		case <-a.ctx.Done():
		}
	}
	ready := time.Now()
	w.enter(ctx, a, patience)
	a.queued = time.Since(ready)
	return !a.early
}

// enter takes an attempt's memory, while those behind it wait.
func (w *worker) enter(ctx context.Context, a *attempt, patience context.Context) {
	if w.turn.Acquire(patience, 1) != nil {
		return
	}
	defer w.turn.Release(1)
	if w.memory.Acquire(patience, w.share) != nil {
		return
	}
	a.memory = w.share
	switch {
	case ctx.Err() != nil:
		a.stop(errDrained)
	case w.restLeft() > 0:
		a.stop(errResting)
	}
	if a.early && a.ctx.Err() != nil {
		return
	}
	w.change(func() {
		w.claimed += a.need - a.claim
		a.early, a.claim, w.ahead = false, a.need, a.task.Ahead
	})
	if a.ctx.Err() == nil && w.memory.Acquire(a.ctx, a.need-a.memory) == nil {
		a.memory = a.need
		w.ledger.enter(a)
		// Until now, another task might have been what killed the worker.
		w.mu.Lock()
		a.Alone = a.task.Alone
		w.mu.Unlock()
	}
}

// release frees an attempt's slot, if it has one.
func (w *worker) release(a *attempt) {
	w.ledger.leave(a)
	w.memory.Release(a.memory)
	w.change(func() { w.claimed, a.claim, a.memory = w.claimed-a.claim, 0, 0 })
}

// handBack leaves a task that was taken ahead to other workers. The coordinator has not heard of its attempt.
func (w *worker) handBack(a *attempt) {
	a.stop(errCancelled)
	w.change(func() { w.ahead = 0 })
	a.discard()
	w.release(a)
	a.delivery.Return()
	w.forget(a)
}

// discard frees what has been opened for an attempt that will not run.
func (a *attempt) discard() {
	if a.task.Ahead > 0 {
		a.open().close(false)
	}
}

// overlap returns how many bytes an attempt may hold outside its slot.
func (a *attempt) overlap() int64 { return a.budget / overlapPart / int64(1+a.task.Ahead) }

// prefetch waits for as much of the first input as may be held outside a slot.
func (h *host) prefetch() {
	a := h.attempt
	var guess int64
	for _, d := range a.task.From {
		guess += h.sources[nameOf(a.task, d)].Guess(d.Partitions)
	}
	if guess <= a.overlap() {
		for _, name := range h.work.FromStages {
			h.sources[name].Start()
		}
		for _, name := range h.work.FromStages {
			h.sources[name].Wait()
		}
	}
	h.Prefetch(a.overlap(), a.budget/overlapPart, a.task.Ahead > 0)
}

// light reports whether the output is small enough to be stored from outside a slot.
func (h *host) light() bool {
	size := h.run.Size()
	if h.staging != nil {
		size += h.staging.Size()
	}
	return size <= h.attempt.overlap()
}

func (h *host) closeInputs() {
	for _, in := range h.sources {
		in.Close()
	}
	clear(h.sources)
}

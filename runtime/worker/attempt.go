package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/task"
)

// An attempt is a delivery from the moment it is pulled until it is acked.
type attempt struct {
	task.Attempt
	task     *task.Task
	delivery task.Delivery
	ctx      context.Context
	stop     context.CancelCauseFunc
	need     int64 // of the worker's memory
	claim    int64 // its part of worker.claimed
	memory   int64 // taken from the worker's
	budget   int64 // what the task may use
	charge   int64 // of the budget, for broadcasts that others have loaded
	shelf    *shelf
	log      attemptLog
	outage   outage
	stores   []string // that its earlier tries have written their runs to

	queued          time.Duration // ready, but for a slot
	early           bool          // it has been taken ahead of its slot, and is not yet announced
	open            func() *host  // that of the present try
	vacate, reenter func()        // leave the slot, and wait for another

	began      time.Time
	progressed atomic.Int64 // a time.Duration since began
	headway    atomic.Pointer[task.Headway]
}

func (a *attempt) advance(h task.Headway) { a.headway.Store(&h) }

func (a *attempt) progress() { a.progressed.Store(int64(time.Since(a.began))) }

// Write logs, which shows progress.
func (a *attempt) Write(p []byte) (int, error) {
	a.progress()
	a.log.write(p)
	return len(p), nil
}

// execute runs an attempt and frees its slot.
func (w *worker) execute(a *attempt) *task.Report {
	defer a.stop(nil)
	growStack()
	start := time.Now()
	var r *task.Report
	if a.ctx.Err() != nil {
		a.discard()
		w.release(a)
		r = a.failure(nil)
	} else {
		w.Queue.Started(a.Attempt)
		a.progress()
		done := make(chan *task.Report, 1)
		go func() {
			growStack()
			r := w.runner.run(a)
			w.release(a)
			done <- r
		}()
		r = a.await(done)
	}
	r.Attempt, r.Took = a.Attempt, time.Since(start)
	r.Log = w.storeLog(a)
	return r
}

// growStack grows a new goroutine's stack in one step, while there is little to
// copy. Doubling it again and again deep in a codec is a tenth of a short task's cost.
//
//go:noinline
func growStack() {
	var room [12 << 10]byte
	runtime.KeepAlive(&room)
}

// await waits for the attempt, and stops it if it shows no progress. One that
// will not stop is reported all the same, and keeps its slot until it does.
func (a *attempt) await(done <-chan *task.Report) *task.Report {
	timeout := a.task.Stage.Timeout
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	if timeout <= 0 {
		timer.Stop()
	}
	for a.ctx.Err() == nil {
		select {
		case r := <-done:
			return r
		case <-a.ctx.Done():
		case <-timer.C:
			if quiet := time.Since(a.began) - time.Duration(a.progressed.Load()); quiet < timeout {
				timer.Reset(timeout - quiet)
			} else if cause, _ := a.outage.state(); cause != "" {
				a.stop(object.Silent(errors.New(cause)))
			} else {
				a.stop(fmt.Errorf("no progress for %v (--task-timeout)", timeout))
			}
		}
	}
	select {
	case r := <-done:
		return r
	case <-time.After(graceTime):
		return a.failure(nil)
	}
}

// failure returns the report of an attempt that erred or was stopped.
func (a *attempt) failure(err error) *task.Report {
	if cause := context.Cause(a.ctx); cause != nil {
		err = cause
	}
	r := &task.Report{Outcome: task.Failed, Error: oneLine(a.log.masked(err.Error()))}
	missing, starved := errors.AsType[*shuffle.MissingError](err)
	switch {
	case errors.Is(err, errCancelled), errors.Is(err, errDrained), errors.Is(err, errResting):
		r.Outcome = task.Returned
	case starved:
		r.Outcome, r.Missing, r.MissingKey, r.SilentStore = task.Starved, missing.Task, missing.Key, missing.Silent
	case errors.Is(err, object.ErrUnavailable):
		r.Outcome = task.Stalled
		_, r.Waited = a.outage.state()
	case mr.IsFatal(err), errors.Is(err, files.ErrChanged), files.IsRefusal(err):
		r.Outcome = task.Fatal
	case object.IsFull(err):
		r.Error = "the disk is full: " + r.Error
	}
	return r
}

const maxErrorBytes = 4 << 10

func oneLine(message string) string { return strings.ReplaceAll(clipped(message), "\n", " | ") }

func clipped(message string) string {
	if len(message) > maxErrorBytes {
		message = message[:maxErrorBytes/2] + " ... " + message[len(message)-maxErrorBytes/2:]
	}
	return strings.TrimSpace(message)
}

// storeLog returns the attempt's log or, if no store takes it, its end.
func (w *worker) storeLog(a *attempt) task.Blob {
	a.log.end()
	text, inline := a.log.text(), a.task.Stage.Inline
	ctx, cancel := context.WithTimeout(context.Background(), graceTime) // with no patience
	defer cancel()
	b, err := blob.Put(ctx, w.Access, blob.KeepPrefix(a.Task.Job), text, inline)
	if err != nil {
		return task.Blob{Data: text[len(text)-inline:]}
	}
	return b
}

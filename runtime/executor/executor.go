package executor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
)

// RecordsEmitted counts what the stages' Run code emitted, before any combining.
const RecordsEmitted = "records_emitted"

// defaultMemory is the budget of an attempt that is given none.
const defaultMemory = 256 << 20

type taskEngine = driver.Engine[mr.Records, mr.Batches]

var newTask = driver.NewTask.(func(context.Context, mr.Info, mr.Options, Input, taskEngine) *mr.Task)

// A sink is the engine of one kind of stage: it decides what emitting does.
type sink interface {
	taskEngine
	// finish hands the rest of the output to the host.
	finish()
	release()
}

// Run runs one attempt and returns its counters. A panic in the function's code
// becomes an error. Errors of the host are returned as they are, or wrapped.
func Run(ctx context.Context, fn *mr.Function, a Work, host Host) (counters map[string]int64, err error) {
	var e *engine
	defer func() {
		if p := recover(); p != nil {
			_, _ = fmt.Fprintf(host.Log(), "panic: %v\n\n%s", p, debug.Stack())
			counters, err = nil, fmt.Errorf("panic: %v%s", p, panicSite())
			if e != nil && e.panicsAt != "" {
				err = fmt.Errorf("%s: %w", e.panicsAt, err)
			}
		}
	}()
	plan, err := fn.Plan(a.Setup)
	if err != nil {
		return nil, mr.Fatal(err)
	}
	if a.Info.Memory <= 0 {
		a.Info.Memory = defaultMemory
	}
	if e, err = newEngine(ctx, plan, a, host); err != nil {
		return nil, mr.Fatal(err)
	}
	defer e.close()
	defer context.AfterFunc(ctx, func() { e.fail(context.Cause(ctx)) })()

	out := newSink(e)
	defer out.release()
	if a.Info.Partitions == 0 && plan.Format.HasHeader() && len(plan.Columns) > 0 {
		_, _ = out.Write(plan.Format.AppendRow(nil, plan.Columns...)) // the engine keeps a failure
	}
	if err := e.run(e.stage.Run, out); err != nil {
		return nil, err
	}
	out.finish()
	if err := e.err(); err != nil {
		return nil, err
	}
	if sample := e.stage.Read != nil && e.stage.Read.Sample; e.emitted > 0 && !sample {
		e.Count(RecordsEmitted, e.emitted)
	}
	return e.counters, nil
}

func newSink(e *engine) sink {
	switch {
	case e.Info.Partitions == 0:
		return &lineWriter{engine: e, out: output{write: e.host.WriteOutput, fail: e.fail}}
	case e.stage.Sends:
		return newSender(e)
	case e.stage.Fold != nil:
		return newFolder(e)
	case e.stage.Combine != nil:
		return newCombiner(e)
	}
	return newSorter(e)
}

// run calls the function's code. A failure of the engine outranks what the code
// made of it.
func (e *engine) run(code func(*mr.Task) error, through taskEngine) error {
	err := code(newTask(e.ctx, e.Info, e.Setup.Options, guardedInput{e.host, e}, through))
	if e.ctx.Err() != nil {
		e.fail(context.Cause(e.ctx))
	}
	if failure := e.err(); failure != nil && !errors.Is(err, failure) {
		return failure
	}
	return err
}

func (g guardedInput) PanicsAt(position string) { g.e.panicsAt = position }

// panicSite names the line that is panicking.
func panicSite() string {
	var calls [32]uintptr
	frames := runtime.CallersFrames(calls[:runtime.Callers(3, calls[:])])
	for more := true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); !strings.HasPrefix(f.Function, "runtime.") {
			return fmt.Sprintf(" (%s:%d)", filepath.Base(f.File), f.Line)
		}
	}
	return ""
}

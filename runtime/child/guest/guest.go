// Package guest is the main loop of a Go function's process.
package guest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/child/internal/wire"
	"example.com/drover/runtime/executor"
)

// Main serves the worker that started this process, until the worker hangs up.
// To cancel an attempt, the worker kills the process.
func Main(fn *mr.Function) {
	for _, fd := range []int{wire.FromWorker, wire.ToWorker, wire.Window} {
		syscall.CloseOnExec(fd)
	}
	log, out := os.Stderr, os.NewFile(wire.ToWorker, "worker")
	if _, err := out.WriteString(wire.Greeting); err != nil {
		die("this is a Drover function: start it with drover run")
	}
	// Where there is a kernel that picks a victim when memory runs out, it
	// should pick this process and not the worker.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	window, err := wire.MapWindow(wire.Window)
	if err != nil {
		die("cannot share memory with the worker: %v", err)
	}
	conn := wire.NewConn(os.NewFile(wire.FromWorker, "worker"), out, window)
	var shared broadcasts
	for {
		var order wire.Order
		if _, err := conn.Receive(&order, nil); err != nil {
			return
		}
		h := &host{conn: conn, log: log}
		done := wire.Message{Op: wire.Done}
		var description []byte
		var err error
		if order.Attempt != nil {
			h.shared = shared.of(order.Attempt)
			done.Counters, err = run(fn, *order.Attempt, h)
		} else {
			description, err = describe(fn, order)
		}
		if err != nil {
			done.Error = &wire.Error{Text: err.Error(), Fatal: mr.IsFatal(err)}
			if cause, ok := errors.AsType[*wire.Error](err); ok {
				done.Error.Cause = cause.Cause
			}
		}
		h.mu.Lock() // for good: a goroutine that the function left behind must not call
		_, _ = log.WriteString(wire.EndOfLog)
		if conn.Send(done, description) != nil {
			return
		}
	}
}

// broadcasts keeps the values of the stage that the process last ran a task of.
type broadcasts struct {
	stage  string
	values *executor.Broadcasts
}

func (b *broadcasts) of(a *executor.Work) *executor.Broadcasts {
	if stage := fmt.Sprintf("%q %q %q %d", a.Info.Job, a.Scope, a.Info.Stage, a.Info.Round); stage != b.stage {
		b.stage, b.values = stage, new(executor.Broadcasts)
	}
	return b.values
}

func run(fn *mr.Function, a executor.Work, h *host) (map[string]int64, error) {
	if err := os.Chdir(a.Info.Dir); err != nil {
		return nil, err
	}
	os.Clearenv()
	for _, setting := range a.Info.Env {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, fmt.Errorf("setting %q: %w", name, err)
		}
	}
	defer limitMemory(a.Info.Memory)()
	a.Reserved += h.shared.Bytes()
	a.Setup.InputBytes, a.Setup.Formats = nil, nil // as when the plan was described
	if a.Info.Stage == driver.PlanStage {
		fn = planner(fn)
	}
	return executor.Run(context.Background(), fn, a, h)
}

// planner returns the function that runs [driver.PlanStage] for another.
func planner(fn *mr.Function) *mr.Function {
	return &mr.Function{Plan: func(setup mr.Setup) (*mr.Plan, error) {
		plan, err := planOf(fn, setup)
		write := func(t *mr.Task) error { return json.NewEncoder(t).Encode(plan) }
		return &mr.Plan{Stages: []mr.Stage{{Name: driver.PlanStage, Run: write}}}, err
	}}
}

func planOf(fn *mr.Function, setup mr.Setup) (*mr.Plan, error) {
	setup.InputBytes = nil
	plan, err := fn.Plan(setup)
	if err == nil && plan != nil && plan.Grow != nil {
		err = errors.New("only a built-in function's plan may have Grow, since the coordinator runs no other code; use a Loop")
	}
	return plan, err
}

func describe(fn *mr.Function, order wire.Order) (_ []byte, err error) {
	if fn == nil || fn.Plan == nil {
		return nil, errors.New("the package's Function has no Plan")
	}
	d := wire.Description{Function: *fn}
	if order.Plan {
		if d.Plan, err = planOf(fn, order.Setup); err != nil {
			return nil, err
		}
	}
	return json.Marshal(d)
}

// die ends the process as the runtime does, in words that the worker looks for.
func die(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "\nfatal error: "+format+"\n", args...)
	os.Exit(2)
}

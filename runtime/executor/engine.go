package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
)

// An engine is the part of [driver.Engine] that all sinks share.
type engine struct {
	Work
	allowance
	ctx   context.Context
	stop  context.CancelCauseFunc
	host  Host
	stage *mr.Stage

	senders   map[string]bool     // the stages with Sends
	grouping  func([]byte) []byte // of the stages in From
	partition func([]byte, int) int
	emitted   int64
	panicsAt  string // the position of the input line
	failure   atomic.Pointer[error]

	mu       sync.Mutex
	counters map[string]int64
	input    *merger
	open     map[reader]bool
}

// A reader has runs open, until they or the attempt end.
type reader interface{ close() }

func newEngine(ctx context.Context, plan *mr.Plan, a Work, host Host) (*engine, error) {
	e := &engine{Work: a, allowance: newAllowance(&a), host: host}
	e.senders, e.counters, e.open = map[string]bool{}, map[string]int64{}, map[reader]bool{}
	for i, s := range plan.Stages {
		e.senders[s.Name] = s.Sends
		if s.Name == a.Info.Stage {
			e.stage, e.partition = &plan.Stages[i], s.Partition
		}
		if e.grouping == nil && slices.Contains(a.FromStages, s.Name) {
			e.grouping = s.Group
		}
	}
	switch {
	case e.stage == nil || e.stage.Run == nil:
		return nil, fmt.Errorf("the function's plan has no code for stage %q", a.Info.Stage)
	case e.stage.Fold != nil && e.stage.Combine != nil:
		return nil, fmt.Errorf("stage %q has both Fold and Combine", a.Info.Stage)
	case e.stage.Sends && (e.stage.Fold != nil || e.stage.Combine != nil):
		return nil, fmt.Errorf("stage %q sends batches, which it cannot Fold or Combine", a.Info.Stage)
	}
	e.ctx, e.stop = context.WithCancelCause(ctx)
	return e, nil
}

// fail keeps the attempt's first error, and ends the task's context, so that
// a child process stops even if the task reads no more.
func (e *engine) fail(err error) {
	e.failure.CompareAndSwap(nil, &err)
	e.stop(err)
}

func (e *engine) err() error {
	if err := e.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (e *engine) misuse(format string, args ...any) error {
	err := mr.Fatal(fmt.Errorf("stage %q %s", e.stage.Name, fmt.Sprintf(format, args...)))
	e.fail(err)
	return err
}

func (e *engine) close() {
	e.stop(nil)
	for r := range e.open {
		r.close()
	}
}

func (e *engine) track(r reader) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open[r] = true
}

func (e *engine) forget(r reader) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.open, r)
}

// progress keeps long work that the host cannot see from timing out.
func (e *engine) progress() { _, _ = e.host.Log().Write(nil) }

func (e *engine) Log() io.Writer { return e.host.Log() }

func (e *engine) TempDir() (string, error) { return e.folder("function") }

// folder returns a folder in the scratch space. Most tasks never need one, and
// making it would be half the cost of a small task.
func (e *engine) folder(name string) (string, error) {
	dir := filepath.Join(e.Scratch, name)
	// The parent is not made: it is gone only if the worker is.
	for _, dir := range []string{e.Scratch, dir} {
		if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return dir, nil
}

func (e *engine) Count(name string, n int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.counters[name] += n
}

func (e *engine) Grouping() func([]byte) []byte { return e.grouping }

func (e *engine) PartitionBy(partition func([]byte, int) int) { e.partition = partition }

func (e *engine) Write([]byte) (int, error) {
	return 0, e.misuse("called Write, which only a plan's last stage may")
}

func (e *engine) BeginPart(driver.Part) error {
	return e.misuse("began a part, which only a built-in's last stage may")
}

func (e *engine) EmitTo(int, []byte, []byte) {
	_ = e.misuse("called EmitTo, but has Fold or Combine: use Partition")
}

func (e *engine) Send(int, []byte) {
	_ = e.misuse("called Send, which only a stage with Sends may, and not a plan's last")
}

func (e *engine) Records() mr.Records {
	if e.input == nil {
		stages := slices.DeleteFunc(slices.Clone(e.FromStages), func(stage string) bool { return e.senders[stage] })
		if len(stages) == 0 { // there is nothing else that it could have meant
			stages = e.FromStages
		}
		e.input = e.mergeStages(stages...)
	}
	return e.input
}

func (e *engine) Side(stage string) mr.Records {
	if !slices.Contains(e.stage.Side, stage) {
		_ = e.misuse("reads %q, which is not in its Side", stage)
		return e.merge(nil)
	}
	return e.mergeStages(stage)
}

func (e *engine) mergeStages(stages ...string) *merger {
	var runs []run
	for _, stage := range stages {
		for i := range e.Runs[stage] {
			runs = append(runs, func() (io.ReadCloser, error) { return e.host.OpenRun(stage, i) })
		}
	}
	return e.merge(runs)
}

// guardedInput ends a task that has failed at its next read, and makes sure
// that a failed read is not overlooked.
type guardedInput struct {
	Input
	e *engine
}

func guard[T any](e *engine, read func() (T, error)) (v T, err error) {
	if err := e.err(); err != nil {
		return v, err
	}
	if v, err = read(); err != nil && !errors.Is(err, io.EOF) {
		e.fail(err)
	}
	return v, err
}

func (g guardedInput) NextPiece() (mr.Source, error) { return guard(g.e, g.Input.NextPiece) }

func (g guardedInput) NextChunk(beyond bool) (mr.Chunk, error) {
	return guard(g.e, func() (mr.Chunk, error) { return g.Input.NextChunk(beyond) })
}

func (g guardedInput) ReadFileAt(piece int, p []byte, offset int64) (int, error) {
	return guard(g.e, func() (int, error) { return g.Input.ReadFileAt(piece, p, offset) })
}

func (g guardedInput) NextDocument() (mr.DocumentInfo, error) {
	return guard(g.e, g.Input.NextDocument)
}

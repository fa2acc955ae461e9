package mr

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"example.com/drover/functions/mr/driver"
)

// Info tells a task about itself.
type Info struct {
	Job        string
	Attempt    string
	Stage      string
	Round      int // of a loop, from 0
	Index      int // of this task within its stage
	Tasks      int // in the stage; a pure function's output may not depend on it or, in a Read stage, on Index
	Partitions int // that the task emits to; 0 in the last stage

	// MaxRejects is the job's --max-rejects.
	MaxRejects int64

	// Totals holds the counters of the finished stages named in From and Side.
	Totals map[string]int64

	Dir    string   // a private folder that holds the shipped files
	Env    []string // for child processes: K=V, without the cluster's credentials
	Memory int64    // the attempt's budget, in bytes; the function may hold a quarter of it
	Slots  int      // how many tasks the worker runs at once, or 0 if that is unknown

	// Timeout is how long the attempt may show no progress, or 0 if there is no limit.
	Timeout time.Duration

	// Hidden has the secrets that a built-in function must mask in text before it cuts that text.
	Hidden []string
}

// Secret returns the value of a secret that --secret or an option of type [Secret] names.
func (i *Info) Secret(name string) string { return i.Getenv(SecretVariable(name)) }

// SecretVariable returns the name of the variable that holds a secret.
func SecretVariable(name string) string { return strings.NewReplacer("-", "_", ".", "_").Replace(name) }

// Getenv returns the value of a variable in Env, such as one from --env.
func (i *Info) Getenv(name string) (value string) {
	for _, setting := range i.Env {
		if v, ok := strings.CutPrefix(setting, name+"="); ok {
			value = v
		}
	}
	return value
}

// A Task is one attempt at a stage's work. One goroutine at a time may emit, send,
// write, reserve, release or call [Broadcast], while another reads; Count and Log
// may be called at any time. Nothing may be used once the stage's Run returns.
type Task struct {
	Info
	Options Options
	ctx     context.Context
	input   input
	engine  engine
	pieces  int // how many have been read
}

type (
	input  = driver.Input[Source, Chunk, DocumentInfo]
	engine = driver.Engine[Records, Batches]
)

func init() { driver.NewTask = newTask }

func newTask(ctx context.Context, info Info, options Options, in input, e engine) *Task {
	return &Task{Info: info, Options: options, ctx: ctx, input: in, engine: e}
}

// Context ends when the attempt is cancelled or times out.
func (t *Task) Context() context.Context { return t.ctx }

// TempDir returns a folder for temporary files, which is removed after the attempt.
func (t *Task) TempDir() (string, error) { return t.engine.TempDir() }

// Count adds to a counter.
func (t *Task) Count(name string, n int64) { t.engine.Count(name, n) }

// Log is the attempt's log. Writing to it, even nothing, shows progress.
func (t *Task) Log() io.Writer { return t.engine.Log() }

// Progress shows that a task which reads and writes nothing is still at work.
func (t *Task) Progress() { _, _ = t.Log().Write(nil) }

// drain passes each value of next to fn, until io.EOF or an error.
func drain[T any](next func() (T, error), fn func(T) error) error {
	for {
		v, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = fn(v)
		}
		if err != nil {
			return err
		}
	}
}

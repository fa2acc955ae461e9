// Package worker takes tasks from a queue and runs them.
package worker

import (
	"context"
	"log/slog"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// Config describes a worker.
type Config struct {
	ID     string // unique; safe as a file name
	Host   string
	Lane   string // for heartbeats
	Slots  int
	Memory int64  // shared by the tasks
	Dir    string // for scratch files; workers may share it

	Heartbeat    time.Duration
	DrainTimeout time.Duration // how long tasks may go on once the context has ended
	ExitIdle     time.Duration // if set, leave after this long without a task

	Queue  task.Queue
	Access *location.Access
	Lookup func(name string) (mr.Function, bool) // finds a built-in
	Logger *slog.Logger
}

// Run works until ctx ends or the worker has been idle for ExitIdle, and then
// drains. When it returns, no process or scratch file of its tasks is left.
func Run(ctx context.Context, c Config) error { panic("pending") }

// Package shuffle stores what attempts emit.
package shuffle

import (
	"context"
	"io"

	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// Open reads one partition of the run that a task wrote.
func Open(ctx context.Context, a *location.Access, from task.ID, run task.Run, partition int) (io.ReadCloser, error) {
	panic("pending")
}

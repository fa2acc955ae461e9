package autoscale

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
	"example.com/drover/functions/mr/proc"
)

// commandLimit is how long a user's command may take.
const commandLimit = 10 * time.Minute

// A Command is a fleet that a user's shell command resizes. The command runs
// at the start and whenever the size changes, with {n} replaced by the size,
// which is also in DROVER_WORKERS.
type Command struct {
	Line   string
	Output io.Writer

	applied string
}

// Resize runs the command, unless it last succeeded with this size.
func (f *Command) Resize(ctx context.Context, size int, _ api.Cluster) error {
	n := strconv.Itoa(size)
	if n == f.applied {
		return nil
	}
	f.applied = ""
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	p, err := proc.Start(ctx, proc.Command{
		Args:   []string{"/bin/sh", "-c", "exec >&2 </dev/null\n" + strings.ReplaceAll(f.Line, "{n}", n)},
		Env:    append(os.Environ(), "DROVER_WORKERS="+n),
		Stderr: f.Output,
	})
	if err == nil {
		err = p.Wait()
	}
	if err != nil {
		return fmt.Errorf("the command for %d workers: %w", size, err)
	}
	f.applied = n
	return nil
}

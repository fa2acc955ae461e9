package executor

import (
	"context"
	"errors"

	"example.com/drover/functions/mr"
)

// Run runs one attempt and returns its counters.
func Run(ctx context.Context, fn *mr.Function, a Attempt, host Host) (counters map[string]int64, err error) {
	return nil, errors.ErrUnsupported
}

package coordinator

import (
	"context"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/internal/job"
	"example.com/drover/runtime/output"
)

// outputs holds the reservations of a term. A step has one chore at a time, so
// no two goroutines work on one reservation.
type outputs struct {
	access       *files.Access
	reservations sync.Map // of *output.Reservation, by stepKey
}

type stepKey struct {
	job  string
	step int
}

// reserve holds the output of a chore's step, unless it is held already.
func (o *outputs) reserve(ctx context.Context, c *job.Chore, phase output.Phase) (*output.Reservation, error) {
	if r := o.held(c); r != nil {
		return r, nil
	}
	r, err := output.Reserve(ctx, o.access, *c.Output(), phase)
	if err == nil {
		o.reservations.Store(stepKey{c.Job, c.Step}, r)
	}
	return r, err
}

func (o *outputs) held(c *job.Chore) *output.Reservation {
	r, _ := o.reservations.Load(stepKey{c.Job, c.Step})
	held, _ := r.(*output.Reservation)
	return held
}

func (o *outputs) release(c *job.Chore) {
	if r, ok := o.reservations.LoadAndDelete(stepKey{c.Job, c.Step}); ok {
		r.(*output.Reservation).Release()
	}
}

func (o *outputs) releaseAll() {
	for _, r := range o.reservations.Range {
		r.(*output.Reservation).Release()
	}
}

package autoscale

import (
	"context"
	"log/slog"
	"time"

	"example.com/drover/coordinator/api"
)

// interval is how often the cluster is looked at. It leaves a worker most of a
// second to start in.
const interval = 200 * time.Millisecond

// A Fleet is a set of workers that can be resized.
type Fleet interface {
	// Resize is called over and over, mostly with the size that the fleet has.
	// After an error it is called again, with growing pauses.
	Resize(ctx context.Context, size int, c api.Cluster) error
}

// A Scaler keeps a fleet at the size that the policy wants.
type Scaler struct {
	Cluster  func(context.Context) (api.Cluster, error)
	Pool     Pool
	Governor Governor
	Fleet    Fleet
	Log      *slog.Logger
}

// Run scales until ctx ends. It fails only if it cannot see the cluster at the
// start; later, the fleet stays as it is while the cluster cannot be seen.
func (s *Scaler) Run(ctx context.Context) error {
	c, err := s.Cluster(ctx)
	if err != nil {
		return err
	}
	// Workers left by an earlier scaler get the usual hold.
	size := s.Governor.Step(time.Now(), Want(c, s.Pool).Live)
	s.Log.Info("autoscaling", "workers", size, "min", s.Governor.Min, "max", s.Governor.Max)
	var backoff time.Duration
	var failed time.Time
	for {
		pause := interval
		if err := s.step(ctx, &size); err != nil && ctx.Err() == nil {
			if time.Since(failed) > time.Minute {
				backoff = interval
			}
			failed, backoff = time.Now(), min(2*backoff, 30*time.Second)
			pause = backoff
			s.Log.Error("cannot scale", "error", err, "retry_in", pause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (s *Scaler) step(ctx context.Context, size *int) error {
	c, err := s.Cluster(ctx)
	if err != nil {
		return err
	}
	d := Want(c, s.Pool)
	if d.Live > 0 {
		s.Pool.Slots = d.Slots
	}
	if next := s.Governor.Step(time.Now(), d.Wanted); next != *size {
		s.Log.Info("scaling", "from", *size, "to", next, "waiting", d.Waiting, "running", d.Running)
		*size = next
	}
	return s.Fleet.Resize(ctx, *size, c)
}

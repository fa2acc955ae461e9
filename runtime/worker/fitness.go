package worker

import (
	"context"
	"time"
)

// fitnessBeats is the interval at which a worker checks that it has the cluster's stores.
const fitnessBeats = 2

// watchFitness repeats checkFitness until ctx ends.
func (w *worker) watchFitness(ctx context.Context) {
	for w.Misfit != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(fitnessBeats * w.Heartbeat):
		}
		if w.checkFitness(ctx) {
			w.beat(false)
		}
	}
}

// checkFitness keeps a worker that lacks the cluster's stores from taking tasks,
// and hands back those that wait for storage. It reports whether that has changed.
func (w *worker) checkFitness(ctx context.Context) (changed bool) {
	if w.Misfit == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, w.Heartbeat) // a silent store proves nothing
	defer cancel()
	misfit := ""
	if err := w.Misfit(ctx); err != nil {
		misfit = oneLine(err.Error())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if misfit == "" && ctx.Err() != nil {
		misfit = w.misfit
	}
	changed, w.misfit = misfit != w.misfit, misfit
	for _, a := range w.running {
		if cause, _ := a.outage.state(); cause != "" && misfit != "" {
			a.stop(errResting)
		}
	}
	return changed
}

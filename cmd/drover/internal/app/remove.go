package app

import (
	"context"
	"errors"

	"example.com/drover/coordinator/api"
)

// Housekeeper returns the one that goes with Jobs.
func (a *App) Housekeeper() (api.Housekeeper, error) {
	jobs, err := a.Jobs()
	if err != nil {
		return nil, err
	}
	return jobs.(api.Housekeeper), nil
}

// Remove removes some jobs or, with no ids, all that have ended, and what this
// data folder keeps for their delivery. It goes on past a job that is refused.
func (a *App) Remove(ctx context.Context, ids []string) (api.Removal, error) {
	done := api.Removal{Jobs: []api.RemovedJob{}}
	keeper, err := a.Housekeeper()
	if err != nil {
		return done, err
	} else if len(ids) == 0 {
		done, err = keeper.RemoveAll(ctx)
	}
	for _, id := range ids {
		one, failure := keeper.Remove(ctx, id)
		done.Jobs, done.Freed, done.Problems = append(done.Jobs, one.Jobs...), done.Freed+one.Freed, append(done.Problems, one.Problems...)
		err = errors.Join(err, failure)
	}
	c, _ := a.openCourier() // Jobs has succeeded
	for _, job := range done.Jobs {
		for _, ticket := range job.Tickets {
			err = errors.Join(err, c.Forget(ticket))
		}
	}
	return done, err
}

package api

import (
	"context"
	"fmt"
)

// Wait returns a job's status once it has ended.
func Wait(ctx context.Context, service Service, id string) (Job, error) {
	for job, err := range service.Watch(ctx, id) {
		if err != nil || job.State.Ended() {
			return job, err
		}
	}
	if err := ctx.Err(); err != nil {
		return Job{}, err
	}
	return Job{}, fmt.Errorf("the watch of job %s stopped before its end", id)
}

package app

import (
	"context"
	"errors"

	"example.com/drover/coordinator/api"
)

// Stdout is the output that prints a job's result.
const Stdout = "-"

// A ferry takes the caller's own files to a server, and the results back.
type ferry struct{}

// carry returns the spec to submit. The locations of s are absolute, or Stdout.
func (a *App) carry(_ context.Context, s api.Spec) (api.Spec, *ferry, error) {
	if s.Output == Stdout {
		return s, nil, errors.New("-o - is not written yet")
	}
	return s, &ferry{}, nil
}

// submitted takes the outcome of the submission, and returns its error.
func (f *ferry) submitted(_ context.Context, _ api.Job, err error) error { return err }

// Deliver brings home the output of a job that has ended, if this data folder
// submitted it with a local output or Stdout, and returns the status to show.
func (a *App) Deliver(_ context.Context, job api.Job) (api.Job, error) { return job, nil }

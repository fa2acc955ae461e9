package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
)

var _ api.Historian = (*Embedded)(nil)

// Jobs implements [api.Service].
func (e *Embedded) Jobs(ctx context.Context, page api.Page) (api.List[api.Job], error) {
	return e.Find(ctx, api.Filter{}, page)
}

// Find implements [api.Historian].
func (e *Embedded) Find(ctx context.Context, filter api.Filter, page api.Page) (api.List[api.Job], error) {
	list := api.List[api.Job]{Items: []api.Job{}}
	if err := filter.Check(); err != nil {
		return list, err
	}
	ids, err := e.ids()
	for _, id := range slices.Backward(ids) {
		if page.After != "" && id >= page.After {
			continue
		}
		if n := len(list.Items); n == cmp.Or(page.Limit, 100) {
			list.Next = list.Items[n-1].ID
			break
		}
		status, err := e.saved(id)
		if err != nil {
			continue // it is only just being submitted
		}
		if !status.State.Ended() {
			if !e.live(id) {
				status.State, status.Error, status.Waiting = api.Failed, interrupted, ""
			} else if status, err = e.Job(ctx, id); err != nil {
				return list, err
			}
		}
		if status.Stages = nil; filter.Passes(status) {
			list.Items = append(list.Items, status)
		}
	}
	return list, err
}

// Spec implements [api.Historian].
func (e *Embedded) Spec(_ context.Context, id string) (api.Spec, error) {
	given, err := e.given(id)
	if err != nil {
		return api.Spec{}, err
	}
	return given.Shown(id, "")
}

// Unmask gives a rerun the values of env that its spec leaves to the earlier job.
func (e *Embedded) Unmask(s api.Spec) (api.Spec, error) { return spec.Unmask(s, e.given) }

func (e *Embedded) given(id string) (spec.Given, error) {
	if _, err := e.saved(id); err != nil {
		return nil, err
	}
	given, err := os.ReadFile(e.node.Settings.Path("runs", id, specFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return given, err
}

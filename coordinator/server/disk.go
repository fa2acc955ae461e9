package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
)

func (s *server) diskRoutes(routes huma.API) {
	keeper, ok := s.Service.(api.Housekeeper)
	if !ok {
		return
	}
	huma.Register(routes, access.AnyToken.On(remove("remove-job", "/v1/jobs/{id}", "Forget a job that has ended, and free what it keeps")),
		func(ctx context.Context, in *JobParam) (*reply[api.Removal], error) {
			return answer(keeper.Remove(ctx, in.ID))
		})
	huma.Register(routes, access.AnyToken.On(remove("remove-jobs", "/v1/jobs", "Forget every job that has ended, and free what they keep")),
		func(ctx context.Context, in *struct {
			All bool `query:"all" doc:"Must be true."`
		}) (*reply[api.Removal], error) {
			if !in.All {
				return nil, Problem(api.Errorf(api.Invalid, "all", "name a job, or pass all=true"))
			}
			return answer(keeper.RemoveAll(ctx))
		})
	plain(routes, access.Unscoped.On(get("get-cache", "/v1/cache", "Get the size of the cache of map results")), keeper.Cache)
	plain(routes, access.AdminOnly.On(remove("clear-cache", "/v1/cache", "Empty the cache, but for what running jobs have written")), keeper.ClearCache)
	plain(routes, access.Unscoped.On(get("get-disk", "/v1/disk", "Account for the disk, which lists the stores whole")), keeper.Disk)
}

func plain[T any](routes huma.API, op huma.Operation, do func(context.Context) (T, error)) {
	huma.Register(routes, op, func(ctx context.Context, _ *struct{}) (*reply[T], error) { return answer(do(ctx)) })
}

func remove(id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: http.MethodDelete, Path: path, Summary: summary}
}

package server

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/autoscale"
	"example.com/drover/coordinator/internal/access"
)

type health struct {
	Status string `json:"status"`
}

func (s *server) clusterRoutes(routes huma.API) {
	huma.Register(routes, access.AnyToken.On(get("get-cluster", "/v1/cluster", "Get the stores, the workers and the queue")),
		func(ctx context.Context, _ *struct{}) (*reply[api.Cluster], error) {
			// A Go function is built for the workers' platforms.
			if c := access.From(ctx); c.Kind == access.Scoped && !c.Code {
				return nil, Problem(c.MayRunCode("the state of the cluster"))
			}
			return answer(s.Service.Cluster(ctx))
		})
	huma.Register(routes, access.AnyToken.On(get("list-warnings", "/v1/warnings", "List what is wrong with the files, the stores, the workers and the queue")), s.warnings)
	huma.Register(routes, access.Unscoped.On(get("get-scale", "/v1/scale", "Get the number of workers wanted")), s.scale)

	huma.Register(routes, access.Open.On(get("health", "/healthz", "Check that the process answers")),
		func(context.Context, *struct{}) (*reply[health], error) { return answer(health{"ok"}, nil) })
	huma.Register(routes, access.Open.On(get("ready", "/readyz", "Check that this coordinator leads")),
		func(ctx context.Context, _ *struct{}) (*reply[health], error) {
			if _, err := s.Service.Cluster(ctx); api.KindOf(err) == api.Unavailable {
				return nil, Problem(err)
			} else if err != nil {
				// Anyone may ask, and other errors may hold addresses.
				return nil, huma.Error503ServiceUnavailable("this coordinator is not leading")
			}
			return answer(health{"ok"}, nil)
		})
}

func (s *server) warnings(ctx context.Context, _ *struct{}) (*reply[api.List[api.Warning]], error) {
	cluster, err := s.Service.Cluster(ctx)
	if c := access.From(ctx); c.Kind == access.Scoped && !c.Code { // its jobs' statuses tell it of the queue too
		cluster = api.Cluster{Damage: cluster.Damage, Queue: cluster.Queue}
	}
	return answerList(api.List[api.Warning]{Items: cluster.Warnings(time.Now())}, err)
}

type scaleParams struct {
	Storeless bool `query:"storeless" doc:"Count only the workers wanted beyond those on hosts with a store."`
	Slots     int  `query:"slots" minimum:"0" maximum:"4096" doc:"A worker's slots, for when none is running; 4 by default."`
}

func (s *server) scale(ctx context.Context, in *scaleParams) (*reply[autoscale.Demand], error) {
	pool := autoscale.Pool{Slots: in.Slots}
	if in.Storeless {
		pool.Has = autoscale.Storeless
	}
	c, err := s.Service.Cluster(ctx)
	return answer(autoscale.Want(c, pool), err)
}

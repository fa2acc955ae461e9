package server

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
)

type search struct {
	PageParams
	State api.State `query:"state" doc:"Only jobs that are queued, running, succeeded, failed or cancelled."`
	Name  string    `query:"name" doc:"Only jobs whose name holds this text, in either case."`
	Owner string    `query:"owner" doc:"Only the jobs of this token."`
}

func (s *server) find(ctx context.Context, in *search) (*reply[api.List[api.Job]], error) {
	if past, ok := s.Service.(api.Historian); ok {
		return answerList(past.Find(ctx, api.Filter{State: in.State, Name: in.Name, Owner: in.Owner}, api.Page(in.PageParams)))
	}
	return answerList(s.Service.Jobs(ctx, api.Page(in.PageParams)))
}

type rerun struct {
	JobParam
	WaitParam
	KeyParam
	RawBody []byte
}

func (s *server) historyRoutes(routes huma.API) {
	past, ok := s.Service.(api.Historian)
	if !ok {
		return
	}
	huma.Register(routes, access.AnyToken.On(get("get-spec", "/v1/jobs/{id}/spec", "Get a job's spec as it was submitted, with the values of env masked")),
		func(ctx context.Context, in *JobParam) (*reply[api.Spec], error) {
			return answer(past.Spec(ctx, in.ID))
		})

	op := access.AnyToken.On(post("rerun-job", "/v1/jobs/{id}/rerun", "Start a job like an earlier one; the fields of the body win"))
	op.DefaultStatus, op.MaxBodyBytes = http.StatusCreated, maxSpec
	huma.Register(routes, op, func(ctx context.Context, in *rerun) (*reply[api.Job], error) {
		earlier, err := past.Spec(ctx, in.ID)
		if err == nil {
			earlier, err = s.amend(earlier, in)
		}
		return s.start(ctx, earlier, in.Key, in.Wait, err)
	})
	takesSpec(routes, op, reflect.TypeFor[api.Spec]()).Required = false
}

func (s *server) amend(earlier api.Spec, in *rerun) (api.Spec, error) {
	earlier.Transfer, earlier.Folder = nil, ""
	if len(spec.LocalFiles(s.Functions, earlier)) == 0 { // otherwise they show which files those are
		earlier = spec.Unnamed(earlier)
	}
	amended, err := spec.Amend(s.Functions, earlier, in.RawBody)
	if amended.RerunOf = in.ID; err != nil || amended.Transfer != nil {
		return amended, err
	}
	if own := spec.LocalFiles(s.Functions, amended); len(own) > 0 {
		return amended, api.Errorf(api.Invalid, "", "%s is a client's file, which the server does not keep; use drover job rerun %s there, or give a dfs:// or s3:// location", own[0], in.ID)
	}
	return amended, nil
}

// takesSpec describes the body of an operation that takes it raw, so that it is checked once, by the spec package.
func takesSpec(routes huma.API, op huma.Operation, of reflect.Type) *huma.RequestBody {
	doc := routes.OpenAPI()
	media := &huma.MediaType{Schema: doc.Components.Schemas.Schema(of, true, "")}
	body := doc.Paths[op.Path].Post.RequestBody
	body.Content = map[string]*huma.MediaType{"application/json": media, "application/yaml": media}
	return body
}

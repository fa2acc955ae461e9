package server

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
)

// FunctionParam names a function in a path.
type FunctionParam struct {
	Name string `path:"name"`
}

type deployment struct {
	FunctionParam
	Key     string `header:"Idempotency-Key" maxLength:"256" doc:"Deploying again with the same key makes no other version."`
	RawBody []byte
}

func (s *server) functionRoutes(routes huma.API) {
	huma.Register(routes, access.AnyToken.On(get("list-functions", "/v1/functions", "List the built-in and deployed functions, and their options")), s.functions)
	d := s.Deployer
	if d == nil {
		return
	}
	const one = "/v1/functions/{name}"
	named := func(op huma.Operation, do func(context.Context, string) (api.Function, error)) {
		huma.Register(routes, access.AnyToken.On(op), func(ctx context.Context, in *FunctionParam) (*reply[api.Function], error) {
			return answer(do(ctx, in.Name))
		})
	}
	pause := func(paused bool) func(context.Context, string) (api.Function, error) {
		return func(ctx context.Context, name string) (api.Function, error) { return d.Pause(ctx, name, paused) }
	}
	named(get("get-function", one, "Get a function, with its next tick, its backlog and its last runs"), d.Function)
	named(get("get-definition", one+"/definition", "Get a deployed function and its definition"), d.Definition)
	named(post("pause-function", one+"/pause", "Stop a function's trigger"), pause(true))
	named(post("resume-function", one+"/resume", "Let a function's trigger go on"), pause(false))
	named(remove("remove-function", one, "Remove a function and all its versions"), d.Undeploy)
	huma.Register(routes, access.AnyToken.On(post("rollback-function", one+"/rollback", "Make another version the current one")),
		func(ctx context.Context, in *struct {
			FunctionParam
			To int `query:"to" minimum:"0" doc:"The version; by default the one before the current."`
		}) (*reply[api.Function], error) {
			return answer(d.Rollback(ctx, in.Name, in.To))
		})

	deploy := access.AnyToken.On(post("deploy-function", one, "Deploy a function's next version"))
	deploy.DefaultStatus, deploy.MaxBodyBytes = http.StatusCreated, maxSpec
	huma.Register(routes, deploy, s.deploy)
	takesSpec(routes, deploy, reflect.TypeFor[api.Definition]())
}

func (s *server) functions(ctx context.Context, _ *struct{}) (_ *reply[api.List[api.Function]], err error) {
	list := api.List[api.Function]{}
	for _, fn := range s.Functions.Shown() {
		list.Items = append(list.Items, api.Function{Function: *fn})
	}
	if s.Deployer != nil {
		list.Items, err = s.Deployer.Functions(ctx)
	}
	for i := range list.Items {
		if fn := &list.Items[i]; fn.Version == 0 {
			fn.Restricted, fn.NoInput, fn.NoOutput = fn.Ships || fn.NeedsCode, refusesInput(&fn.Function), fn.Outputless
		}
	}
	return answerList(list, err)
}

// refusesInput reports whether a function objects to an input, and to nothing else.
func refusesInput(fn *mr.Function) bool {
	if fn.Inputs == nil {
		return false
	}
	_, without := fn.Inputs(nil, mr.Scope{})
	_, with := fn.Inputs(nil, mr.Scope{Given: 1})
	return without == nil && with != nil
}

func (s *server) deploy(ctx context.Context, in *deployment) (*reply[api.Function], error) {
	d, err := spec.ParseDefinition(s.Functions, in.RawBody)
	if err != nil {
		return nil, Problem(err)
	}
	fn, err := s.Deployer.Deploy(ctx, in.Name, d, in.Key)
	if err == nil {
		access.Note(ctx, "version", fn.Version)
	}
	return answer(fn, err)
}

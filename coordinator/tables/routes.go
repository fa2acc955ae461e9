package tables

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/server"
)

// TableParam is the table that a request is about.
type TableParam struct {
	Name string `path:"name"`
}

type reply[T any] struct{ Body T }

func answer[T any](body T, err error) (*reply[T], error) {
	if err != nil {
		return nil, server.Problem(err)
	}
	return &reply[T]{body}, nil
}

func operation(id, method, path, summary string) huma.Operation {
	return access.AnyToken.On(huma.Operation{OperationID: id, Method: method, Path: "/v1/tables" + path, Summary: summary})
}

// Routes registers the service's operations.
func (s Service) Routes(routes huma.API) {
	huma.Register(routes, operation("list-tables", http.MethodGet, "", "List the keyed tables"),
		func(ctx context.Context, _ *struct{}) (*reply[api.List[api.Table]], error) {
			list, err := s.Tables(ctx)
			return answer(api.List[api.Table]{Items: list}, err)
		})
	huma.Register(routes, operation("get-table", http.MethodGet, "/{name}", "Describe a keyed table, as it was last flushed"),
		func(ctx context.Context, in *TableParam) (*reply[api.Table], error) {
			return answer(s.Table(ctx, in.Name))
		})
	create := operation("create-table", http.MethodPut, "/{name}", "Make an empty keyed table")
	create.DefaultStatus = http.StatusCreated
	huma.Register(routes, create, func(ctx context.Context, in *struct {
		TableParam
		Body *api.TableOptions
	}) (*reply[api.Table], error) {
		if in.Body == nil {
			in.Body = new(api.TableOptions)
		}
		return answer(s.CreateTable(ctx, in.Name, *in.Body))
	})
	act := func(op huma.Operation, do func(context.Context, string) error) {
		huma.Register(routes, op, func(ctx context.Context, in *TableParam) (*struct{}, error) {
			if err := do(ctx, in.Name); err != nil {
				return nil, server.Problem(err)
			}
			return nil, nil
		})
	}
	act(operation("drop-table", http.MethodDelete, "/{name}", "Move a keyed table to the trash"), s.DropTable)
	huma.Register(routes, operation("restore-table", http.MethodPost, "/{name}/restore", "Bring a keyed table back from the trash"),
		func(ctx context.Context, in *struct {
			TableParam
			As string `query:"as" doc:"The name that it gets, if not its own."`
		}) (*struct{}, error) {
			if err := s.RestoreTable(ctx, in.Name, in.As); err != nil {
				return nil, server.Problem(err)
			}
			return nil, nil
		})
	act(operation("flush-table", http.MethodPost, "/{name}/flush", "Put every acknowledged write in the table's files"), s.FlushTable)
	s.rowRoutes(routes)
}

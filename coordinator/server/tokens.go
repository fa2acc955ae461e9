package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
)

func (s *server) tokenRoutes(routes huma.API) {
	if s.Tokens == nil {
		return
	}
	create := access.AdminOnly.On(post("create-token", "/v1/tokens", "Make a scoped token, which only this answer shows"))
	create.DefaultStatus = http.StatusCreated
	huma.Register(routes, create, func(ctx context.Context, in *reply[api.Grant]) (*reply[api.Token], error) {
		access.Note(ctx, "name", in.Body.Name, "read", in.Body.Read, "write", in.Body.Write, "code", in.Body.Code)
		return answer(s.Tokens.CreateToken(ctx, in.Body))
	})
	huma.Register(routes, access.AdminOnly.On(get("list-tokens", "/v1/tokens", "List the scoped tokens")),
		func(ctx context.Context, _ *struct{}) (*reply[api.List[api.Token]], error) {
			list, err := s.Tokens.Tokens(ctx)
			return answerList(api.List[api.Token]{Items: list}, err)
		})
	huma.Register(routes, access.AdminOnly.On(remove("revoke-token", "/v1/tokens/{name}", "End a scoped token, on every coordinator")),
		func(ctx context.Context, in *struct {
			Name string `path:"name"`
		}) (*reply[api.Token], error) {
			return answer(s.Tokens.RevokeToken(ctx, in.Name))
		})
}

package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
)

// SecretParam names a secret in a path.
type SecretParam struct {
	Name string `path:"name"`
}

// The value is taken raw, since the library's complaints about JSON quote it.
type secretValue struct {
	SecretParam
	For     string `query:"for" doc:"Other tokens whose jobs may have it, separated by commas. Without it they stay as they are; a comma alone leaves none."`
	RawBody []byte
}

func (s *server) secretRoutes(routes huma.API) {
	if s.Secrets == nil {
		return
	}
	huma.Register(routes, access.AnyToken.On(get("list-secrets", "/v1/secrets", "List the secrets that the token may use, without their values")),
		func(ctx context.Context, _ *struct{}) (*reply[api.List[api.Secret]], error) {
			list, err := s.Secrets.Secrets(ctx)
			return answerList(api.List[api.Secret]{Items: list}, err)
		})
	set := huma.Operation{
		OperationID: "set-secret", Method: http.MethodPut, Path: "/v1/secrets/{name}", MaxBodyBytes: 2 * api.MaxSecret,
		Summary: "Set a secret to the body, less one line end",
	}
	huma.Register(routes, access.AnyToken.On(set), func(ctx context.Context, in *secretValue) (*reply[api.Secret], error) {
		var users []string
		if in.For != "" {
			users = strings.Split(in.For, ",")
		}
		return answer(s.Secrets.SetSecret(ctx, in.Name, api.Chomp(string(in.RawBody)), users))
	})
	huma.Register(routes, access.AnyToken.On(remove("remove-secret", "/v1/secrets/{name}", "Remove a secret")),
		func(ctx context.Context, in *SecretParam) (*reply[api.Secret], error) {
			return answer(s.Secrets.RemoveSecret(ctx, in.Name))
		})
}

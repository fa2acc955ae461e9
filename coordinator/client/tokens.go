package client

import (
	"context"
	"net/http"

	"example.com/drover/coordinator/api"
)

var _ api.Keyring = (*Client)(nil)

// TokenName returns the name of the client's token if that is a scoped one, or "".
func (c *Client) TokenName() string { return api.TokenName(c.cfg.Token) }

// CreateToken makes a scoped token. Only this answer has the token itself.
func (c *Client) CreateToken(ctx context.Context, grant api.Grant) (api.Token, error) {
	return call[api.Token](ctx, c, Request{Method: http.MethodPost, Path: "/v1/tokens", Body: grant})
}

// Tokens lists the scoped tokens by name.
func (c *Client) Tokens(ctx context.Context) ([]api.Token, error) {
	list, err := call[api.List[api.Token]](ctx, c, Request{Path: "/v1/tokens"})
	return list.Items, err
}

// RevokeToken ends a scoped token, on every coordinator.
func (c *Client) RevokeToken(ctx context.Context, name string) (api.Token, error) {
	return call[api.Token](ctx, c, Request{Method: http.MethodDelete, Path: "/v1/tokens/" + name, Repeatable: true})
}

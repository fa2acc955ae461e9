package client

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"example.com/drover/coordinator/api"
)

var _ api.Vault = (*Client)(nil)

// SetSecret makes a secret, or replaces its value. Users names the other tokens
// whose jobs may have it; if it is nil they stay as they are.
func (c *Client) SetSecret(ctx context.Context, name, value string, users []string) (api.Secret, error) {
	req := Request{Method: http.MethodPut, Path: secretPath(name), Body: []byte(value + "\r\n"), Repeatable: true} // the server drops one line end
	if users != nil {
		req.Query = url.Values{"for": {strings.Join(users, ",") + ","}}
	}
	return call[api.Secret](ctx, c, req)
}

// Secrets lists the secrets that the token may use, without their values.
func (c *Client) Secrets(ctx context.Context) ([]api.Secret, error) {
	list, err := call[api.List[api.Secret]](ctx, c, Request{Path: "/v1/secrets"})
	return list.Items, err
}

// RemoveSecret removes a secret.
func (c *Client) RemoveSecret(ctx context.Context, name string) (api.Secret, error) {
	return call[api.Secret](ctx, c, Request{Method: http.MethodDelete, Path: secretPath(name)})
}

// secretPath sends no name that could lead to another route, or that may hold the value, as NAME=VALUE does.
func secretPath(name string) string {
	if strings.ContainsAny(name, "/=") || strings.HasPrefix(name, ".") {
		name = ""
	}
	return "/v1/secrets/" + cmp.Or(name, "-")
}

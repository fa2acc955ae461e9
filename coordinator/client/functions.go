package client

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/google/uuid"

	"example.com/drover/coordinator/api"
)

var _ api.Deployer = (*Client)(nil)

// Deploy makes a definition a function's next version. Without a key it makes one, so that a retry cannot make two.
func (c *Client) Deploy(ctx context.Context, name string, d api.Definition, key string) (api.Function, error) {
	return call[api.Function](ctx, c, Request{
		Method: http.MethodPost, Path: functionPath(name), Body: d, Repeatable: true,
		Header: http.Header{"Idempotency-Key": {cmp.Or(key, uuid.NewString())}},
	})
}

// Functions lists the built-in functions, and then the deployed ones.
func (c *Client) Functions(ctx context.Context) ([]api.Function, error) {
	list, err := call[api.List[api.Function]](ctx, c, Request{Path: "/v1/functions"})
	return list.Items, err
}

// Definition returns a deployed function with its definition.
func (c *Client) Definition(ctx context.Context, name string) (api.Function, error) {
	return call[api.Function](ctx, c, Request{Path: functionPath(name) + "/definition"})
}

// Function returns a function with its next tick, its backlog and its last runs.
func (c *Client) Function(ctx context.Context, name string) (api.Function, error) {
	return call[api.Function](ctx, c, Request{Path: functionPath(name)})
}

// Pause stops a function's trigger or, with false, lets it go on.
func (c *Client) Pause(ctx context.Context, name string, paused bool) (api.Function, error) {
	action := "/resume"
	if paused {
		action = "/pause"
	}
	return call[api.Function](ctx, c, Request{Method: http.MethodPost, Path: functionPath(name) + action, Repeatable: true})
}

// Rollback makes another version the current one: with 0, the one before.
func (c *Client) Rollback(ctx context.Context, name string, version int) (api.Function, error) {
	return call[api.Function](ctx, c, Request{
		Method: http.MethodPost, Path: functionPath(name) + "/rollback", Query: url.Values{"to": {strconv.Itoa(version)}}, Repeatable: version != 0,
	})
}

// Undeploy removes a function and all its versions.
func (c *Client) Undeploy(ctx context.Context, name string) (api.Function, error) {
	return call[api.Function](ctx, c, Request{Method: http.MethodDelete, Path: functionPath(name)})
}

func functionPath(name string) string { return "/v1/functions/" + segment(name) }

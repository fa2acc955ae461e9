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

var _ api.Historian = (*Client)(nil)

// Spec returns a job's spec as it was submitted, with [api.Masked] for each value of env.
func (c *Client) Spec(ctx context.Context, id string) (api.Spec, error) {
	return call[api.Spec](ctx, c, Request{Path: jobPath(id) + "/spec"})
}

// Find lists the jobs that pass a filter, newest first.
func (c *Client) Find(ctx context.Context, filter api.Filter, page api.Page) (api.List[api.Job], error) {
	return call[api.List[api.Job]](ctx, c, Request{Path: "/v1/jobs", Query: url.Values{
		"state": {string(filter.State)}, "name": {filter.Name}, "owner": {filter.Owner}, "after": {page.After}, "limit": {strconv.Itoa(page.Limit)},
	}})
}

// FindLogs lists the attempts of one group that logged something or failed.
func (c *Client) FindLogs(ctx context.Context, id string, group api.LogGroup, page api.Page) (api.List[api.Log], error) {
	return call[api.List[api.Log]](ctx, c, Request{Path: jobPath(id) + "/logs", Query: url.Values{
		"only": {string(group)}, "after": {page.After}, "limit": {strconv.Itoa(page.Limit)},
	}})
}

// Rerun starts a job like an earlier one. The fields that changes sets take the place of
// the earlier job's, and options and env do so one by one. The key is as for [Client.Submit].
func (c *Client) Rerun(ctx context.Context, id string, changes api.Spec, key string) (api.Job, error) {
	return call[api.Job](ctx, c, Request{
		Method: http.MethodPost, Path: jobPath(id) + "/rerun", Body: changes, Repeatable: true,
		Header: http.Header{"Idempotency-Key": {cmp.Or(key, uuid.NewString())}},
	})
}

package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/drover/coordinator/api"
)

var _ api.Service = (*Client)(nil)

// Submit starts a job. Without a key it makes one, so that a retry cannot start
// the job twice.
func (c *Client) Submit(ctx context.Context, spec api.Spec, key string) (api.Job, error) {
	return call[api.Job](ctx, c, Request{
		Method: http.MethodPost, Path: "/v1/jobs", Body: spec, Repeatable: true,
		Header: http.Header{"Idempotency-Key": {cmp.Or(key, uuid.NewString())}},
	})
}

// Job returns a job's status.
func (c *Client) Job(ctx context.Context, id string) (api.Job, error) {
	return call[api.Job](ctx, c, Request{Path: jobPath(id)})
}

// Jobs lists jobs, newest first.
func (c *Client) Jobs(ctx context.Context, page api.Page) (api.List[api.Job], error) {
	return list[api.Job](ctx, c, "/v1/jobs", page)
}

// Cancel stops a job, and keeps its finished work.
func (c *Client) Cancel(ctx context.Context, id string) (api.Job, error) {
	return c.act(ctx, id, "/cancel")
}

// Resume continues a failed or cancelled job.
func (c *Client) Resume(ctx context.Context, id string) (api.Job, error) {
	return c.act(ctx, id, "/resume")
}

// act changes a job's state. If the answer is lost it asks again, and then a
// conflict means that the first request took effect.
func (c *Client) act(ctx context.Context, id, action string) (api.Job, error) {
	req := Request{Method: http.MethodPost, Path: jobPath(id) + action}
	job, err := call[api.Job](ctx, c, req)
	if e, ok := errors.AsType[*connError](err); !ok || !e.sent {
		return job, err
	}
	req.Repeatable = true
	if job, err = call[api.Job](ctx, c, req); api.KindOf(err) == api.Conflict {
		return c.Job(ctx, id)
	}
	return job, err
}

// Attempts lists a job's attempts.
func (c *Client) Attempts(ctx context.Context, id string, page api.Page) (api.List[api.Attempt], error) {
	return list[api.Attempt](ctx, c, jobPath(id)+"/attempts", page)
}

// Logs lists the attempts that logged something or failed.
func (c *Client) Logs(ctx context.Context, id string, page api.Page) (api.List[api.Log], error) {
	return list[api.Log](ctx, c, jobPath(id)+"/logs", page)
}

// Rejects lists the lines of _rejects.jsonl, so far.
func (c *Client) Rejects(ctx context.Context, id string, page api.Page) (api.List[json.RawMessage], error) {
	return list[json.RawMessage](ctx, c, jobPath(id)+"/rejects", page)
}

// Cluster returns the state of the stores, the workers and the queue. It waits
// through a takeover but no longer, since it is how one asks what is wrong.
func (c *Client) Cluster(ctx context.Context) (api.Cluster, error) {
	return call[api.Cluster](ctx, c, Request{Path: "/v1/cluster", Patience: 15 * time.Second})
}

// Warnings lists what is wrong with the cluster, as far as the token may know. It waits as [Client.Cluster] does.
func (c *Client) Warnings(ctx context.Context) ([]api.Warning, error) {
	list, err := call[api.List[api.Warning]](ctx, c, Request{Path: "/v1/warnings", Patience: 15 * time.Second})
	return list.Items, err
}

func jobPath(id string) string { return "/v1/jobs/" + segment(id) }

// segment keeps a mistyped name from leading to another route.
func segment(name string) string {
	return cmp.Or(strings.ReplaceAll(url.PathEscape(name), ".", "%2E"), "-")
}

func call[T any](ctx context.Context, c *Client, req Request) (out T, err error) {
	err = c.Call(ctx, req, &out)
	return out, err
}

func list[T any](ctx context.Context, c *Client, path string, page api.Page) (api.List[T], error) {
	return call[api.List[T]](ctx, c, Request{Path: path, Query: url.Values{"after": {page.After}, "limit": {strconv.Itoa(page.Limit)}}})
}

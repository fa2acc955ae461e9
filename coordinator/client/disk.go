package client

import (
	"context"
	"net/http"
	"net/url"

	"example.com/drover/coordinator/api"
)

var _ api.Housekeeper = (*Client)(nil)

// Remove forgets a job that has ended, and frees what it keeps.
func (c *Client) Remove(ctx context.Context, id string) (api.Removal, error) {
	return call[api.Removal](ctx, c, Request{Method: http.MethodDelete, Path: jobPath(id)})
}

// RemoveAll forgets every job that has ended, and frees what they keep.
func (c *Client) RemoveAll(ctx context.Context) (api.Removal, error) {
	return call[api.Removal](ctx, c, Request{Method: http.MethodDelete, Path: "/v1/jobs", Query: url.Values{"all": {"true"}}, Repeatable: true})
}

// Cache returns the size of the cache of map results.
func (c *Client) Cache(ctx context.Context) (api.Cache, error) {
	return call[api.Cache](ctx, c, Request{Path: "/v1/cache"})
}

// ClearCache empties the cache, but for what running jobs have written.
func (c *Client) ClearCache(ctx context.Context) (api.Cache, error) {
	return call[api.Cache](ctx, c, Request{Method: http.MethodDelete, Path: "/v1/cache", Repeatable: true})
}

// Disk accounts for the disk.
func (c *Client) Disk(ctx context.Context) (api.Disk, error) {
	return call[api.Disk](ctx, c, Request{Path: "/v1/disk"})
}

package remote

import (
	"context"
	"net/http"

	"example.com/drover/blocks"
	"example.com/drover/coordinator/client"
)

// Issued names a new lease.
type Issued struct {
	ID string `json:"id"`
}

// A writer is the backend of a scoped token, and a [dfs.Issuer]: the server names
// its leases, and wants to be told the lease of each block that it writes.
type writer struct{ reader }

func (w writer) Issue(ctx context.Context) (string, error) {
	var lease Issued
	err := w.call(ctx, client.Request{Method: http.MethodPost, Path: "/leases"}, &lease)
	w.leases.Store(blocks.TagOf(lease.ID), lease.ID)
	return lease.ID, err
}

// Renew also learns the lease of an upload that is resumed.
func (w writer) Renew(ctx context.Context, id string) error {
	w.leases.Store(blocks.TagOf(id), id)
	return w.reader.Renew(ctx, id)
}

func (w writer) Release(ctx context.Context, id string) error {
	w.leases.Delete(blocks.TagOf(id))
	return w.reader.Release(ctx, id)
}

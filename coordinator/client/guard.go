package client

import (
	"context"
	"errors"
	"io"
	"net/http"
)

var errFrozen = errors.New("it does not answer")

// guard returns a context that ends if the server freezes or its machine goes
// away, neither of which closes a connection. A plain timeout would also end
// calls that are rightly slow.
func (c *Client) guard(ctx context.Context, server string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for sleep(ctx, c.probeEvery) == nil {
			if c.frozen(ctx, server) {
				cancel(errFrozen)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// frozen takes any prompt outcome for life: a server that is shutting down
// refuses the check, but still finishes its requests.
func (c *Client) frozen(ctx context.Context, server string) bool {
	ctx, cancel := context.WithTimeout(ctx, c.probeLimit)
	defer cancel()
	req, _ := http.NewRequestWithContext(ctx, http.MethodHead, server+"/healthz", nil) // New checked the address
	resp, err := c.http.Do(req)
	if err == nil {
		_ = resp.Body.Close()
	}
	return errors.Is(err, context.DeadlineExceeded)
}

type guardedBody struct {
	io.ReadCloser
	stop func()
}

func (b guardedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}

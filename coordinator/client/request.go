package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"example.com/drover/coordinator/api"
)

// A Request is one call of the API.
type Request struct {
	Method string // GET by default
	Path   string // not escaped, such as "/v1/files/a b"
	Query  url.Values
	Header http.Header

	// Body is sent as it is if it is a []byte, and otherwise as JSON.
	Body any

	// Repeatable says that the request does no harm if it arrives twice. GET
	// and HEAD always are. Others are sent again only if they surely did nothing.
	Repeatable bool

	// Patience, if set, shortens the client's.
	Patience time.Duration
}

func (r Request) repeatable() bool {
	return r.Repeatable || r.Method == "" || r.Method == http.MethodGet || r.Method == http.MethodHead
}

// Call sends a request and decodes the JSON answer into out, unless that is nil.
// Its errors are those of [Client.Do].
func (c *Client) Call(ctx context.Context, req Request, out any) error {
	return c.retry(ctx, req, func(resp *http.Response) error {
		defer func() { _ = resp.Body.Close() }()
		data, err := io.ReadAll(resp.Body)
		if err != nil {
			return &connError{server: resp.Request.URL.Host, cause: err, sent: true}
		}
		if out == nil {
			return nil
		}
		if err := json.Unmarshal(data, out); err != nil {
			return fmt.Errorf("%s does not answer as a Drover server does: %w", resp.Request.URL.Host, err)
		}
		return nil
	})
}

// Do sends a request with the token, to whichever coordinator takes it. A status
// from 400 up is a [*StatusError]. The caller closes the body.
func (c *Client) Do(ctx context.Context, req Request) (resp *http.Response, err error) {
	err = c.retry(ctx, req, func(r *http.Response) error {
		resp = r
		return nil
	})
	return resp, err
}

// retry goes round the servers until read accepts a response, which it owns.
func (c *Client) retry(ctx context.Context, req Request, read func(*http.Response) error) (err error) {
	body, raw := req.Body.([]byte)
	if !raw && req.Body != nil {
		if body, err = json.Marshal(req.Body); err != nil {
			return err
		}
	}
	patience := min(cmp.Or(req.Patience, c.cfg.Patience), c.cfg.Patience)
	var failing time.Time
	var said error
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		var reason error
		first := int(c.current.Load())
		for i := range c.servers {
			n := (first + i) % len(c.servers)
			var resp *http.Response
			if resp, err = c.send(ctx, c.servers[n], req, body); err == nil {
				c.current.Store(int64(n))
				err = read(resp)
			}
			if err != nil && ctx.Err() != nil {
				return ctx.Err()
			}
			if !worthRetrying(err, req) {
				return err
			}
			if weight(err) > weight(reason) {
				reason = err
			}
		}
		if !c.connected.Load() || patience == 0 {
			return reason
		}
		if failing.IsZero() {
			failing = time.Now()
		} else if time.Since(failing) > patience {
			return fmt.Errorf("no coordinator for %s: %w", patience, reason)
		}
		if weight(reason) > weight(said) && c.cfg.Waiting != nil {
			said = reason
			c.cfg.Waiting(reason)
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// weight is how much an error tells: an answer more than none, and a long one more than a short one.
func weight(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return 1 + len(e.Error())
	} else if err != nil {
		return 1
	}
	return 0
}

func worthRetrying(err error, req Request) bool {
	if e, ok := errors.AsType[*connError](err); ok {
		return !e.sent || req.repeatable()
	}
	e, ok := errors.AsType[*StatusError](err)
	return ok && api.KindOf(e) == api.Unavailable && (e.Status == http.StatusServiceUnavailable || req.repeatable())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// send makes one try at one server.
func (c *Client) send(ctx context.Context, server string, req Request, body []byte) (*http.Response, error) {
	target := server + (&url.URL{Path: req.Path, RawQuery: req.Query.Encode()}).RequestURI()
	r, err := http.NewRequest(req.Method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if _, raw := req.Body.([]byte); !raw && req.Body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(r.Header, req.Header)
	if c.cfg.Token != "" {
		r.Header.Set("Authorization", "Bearer "+c.cfg.Token)
	}
	ctx, stop := c.guard(ctx, server)
	resp, err := c.http.Do(r.WithContext(ctx))
	if err != nil {
		stop()
		if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, errFrozen) {
			c.connected.Store(true) // a server was there, and may come back
		}
		op, ok := errors.AsType[*net.OpError](err)
		return nil, &connError{server: r.URL.Host, cause: errors.Unwrap(err), sent: !ok || op.Op != "dial"}
	}
	c.connected.Store(true)
	resp.Body = guardedBody{resp.Body, stop}
	if resp.StatusCode < http.StatusBadRequest {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20)) // the status alone will do
	return nil, statusError(resp.StatusCode, data)
}

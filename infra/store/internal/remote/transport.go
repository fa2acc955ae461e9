// Package remote holds what the two S3 adapters share.
package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

// ErrStalled means that a server stopped sending or taking bytes.
var ErrStalled = errors.New("it stopped answering")

// Watch fails a request that makes no progress for the given time, or twice
// that for a write, which the server syncs. Time that the caller spends between
// reads of the response does not count.
func Watch(next http.RoundTripper, stall time.Duration) http.RoundTripper {
	return watcher{next, stall}
}

type watcher struct {
	next  http.RoundTripper
	stall time.Duration
}

func (w watcher) RoundTrip(req *http.Request) (*http.Response, error) {
	stall := w.stall
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		stall *= 2
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	timer := time.AfterFunc(stall, func() { cancel(ErrStalled) })
	defer timer.Stop()
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		body := &sent{ReadCloser: req.Body, timer: timer, stall: stall}
		req.Body, req.GetBody = body, nil
		defer body.release()
	}
	resp, err := w.next.RoundTrip(req)
	if err != nil {
		err = blame(ctx, err)
		cancel(nil)
		return nil, err
	}
	resp.Body = &received{resp.Body, ctx, cancel, timer, stall}
	return resp, nil
}

func blame(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), ErrStalled) {
		return ErrStalled
	}
	return err
}

// sent is a request's body. net/http may go on reading one after the request
// has failed, when its buffer has other uses; release prevents that.
type sent struct {
	io.ReadCloser
	timer *time.Timer
	stall time.Duration

	mu       sync.Mutex
	released bool
}

func (b *sent) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.released {
		return 0, io.EOF
	}
	b.timer.Reset(b.stall)
	return b.ReadCloser.Read(p)
}

func (b *sent) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.released = true
}

// received is a response's body.
type received struct {
	body   io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func (b *received) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.body.Read(p)
	b.timer.Stop()
	if err != nil && err != io.EOF {
		err = blame(b.ctx, err)
	}
	return n, err
}

func (b *received) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

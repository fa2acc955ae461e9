package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"syscall"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/client"
)

// A store can get and put blocks, which is all that a client does.
type store struct {
	*backend
	LayoutStore
	http *http.Client
}

func directClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     20 * time.Second,
		DisableCompression:  true,
	}}
}

func (s *store) query(ctx context.Context, key string) url.Values {
	query := url.Values{}
	if e, ok := ctx.Value(fileKey{}).(tree.Entry); ok {
		query = seen(e.Pass, e.Path)
	}
	if id, ok := blocks.ParseKey(key); ok {
		if lease, own := s.leases.Load(id.Tag()); own {
			query.Set("lease", lease.(string))
		}
	}
	query.Set("store", s.Name)
	query.Set("key", key)
	return query
}

// presign asks with GET for a URL to read, and with POST for one to write. A
// probe needs no server, so a store is not blamed for the server's silence.
func (s *store) presign(ctx context.Context, method, key string, size int) (string, error) {
	if key == blocks.PlacementKey && method == http.MethodGet {
		return s.Probe, nil
	}
	var p Presigned
	query := s.query(ctx, key)
	query.Set("size", strconv.Itoa(size))
	err := s.call(ctx, client.Request{Method: method, Path: "/url", Query: query}, &p)
	return p.URL, err
}

// send keeps the URL, which is a credential, out of errors.
func (s *store) send(req *http.Request) (*http.Response, error) {
	resp, err := s.http.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("cannot reach it from here: %v", e.Err)
		if op, ok := errors.AsType[*net.OpError](e.Err); ok && op.Op == "dial" {
			return nil, object.Silent(err)
		}
		return nil, object.Dropped(err)
	}
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	reason, _ := io.ReadAll(io.LimitReader(resp.Body, 4096))
	_ = resp.Body.Close()
	if bytes.Contains(reason, []byte("<Code>IncompleteBody<")) {
		return nil, object.ErrCutShort
	}
	switch resp.StatusCode {
	case http.StatusNotFound:
		return nil, object.ErrNotFound
	case http.StatusRequestedRangeNotSatisfiable:
		return &http.Response{Body: http.NoBody}, nil
	case http.StatusInsufficientStorage:
		return nil, syscall.ENOSPC
	case http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return nil, object.Busy(fmt.Errorf("it answered %s", resp.Status))
	}
	return nil, fmt.Errorf("it answered %s", resp.Status)
}

func (s *store) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	if s.Probe == "" {
		query := s.query(ctx, key)
		query.Set("offset", strconv.FormatInt(r.Offset, 10))
		query.Set("length", strconv.FormatInt(r.Length, 10))
		body, err := s.open(ctx, "/object", query)
		if err != nil {
			return nil, err
		}
		return download{body, key}, nil
	}
	target, err := s.presign(ctx, http.MethodGet, key, 0)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return nil, err
	}
	if r.Length > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1))
	} else if r.Offset > 0 {
		return nil, errors.ErrUnsupported
	}
	resp, err := s.send(req)
	if err != nil {
		return nil, err
	}
	return download{resp.Body, key}, nil
}

// A download that breaks off is an outage, and says nothing of the replica.
type download struct {
	io.ReadCloser
	name string
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		err = object.Silent(fmt.Errorf("the download of %s broke off: %v", d.name, err))
	}
	return n, err
}

func (s *store) Put(ctx context.Context, key string, data []byte) error {
	if s.Probe == "" {
		return s.call(ctx, client.Request{Method: http.MethodPut, Path: "/object", Query: s.query(ctx, key), Body: data}, nil)
	}
	// If the store has filled, the server says so at the second try.
	return object.Insist(ctx, func() error { return s.put(ctx, key, data) })
}

func (s *store) put(ctx context.Context, key string, data []byte) error {
	target, err := s.presign(ctx, http.MethodPost, key, len(data))
	if err != nil {
		return err
	}
	body := &loan{data: bytes.NewReader(data)}
	defer body.recall()
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, target, body)
	if err != nil {
		return err
	}
	req.ContentLength = int64(len(data))
	resp, err := s.send(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// A loan lends a buffer to net/http, which may go on reading a body after its
// request has failed.
type loan struct {
	mu   sync.Mutex
	data *bytes.Reader
}

func (l *loan) Read(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.data.Read(p)
}

func (l *loan) recall() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.data.Reset(nil)
}

func (*store) Create(context.Context, string) (object.Writer, error) {
	return nil, errors.ErrUnsupported
}

func (*store) Delete(context.Context, ...string) error { return errors.ErrUnsupported }

func (*store) List(context.Context, string) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) { yield(object.Info{}, errors.ErrUnsupported) }
}

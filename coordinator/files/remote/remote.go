// Package remote reaches dfs:// through a server. It holds no store
// credentials: blocks go straight to and from the stores, at presigned URLs.
package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"syscall"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/client"
)

// Prefix begins the paths of the routes that this package calls.
const Prefix = "/v1/dfs"

// CBOR is the type of the bodies that hold names, which need not be UTF-8.
const CBOR = "application/cbor"

// ErrPrivate refuses something that only the full token may see.
var ErrPrivate = errors.New("only for the full token")

// Problems gives the errors that keep their identity over HTTP a problem type and a status.
var Problems = []struct {
	Err    error
	Type   string
	Status int
}{
	{fs.ErrNotExist, "urn:drover:dfs:not-found", http.StatusNotFound},
	{object.ErrNotFound, "urn:drover:dfs:no-object", http.StatusNotFound},
	{fs.ErrExist, "urn:drover:dfs:exists", http.StatusConflict},
	{fs.ErrInvalid, "urn:drover:dfs:invalid", http.StatusBadRequest},
	{namespace.ErrLeaseLost, "urn:drover:dfs:lease-lost", http.StatusGone},
	{blocks.ErrKVOutage, "urn:drover:dfs:unavailable", http.StatusServiceUnavailable},
	{syscall.ENOSPC, "urn:drover:dfs:full", http.StatusInsufficientStorage},
	{object.ErrUnavailable, "urn:drover:dfs:outage", http.StatusInternalServerError}, // 503 would mean another coordinator
	{ErrPrivate, "urn:drover:dfs:private", http.StatusForbidden},
}

// Layout is what a client must know of the stores.
type Layout struct {
	Stores    []LayoutStore `json:"stores"`
	BlockSize int64         `json:"block_size"`
	Replicas  int           `json:"replicas"`
	ReadOnly  bool          `json:"read_only,omitempty" doc:"This token gets no manifests or packed blocks, and asks by path."`
	Scoped    bool          `json:"scoped,omitempty" doc:"It may yet write, under leases that the server names, and commits each file by its path."`
}

// A LayoutStore is one store.
type LayoutStore struct {
	Name  string `json:"name"`
	Host  string `json:"host"`
	Rack  string `json:"rack"`
	Probe string `json:"probe,omitempty" doc:"A URL of the store's placement object. A store with none is reached through the server."`
}

// Root is the top of a snapshot, from which a client reads the manifests.
type Root struct {
	Entry []byte `json:"entry" doc:"CBOR, as in a commit record."`
	Pass  string `json:"pass" doc:"Names this snapshot in requests by path."`
}

// A LeaseCall acts on an upload's lease.
type LeaseCall struct {
	ID     string `json:"id" pattern:"^upload-[0-9a-f-]+$" maxLength:"64"`
	Action string `json:"action" enum:"acquire,hold,renew,release"`
	Path   string `json:"path,omitempty" doc:"What to hold."`
}

// A Presigned URL allows one method on one object.
type Presigned struct {
	URL string `json:"url"`
}

type backend struct {
	api    *client.Client
	stores *blocks.Stores
	leases sync.Map // a scoped token's, by tag
}

// Dial returns a backend for dfs.New. What config leaves out is as on the server.
func Dial(ctx context.Context, api *client.Client, config blocks.Config) (dfs.Backend, error) {
	b := &backend{api: api}
	var layout Layout
	if err := b.call(ctx, client.Request{Path: "/layout"}, &layout); err != nil {
		return nil, err
	}
	direct := directClient()
	var sites []object.Site
	for _, s := range layout.Stores {
		sites = append(sites, object.Site{Name: s.Name, Host: s.Host, Rack: s.Rack, Store: &store{backend: b, http: direct, LayoutStore: s}})
	}
	config.BlockSize, config.Replicas = cmp.Or(config.BlockSize, layout.BlockSize), cmp.Or(config.Replicas, layout.Replicas)
	b.stores = blocks.NewStores(sites, config)
	if layout.Scoped {
		return writer{reader{b}}, nil
	} else if layout.ReadOnly {
		return reader{b}, nil
	}
	b.stores.ReportTo(func(ctx context.Context, s blocks.Suspect) error {
		return b.call(ctx, client.Request{Method: http.MethodPost, Path: "/suspects", Body: s}, nil)
	})
	return b, nil
}

// A problem is a server's error that is known to stand for one of Problems.
type problem struct {
	error
	kind error
}

func (p problem) Unwrap() []error { return []error{p.error, p.kind} }

func identify(err error) error {
	if e, ok := errors.AsType[*client.StatusError](err); ok {
		for _, p := range Problems {
			if p.Type == e.Type && p.Err == object.ErrUnavailable {
				return object.Silent(err)
			} else if p.Type == e.Type {
				return problem{err, p.Err}
			}
		}
	}
	return err
}

// Every call may be repeated.
func (b *backend) call(ctx context.Context, req client.Request, out any) error {
	req.Path, req.Repeatable = Prefix+req.Path, true
	return identify(b.api.Call(ctx, req, out))
}

func (b *backend) open(ctx context.Context, path string, query url.Values) (io.ReadCloser, error) {
	resp, err := b.api.Do(ctx, client.Request{Path: Prefix + path, Query: query})
	if err != nil {
		return nil, identify(err)
	}
	return resp.Body, nil
}

func (b *backend) Stores() *blocks.Stores { return b.stores }

func (b *backend) Root(ctx context.Context) (root tree.Entry, err error) {
	var answer Root
	if err := b.call(ctx, client.Request{Path: "/root"}, &answer); err != nil {
		return root, err
	}
	err = blocks.Unmarshal(answer.Entry, &root)
	root.Pass = answer.Pass
	return root, err
}

func (b *backend) lease(ctx context.Context, id, action, path string) error {
	return b.call(ctx, client.Request{Method: http.MethodPost, Path: "/lease", Body: LeaseCall{id, action, path}}, nil)
}

// Acquire takes a lease for namespace.UploadLease, whatever is asked.
func (b *backend) Acquire(ctx context.Context, id string, _ time.Duration) error {
	return b.lease(ctx, id, "acquire", "")
}

func (b *backend) Hold(ctx context.Context, id, path string) error {
	return b.lease(ctx, id, "hold", path)
}

func (b *backend) Renew(ctx context.Context, id string) error { return b.lease(ctx, id, "renew", "") }

func (b *backend) Release(ctx context.Context, id string) error {
	return b.lease(ctx, id, "release", "")
}

func (b *backend) Apply(ctx context.Context, c namespace.Change) error {
	return b.call(ctx, client.Request{Method: http.MethodPost, Path: "/commit", Header: http.Header{"Content-Type": {CBOR}}, Body: blocks.Marshal(c)}, nil)
}

func (b *backend) Tend(ctx context.Context, c namespace.Checkup) (health namespace.Health, err error) {
	req := client.Request{Method: http.MethodPost, Path: "/tend", Body: c}
	if c.OnlyLooks() {
		req = client.Request{Path: "/health", Query: url.Values{"path": {c.Path}, "verify": {strconv.FormatBool(c.Verify)}}}
	}
	err = b.call(ctx, req, &health)
	return health, err
}

func (b *backend) Collect(ctx context.Context, grace time.Duration) (r namespace.Reclaimed, err error) {
	query := url.Values{"now": {strconv.FormatBool(grace == 0)}}
	err = b.call(ctx, client.Request{Method: http.MethodPost, Path: "/collect", Query: query}, &r)
	return r, err
}

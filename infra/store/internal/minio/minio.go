// Package minio is the adapter for the cluster's own stores. It gives up early
// on a server that is dead or stalled, because its callers have other replicas.
package minio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	s3 "github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

const (
	dialTimeout  = 3 * time.Second
	defaultStall = 10 * time.Second
	idleConns    = 64
)

// Config says where a store is.
type Config struct {
	Endpoint    *url.URL // scheme and address
	Public      *url.URL // the same for presigned URLs, if that differs
	Bucket      string
	Key, Secret string
	Region      string        // us-east-1 if empty
	Stall       time.Duration // how long a read may make no progress; 10 s if 0
}

// A Store is an [object.Store] and an [object.Presigner] over one bucket, which
// is made at the first write that misses it.
type Store struct {
	*remote.Store
	server *server
}

// A server is a [remote.Server].
type server struct {
	config    Config
	transport http.RoundTripper
	core      *s3.Core
	signer    *s3.Core
	bucket    string
	name      string
	seen      atomic.Int64 // when the bucket was last known to exist, in Unix nanoseconds
	short     atomic.Bool  // of room, when that was last asked
}

// New returns a store, without any I/O.
func New(c Config) (*Store, error) {
	if err := s3utils.CheckValidBucketNameStrict(c.Bucket); err != nil {
		return nil, err
	}
	transport, err := s3.DefaultTransport(c.Endpoint.Scheme == "https")
	if err != nil {
		return nil, err
	}
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.MaxIdleConnsPerHost = idleConns
	transport.IdleConnTimeout = 20 * time.Second // before MinIO closes its end
	c.Region = cmp.Or(c.Region, "us-east-1")     // or the client would ask the server
	s := &server{config: c, bucket: c.Bucket, name: c.Endpoint.Scheme + "://" + c.Endpoint.Host + "/" + c.Bucket}
	s.transport = remote.Watch(transport, cmp.Or(c.Stall, defaultStall))
	open := func(u *url.URL) (*s3.Core, error) {
		return s3.NewCore(u.Host, &s3.Options{
			Creds:        credentials.NewStaticV4(c.Key, c.Secret, ""),
			Secure:       u.Scheme == "https",
			Transport:    s.transport,
			Region:       c.Region,
			BucketLookup: s3.BucketLookupPath,
			MaxRetries:   1,
		})
	}
	if s.core, err = open(c.Endpoint); err != nil {
		return nil, err
	}
	if s.signer, err = open(cmp.Or(c.Public, c.Endpoint)); err != nil {
		return nil, err
	}
	return &Store{&remote.Store{Server: s, Retry: object.Insist, Batch: deleteBatch}, s}, nil
}

// broken reports whether a connection failed although the server seems to be
// up: it did not refuse the connection, and did not stall.
func broken(err error) bool {
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "dial" {
		return false
	}
	_, ok := errors.AsType[*url.Error](err)
	return ok && !errors.Is(err, remote.ErrStalled)
}

func code(err error) string { return s3.ToErrorResponse(err).Code }

// explain gives an error of the client one line that names the object.
func (s *server) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	switch r := s3.ToErrorResponse(err); {
	case r.Code == s3.NoSuchBucket:
		err = object.ErrNotFound
	case r.Code == s3.IncompleteBody:
		err = object.ErrCutShort
	case r.StatusCode != 0:
		err = remote.Refusal(r.StatusCode, r.Code, r.Message)
	default:
		err = remote.Unreachable(err)
	}
	return fmt.Errorf("%s/%s: %w", s.name, key, err)
}

// Get names no version: after a broken download its caller turns to another replica.
func (s *server) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, string, error) {
	var opts s3.GetObjectOptions
	if header := remote.RangeHeader(r); header != "" {
		opts.Set("Range", header)
	}
	if r.Version != "" {
		opts.Set("If-Match", `"`+r.Version+`"`)
	}
	body, _, _, err := s.core.GetObject(ctx, s.bucket, key, opts)
	if code(err) == s3.InvalidRange {
		return http.NoBody, "", nil
	}
	if err != nil {
		return nil, "", s.explain(key, err)
	}
	return remote.Body(body, s.name+"/"+key), "", nil
}

func (s *server) List(ctx context.Context, prefix, after string, yield func(object.Info) bool) error {
	for o := range s.core.ListObjectsIter(ctx, s.bucket, s3.ListObjectsOptions{Prefix: prefix, StartAfter: after, Recursive: true, MaxKeys: object.KeysWanted(ctx)}) {
		if code(o.Err) == s3.NoSuchBucket {
			return nil
		} else if o.Err != nil {
			return s.explain(prefix, o.Err)
		}
		if !yield(object.Info{Key: o.Key, Size: o.Size, Modified: o.LastModified, Version: o.ETag}) {
			return nil
		}
	}
	return s.explain(prefix, ctx.Err()) // the client ends a cancelled listing as if it were complete
}

// Presign implements [object.Presigner]. The URL names the public address.
func (st *Store) Presign(ctx context.Context, method, key string, valid time.Duration) (string, error) {
	s := st.server
	if method == http.MethodPut {
		if err := st.Retry(ctx, func() error { return s.explain(key, s.prepare(ctx)) }); err != nil {
			return "", err
		}
	}
	u, err := s.signer.Presign(ctx, method, s.bucket, key, valid, nil)
	if err != nil {
		return "", fmt.Errorf("%s/%s: %w", s.name, key, err)
	}
	return u.String(), nil
}

// Package awss3 is the adapter for users' s3:// locations, on any S3 service.
package awss3

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

const (
	dialTimeout = 5 * time.Second
	stall       = 30 * time.Second
	idleConns   = 512 // each task keeps dozens of requests under way
)

// Options are Drover's own settings, beside the AWS ones. All may be left out.
type Options struct {
	RequesterPays bool
	Encryption    string // of written objects, as in x-amz-server-side-encryption
	KMSKey        string
	Addressing    string // "path" or "virtual"
}

// A Service is the S3 service that this process's AWS_* settings and profile
// name. They are read at the first request.
type Service struct {
	options     Options
	client      func() (*s3.Client, error)
	credentials credentials
	buckets     sync.Map
}

// New returns the service, without any I/O.
func New(o Options) *Service {
	s := &Service{options: o}
	s.client = sync.OnceValues(s.load)
	return s
}

// Bucket returns a bucket of the service, without any I/O.
func (s *Service) Bucket(name string) object.Bucket {
	found, _ := s.buckets.LoadOrStore(name, &bucket{service: s, name: name})
	b := found.(*bucket)
	return patient{&remote.Store{Server: b, Retry: object.Persist, Batch: deleteBatch}, b}
}

// patient is a bucket that waits out an outage, as far as a context has patience.
type patient struct {
	*remote.Store
	bucket *bucket
}

func (p patient) Stat(ctx context.Context, key string) (object.Info, error) {
	return remote.Call(ctx, p.Store, func() (object.Info, error) { return p.bucket.Stat(ctx, key) })
}

func (p patient) ListShallow(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return (&remote.Store{Server: shallow{p.bucket}, Retry: p.Retry}).List(ctx, prefix)
}

func (p patient) PutNew(ctx context.Context, key string, data []byte, mark string) (string, error) {
	return remote.Call(ctx, p.Store, func() (string, error) { return p.bucket.put(ctx, key, data, mark, true) })
}

func (p patient) Stage(ctx context.Context, key string) (object.Stager, error) {
	u, err := p.Begin(ctx, key)
	if err != nil {
		return nil, err
	}
	return remote.Stage(ctx, p, u), nil
}

func loadConfig() (aws.Config, error) {
	base := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConns, idleConns
		t.DisableCompression = true // a stored Content-Encoding must not change the bytes
	})
	cfg, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(base), config.WithLogger(logging.Nop{}),
		config.WithDefaultRegion("us-east-1"), // for the STS of a role, too
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = max(o.ExpiryWindow, time.Minute) }))
	return cfg, err
}

func (s *Service) load() (*s3.Client, error) {
	cfg, err := loadConfig()
	if err != nil {
		return nil, fmt.Errorf("the AWS settings: %w", err)
	}
	transport := cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport() // now with AWS_CA_BUNDLE
	transport.DialContext = remote.WithSpares((&net.Dialer{Timeout: dialTimeout}).DialContext)
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = s.options.Addressing == "path" || s.options.Addressing == "" && o.BaseEndpoint != nil
		if s.options.RequesterPays {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
		// The SDK's default checksums fail on services other than Amazon's.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.HTTPClient = &http.Client{
			Transport:     remote.Watch(transport, stall),
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		s.credentials.provider = o.Credentials
		o.Credentials, o.HTTPSignerV4 = &s.credentials, signer{o.HTTPSignerV4}
	}), nil
}

// A bucket is a [remote.Server].
type bucket struct {
	service *Service
	name    string
	moved   atomic.Pointer[s3.Client] // for the bucket's region, if that is not the configured one
	r2      atomic.Bool               // Cloudflare's service has answered

	unconditional atomic.Bool // it takes no If-None-Match
}

// call makes a request, and makes it again if new credentials can be found.
func call[T any](b *bucket, request func(*s3.Client) (T, error)) (T, error) {
	out, err := callRegion(b, request)
	if c := &b.service.credentials; (expired(code(err)) || code(err) == accessDenied && c.anonymous()) && c.search() {
		return callRegion(b, request)
	}
	return out, err
}

// callRegion makes a request, and makes it again in the region that an error names.
func callRegion[T any](b *bucket, request func(*s3.Client) (T, error)) (T, error) {
	client, err := b.service.client()
	if err != nil {
		var none T
		return none, err
	}
	client = cmp.Or(b.moved.Load(), client)
	out, err := request(client)
	if r := response(err); r != nil {
		if region := r.Header.Get("X-Amz-Bucket-Region"); region != "" && region != client.Options().Region {
			client = s3.New(client.Options(), func(o *s3.Options) { o.Region = region })
			b.moved.Store(client)
			return request(client)
		}
	}
	return out, err
}

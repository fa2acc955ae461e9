// Package awss3 is the adapter for users' s3:// locations, on any S3 service.
package awss3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

const (
	dialTimeout = 5 * time.Second
	stall       = 30 * time.Second
	idleConns   = 64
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
	options Options
	client  func() (*s3.Client, error)
	buckets sync.Map
}

// New returns the service, without any I/O.
func New(o Options) *Service {
	s := &Service{options: o}
	s.client = sync.OnceValues(s.load)
	return s
}

// Bucket returns a bucket of the service, without any I/O.
func (s *Service) Bucket(name string) object.Bucket {
	b, _ := s.buckets.LoadOrStore(name, &bucket{service: s, name: name})
	return b.(*bucket)
}

func (s *Service) load() (*s3.Client, error) {
	base := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = idleConns
		t.DisableCompression = true // a stored Content-Encoding must not change the bytes
	})
	cfg, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(base), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings: %w", err)
	}
	transport := cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport() // now with AWS_CA_BUNDLE
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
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
		if o.Credentials != nil {
			o.Credentials = credentials{o.Credentials}
		}
	}), nil
}

// credentials marks a provider's errors, which the SDK buries in its own.
type credentials struct{ aws.CredentialsProvider }

type credentialsError struct{ error }

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		err = credentialsError{fmt.Errorf("no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE (%w)", err)}
	}
	return found, err
}

type bucket struct {
	service *Service
	name    string
	moved   atomic.Pointer[s3.Client] // for the bucket's region, if that is not the configured one
}

// call makes a request, and waits out an outage as far as ctx has patience.
func call[T any](ctx context.Context, b *bucket, request func(*s3.Client) (T, error)) (out T, err error) {
	_ = object.Persist(ctx, func() error { // the caller words the SDK's own error
		out, err = callRegion(b, request)
		return b.explain("", err)
	})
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

// response returns the server's answer that err stands for, or nil.
func response(err error) *http.Response {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil && e.Response.StatusCode != 0 {
		return e.Response.Response
	}
	return nil
}

func code(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		return e.ErrorCode()
	}
	return ""
}

func (b *bucket) url(key string) string { return "s3://" + b.name + "/" + key }

// explain gives an error of the SDK one line that names the object.
func (b *bucket) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[credentialsError](err); ok {
		err = e
	} else if e, ok := errors.AsType[smithy.APIError](err); ok && response(err) != nil {
		err = remote.Refusal(response(err).StatusCode, e.ErrorCode(), e.ErrorMessage())
	} else if r := response(err); r != nil && r.StatusCode >= http.StatusBadRequest { // a proxy's page
		err = remote.Refusal(r.StatusCode, http.StatusText(r.StatusCode), "")
	} else if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok || remote.Dropped(err) {
		err = remote.Unreachable(err)
	}
	return fmt.Errorf("%s: %w", b.url(key), err)
}

package awss3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/drover/blocks/object"
)

// searchEvery spaces new searches for credentials, which may each wait seconds
// for a metadata service that is not there.
const searchEvery = 5 * time.Second

// credentials are the SDK's or, where it finds none, empty ones, which leave
// requests unsigned.
type credentials struct {
	mu       sync.Mutex
	provider aws.CredentialsProvider
	found    bool // at any time, so that a lapse is never taken for having none
	none     bool
	searched time.Time
}

// A credentialsError is a provider's, which the SDK buries in its own.
type credentialsError struct{ cause error }

func (e credentialsError) Error() string { return e.cause.Error() }

func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	c.mu.Lock()
	provider, none := c.provider, c.none
	c.mu.Unlock()
	if none {
		return aws.Credentials{}, nil
	}
	keys, err := provider.Retrieve(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch r := response(err); {
	case err == nil:
		c.found = true
		return keys, nil
	case ctx.Err() != nil:
		return keys, ctx.Err()
	case !c.found && lastResort(provider):
		c.none, c.searched = true, time.Now()
		return aws.Credentials{}, nil
	case c.found && (errors.As(err, new(*smithyhttp.RequestSendError)) || r != nil && r.StatusCode >= http.StatusInternalServerError):
		return keys, credentialsError{object.Silent(fmt.Errorf("cannot renew the AWS credentials: %w", err))}
	}
	return keys, credentialsError{fmt.Errorf("%w: cannot get the AWS credentials: %w", object.ErrDenied, err)}
}

// lastResort reports whether a provider is the one that the SDK takes when no setting names any.
func lastResort(p aws.CredentialsProvider) bool {
	return aws.IsCredentialsProvider(p, (*ec2rolecreds.Provider)(nil))
}

func (c *credentials) anonymous() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.none
}

// search reads the AWS settings again, in case a file has been renewed or a
// metadata service has come up. It reports whether another try may fare better.
func (c *credentials) search() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.searched) < searchEvery {
		return !c.none // another request has searched
	}
	cfg, err := loadConfig()
	if err != nil || lastResort(cfg.Credentials) && !lastResort(c.provider) { // a file is half written
		return false
	}
	c.provider, c.none, c.searched = cfg.Credentials, false, time.Now()
	return true
}

// A signer leaves Accept-Encoding out of the signature, because Google's
// service changes that header before it checks.
type signer struct{ s3.HTTPSignerV4 }

// acceptKey holds, in a context, an encoding to accept in place of "identity".
type acceptKey struct{}

func (s signer) SignHTTP(ctx context.Context, keys aws.Credentials, r *http.Request, hash, service, region string, at time.Time, options ...func(*v4.SignerOptions)) error {
	accept, _ := ctx.Value(acceptKey{}).(string)
	r.Header.Del("Accept-Encoding")
	defer r.Header.Set("Accept-Encoding", cmp.Or(accept, "identity"))
	if !keys.HasKeys() {
		return nil
	}
	return s.HTTPSignerV4.SignHTTP(ctx, keys, r, hash, service, region, at, options...)
}

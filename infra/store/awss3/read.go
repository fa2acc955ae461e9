package awss3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

func version(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func (b *bucket) getObject(ctx context.Context, key string, r object.Range) (*s3.GetObjectOutput, error) {
	in := &s3.GetObjectInput{Bucket: &b.name, Key: &key}
	if header := remote.RangeHeader(r); header != "" {
		in.Range = &header
	}
	if r.Version != "" {
		in.IfMatch = aws.String(`"` + r.Version + `"`)
	}
	return call(b, func(c *s3.Client) (*s3.GetObjectOutput, error) {
		out, _, err := asStored(ctx, func(ctx context.Context) (*s3.GetObjectOutput, middleware.Metadata, error) {
			out, err := c.GetObject(ctx, in)
			return out, cmp.Or(out, &s3.GetObjectOutput{}).ResultMetadata, err
		})
		return out, err
	})
}

func (b *bucket) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, string, error) {
	out, err := b.getObject(ctx, key, r)
	if code(err) == "InvalidRange" {
		return http.NoBody, r.Version, b.unchanged(ctx, key, r.Version)
	}
	if err != nil {
		return nil, "", b.explain(key, err)
	}
	if r.Version != "" && version(out.ETag) != r.Version { // the server ignored If-Match
		_ = out.Body.Close()
		return nil, "", b.explain(key, object.ErrChanged)
	}
	if r.Offset > 0 && out.ContentRange == nil {
		_ = out.Body.Close()
		return nil, "", b.explain(key, errors.New("the server sends the whole object when asked for a range"))
	}
	if r.Length > 0 { // lest it do so here
		out.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(out.Body, r.Length), out.Body}
	}
	return remote.Body(out.Body, b.url(key)), version(out.ETag), nil
}

// unchanged checks a version, for servers that look at the range first.
func (b *bucket) unchanged(ctx context.Context, key, want string) error {
	if want == "" {
		return nil
	}
	info, err := b.Stat(ctx, key)
	if err == nil && info.Version != want {
		return b.explain(key, object.ErrChanged)
	}
	return err
}

// asStored makes a request for an object. Google's service and R2 decompress one
// that is stored with Content-Encoding: gzip, ignoring ranges, unless gzip is
// accepted; but to accept it always would let proxies compress the others.
func asStored[T any](ctx context.Context, request func(context.Context) (T, middleware.Metadata, error)) (T, *http.Response, error) {
	out, metadata, err := request(ctx)
	r := raw(metadata)
	if r != nil && decoded(r) {
		_ = r.Body.Close()
	} else if status(err) != http.StatusPreconditionFailed { // as the decompressed form has no ETag
		return out, r, err
	}
	out, metadata, err = request(context.WithValue(ctx, acceptKey{}, "gzip"))
	if r = raw(metadata); r != nil && decoded(r) {
		_ = r.Body.Close()
		err = errors.New("the server does not send the object as it is stored")
	}
	return out, r, err
}

func decoded(r *http.Response) bool {
	return r.Header.Get("Content-Encoding") == "" &&
		(r.Header.Get("X-Goog-Stored-Content-Encoding") == "gzip" || r.ContentLength < 0 && strings.HasPrefix(r.Header.Get("ETag"), "W/"))
}

// raw returns the response of a request that succeeded, or nil.
func raw(m middleware.Metadata) *http.Response {
	if r, ok := awsmiddleware.GetRawResponse(m).(*smithyhttp.Response); ok {
		return r.Response
	}
	return nil
}

// head gives a negative size if the server gives none.
func (b *bucket) head(ctx context.Context, key string) (object.Info, error) {
	return call(b, func(c *s3.Client) (object.Info, error) {
		out, r, err := asStored(ctx, func(ctx context.Context) (*s3.HeadObjectOutput, middleware.Metadata, error) {
			out, err := c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
			return out, cmp.Or(out, &s3.HeadObjectOutput{}).ResultMetadata, err
		})
		if err != nil {
			return object.Info{}, err
		}
		size, err := strconv.ParseInt(cmp.Or(r.Header.Get("X-Goog-Stored-Content-Length"), r.Header.Get("Content-Length")), 10, 64)
		if err != nil {
			size = -1
		}
		return object.Info{Key: key, Size: size, Modified: aws.ToTime(out.LastModified), Version: version(out.ETag), Mark: out.Metadata[markField]}, nil
	})
}

func (b *bucket) Stat(ctx context.Context, key string) (object.Info, error) {
	info, err := b.head(ctx, key)
	if s := status(err); s == http.StatusBadRequest || s == http.StatusForbidden || s == http.StatusUnauthorized {
		// The answer to HEAD has no body to say why.
		var out *s3.GetObjectOutput
		if out, err = b.getObject(ctx, key, object.Range{Length: 1}); err == nil {
			_ = out.Body.Close()
		}
		if err == nil || code(err) == "InvalidRange" || code(err) == "InvalidObjectState" { // the credentials have been renewed
			info, err = b.head(ctx, key)
		}
	}
	if code(err) != accessDenied && info.Size >= 0 {
		return info, b.explain(key, err)
	}
	// A listing has the size. And Amazon denies access to a missing key too, unless
	// all the bucket may be listed.
	page, listErr := b.page(ctx, &s3.ListObjectsV2Input{Prefix: &key, MaxKeys: new(int32(1))})
	switch {
	case err != nil && code(listErr) == accessDenied:
		refusal, _ := errors.AsType[smithy.APIError](err)
		return info, b.explain(key, fmt.Errorf("%w: %w", object.ErrHidden, b.refusal(status(err), refusal, "s3:GetObject or, for a folder, s3:ListBucket")))
	case listErr != nil:
		err = listErr
	case len(page.Contents) == 0 || aws.ToString(page.Contents[0].Key) != key:
		err = object.ErrNotFound
	default:
		info.Size = aws.ToInt64(page.Contents[0].Size)
	}
	return info, b.explain(key, err)
}

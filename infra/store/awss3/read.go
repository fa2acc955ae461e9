package awss3

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

func version(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// Get returns a body that continues at its offset if the connection drops.
func (b *bucket) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	return remote.Download(ctx, r, func(r object.Range) (io.ReadCloser, string, error) { return b.get(ctx, key, r) })
}

func (b *bucket) get(ctx context.Context, key string, r object.Range) (io.ReadCloser, string, error) {
	in := &s3.GetObjectInput{Bucket: &b.name, Key: &key}
	if header := remote.RangeHeader(r); header != "" {
		in.Range = &header
	}
	if r.Version != "" {
		in.IfMatch = aws.String(`"` + r.Version + `"`)
	}
	out, err := call(ctx, b, func(c *s3.Client) (*s3.GetObjectOutput, error) { return c.GetObject(ctx, in) })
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

func (b *bucket) head(ctx context.Context, key string) (*s3.HeadObjectOutput, error) {
	out, err := call(ctx, b, func(c *s3.Client) (*s3.HeadObjectOutput, error) {
		return c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	})
	return out, b.explain(key, err)
}

func (b *bucket) Stat(ctx context.Context, key string) (object.Info, error) {
	out, err := b.head(ctx, key)
	if err != nil {
		return object.Info{}, err
	}
	return object.Info{
		Key: key, Size: aws.ToInt64(out.ContentLength), Modified: aws.ToTime(out.LastModified), Version: version(out.ETag), Mark: out.Metadata[markField],
	}, nil
}

func (b *bucket) List(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) {
		// XML cannot carry every key, so they are asked for URL-encoded.
		in := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, EncodingType: types.EncodingTypeUrl}
		for {
			page, err := call(ctx, b, func(c *s3.Client) (*s3.ListObjectsV2Output, error) { return c.ListObjectsV2(ctx, in) })
			if err != nil {
				yield(object.Info{}, b.explain(prefix, err))
				return
			}
			for _, o := range page.Contents {
				info := object.Info{Key: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified), Version: version(o.ETag)}
				if page.EncodingType == types.EncodingTypeUrl {
					info.Key, err = url.QueryUnescape(info.Key)
				}
				if !yield(info, b.explain(prefix, err)) || err != nil {
					return
				}
			}
			if !aws.ToBool(page.IsTruncated) {
				return
			}
			in.ContinuationToken = page.NextContinuationToken
		}
	}
}

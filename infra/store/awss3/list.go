package awss3

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

// page returns one page of a listing, with its keys decoded and any folders among them.
func (b *bucket) page(ctx context.Context, in *s3.ListObjectsV2Input) (*s3.ListObjectsV2Output, error) {
	in.Bucket, in.EncodingType = &b.name, types.EncodingTypeUrl // XML cannot carry every key
	page, err := call(b, func(c *s3.Client) (*s3.ListObjectsV2Output, error) { return c.ListObjectsV2(ctx, in) })
	for i := 0; err == nil && i < len(page.CommonPrefixes); i++ {
		page.Contents = append(page.Contents, types.Object{Key: page.CommonPrefixes[i].Prefix})
	}
	for i := 0; err == nil && page.EncodingType == types.EncodingTypeUrl && i < len(page.Contents); i++ {
		var key string
		key, err = url.QueryUnescape(aws.ToString(page.Contents[i].Key))
		page.Contents[i].Key = &key
	}
	if err == nil && in.Delimiter != nil {
		slices.SortFunc(page.Contents, func(a, b types.Object) int { return strings.Compare(aws.ToString(a.Key), aws.ToString(b.Key)) })
	}
	return page, err
}

// cold reports whether an object is in an archive's class, and not known to be restored.
func cold(o types.Object) bool {
	return (o.StorageClass == types.ObjectStorageClassGlacier || o.StorageClass == types.ObjectStorageClassDeepArchive) &&
		aws.ToInt64(o.Size) > 0 && (o.RestoreStatus == nil || o.RestoreStatus.RestoreExpiryDate == nil)
}

func (b *bucket) List(ctx context.Context, prefix, after string, yield func(object.Info) bool) error {
	return b.list(ctx, &s3.ListObjectsV2Input{Prefix: &prefix}, after, yield)
}

// List lists many ranges of keys at once, but for Amazon's directory buckets, which cannot start at a key.
func (p patient) List(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	if p.bucket.directory() {
		return p.Store.List(ctx, prefix)
	}
	return remote.Spread(ctx, func(ctx context.Context, after string, limit int) ([]object.Info, error) {
		return remote.Call(ctx, p.Store, func() (page []object.Info, err error) {
			in := &s3.ListObjectsV2Input{Prefix: &prefix}
			if limit < remote.PageKeys {
				in.MaxKeys = new(int32(limit))
			}
			err = p.bucket.list(ctx, in, after, func(info object.Info) bool {
				page = append(page, info)
				return len(page) < limit
			})
			return page, err
		})
	})
}

func (b *bucket) directory() bool { return strings.HasSuffix(b.name, "--x-s3") }

// shallow is a bucket whose listings stop at the next slash.
type shallow struct{ *bucket }

func (b shallow) List(ctx context.Context, prefix, after string, yield func(object.Info) bool) error {
	return b.list(ctx, &s3.ListObjectsV2Input{Prefix: &prefix, Delimiter: new("/")}, after, func(info object.Info) bool {
		return info.Key == after || yield(info) // a folder comes again, for the keys in it
	})
}

func (b *bucket) list(ctx context.Context, in *s3.ListObjectsV2Input, after string, yield func(object.Info) bool) error {
	if after != "" {
		in.StartAfter = &after
	}
	for {
		page, err := b.page(ctx, in)
		if err != nil {
			return b.explain(*in.Prefix, err)
		}
		// Not every service can say what is restored, so only one with archives is asked.
		if in.OptionalObjectAttributes == nil && slices.ContainsFunc(page.Contents, cold) {
			fuller := *in
			fuller.OptionalObjectAttributes = []types.OptionalObjectAttributes{types.OptionalObjectAttributesRestoreStatus}
			if again, err := b.page(ctx, &fuller); err == nil {
				in, page = &fuller, again
			}
		}
		for _, o := range page.Contents {
			if !yield(object.Info{Key: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified), Version: version(o.ETag), Cold: cold(o)}) {
				return nil
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return nil
		}
		in.StartAfter, in.ContinuationToken = nil, page.NextContinuationToken
	}
}

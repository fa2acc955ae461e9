package awss3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

const (
	// markField is the metadata field that holds [object.Upload.Mark].
	markField     = "drover-upload"
	deletesAtOnce = 16
	deleteBatch   = 8 * deletesAtOnce

	// Publish looks for its object so often, which takes some 2.5 s.
	maxLooks = 7
)

func (b *bucket) encryption() (kind types.ServerSideEncryption, kmsKey *string) {
	o := &b.service.options
	if o.KMSKey != "" {
		kmsKey = &o.KMSKey
	}
	return types.ServerSideEncryption(o.Encryption), kmsKey
}

// digest returns the Content-MD5 of a body. Object Lock demands a checksum, and
// this is the one that all know but Amazon's directory buckets.
func (b *bucket) digest(data []byte) *string {
	if b.directory() {
		return nil
	}
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

// whyBroken returns a request's error or, if the connection broke, any reason
// that a short request finds: a server that refuses a long body may hang up
// before its answer is read.
func (b *bucket) whyBroken(ctx context.Context, c *s3.Client, key string, err error) error {
	if !errors.As(err, new(*smithyhttp.RequestSendError)) || errors.Is(err, remote.ErrStalled) {
		return err
	}
	_, reason := c.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &key, MaxKeys: new(int32(1))})
	if code(reason) == "" || code(reason) == accessDenied && !b.service.credentials.anonymous() { // which may concern only listing
		return err
	}
	return reason
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	_, err := b.put(ctx, key, data, "", false)
	return err
}

// put returns the object's version.
func (b *bucket) put(ctx context.Context, key string, data []byte, mark string, exclusive bool) (made string, err error) {
	encryption, kmsKey := b.encryption()
	var metadata map[string]string
	if mark != "" {
		metadata = map[string]string{markField: mark}
	}
	err = b.write(exclusive, func(c *s3.Client, ifNoneMatch *string) error {
		out, err := c.PutObject(ctx, &s3.PutObjectInput{
			Bucket: &b.name, Key: &key, Body: bytes.NewReader(data), ContentMD5: b.digest(data), Metadata: metadata,
			ServerSideEncryption: encryption, SSEKMSKeyId: kmsKey, IfNoneMatch: ifNoneMatch,
		})
		if err == nil {
			made = version(out.ETag)
		}
		return b.whyBroken(ctx, c, key, err)
	})
	if taken(err) {
		return "", fmt.Errorf("%s: %w", b.url(key), object.ErrExists)
	}
	return made, b.explain(key, err)
}

func (b *bucket) Begin(ctx context.Context, key string) (object.Upload, error) {
	mark := rand.Text()
	encryption, kmsKey := b.encryption()
	out, err := call(b, func(c *s3.Client) (*s3.CreateMultipartUploadOutput, error) {
		return c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
			Bucket: &b.name, Key: &key, Metadata: map[string]string{markField: mark}, ServerSideEncryption: encryption, SSEKMSKeyId: kmsKey,
		})
	})
	if err != nil {
		return object.Upload{}, b.explain(key, err)
	}
	if r := raw(out.ResultMetadata); r != nil && r.Header.Get("Server") == "cloudflare" {
		b.r2.Store(true)
	}
	return object.Upload{Key: key, ID: aws.ToString(out.UploadId), Mark: mark}, nil
}

func (b *bucket) EqualParts() bool { return b.r2.Load() }

func (b *bucket) Part(ctx context.Context, u object.Upload, data []byte) (string, error) {
	out, err := call(b, func(c *s3.Client) (*s3.UploadPartOutput, error) {
		out, err := c.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &b.name, Key: &u.Key, UploadId: &u.ID, PartNumber: aws.Int32(int32(len(u.ETags) + 1)), Body: bytes.NewReader(data), ContentMD5: b.digest(data),
		})
		return out, b.whyBroken(ctx, c, u.Key, err)
	})
	if err != nil {
		return "", b.explain(u.Key, err)
	}
	return aws.ToString(out.ETag), nil
}

func (b *bucket) Publish(ctx context.Context, u object.Upload) error {
	parts := make([]types.CompletedPart, len(u.ETags))
	for i := range parts {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: &u.ETags[i]}
	}
	err := b.write(u.Exclusive, func(c *s3.Client, ifNoneMatch *string) error {
		_, err := c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &b.name, Key: &u.Key, UploadId: &u.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}, IfNoneMatch: ifNoneMatch,
		})
		return err
	})
	// Only the object can say what became of an upload that is gone. And while
	// another request completes one, servers answer with success or missing parts.
	gone := code(err) == "NoSuchUpload"
	if err != nil && !gone && !taken(err) && code(err) != "InvalidPart" {
		return b.explain(u.Key, err)
	}
	look := func() error {
		info, headErr := b.Stat(ctx, u.Key)
		switch {
		case headErr == nil && info.Mark == u.Mark:
			return nil
		case headErr == nil && taken(err):
			return fmt.Errorf("%s: %w", b.url(u.Key), object.ErrExists)
		case headErr == nil || errors.Is(headErr, object.ErrNotFound):
			return fmt.Errorf("%s: %w", b.url(u.Key), object.ErrUploadGone)
		case err == nil && !errors.Is(headErr, object.ErrUnavailable):
			return nil // credentials that may write need not be allowed to read
		}
		return headErr
	}
	looks := 0
	return object.Repeat(ctx, look(), look, func(err error) bool {
		looks++
		return errors.Is(err, object.ErrUploadGone) && !gone && looks < maxLooks
	})
}

// taken reports whether an exclusive write has met another object.
func taken(err error) bool {
	return status(err) == http.StatusPreconditionFailed || code(err) == "ConditionalRequestConflict"
}

// write makes an object appear. It does without the condition of an exclusive
// write once the service has refused one.
func (b *bucket) write(exclusive bool, request func(c *s3.Client, ifNoneMatch *string) error) error {
	send := func(ifNoneMatch *string) error {
		_, err := call(b, func(c *s3.Client) (struct{}, error) { return struct{}{}, request(c, ifNoneMatch) })
		return err
	}
	if !exclusive || b.unconditional.Load() {
		return send(nil)
	}
	err := send(new("*"))
	if status(err) == http.StatusNotImplemented || status(err) == http.StatusBadRequest {
		err = send(nil)
		b.unconditional.Store(err == nil)
	}
	return err
}

func (b *bucket) Discard(ctx context.Context, u object.Upload) error {
	_, err := call(b, func(c *s3.Client) (*s3.AbortMultipartUploadOutput, error) {
		return c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &u.Key, UploadId: &u.ID})
	})
	if code(err) == "NoSuchUpload" {
		return nil
	}
	return b.explain(u.Key, err)
}

// Delete takes a request for each key: services disagree on the checksum that a
// batch must carry, and some have no batches.
func (b *bucket) Delete(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(deletesAtOnce)
	for _, key := range keys {
		group.Go(func() error {
			_, err := call(b, func(c *s3.Client) (*s3.DeleteObjectOutput, error) {
				return c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
			})
			if code(err) == "NoSuchKey" {
				return nil
			}
			return b.explain(key, err)
		})
	}
	return group.Wait()
}

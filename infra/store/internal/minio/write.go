package minio

import (
	"bytes"
	"context"
	"slices"
	"time"

	s3 "github.com/minio/minio-go/v7"

	"example.com/drover/blocks/object"
)

const (
	// bucketTrust is how long the bucket is taken to exist for presigned writes.
	// A store may come back with new, empty drives.
	bucketTrust = 10 * time.Second
	deleteBatch = 1000
)

// prepare makes the bucket for a client that cannot.
func (s *server) prepare(ctx context.Context) error {
	if time.Since(time.Unix(0, s.seen.Load())) < bucketTrust {
		return nil
	}
	exists, err := s.core.BucketExists(ctx, s.bucket)
	if err == nil && !exists {
		err = s.makeBucket(ctx)
	}
	if err == nil {
		s.seen.Store(time.Now().UnixNano())
	}
	return err
}

func (s *server) makeBucket(ctx context.Context) error {
	err := s.core.MakeBucket(ctx, s.bucket, s3.MakeBucketOptions{})
	if c := code(err); c == s3.BucketAlreadyOwnedByYou || c == s3.BucketAlreadyExists {
		return nil
	}
	return err
}

// write makes a request that needs the bucket.
func (s *server) write(ctx context.Context, key string, request func() error) error {
	err := request()
	// A server that refuses a long body may break the connection before its
	// answer is read. Then a short request finds the reason.
	if code(err) == s3.NoSuchBucket || broken(err) {
		s.seen.Store(0)
		if err = s.prepare(ctx); err == nil {
			err = request()
		}
	}
	return s.explain(key, err)
}

// Put takes one request. The server checks a CRC,
// which costs both sides far less than the signed SHA-256 of the defaults.
func (s *server) Put(ctx context.Context, key string, data []byte) error {
	opts := s3.PutObjectOptions{
		DisableContentSha256: true,
		UserMetadata:         map[string]string{s3.ChecksumCRC32C.Key(): s3.ChecksumCRC32C.ChecksumBytes(data).Encoded()},
	}
	return s.write(ctx, key, func() error {
		_, err := s.core.PutObject(ctx, s.bucket, key, bytes.NewReader(data), int64(len(data)), "", "", opts)
		return err
	})
}

func (s *server) Delete(ctx context.Context, keys []string) error {
	if err := s.remove(ctx, keys); code(err) != s3.NoSuchBucket {
		return s.explain(keys[0], err)
	}
	return nil
}

func (s *server) remove(ctx context.Context, keys []string) error {
	if s.short.Load() && s.purge(ctx, keys) == nil { // a locked bucket refuses
		return nil
	}
	objects := make([]s3.ObjectInfo, len(keys))
	for i, key := range keys {
		objects[i].Key = key
	}
	results, err := s.core.RemoveObjectsWithIter(ctx, s.bucket, slices.Values(objects), s3.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	for r := range results {
		if r.Err != nil && code(r.Err) != s3.NoSuchKey {
			return r.Err
		}
	}
	return ctx.Err()
}

func (s *server) EqualParts() bool { return false }

func (s *server) Begin(ctx context.Context, key string) (object.Upload, error) {
	u := object.Upload{Key: key}
	err := s.write(ctx, key, func() (err error) {
		u.ID, err = s.core.NewMultipartUpload(ctx, s.bucket, key, s3.PutObjectOptions{})
		return err
	})
	return u, err
}

func (s *server) Part(ctx context.Context, u object.Upload, data []byte) (string, error) {
	part, err := s.core.PutObjectPart(ctx, s.bucket, u.Key, u.ID, len(u.ETags)+1,
		bytes.NewReader(data), int64(len(data)), s3.PutObjectPartOptions{DisableContentSha256: true})
	return part.ETag, s.explain(u.Key, err)
}

func (s *server) Publish(ctx context.Context, u object.Upload) error {
	parts := make([]s3.CompletePart, len(u.ETags))
	for i, etag := range u.ETags {
		parts[i] = s3.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	_, err := s.core.CompleteMultipartUpload(ctx, s.bucket, u.Key, u.ID, parts, s3.PutObjectOptions{})
	return s.explain(u.Key, err)
}

func (s *server) Discard(ctx context.Context, u object.Upload) error {
	return s.explain(u.Key, s.core.AbortMultipartUpload(ctx, s.bucket, u.Key, u.ID))
}

package minio

import (
	"bytes"
	"context"
	"slices"
	"time"

	s3 "github.com/minio/minio-go/v7"

	"example.com/drover/blocks/object"
	"example.com/drover/infra/store/internal/remote"
)

const (
	// bucketTrust is how long the bucket is taken to exist for presigned writes.
	// A store may come back with new, empty drives.
	bucketTrust = 10 * time.Second
	deleteBatch = 1000
)

// prepare makes the bucket for a client that cannot.
func (s *Store) prepare(ctx context.Context) error {
	if time.Since(time.Unix(0, s.seen.Load())) < bucketTrust {
		return nil
	}
	return retry(ctx, func() error {
		exists, err := s.core.BucketExists(ctx, s.bucket)
		if err == nil && !exists {
			err = s.makeBucket(ctx)
		}
		if err == nil {
			s.seen.Store(time.Now().UnixNano())
		}
		return err
	})
}

func (s *Store) makeBucket(ctx context.Context) error {
	err := s.core.MakeBucket(ctx, s.bucket, s3.MakeBucketOptions{})
	if c := code(err); c == s3.BucketAlreadyOwnedByYou || c == s3.BucketAlreadyExists {
		return nil
	}
	return err
}

// write makes a request that needs the bucket.
func (s *Store) write(ctx context.Context, key string, request func() error) error {
	return s.explain(key, retry(ctx, func() error {
		err := request()
		// A server that refuses a long body may break the connection before its
		// answer is read. Then a short request finds the reason.
		if code(err) != s3.NoSuchBucket && !broken(err) {
			return err
		}
		s.seen.Store(0)
		if err := s.prepare(ctx); err != nil {
			return err
		}
		return request()
	}))
}

// Put implements [object.Store], in one request. The server checks a CRC,
// which costs both sides far less than the signed SHA-256 of the defaults.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	opts := s3.PutObjectOptions{
		DisableContentSha256: true,
		UserMetadata:         map[string]string{s3.ChecksumCRC32C.Key(): s3.ChecksumCRC32C.ChecksumBytes(data).Encoded()},
	}
	return s.write(ctx, key, func() error {
		_, err := s.core.PutObject(ctx, s.bucket, key, bytes.NewReader(data), int64(len(data)), "", "", opts)
		return err
	})
}

// Create implements [object.Store].
func (s *Store) Create(ctx context.Context, key string) (object.Writer, error) {
	return remote.Create(ctx, uploader{s}, key), nil
}

// Delete implements [object.Store].
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	for batch := range slices.Chunk(keys, deleteBatch) {
		if err := retry(ctx, func() error { return s.remove(ctx, batch) }); err != nil && code(err) != s3.NoSuchBucket {
			return s.explain(batch[0], err)
		}
	}
	return nil
}

func (s *Store) remove(ctx context.Context, keys []string) error {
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

// uploader is the store as a [remote.Uploader].
type uploader struct{ *Store }

func (s uploader) Begin(ctx context.Context, key string) (object.Upload, error) {
	u := object.Upload{Key: key}
	err := s.write(ctx, key, func() (err error) {
		u.ID, err = s.core.NewMultipartUpload(ctx, s.bucket, key, s3.PutObjectOptions{})
		return err
	})
	return u, err
}

func (s uploader) Part(ctx context.Context, u object.Upload, data []byte) (string, error) {
	var part s3.ObjectPart
	err := retry(ctx, func() (err error) {
		part, err = s.core.PutObjectPart(ctx, s.bucket, u.Key, u.ID, len(u.ETags)+1,
			bytes.NewReader(data), int64(len(data)), s3.PutObjectPartOptions{DisableContentSha256: true})
		return err
	})
	return part.ETag, s.explain(u.Key, err)
}

func (s uploader) Publish(ctx context.Context, u object.Upload) error {
	parts := make([]s3.CompletePart, len(u.ETags))
	for i, etag := range u.ETags {
		parts[i] = s3.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	return s.explain(u.Key, retry(ctx, func() error {
		_, err := s.core.CompleteMultipartUpload(ctx, s.bucket, u.Key, u.ID, parts, s3.PutObjectOptions{})
		return err
	}))
}

func (s uploader) Discard(ctx context.Context, u object.Upload) error {
	return s.explain(u.Key, s.core.AbortMultipartUpload(ctx, s.bucket, u.Key, u.ID))
}

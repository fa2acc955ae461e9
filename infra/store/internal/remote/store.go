package remote

import (
	"context"
	"io"
	"iter"
	"slices"

	"example.com/drover/blocks/object"
)

// A Server is an adapter. It repeats no request for an outage, but marks the error
// as one. Any of its calls may be made twice.
type Server interface {
	Uploader
	// Get names the version that it got, if a download that breaks off is to continue.
	Get(ctx context.Context, key string, r object.Range) (body io.ReadCloser, version string, err error)
	// List passes on the objects with a prefix whose keys follow after, until yield
	// returns false. Then it returns nil.
	List(ctx context.Context, prefix, after string, yield func(object.Info) bool) error
	Delete(ctx context.Context, keys []string) error
}

// A Store is an [object.Store] and an [Uploader] that repeats a server's requests.
type Store struct {
	Server Server
	// Retry is [object.Insist] or [object.Persist].
	Retry func(context.Context, func() error) error
	// Batch is how many keys are deleted, and tried again, together.
	Batch int
}

// Call makes a request with a store's retries.
func Call[T any](ctx context.Context, s *Store, request func() (T, error)) (out T, err error) {
	err = s.Retry(ctx, func() (err error) {
		out, err = request()
		return err
	})
	return out, err
}

// Get implements [object.Store].
func (s *Store) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	return download(ctx, s.Retry, r, func(r object.Range) (io.ReadCloser, string, error) { return s.Server.Get(ctx, key, r) })
}

// List implements [object.Store]. After a failure it goes on from the last key.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) {
		after, done := "", false
		for !done {
			tries := 0
			err := s.Retry(ctx, func() error {
				tries++
				done = true
				return s.Server.List(ctx, prefix, after, func(info object.Info) bool {
					if after = info.Key; !yield(info, nil) {
						return false
					}
					// A retry stops at its first key, so that a wait ends with its outage.
					done = tries == 1
					return done
				})
			})
			if err != nil {
				yield(object.Info{}, err)
				return
			}
		}
	}
}

// Delete implements [object.Store].
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	for batch := range slices.Chunk(keys, s.Batch) {
		if err := s.Retry(ctx, func() error { return s.Server.Delete(ctx, batch) }); err != nil {
			return err
		}
	}
	return nil
}

// Create implements [object.Store].
func (s *Store) Create(ctx context.Context, key string) (object.Writer, error) {
	return Create(ctx, s, key), nil
}

// Put implements [object.Store].
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	return s.Retry(ctx, func() error { return s.Server.Put(ctx, key, data) })
}

// Begin implements [Uploader].
func (s *Store) Begin(ctx context.Context, key string) (object.Upload, error) {
	return Call(ctx, s, func() (object.Upload, error) { return s.Server.Begin(ctx, key) })
}

// Part implements [Uploader].
func (s *Store) Part(ctx context.Context, u object.Upload, data []byte) (string, error) {
	return Call(ctx, s, func() (string, error) { return s.Server.Part(ctx, u, data) })
}

// Publish implements [Uploader].
func (s *Store) Publish(ctx context.Context, u object.Upload) error {
	return s.Retry(ctx, func() error { return s.Server.Publish(ctx, u) })
}

// Discard implements [Uploader].
func (s *Store) Discard(ctx context.Context, u object.Upload) error {
	return s.Retry(ctx, func() error { return s.Server.Discard(ctx, u) })
}

// EqualParts implements [Uploader].
func (s *Store) EqualParts() bool { return s.Server.EqualParts() }

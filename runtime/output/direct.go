package output

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"example.com/drover/blocks/object"
)

const (
	// smallObject is the largest file that is sent in one request. A task holds at
	// most one such being written, and as many bytes on their way.
	smallObject = 8 << 20
	// trustInvitation is how long an attempt goes by an invitation without looking again.
	trustInvitation = time.Second
)

// A directStager sends a per-file task's small files beside the work, many at once.
// It creates each in the output if it may, and otherwise stages it. See invite.go.
type directStager struct {
	place  *s3Place
	ctx    context.Context
	cancel context.CancelCauseFunc

	name  string
	data  []byte
	large *s3Stager // once the current file has outgrown data

	room    *semaphore.Weighted
	sending sync.WaitGroup
	kept    []*staged // as they stand once they are sent
	flushed bool

	mu      sync.Mutex
	looked  time.Time
	invited bool
}

// A sendError names its file, which is not the one being written when it shows.
type sendError struct{ error }

func (e sendError) Unwrap() error { return e.error }

func newDirectStager(ctx context.Context, p *s3Place) *directStager {
	s := &directStager{place: p, room: semaphore.NewWeighted(smallObject)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

func (s *directStager) create(name string) (io.Writer, error) {
	if s.name == "" {
		s.sending.Go(func() { s.mayWrite() }) // while the first file is made
	}
	s.name, s.data = name, nil
	return s, context.Cause(s.ctx)
}

func (s *directStager) Write(p []byte) (int, error) {
	if s.large == nil && len(s.data)+len(p) <= smallObject {
		s.data = append(s.data, p...)
		return len(p), nil
	}
	if s.large == nil {
		large, err := s.stage(s.name, s.data)
		if err != nil {
			return 0, err
		}
		s.large, s.data = large, nil
	}
	return s.large.upload.Write(p)
}

// stage opens an upload that begins with some bytes.
func (s *directStager) stage(name string, data []byte) (*s3Stager, error) {
	upload := &s3Stager{ctx: s.ctx, place: s.place}
	w, err := upload.create(name)
	if err == nil {
		_, err = w.Write(data)
	}
	if err != nil {
		upload.drop()
	}
	return upload, err
}

func (s *directStager) keep(f *staged) error {
	sent, data := new(*f), s.data
	if s.large != nil {
		defer s.drop()
		err := s.large.keep(sent)
		if err == nil {
			s.kept = append(s.kept, sent)
		}
		return err
	}
	weight := max(int64(len(data)), smallObject/objectsAtOnce)
	if s.room.Acquire(s.ctx, weight) != nil {
		return context.Cause(s.ctx)
	}
	s.kept, s.data = append(s.kept, sent), nil
	s.sending.Go(func() {
		defer s.room.Release(weight)
		if err := s.send(sent, data); err != nil {
			s.cancel(sendError{explain(s.place.at.Join(sent.Name), err)})
		}
	})
	return nil
}

func (s *directStager) send(f *staged, data []byte) error {
	if !f.Replace && s.mayWrite() {
		if done, err := s.put(f, data); done || err != nil {
			return err
		}
	}
	upload, err := s.stage(f.Name, data)
	if err != nil {
		return err
	}
	defer upload.drop()
	return upload.keep(f)
}

// put creates a file in the output, unless other bytes are there.
func (s *directStager) put(f *staged, data []byte) (done bool, err error) {
	p, sum := s.place, xxh3.Hash128(data).Bytes()
	key, mark := p.key(f.Name), p.mark(f.Name, sum)
	version, err := p.bucket.PutNew(s.ctx, key, data, mark)
	if errors.Is(err, object.ErrExists) { // another attempt may have written the same, or a repeated request
		var info object.Info
		info, err = p.bucket.Stat(s.ctx, key)
		if version = info.Version; info.Mark != mark && !errors.Is(err, object.ErrUnavailable) {
			return false, nil
		}
	}
	if err == nil {
		f.Written, f.Version, f.Sum = true, version, sum
	}
	return err == nil, err
}

// mayWrite goes by the wall clock, which does not stop while a machine is suspended.
func (s *directStager) mayWrite() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now().Round(0); now.Sub(s.looked).Abs() >= trustInvitation {
		s.looked, s.invited = now, s.place.access.Namespace.Renew(s.ctx, s.place.invitation()) == nil
	}
	return s.invited
}

func (s *directStager) drop() {
	if s.large != nil {
		s.large.drop()
	}
	s.large, s.data = nil, nil
}

func (s *directStager) flush(kept []staged) error {
	if s.sending.Wait(); s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	for i, f := range s.kept {
		kept[i] = *f
	}
	s.flushed = true
	return nil
}

// close discards the uploads that no flush has handed over. What has been written
// stays, since another attempt may count on it.
func (s *directStager) close() {
	s.cancel(nil)
	if s.sending.Wait(); s.flushed {
		return
	}
	files := make([]staged, len(s.kept))
	for i, f := range s.kept {
		files[i] = *f
	}
	ctx, cancel := cleanupContext(s.ctx)
	defer cancel()
	_ = s.place.discard(ctx, files) // or else the job's end does
}

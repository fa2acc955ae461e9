package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/drover/blocks/object"
)

const (
	// PartSize is the size of an upload's first parts. It doubles after each
	// quarter of the maxParts that S3 allows, so an object may have 292 GiB.
	PartSize    = object.PartBuffers / 2
	maxParts    = 10000
	firstBuffer = 32 << 10
	// equalPartSize allows as much on a server that wants parts of one size.
	equalPartSize = 4 * PartSize

	// discardTimeout bounds Abort, which is often called because the server is gone.
	discardTimeout = 5 * time.Second
)

var (
	buffers     = sync.Pool{New: func() any { return new([PartSize]byte) }}
	errFinished = errors.New("the object has been committed or aborted")
)

// Uploader is a server's side of a [Writer].
type Uploader interface {
	Put(ctx context.Context, key string, data []byte) error
	// Begin opens an upload.
	Begin(ctx context.Context, key string) (object.Upload, error)
	// Part sends the part that follows those of u, and returns its ETag.
	Part(ctx context.Context, u object.Upload, data []byte) (string, error)
	Publish(ctx context.Context, u object.Upload) error
	Discard(ctx context.Context, u object.Upload) error
	// EqualParts reports, after Begin, whether all parts but the last must have one size.
	EqualParts() bool
}

// A Writer streams an object in parts, filling one buffer while it sends another.
type Writer struct {
	ctx    context.Context
	cancel context.CancelFunc
	server Uploader
	staged bool

	upload           object.Upload // without the part being sent
	filling, sending []byte
	sent             chan sentPart // nil unless a part is being sent
	err              error
	finished         bool
}

type sentPart struct {
	etag string
	err  error
}

// Create returns a writer whose Commit publishes the object. One that fits a
// part costs a single request.
func Create(ctx context.Context, server Uploader, key string) *Writer {
	ctx, cancel := context.WithCancel(ctx)
	return &Writer{ctx: ctx, cancel: cancel, server: server, upload: object.Upload{Key: key}}
}

// Stage returns a writer whose Commit leaves the upload open.
func Stage(ctx context.Context, server Uploader, u object.Upload) *Writer {
	w := Create(ctx, server, u.Key)
	w.upload, w.staged = u, true
	return w
}

// Upload implements [object.Stager].
func (w *Writer) Upload() object.Upload { return w.upload }

func (w *Writer) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && w.err == nil {
		if len(w.filling) == cap(w.filling) {
			w.err = w.makeRoom()
			continue
		}
		n := min(len(p)-written, cap(w.filling)-len(w.filling))
		w.filling = append(w.filling, p[written:written+n]...)
		written += n
	}
	return written, w.err
}

// partSize returns the size of the part that follows some others.
func (w *Writer) partSize(before int) int {
	if w.server.EqualParts() {
		return equalPartSize
	}
	return PartSize << (before / (maxParts / 4))
}

// makeRoom sends a full buffer if it holds a part, and otherwise enlarges it.
func (w *Writer) makeRoom() error {
	switch {
	case w.filling == nil && w.sending == nil: // many small objects may be under way at once
		w.filling = make([]byte, 0, firstBuffer)
		return nil
	case cap(w.filling) < PartSize/16 && w.sending == nil:
		w.filling = append(make([]byte, 0, 4*cap(w.filling)), w.filling...)
		return nil
	case cap(w.filling) < PartSize:
		w.filling = append(buffers.Get().(*[PartSize]byte)[:0], w.filling...)
		return nil
	}
	if w.upload.ID == "" {
		u, err := w.server.Begin(w.ctx, w.upload.Key)
		if err != nil {
			return err
		}
		w.upload = u
	}
	if err := w.wait(); err != nil {
		return err
	}
	parts := len(w.upload.ETags)
	if size := w.partSize(parts); len(w.filling) < size {
		small := w.filling
		w.filling = append(make([]byte, 0, size), small...)
		recycle(small)
		return nil
	}
	if parts+1 >= maxParts {
		return fmt.Errorf("%s: an object cannot have more than %d parts", w.upload.Key, maxParts)
	}
	if err := w.send(); err != nil || object.Buffers(w.ctx) >= 2*int64(len(w.sending)) {
		return err
	}
	err := w.wait() // there is room for only this buffer
	w.filling, w.sending = w.sending[:0], nil
	return err
}

func recycle(buffer []byte) {
	if cap(buffer) == PartSize {
		buffers.Put((*[PartSize]byte)(buffer[:PartSize]))
	}
}

// send starts sending the buffer being filled, once the other is free.
func (w *Writer) send() error {
	if err := w.wait(); err != nil {
		return err
	}
	w.filling, w.sending = w.sending[:0], w.filling
	w.sent = make(chan sentPart, 1)
	go func(u object.Upload, data []byte, sent chan<- sentPart) {
		etag, err := w.server.Part(w.ctx, u, data)
		sent <- sentPart{etag, err}
	}(w.upload, w.sending, w.sent)
	return nil
}

func (w *Writer) wait() error {
	if w.sent == nil {
		return nil
	}
	part := <-w.sent
	w.sent = nil
	if part.err == nil {
		w.upload.ETags = append(w.upload.ETags, part.etag)
		w.upload.Size += int64(len(w.sending))
	}
	return part.err
}

// Commit implements [object.Writer]. If it fails it aborts.
func (w *Writer) Commit() error {
	err := w.err
	if err == nil {
		err = w.flush()
	}
	if err != nil {
		w.Abort()
		return err
	}
	w.finish()
	return nil
}

func (w *Writer) flush() error {
	if w.upload.ID == "" {
		return w.server.Put(w.ctx, w.upload.Key, w.filling)
	}
	if err := w.send(); err != nil {
		return err
	}
	if err := w.wait(); err != nil || w.staged {
		return err
	}
	return w.server.Publish(w.ctx, w.upload)
}

// Abort implements [object.Writer], even after the context has ended.
func (w *Writer) Abort() {
	if w.finished {
		return
	}
	w.finish()
	if w.upload.ID != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), discardTimeout)
		defer cancel()
		_ = w.server.Discard(ctx, w.upload) // what is left is invisible, and the server's to expire
	}
}

func (w *Writer) finish() {
	w.cancel()
	_ = w.wait()
	recycle(w.filling)
	recycle(w.sending)
	w.filling, w.sending, w.err, w.finished = nil, nil, errFinished, true
}

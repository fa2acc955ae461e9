package text

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
)

// Preload fetches at once what [Source.Lines] will first ask for to read a range, and keeps
// it until drop is called. With a length of 0 that is only the start of the file. A failure is left for Lines to meet.
func (s *Source) Preload(offset, length int64) (drop func()) {
	var head sync.WaitGroup
	if offset > 0 && !s.Plain {
		head.Go(func() { _, _ = s.head() })
	}
	from, open := max(offset-1, 0), s.Open
	var held atomic.Pointer[[]byte]
	if length > 0 {
		if data := make([]byte, min(offset+length+tailBytes, s.Size)-from); ReadAt(open, data, from) == nil {
			held.Store(&data)
		}
	}
	head.Wait()
	s.Open = func(offset, length int64) (io.ReadCloser, error) {
		data := held.Load()
		if data == nil || offset < from || offset+length > from+int64(len(*data)) {
			return open(offset, length)
		}
		return io.NopCloser(bytes.NewReader((*data)[offset-from:][:length])), nil
	}
	return func() { held.Store(nil) }
}

// ReadAt fills p through a source's Open.
func ReadAt(open func(offset, length int64) (io.ReadCloser, error), p []byte, offset int64) error {
	r, err := open(offset, int64(len(p)))
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // it was only read
	_, err = io.ReadFull(r, p)
	return err
}

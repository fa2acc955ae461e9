package shuffle

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

const pageBytes = 64 << 10

// A spool is the room that an input's stashes share: some memory, and then a scratch file.
type spool struct {
	memory atomic.Int64 // that is left
	dir    string       // without one, all stays in memory

	mu   sync.Mutex
	file *os.File
	size int64
}

// A page is in memory, or else at an offset of the spool's file.
type page struct {
	data   []byte
	offset int64
}

// keep takes a page, and returns the buffer unless it has kept that too.
func (s *spool) keep(data []byte) (_ page, spare []byte, err error) {
	if s.dir == "" || s.memory.Add(-int64(cap(data))) >= 0 {
		return page{data: data}, nil, nil
	}
	p, err := s.extend(len(data))
	if err == nil {
		_, err = s.file.WriteAt(data, p.offset)
	}
	if err != nil {
		err = fmt.Errorf("cannot spill to the scratch disk: %w", err)
	}
	return p, data[:0], err
}

func (s *spool) extend(n int) (p page, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "runs-"); err != nil {
			return p, err
		}
		_ = os.Remove(s.file.Name()) // or else it goes with the folder
	}
	p.offset, s.size = s.size, s.size+int64(n)
	return p, nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}

// A stash holds bytes that have been fetched before they are wanted. It is written, sealed, and then read.
type stash struct {
	spool  *spool
	expect int64 // about its final size
	size   int64
	pages  []page
	last   []byte // the page being written
}

func (s *stash) write(data []byte) (err error) {
	for len(data) > 0 && err == nil {
		if s.last == nil {
			s.last = make([]byte, 0, min(max(s.expect-s.size, int64(len(data))), pageBytes))
		}
		n := min(len(data), pageBytes-len(s.last))
		if s.last, data, s.size = append(s.last, data[:n]...), data[n:], s.size+int64(n); len(s.last) == pageBytes {
			err = s.endPage()
		}
	}
	return err
}

func (s *stash) endPage() (err error) {
	var p page
	p, s.last, err = s.spool.keep(s.last)
	s.pages = append(s.pages, p)
	return err
}

func (s *stash) seal() (err error) {
	if len(s.last) > 0 {
		err = s.endPage()
	}
	s.last = nil
	return err
}

// A stashReader reads a range of a stash.
type stashReader struct {
	stash   *stash
	at, end int64
}

func (r *stashReader) Read(p []byte) (n int, err error) {
	if r.at == r.end {
		return 0, io.EOF
	}
	within, page := r.at%pageBytes, r.stash.pages[r.at/pageBytes]
	p = p[:min(int64(len(p)), r.end-r.at, pageBytes-within)]
	if page.data != nil {
		n = copy(p, page.data[within:])
	} else if n, err = r.stash.spool.file.ReadAt(p, page.offset+within); err != nil {
		err = fmt.Errorf("cannot read from the scratch disk: %v", err) // never io.EOF
	}
	r.at += int64(n)
	return n, err
}

func (r *stashReader) Close() error { return nil }

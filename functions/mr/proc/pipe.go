package proc

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
)

// openPipes returns both ends of standard input, output and error.
func openPipes() (ours, theirs []*os.File, err error) {
	for fd := range 3 {
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(ours)
			closeAll(theirs)
			return nil, nil, err
		}
		if fd != syscall.Stderr {
			enlarge(r)
		}
		if fd == syscall.Stdin {
			r, w = w, r
		}
		ours, theirs = append(ours, r), append(theirs, w)
	}
	return ours, theirs, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing to flush
	}
}

// An outlet reads a child's pipe. Past the file's deadline it still delivers
// what is in the pipe, and then ends instead of waiting for more.
type outlet struct {
	file      *os.File
	abandoned atomic.Bool
}

func (o *outlet) Read(p []byte) (int, error) {
	n, err := o.file.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	if closed := control(o.file, func(fd int) { n, err = syscall.Read(fd, p) }); closed != nil {
		return 0, closed
	}
	switch {
	case n > 0:
		return n, nil
	case errors.Is(err, syscall.EAGAIN):
		o.abandoned.Store(true)
	case err != nil:
		return 0, err
	}
	return 0, io.EOF
}

// control lends a file's descriptor without making it blocking.
func control(f *os.File, fn func(fd int)) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Control(func(fd uintptr) { fn(int(fd)) })
}

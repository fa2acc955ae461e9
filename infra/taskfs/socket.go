package taskfs

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/tree"
)

// socketVariable names the socket in a task's environment.
const socketVariable = "DROVER_TASK_SOCKET"

// Each connection carries one request, and then replies until one is Last.
type request struct {
	Verb, Path     string
	Offset, Length int64
}

type reply struct {
	Data    []byte
	Entries []Entry
	Last    bool
	Error   string
}

const maxRequest = 64 << 10

// serve answers requests until ctx ends, and closes the listener.
func serve(ctx context.Context, listener net.Listener, files Files, progress io.Writer) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var answering sync.WaitGroup
	defer answering.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			_ = listener.Close() // so that clients fail instead of waiting
			return
		}
		answering.Go(func() {
			defer func() { _ = conn.Close() }()
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			answer(ctx, conn, files, progress)
		})
	}
}

func answer(ctx context.Context, conn net.Conn, files Files, progress io.Writer) {
	var r request
	out, last := gob.NewEncoder(conn), reply{Last: true}
	err := gob.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r)
	switch {
	case err != nil:
	case dfs.IsInternal(tree.FixedPart(r.Path)):
		err = fmt.Errorf("%s: a task may not read the trash or what was uploaded for jobs", r.Path)
	case r.Verb == "glob":
		last.Entries, err = files.Glob(ctx, r.Path)
	case r.Verb == "list":
		last.Entries, err = files.List(ctx, r.Path)
	case r.Verb == "copy":
		err = files.Copy(ctx, dataWriter{out, progress}, r.Path, r.Offset, r.Length)
	default:
		err = fmt.Errorf("unknown request %q", r.Verb)
	}
	if err != nil {
		last.Error = err.Error()
	}
	_ = out.Encode(last) // only a lost client fails this
}

type dataWriter struct {
	out      *gob.Encoder
	progress io.Writer
}

func (w dataWriter) Write(p []byte) (int, error) {
	_, _ = w.progress.Write(nil)
	return len(p), w.out.Encode(reply{Data: p})
}

// InTask returns the worker's files if this process belongs to a task, or nil.
func InTask() Files {
	if path := os.Getenv(socketVariable); path != "" {
		return socket(path)
	}
	return nil
}

type socket string

func (s socket) Glob(ctx context.Context, pattern string) ([]Entry, error) {
	return s.call(ctx, request{Verb: "glob", Path: pattern}, io.Discard)
}

func (s socket) List(ctx context.Context, dir string) ([]Entry, error) {
	return s.call(ctx, request{Verb: "list", Path: dir}, io.Discard)
}

func (s socket) Copy(ctx context.Context, w io.Writer, file string, offset, length int64) error {
	_, err := s.call(ctx, request{"copy", file, offset, length}, w)
	return err
}

func (s socket) call(ctx context.Context, r request, w io.Writer) ([]Entry, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(s))
	if err != nil {
		return nil, fmt.Errorf("reaching the task's worker: %w", err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err = gob.NewEncoder(conn).Encode(r)
	var next reply
	for in := gob.NewDecoder(bufio.NewReader(conn)); err == nil && !next.Last; {
		next = reply{Data: next.Data[:0]}
		if err = in.Decode(&next); err != nil {
			return nil, fmt.Errorf("the task's worker stopped answering: %w", err)
		}
		_, err = w.Write(next.Data)
	}
	if err == nil && next.Error != "" {
		err = errors.New(next.Error)
	}
	return next.Entries, err
}

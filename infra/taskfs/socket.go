// Package taskfs lets the commands of a Hadoop Streaming job read dfs:// with
// "hadoop fs". They hold no credentials: the worker reads for them, over a unix
// socket that lasts as long as their attempt.
package taskfs

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/tree"
)

// Files is dfs:// as Hadoop's commands see it.
type Files interface {
	files.BlockStore
	// BlockSize is that of new files.
	BlockSize(ctx context.Context) (int64, error)
}

// Direct returns the files of a client.
func Direct(c *dfs.Client) Files { return direct{c} }

type direct struct{ *dfs.Client }

func (d direct) BlockSize(context.Context) (int64, error) { return d.Stores().Config().BlockSize, nil }

// socketVariable names the socket in a task's environment.
const socketVariable = "DROVER_TASK_SOCKET"

// Each connection carries one request, and then replies until one is Last.
type request struct {
	Verb, Path     string
	Offset, Length int64
	Sum            blocks.Sum // that the file must still have
}

type reply struct {
	Data      []byte
	Entries   []byte // in CBOR
	BlockSize int64
	Last      bool
	Error     string
}

const maxRequest = 64 << 10

// serve answers requests until ctx ends, and closes the listener.
func serve(ctx context.Context, listener net.Listener, from Files, progress io.Writer) {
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
			answer(ctx, conn, from, progress)
		})
	}
}

func answer(ctx context.Context, conn net.Conn, from Files, progress io.Writer) {
	var r request
	out, last := gob.NewEncoder(conn), reply{Last: true}
	err := gob.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r)
	at := files.Location{Kind: files.DFS, Path: tree.Clean(r.Path)}
	switch view := (&files.System{DFS: from}).View(); {
	case err != nil:
	case at.IsInternal():
		err = fmt.Errorf("%s: a task may not read the trash or what was uploaded for jobs", r.Path)
	case r.Verb == "block size":
		last.BlockSize, err = from.BlockSize(ctx)
	case r.Verb == "stat", r.Verb == "list":
		last.Entries, err = entries(ctx, view, at, r.Verb == "list")
	case r.Verb == "copy":
		f, kind, statErr := view.Stat(ctx, at)
		if err = statErr; err == nil && (kind != files.Regular || f.Blocks.Sum != r.Sum) {
			err = fmt.Errorf("%v was replaced or removed while it was read", at)
		} else if err == nil {
			err = view.CopyRange(ctx, dataWriter{out, progress}, f, r.Offset, r.Length)
		}
	default:
		err = fmt.Errorf("unknown request %q", r.Verb)
	}
	if err != nil {
		last.Error = err.Error()
	}
	_ = out.Encode(last) // only a lost client fails this
}

// entries encodes what is at a location, or in it, without the names of blocks or stores.
func entries(ctx context.Context, view *files.View, at files.Location, within bool) ([]byte, error) {
	var all []tree.Entry
	add := func(f files.File) error {
		e := *f.Entry
		if e.File.Extents = slices.Clone(e.File.Extents); f.Folder {
			e.Folder = &tree.Link{Files: e.Files(), Bytes: e.Size()}
		}
		for i, x := range e.File.Extents {
			e.File.Extents[i].Block = &blocks.Block{Size: x.Block.Size}
		}
		if !f.At.IsInternal() {
			all = append(all, e)
		}
		return nil
	}
	f, kind, err := view.Stat(ctx, at)
	if kind != files.Missing && within {
		err = view.Walk(ctx, at, files.Visitor{File: add, Folder: add, Shallow: true})
	} else if kind != files.Missing {
		err = add(f)
	}
	slices.SortFunc(all, func(a, b tree.Entry) int { return strings.Compare(a.Path, b.Path) })
	return blocks.Marshal(all), err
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

// A socket is a [tree.Guide], which sees dfs:// as it is at each call.
type socket string

func (s socket) Snapshot(context.Context) (tree.Snapshot, error) {
	return tree.Snapshot{Forest: tree.Guided(s)}, nil
}

func (s socket) BlockSize(ctx context.Context) (int64, error) {
	last, err := s.call(ctx, request{Verb: "block size"}, io.Discard)
	return last.BlockSize, err
}

func (s socket) entries(ctx context.Context, verb, path string) (all []tree.Entry, err error) {
	last, err := s.call(ctx, request{Verb: verb, Path: path}, io.Discard)
	if err == nil {
		err = blocks.Unmarshal(last.Entries, &all)
	}
	return all, err
}

func (s socket) Stat(ctx context.Context, _ tree.Entry, path string) (tree.Entry, error) {
	all, err := s.entries(ctx, "stat", path)
	if len(all) == 0 {
		return tree.Entry{}, cmp.Or(err, tree.NotFound(path))
	}
	return all[0], err
}

func (s socket) List(ctx context.Context, dir tree.Entry, after string) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		all, err := s.entries(ctx, "list", dir.Path)
		if err != nil {
			yield(tree.Entry{}, err)
			return
		}
		for _, e := range all {
			if e.Name() > after && !yield(e, nil) {
				return
			}
		}
	}
}

func (s socket) OpenFile(ctx context.Context, f files.File, offset, length int64) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		_, err := s.call(ctx, request{"copy", f.At.Path, offset, length, f.Blocks.Sum}, w)
		_ = w.CloseWithError(err)
	}()
	return r
}

// call writes the data of the replies to w, and returns the last.
func (s socket) call(ctx context.Context, r request, w io.Writer) (next reply, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(s))
	if err != nil {
		return next, fmt.Errorf("reaching the task's worker: %w", object.Opaque(err)) // a missing socket is no missing file
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err = gob.NewEncoder(conn).Encode(r)
	for in := gob.NewDecoder(bufio.NewReader(conn)); err == nil && !next.Last; {
		next = reply{Data: next.Data[:0]}
		if err = in.Decode(&next); err != nil {
			return next, fmt.Errorf("the task's worker stopped answering: %w", err)
		}
		_, err = w.Write(next.Data)
	}
	if err == nil && next.Error != "" {
		err = errors.New(next.Error)
	}
	return next, err
}

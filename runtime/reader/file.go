package reader

import (
	"io"
	"sync"

	"example.com/drover/blocks/files"

	"example.com/drover/blocks"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/scratch"
	"example.com/drover/runtime/internal/text"
	"example.com/drover/runtime/internal/versioned"
)

// A visit is what the function has done with a piece that it has taken.
type visit struct {
	index  int // in the split
	source *text.Source
	lines  bool  // it has asked for some
	random int64 // bytes that it has read at random

	stocked *remoteFile
	local   *files.Handle // once it has read a local file at random
}

// maxHandles bounds the files that a task keeps open. It opens others for each read.
const maxHandles = 64

// bytesRead returns the counter input_bytes. A piece counts with its length, unless
// it is read only at random, or more than that.
func (r *Reader) bytesRead() (n int64) {
	for _, v := range r.taken {
		if v.lines || r.Digest || v.random == 0 && !r.Binary {
			n += max(r.Pieces[v.index].Length, v.random)
		} else {
			n += v.random
		}
	}
	return n
}

// ReadFileAt implements executor.Input.
func (r *Reader) ReadFileAt(piece int, p []byte, offset int64) (n int, err error) {
	v := r.visit(piece)
	if v == nil {
		return 0, errNoPiece
	}
	if err := r.check(); err != nil {
		return 0, err
	}
	if length := min(int64(len(p)), v.source.Size-offset); length > 0 {
		if n, err = r.readAt(v, p[:length], offset); err != nil {
			return n, r.fail(err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if v.random += int64(n); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *Reader) readAt(v *visit, p []byte, offset int64) (int, error) {
	progress := scratch.Progress(r.Progress)
	if h, err := r.handle(v); err != nil {
		return 0, err
	} else if h != nil {
		_, _ = progress.Write(p)
		return h.ReadAt(p, offset)
	}
	r.mu.Lock()
	stocked, n := v.stocked, 0
	r.mu.Unlock()
	if stocked != nil {
		n = stocked.read(r.ctx, p, offset)
		if _, _ = progress.Write(p[:n]); n == len(p) {
			return n, nil
		}
	}
	body, err := v.source.Open(offset+int64(n), int64(len(p)-n))
	if err != nil {
		return n, err
	}
	defer func() { _ = body.Close() }()
	more, err := io.ReadFull(io.TeeReader(body, progress), p[n:])
	return n + more, err
}

// handle returns a piece's local file, open, or nil.
func (r *Reader) handle(v *visit) (h *files.Handle, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := &r.Pieces[v.index].File; v.local == nil && f.At.Kind == files.Local && r.upstream == nil && len(r.handles) < maxHandles {
		if v.local, err = r.Access.OpenRandom(r.ctx, *f); err == nil {
			r.handles = append(r.handles, v.local)
		}
	}
	return v.local, err
}

// source returns the file of a piece, at no cost. Its Open may be called at once.
func (r *Reader) source(p input.Piece) *text.Source {
	if r.upstream != nil {
		return r.upstream
	}
	how := r.Task.Stage.Text
	how.KeepCR = how.KeepCR || p.File.Format.Separator() != 0 // there it is part of a cell
	s := text.File(r.ctx, &r.Access.System, p.File, how)
	if !p.Blocks.IsZero() {
		s.Open = r.beyondExtents(p)
	}
	if !r.Binary && r.remote(p) {
		s.Open = r.Pages.through(r.ctx, p, s.Open)
	}
	return s
}

// beyondExtents opens the file of a piece that carries only the extents near it.
func (r *Reader) beyondExtents(p input.Piece) opener {
	whole := sync.OnceValues(func() (*blocks.File, error) { return versioned.Load[*blocks.File](r.ctx, r.Access, p.Blocks) })
	return func(offset, length int64) (_ io.ReadCloser, err error) {
		f := p.File
		if !covers(f.Blocks, offset, length) {
			if f.Blocks, err = whole(); err != nil {
				return nil, err
			}
		}
		return r.Access.Open(r.ctx, f, offset, length)
	}
}

func covers(f *blocks.File, offset, length int64) bool {
	at := offset
	for _, e := range f.Slice(offset, length).Extents {
		if e.At <= at {
			at = e.At + e.Length
		}
	}
	return at >= offset+length
}

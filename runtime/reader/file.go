package reader

import (
	"io"
	"sync"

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
}

// bytesRead returns the counter input_bytes. A piece counts with its length, unless
// it is read only at random, or more than that.
func (r *Reader) bytesRead() (n int64) {
	for _, v := range r.taken {
		if v.lines || v.random == 0 && !r.Binary {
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
		body, err := v.source.Open(offset, length)
		if err != nil {
			return 0, r.fail(err)
		}
		defer func() { _ = body.Close() }()
		if n, err = io.ReadFull(io.TeeReader(body, scratch.Progress(r.Progress)), p[:length]); err != nil {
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

// source returns the file of a piece, at no cost. Its Open may be called at once.
func (r *Reader) source(p input.Piece) *text.Source {
	if r.upstream != nil {
		return r.upstream
	}
	how := r.Task.Stage.Text
	how.KeepCR = how.KeepCR || p.File.Format.Separator() != 0 // there it is part of a cell
	s := text.File(r.ctx, r.Access, p.File, how)
	if p.Blocks.IsZero() {
		return s
	}
	whole := sync.OnceValues(func() (*blocks.File, error) { return versioned.Load[*blocks.File](r.ctx, r.Access, p.Blocks) })
	s.Open = func(offset, length int64) (_ io.ReadCloser, err error) {
		f := p.File
		if !covers(f.Blocks, offset, length) {
			if f.Blocks, err = whole(); err != nil {
				return nil, err
			}
		}
		return r.Access.Open(r.ctx, f, offset, length)
	}
	return s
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

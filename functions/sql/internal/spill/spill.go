// Package spill lets operators count their memory, and keep rows on disk when it runs out.
package spill

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"

	"example.com/drover/functions/sql/internal/flow"
	"example.com/drover/functions/table/column"
)

// floor is what an operator may hold even if its task has nothing left, so that it makes progress.
const floor = 256 << 10

// Memory is what one operator has reserved.
type Memory struct {
	Task     flow.Task
	reserved int64
}

// Hold changes the reservation to so many bytes in all. If that is refused, it
// stays as it was, and the operator must spill.
func (m *Memory) Hold(bytes int64) bool {
	wanted := bytes + bytes/2 // garbage takes its time to be collected
	if more := wanted - m.reserved; more < 0 {
		m.Task.Release(-more)
	} else if more > 0 && !m.Task.Reserve(more) {
		return bytes <= floor
	}
	m.reserved = wanted
	return true
}

// A File keeps batches in a task's temporary folder. It has no name there, so
// its space is freed when it is closed, or collected after a failure.
type File struct {
	Rows, Bytes int64

	task   flow.Task
	types  []column.Type
	file   *os.File
	buffer []byte
}

// NewFile returns an empty file for rows of some types, which costs nothing until it is written.
func NewFile(task flow.Task, types []column.Type) *File { return &File{task: task, types: types} }

const headSize = 8

// Write appends a batch of any length, with one write to the disk.
func (f *File) Write(b *column.Batch) error {
	if b.Len == 0 {
		return nil
	}
	if f.file == nil {
		dir, err := f.task.TempDir()
		if err != nil {
			return err
		}
		if f.file, err = os.CreateTemp(dir, "rows"); err != nil {
			return err
		}
		if err := os.Remove(f.file.Name()); err != nil {
			return err
		}
	}
	f.buffer = column.Encode(append(f.buffer[:0], make([]byte, headSize)...), b)
	binary.LittleEndian.PutUint64(f.buffer, uint64(len(f.buffer)-headSize))
	f.Rows, f.Bytes = f.Rows+int64(b.Len), f.Bytes+int64(len(f.buffer))
	_, err := f.file.Write(f.buffer)
	return err
}

// Close frees the file's space.
func (f *File) Close() {
	if f.file != nil {
		f.file.Close()
	}
	*f = File{task: f.task, types: f.types}
}

// A Reader reads a file's batches. Several may read one file at once.
type Reader struct {
	task    flow.Task
	in      *bufio.Reader
	decoder *column.Decoder
	buffer  []byte
}

// Read returns a reader of the batches written so far, from the one that was
// written when Bytes had the value from.
func (f *File) Read(from int64) *Reader {
	f.buffer = nil
	return &Reader{task: f.task, in: bufio.NewReader(io.NewSectionReader(f.file, from, f.Bytes-from)), decoder: column.NewDecoder(f.types)}
}

// Next returns the next batch, valid until the following call, or nil at the end.
func (r *Reader) Next() (*column.Batch, error) {
	var head [headSize]byte
	if _, err := io.ReadFull(r.in, head[:]); err == io.EOF {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r.buffer = column.Resize(r.buffer, int(binary.LittleEndian.Uint64(head[:])))
	if _, err := io.ReadFull(r.in, r.buffer); err != nil {
		return nil, err
	}
	return r.decoder.Decode(r.buffer), r.task.Context().Err()
}

// Each is the file as a [flow.Source].
func (f *File) Each(fn func(*column.Batch) error) error {
	for r := f.Read(0); ; {
		b, err := r.Next()
		if b == nil || err != nil {
			return err
		}
		if err := b.Each(fn); err != nil {
			return err
		}
	}
}

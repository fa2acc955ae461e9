package shuffle

import (
	"context"
	"encoding/binary"
	"io"
	"math"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/task"
)

// A partition of a merged run holds what each of the runs had there, in their order, as chunks:
//
//	chunk = uint16(the run's place among them) uint16(length - 1) data
const chunkHeaderBytes = 4

// Join writes runs of a job as one merged run. It reads each once, from start to end.
func Join(ctx context.Context, a *files.Access, job string, m *task.Merge, w *Writer, progress func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	const ended = math.MaxInt
	advance := func(f *frames) error {
		err := f.next()
		if err == io.EOF {
			f.partition, err = ended, nil
		}
		return err
	}
	var opening errgroup.Group
	all := make([]*frames, len(m.Runs))
	for i := range all {
		r := run{&m.Runs[i].Run, a, task.ID{Job: job, Stage: m.Stage, Index: m.Runs[i].Task}}
		all[i] = r.frames(ctx, 0, r.end())
		defer func() { _ = all[i].Close() }()
		opening.Go(func() error {
			if err := r.check(ctx); err != nil {
				return err
			}
			return advance(all[i])
		})
	}
	err := opening.Wait()
	var header [chunkHeaderBytes]byte
	for partition, next := 0, ended; err == nil && partition != ended; partition, next = next, ended {
		for i, f := range all {
			for err == nil && f.partition == partition {
				binary.LittleEndian.PutUint32(header[:], uint32(i)|uint32(len(f.data)-1)<<16)
				if err = w.Write(partition, header[:]); err == nil {
					err = w.Write(partition, f.data)
				}
				if progress(); err == nil {
					err = advance(f)
				}
			}
			next = min(next, f.partition)
		}
	}
	return err
}

// An unjoiner takes the data of a merged run's frames apart.
type unjoiner struct {
	header []byte // so far
	member int
	left   int // of the chunk
}

// split passes on the bytes of each run.
func (u *unjoiner) split(data []byte, take func(member int, data []byte) error) error {
	for len(data) > 0 {
		if u.left == 0 {
			n := min(chunkHeaderBytes-len(u.header), len(data))
			if u.header, data = append(u.header, data[:n]...), data[n:]; len(u.header) == chunkHeaderBytes {
				word := binary.LittleEndian.Uint32(u.header)
				u.header, u.member, u.left = u.header[:0], int(word&0xffff), int(word>>16)+1
			}
			continue
		}
		n := min(u.left, len(data))
		if err := take(u.member, data[:n]); err != nil {
			return err
		}
		data, u.left = data[n:], u.left-n
	}
	return nil
}

package worker

import (
	"cmp"
	"context"
	"io"
	"maps"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/blocks/object"
	"example.com/drover/runtime/task"
)

// A memo follows what a task writes to its part.
type memo struct {
	sum  xxh3.Hasher
	size int64
	data []byte // all of it, while that is small
}

func (m *memo) add(p []byte, inline int) {
	_, _ = m.sum.Write(p)
	if m.size += int64(len(p)); m.size <= int64(inline) {
		m.data = append(m.data, p...)
	} else {
		m.data = nil
	}
}

// remember returns what the cache is to know of the task's part, or nil if it does.
func (h *host) remember(report *task.Report) *task.Part {
	t := h.attempt.task
	part := &task.Part{Data: h.memo.data, Size: h.memo.size, Sum: h.memo.sum.Sum128().Bytes(), Counters: maps.Clone(report.Counters)}
	if int64(len(part.Data)) < part.Size {
		part.Location, part.Packed = h.staging.Current().String(), t.Stage.Output.Compression != ""
	}
	if report.Reused && (t.Earlier.Location == "" || t.Earlier.Location == part.Location) {
		return nil
	}
	return part
}

// reuse writes the part of an equal task again, and reports whether that was whole.
// If not, it leaves the output as it found it.
func (h *host) reuse(earlier *task.Part) bool {
	if earlier == nil {
		return false
	}
	// The input is the other way to the same bytes, so the copy's store is not waited for.
	err := copyPart(object.WithPatience(h.attempt.ctx, object.Patience{}), h.runner.access, partWriter{h}, earlier)
	if err == nil && h.memo.sum.Sum128().Bytes() == earlier.Sum {
		return true
	}
	if h.part {
		h.staging.Drop()
	}
	h.part, h.written, h.memo = false, 0, memo{}
	return false
}

type partWriter struct{ *host }

func (w partWriter) Write(p []byte) (int, error) { return len(p), w.WriteOutput(p) }

// copyPart writes what is now where a part was, unchecked.
func copyPart(ctx context.Context, a *files.Access, w io.Writer, part *task.Part) error {
	if part.Location == "" {
		_, err := w.Write(part.Data)
		return err
	}
	at, err := files.Parse(part.Location)
	if err != nil {
		return err
	}
	f, kind, err := a.View().Stat(ctx, at)
	if err != nil || kind != files.Regular || !part.Packed && f.Size != part.Size {
		return cmp.Or(err, files.ErrChanged)
	}
	body, err := a.Open(ctx, f, 0, f.Size)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	content := io.Reader(body)
	if part.Packed {
		unpacked, err := packing.Open(f.Name, body)
		if err != nil {
			return err
		}
		defer unpacked.Close()
		content = unpacked
	}
	_, err = io.CopyBuffer(w, io.LimitReader(content, part.Size), make([]byte, 256<<10))
	return err
}

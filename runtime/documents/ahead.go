package documents

import (
	"bytes"
	"context"
	"io"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/input"
)

// A task reads so many files ahead, while they have no more than so many bytes.
const filesAhead, bytesAhead = 64, 8 << 20

// A readAhead fetches the small remote files of a split's documents before their turn.
// It is for one goroutine.
type readAhead struct {
	ctx    context.Context
	cancel context.CancelFunc
	access *files.Access

	waiting []input.Document // none of whose files have been begun
	number  int              // of the first of those
	begun   []*fetch
	held    int64
	limit   int64
}

type fetch struct {
	document int
	at       files.Location
	size     int64
	done     chan struct{}
	data     bytes.Buffer
	err      error
}

func newReadAhead(ctx context.Context, access *files.Access, documents []input.Document) *readAhead {
	r := &readAhead{access: access, waiting: documents, limit: bytesAhead}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// reach forgets the files of the documents before one, and begins on further ones.
func (r *readAhead) reach(document int) {
	for len(r.begun) > 0 && r.begun[0].document < document {
		r.held -= r.begun[0].size
		r.begun[0], r.begun = nil, r.begun[1:]
	}
	for ; len(r.waiting) > 0 && len(r.begun) < filesAhead && r.held < r.limit/2; r.waiting, r.number = r.waiting[1:], r.number+1 {
		if d := &r.waiting[0]; r.number >= document && d.Reason == "" {
			for _, f := range d.Files {
				r.begin(f)
			}
			if d.Unlisted != nil && d.Unlisted.At.Kind == files.S3 {
				r.begin(*d.Unlisted)
			}
		}
	}
}

func (r *readAhead) begin(f files.File) {
	if f.At.Kind == files.Local || r.held+f.Size > r.limit || len(r.begun) == 2*filesAhead {
		return
	}
	next := &fetch{document: r.number, at: f.At, size: f.Size, done: make(chan struct{})}
	r.begun, r.held = append(r.begun, next), r.held+f.Size
	go func() {
		defer close(next.done)
		body, err := r.access.Open(r.ctx, f, 0, f.Size)
		if next.err = err; err == nil {
			next.data.Grow(int(f.Size) + bytes.MinRead)
			_, next.err = next.data.ReadFrom(body)
			_ = body.Close() // it was only read
		}
	}()
}

// PrefetchDocuments begins to read the first documents' files, within some bytes, and
// waits for the first of them. Call it before NextDocument.
func (c *Converter) PrefetchDocuments(limit int64) {
	r := c.ahead
	r.limit = min(limit, bytesAhead)
	r.reach(0)
	if r.limit = bytesAhead; len(r.begun) > 0 {
		<-r.begun[0].done
	}
}

// copy is [files.System.Copy] for a file of a document.
func (r *readAhead) copy(document int, w io.Writer, f files.File) error {
	r.reach(document)
	for _, fetched := range r.begun {
		if fetched.at != f.At {
			continue
		}
		if <-fetched.done; fetched.err != nil {
			return fetched.err
		}
		_, err := w.Write(fetched.data.Bytes())
		return err
	}
	return r.access.Copy(r.ctx, w, f)
}

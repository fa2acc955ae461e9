package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/client"
)

// Entries answers a look-up, or is one page of a folder.
type Entries struct {
	Entries []byte `json:"entries" doc:"A CBOR array of entries, each as in a commit record."`
	More    bool   `json:"more,omitempty"`
}

// A reader is the backend of the read-only token, and a [dfs.Guide]: the server
// wants the path of everything that it gives this token.
type reader struct{ *backend }

func seen(pass, path string) url.Values { return url.Values{"pass": {pass}, "path": {path}} }

func (r reader) entries(ctx context.Context, route string, query url.Values) (page []tree.Entry, more bool, err error) {
	var answer Entries
	if err := r.call(ctx, client.Request{Path: route, Query: query}, &answer); err != nil {
		return nil, false, err
	}
	if err = blocks.Unmarshal(answer.Entries, &page); err == nil && len(page) == 0 && (answer.More || route == "/entry") {
		err = errors.New("the server's answer has no entry")
	}
	for i := range page {
		page[i].Pass = query.Get("pass")
	}
	return page, answer.More, err
}

func (r reader) Stat(ctx context.Context, root tree.Entry, p string) (tree.Entry, error) {
	page, _, err := r.entries(ctx, "/entry", seen(root.Pass, p))
	if err != nil {
		return tree.Entry{}, err
	}
	return page[0], nil
}

func (r reader) List(ctx context.Context, dir tree.Entry, after string) iter.Seq2[tree.Entry, error] {
	return func(yield func(tree.Entry, error) bool) {
		query := seen(dir.Pass, dir.Path)
		query.Set("after", after)
		for {
			page, more, err := r.entries(ctx, "/entries", query)
			if err != nil {
				yield(tree.Entry{}, err)
				return
			}
			for _, e := range page {
				if !yield(e, nil) {
					return
				}
			}
			if !more {
				return
			}
			query.Set("after", page[len(page)-1].Name())
		}
	}
}

// fileKey holds, in a context, the file whose blocks are being read.
type fileKey struct{}

// Open reads a packed file through the server, and others from the stores.
func (r reader) Open(ctx context.Context, e tree.Entry, offset, length int64) io.ReadCloser {
	if length < 0 || length > e.File.Size-offset {
		length = e.File.Size - offset
	}
	if length <= 0 || !slices.ContainsFunc(e.File.Extents, blocks.Extent.Packed) {
		return r.stores.Open(context.WithValue(ctx, fileKey{}, e), tree.URL(e.Path), e.File, offset, length)
	}
	resp, err := r.api.Do(ctx, client.Request{Path: Prefix + "/content", Query: seen(e.Pass, e.Path), Header: http.Header{
		"Range": {fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)}, "If-Match": {`"` + e.File.Sum.String() + `"`},
	}})
	if status, ok := errors.AsType[*client.StatusError](err); ok && status.Status == http.StatusPreconditionFailed {
		err = fmt.Errorf("%s: it was replaced while the server restarted", tree.URL(e.Path))
	}
	if err != nil {
		failed, w := io.Pipe()
		_ = w.CloseWithError(identify(err))
		return failed
	}
	return download{resp.Body, tree.URL(e.Path)}
}

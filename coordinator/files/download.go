package files

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/drover/blocks/tree"
)

func writeJSON(w http.ResponseWriter, contentType string, status int, body any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only a lost client fails this
}

func stream(f func(http.ResponseWriter, *http.Request)) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(c huma.Context) {
		r, w := humago.Unwrap(c)
		f(w, r)
	}}, nil
}

func (s *service) download(ctx context.Context, in *Page) (*huma.StreamResponse, error) {
	e, err := s.find(ctx, "", in.Path)
	if err != nil {
		return nil, problem(err)
	}
	if !e.IsDir() {
		return stream(func(w http.ResponseWriter, r *http.Request) { s.serveFile(w, r, e) })
	}
	page, err := s.list(ctx, in)
	if err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, "application/json", http.StatusOK, page.Body)
	})
}

// attach has a browser save a response, whatever it holds, and never show it.
func attach(w http.ResponseWriter, name string) {
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": name})
	// Browsers would decode these in a plain name, which is all that curl reads.
	if !strings.Contains(disposition, "; filename*=utf-8''") && (strings.Contains(name, "%") || strings.Contains(name, "=?")) {
		disposition += "; filename*=utf-8''" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", disposition)
}

func (s *service) serveFile(w http.ResponseWriter, r *http.Request, e tree.Entry) {
	attach(w, e.Name())
	w.Header().Set("ETag", `"`+e.File.Sum.String()+`"`)
	// Several ranges would be read by a goroutine that outlives this call.
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	file := &seeker{size: e.Size(), open: func(at int64) io.ReadCloser { return s.dfs.Open(r.Context(), e, at, -1) }}
	defer file.close()
	out := &lateHeader{ResponseWriter: w}
	http.ServeContent(out, r, "", e.Modified, file)
	if out.sent {
		return // an error shows as a body that is cut short
	}
	if file.err == nil {
		w.WriteHeader(cmp.Or(out.status, http.StatusOK))
		return
	}
	for _, name := range []string{"Content-Disposition", "Content-Length", "Content-Range", "ETag"} {
		w.Header().Del(name)
	}
	writeJSON(w, "application/problem+json", http.StatusInternalServerError, problem(file.err))
}

// lateHeader holds the status back until there are bytes to go with it.
type lateHeader struct {
	http.ResponseWriter
	status int
	sent   bool
}

func (w *lateHeader) WriteHeader(status int) { w.status = status }

func (w *lateHeader) Write(p []byte) (int, error) {
	if !w.sent {
		w.sent = true
		w.ResponseWriter.WriteHeader(cmp.Or(w.status, http.StatusOK))
	}
	return w.ResponseWriter.Write(p)
}

// A seeker opens a file wherever it is first read after a seek.
type seeker struct {
	open     func(at int64) io.ReadCloser
	size, at int64
	body     io.ReadCloser
	err      error
}

func (s *seeker) Seek(offset int64, whence int) (int64, error) {
	s.close()
	s.at = offset + [...]int64{io.SeekStart: 0, io.SeekCurrent: s.at, io.SeekEnd: s.size}[whence]
	return s.at, nil
}

func (s *seeker) Read(p []byte) (int, error) {
	if s.body == nil {
		s.body = s.open(s.at)
	}
	n, err := s.body.Read(p)
	if s.at += int64(n); err != io.EOF {
		s.err = err
	}
	return n, err
}

func (s *seeker) close() {
	if s.body != nil {
		_ = s.body.Close()
		s.body = nil
	}
}

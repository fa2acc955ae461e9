package server

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"example.com/drover/coordinator/internal/access"
)

// stallLimit is how long a client may send or take nothing in the middle of a
// body. A limit on the whole request would cut off big files and long watches.
var stallLimit = time.Minute

// observe drops clients that stall, and counts and logs each request. Queries
// and headers are never logged.
func (s *server) observe(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		conn := http.NewResponseController(w)
		out := &response{ResponseWriter: w, conn: conn, status: http.StatusOK}
		r = r.WithContext(access.WithNotes(r.Context(), &out.notes)) // a copy: net/http still needs the first body
		if r.ContentLength != 0 {
			in := &requestBody{ReadCloser: r.Body, conn: conn}
			in.arm() // net/http reads what a handler leaves
			defer in.arm()
			r.Body = in
		}
		next(out, r)
		// What is still buffered is written after the rest of the body is read.
		_ = conn.SetWriteDeadline(time.Now().Add(2 * stallLimit))

		s.record(r, out, time.Since(began))
	}
}

// statusGone is what proxies log for a client that did not wait for its answer.
const statusGone = 499

func (s *server) record(r *http.Request, w *response, took time.Duration) {
	status, level := w.status, slog.LevelInfo
	if status == http.StatusInternalServerError && r.Context().Err() != nil {
		status = statusGone
	}
	s.requests.WithLabelValues(strconv.Itoa(status)).Inc()
	fields := []any{"method", r.Method, "path", r.URL.Path, "status", status, "took", took, "client", r.RemoteAddr}
	fields = append(fields, w.notes.Fields...)
	if status == http.StatusInternalServerError {
		level, fields = slog.LevelError, append(fields, "error", w.failure)
	} else if (reads(r) || w.notes.Routine) && status != http.StatusUnauthorized && status != http.StatusForbidden {
		level = slog.LevelDebug
	}
	s.Log.Log(r.Context(), level, "request", fields...)
}

// Setting a deadline fails only on a closed connection, which the read or write
// then reports.

type requestBody struct {
	io.ReadCloser
	conn  *http.ResponseController
	ended bool
}

func (b *requestBody) arm() {
	if !b.ended {
		_ = b.conn.SetReadDeadline(time.Now().Add(stallLimit))
	}
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.arm()
	n, err := b.ReadCloser.Read(p)
	b.ended = err != nil
	if err == nil || err == io.EOF {
		_ = b.conn.SetReadDeadline(time.Time{})
	}
	return n, err
}

type response struct {
	http.ResponseWriter
	conn    *http.ResponseController
	status  int
	failure string // the cause that a 500 gave
	notes   access.Notes
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (int, error) {
	if w.status == http.StatusInternalServerError {
		var body struct{ Detail string }
		if json.Unmarshal(p, &body) == nil {
			w.failure = body.Detail
		}
	}
	defer w.arm()()
	return w.ResponseWriter.Write(p)
}

func (w *response) FlushError() error {
	defer w.arm()()
	return w.conn.Flush()
}

func (w *response) arm() (disarm func()) {
	_ = w.conn.SetWriteDeadline(time.Now().Add(stallLimit))
	return func() { _ = w.conn.SetWriteDeadline(time.Time{}) }
}

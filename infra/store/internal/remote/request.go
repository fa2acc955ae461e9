package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"example.com/drover/blocks/object"
)

// RangeHeader returns the value of the Range header, or "" for a whole object.
func RangeHeader(r object.Range) string {
	switch {
	case r.Length > 0:
		return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1)
	case r.Offset > 0:
		return fmt.Sprintf("bytes=%d-", r.Offset)
	}
	return ""
}

// Refusal words a server's error response, for a message that begins with
// what was asked for. The server's own text for bad credentials may quote them.
func Refusal(status int, code, message string) error {
	switch {
	case code == "NoSuchBucket":
		return object.ErrNoBucket
	case status == http.StatusNotFound && code != "NoSuchUpload":
		return object.ErrNotFound
	case status == http.StatusPreconditionFailed:
		return object.ErrChanged
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return fmt.Errorf("%w (%s): check the key, the secret and their permissions", object.ErrDenied, code)
	}
	return fmt.Errorf("the server answered %d %s: %.200s", status, code, strings.Join(strings.Fields(message), " "))
}

// Unreachable words a failure to get a response, without the layers of the
// HTTP client.
func Unreachable(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*net.OpError](err); ok {
		err = e.Err
	}
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("cannot reach the server: %w", err)
}

// Body names the object in the errors of its body.
func Body(body io.ReadCloser, name string) io.ReadCloser { return named{body, name} }

type named struct {
	io.ReadCloser
	name string
}

func (b named) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF {
		err = fmt.Errorf("%s: %w", b.name, Unreachable(err))
	}
	return n, err
}

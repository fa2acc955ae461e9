package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"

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
	case code == "RequestTimeTooSkewed":
		return fmt.Errorf("%w (%s): this machine's clock and the server's are too far apart: set them right", object.ErrDenied, code)
	case status == http.StatusForbidden || status == http.StatusUnauthorized:
		return fmt.Errorf("%w (%s): check the key, the secret and their permissions", object.ErrDenied, code)
	}
	err := fmt.Errorf("the server answered %d %s: %.200s", status, code, strings.Join(strings.Fields(message), " "))
	switch {
	case status == http.StatusInsufficientStorage, strings.HasSuffix(code, "QuotaExceeded"):
		return fmt.Errorf("%w (%s)", syscall.ENOSPC, code)
	case status >= http.StatusInternalServerError && status != http.StatusNotImplemented, status == http.StatusTooManyRequests, slices.Contains(passing, code):
		return object.Busy(err)
	}
	return err
}

// passing lists the errors that ask for another try under any status, even 200.
var passing = []string{"SlowDown", "InternalError", "RequestTimeout", "OperationAborted", "KMS.ThrottlingException"}

// Unreachable words a failure to get a response, without the layers of the
// HTTP client. It is an outage, unless TLS is set up wrongly.
func Unreachable(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	mark := object.Dropped
	if e, ok := errors.AsType[*net.OpError](err); ok {
		if err = e.Err; e.Op == "dial" {
			mark = object.Silent
		}
	}
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		err = e.Err
	}
	misconfigured := errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, new(tls.RecordHeaderError))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it dropped the connection") // which is not the end of the data
	}
	if err = fmt.Errorf("cannot reach the server: %w", err); misconfigured {
		return err
	}
	if errors.Is(err, ErrStalled) {
		mark = object.Silent
	}
	return mark(err)
}

// Dropped reports whether a response broke off after it had begun.
func Dropped(err error) bool {
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrStalled) || errors.As(err, new(*net.OpError))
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

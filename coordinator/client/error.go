package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"example.com/drover/coordinator/api"
)

// A StatusError is a server's refusal or failure. It wraps an [*api.Error] if
// the status stands for one.
type StatusError struct {
	Status int
	Type   string // the problem's type, if the route gives one
	cause  error
}

func (e *StatusError) Error() string { return e.cause.Error() }
func (e *StatusError) Unwrap() error { return e.cause }

// statusError reads a problem document. With no status it takes the document's.
func statusError(status int, body []byte) error {
	var p struct {
		Status       int
		Type, Detail string
		Errors       []struct{ Location, Message string }
	}
	_ = json.Unmarshal(body, &p) // a proxy's page has only its status
	status = cmp.Or(status, p.Status)
	if bytes.Contains(body, []byte("HTTP request to an HTTPS server")) { // as net/http says it
		p.Detail = "the server speaks HTTPS: begin DROVER_URL with https://"
	}
	cause := &api.Error{
		Kind:    api.KindOfStatus(status),
		Message: cmp.Or(p.Detail, fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))),
	}
	if len(p.Errors) > 0 {
		first := p.Errors[0]
		if first.Location != "" {
			cause.Field, cause.Message = first.Location, first.Message
		} else if !strings.Contains(cause.Message, first.Message) {
			cause.Message += ": " + first.Message
		}
	}
	if cause.Kind == "" {
		return &StatusError{Status: status, Type: p.Type, cause: errors.New(cause.Error())}
	}
	return &StatusError{Status: status, Type: p.Type, cause: cause}
}

// A connError is a request that got no whole answer.
type connError struct {
	server string
	cause  error
	sent   bool // the server may have acted on it
}

func (e *connError) Unwrap() error { return e.cause }

func (e *connError) Error() string {
	cause := e.cause
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err // without the address again
	}
	return fmt.Sprintf("cannot reach the Drover server at %s: %v", e.server, cause)
}

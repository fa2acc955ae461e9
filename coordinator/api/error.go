package api

import (
	"errors"
	"fmt"
	"net/http"
)

// A Kind says whose move it is after an error.
type Kind string

// The kinds of error. Any other error is the operation's own failure.
const (
	Invalid     Kind = "invalid"     // the request is wrong; nothing was started
	Conflict    Kind = "conflict"    // the output exists, or the job is in the wrong state
	Forbidden   Kind = "forbidden"   // the token may not do that; nothing was started
	NotFound    Kind = "not_found"   // no such job
	Unavailable Kind = "unavailable" // this coordinator is not leading; try again
)

// An Error is a refusal.
type Error struct {
	Kind    Kind
	Field   string // of the spec, such as "steps[1].options.pattern"
	Message string
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Errorf returns a refusal. The field may be empty.
func Errorf(kind Kind, field, format string, args ...any) error {
	return &Error{Kind: kind, Field: field, Message: fmt.Sprintf(format, args...)}
}

// KindOf returns the kind of a refusal, or "" for any other error.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// Status returns the HTTP status that stands for the kind.
func (k Kind) Status() int {
	switch k {
	case Invalid:
		return http.StatusBadRequest
	case Conflict:
		return http.StatusConflict
	case Forbidden:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Unavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// KindOfStatus returns the kind that an HTTP status stands for, or "".
func KindOfStatus(status int) Kind {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return Invalid
	case http.StatusConflict:
		return Conflict
	case http.StatusForbidden:
		return Forbidden
	case http.StatusNotFound:
		return NotFound
	case http.StatusServiceUnavailable, http.StatusBadGateway, http.StatusGatewayTimeout:
		return Unavailable // the last two come from a load balancer in front
	}
	return ""
}

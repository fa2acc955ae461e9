package object

import (
	"errors"
	"syscall"
)

// ErrUnavailable marks an outage: trouble with storage that may pass by itself.
var ErrUnavailable = errors.New("storage is unavailable")

// ErrCutShort is how MinIO usually answers a write during which its drive fills.
var ErrCutShort = Busy(errors.New("it could not take the whole object, and may be full"))

type outage struct {
	error
	busy, dropped bool
}

func (outage) Is(target error) bool { return target == ErrUnavailable }
func (o outage) Unwrap() error      { return o.error }

// Silent marks err as an outage in which a server gives no answer.
func Silent(err error) error { return outage{error: err} }

// Dropped is Silent for a connection that broke although its server seems to be up.
func Dropped(err error) error { return outage{error: err, dropped: true} }

// Busy marks err as an outage in which a server asks to be called later.
func Busy(err error) error { return outage{error: err, busy: true} }

// IsBusy reports whether err is an outage in which the server has answered.
func IsBusy(err error) bool {
	o, _ := errors.AsType[outage](err)
	return o.busy
}

// IsFull reports whether err is a lack of space, on a disk or a server.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

type full struct{ error }

func (full) Is(target error) bool { return target == syscall.ENOSPC }

// Opaque hides what err wraps, which a caller might take for a missing file or
// the end of its data. An outage stays one, and so does a lack of space.
func Opaque(err error) error {
	hidden := errors.New(err.Error())
	if o, ok := errors.AsType[outage](err); ok {
		o.error = hidden
		return o
	} else if IsFull(err) {
		return full{hidden}
	}
	return hidden
}

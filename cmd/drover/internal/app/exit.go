package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
)

// Exit codes.
const (
	ExitFailed      = 1   // the job or operation failed, and published nothing
	ExitUsage       = 2   // nothing was started
	ExitRejected    = 3   // too many files were rejected; the rest are published
	ExitInterrupted = 130 // by Ctrl-C
)

// MakeRoom is the advice for full stores.
const MakeRoom = "to make room, use `drover job rm --all`, `drover cache clear` or `drover fs rm --skip-trash`, and then `drover fs gc --now`"

// An Exit is an error with an exit code of its own. With no Err, nothing is printed.
type Exit struct {
	Code int
	Err  error
}

func (e *Exit) Error() string {
	if e.Err == nil {
		return ""
	}
	return e.Err.Error()
}

func (e *Exit) Unwrap() error { return e.Err }

// Usage returns the error of a command that was given wrongly.
func Usage(format string, args ...any) error { return &Exit{ExitUsage, fmt.Errorf(format, args...)} }

// ExitCode returns the exit code for a command's error.
func ExitCode(err error) int {
	exit, ok := errors.AsType[*Exit](err)
	switch kind := api.KindOf(err); {
	case err == nil:
		return 0
	case ok:
		return exit.Code
	case kind == api.Invalid || kind == api.Conflict || files.IsRefusal(err):
		return ExitUsage
	}
	return ExitFailed
}

// The causes with which a signal ends the context of a command.
var (
	ErrInterrupted = errors.New("interrupted")
	errTerminated  = errors.New("terminated")
)

// Signals returns a context that the first signal ends. A second one ends the process.
func Signals() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		first := <-signals
		for first == os.Interrupt && divert() {
			first = <-signals
		}
		if first == os.Interrupt {
			cancel(ErrInterrupted)
		} else {
			cancel(errTerminated)
		}
		for <-signals != os.Interrupt { // supervisors repeat SIGTERM, and a drain must go on
		}
		os.Exit(ExitInterrupted)
	}()
	return ctx
}

var diverted atomic.Pointer[context.CancelCauseFunc]

// Interruptible returns a context that the next Ctrl-C ends in place of the command's, until stop is called.
func Interruptible(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	diverted.Store(&cancel)
	return ctx, func() {
		diverted.Store(nil)
		cancel(nil)
	}
}

func divert() bool {
	cancel := diverted.Swap(nil)
	if cancel != nil {
		(*cancel)(ErrInterrupted)
	}
	return cancel != nil
}

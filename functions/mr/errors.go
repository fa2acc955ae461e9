package mr

import (
	"errors"
	"fmt"
)

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks an error that another attempt would only repeat, so that the job
// fails at once. Fatal(nil) is nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// IsFatal reports whether err, or an error that it wraps, came from [Fatal].
func IsFatal(err error) bool { return errors.As(err, new(fatalError)) }

type badError struct{ error }

func (e badError) Unwrap() error { return e.error }

// Bad blames the record, not the function. Returned from a callback of Lines,
// it rejects that line: the job fails with the file and position or, under
// --max-rejects, lists the line and goes on. It formats as [fmt.Errorf] does.
func Bad(format string, args ...any) error {
	return Fatal(badError{fmt.Errorf(format, args...)})
}

// IsBad reports whether err, or an error that it wraps, came from [Bad].
func IsBad(err error) bool { return errors.As(err, new(badError)) }

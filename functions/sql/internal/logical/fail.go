package logical

import "fmt"

// Fail abandons the reading of a query, with an [Error] for a deferred [Catch].
// It spares the parser and the binder a check after every step of their descent.
func Fail(at int, format string, args ...any) {
	panic(&Error{At: at, Err: fmt.Errorf(format, args...)})
}

// Catch stores the error of a [Fail]. Any other panic goes on.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		panic(r)
	}
}

package access

import "context"

// Notes are what a request's route has to say in its line of the log.
type Notes struct {
	Fields  []any
	Routine bool
}

type notesKey struct{}

// WithNotes returns the context of a request whose notes are kept. They are for its own goroutine.
func WithNotes(ctx context.Context, notes *Notes) context.Context {
	return context.WithValue(ctx, notesKey{}, notes)
}

// Note adds keys and values to a request's line: what it changes, where its URL does not say.
func Note(ctx context.Context, fields ...any) {
	if notes, ok := ctx.Value(notesKey{}).(*Notes); ok {
		notes.Fields = append(notes.Fields, fields...)
	}
}

// Routine keeps a request out of the log of changes, unless it is refused. It is logged as a read is.
func Routine(ctx context.Context) {
	if notes, ok := ctx.Value(notesKey{}).(*Notes); ok {
		notes.Routine = true
	}
}

package input

import (
	"context"
	"errors"
	"iter"
	"slices"

	"example.com/drover/blocks/files"
)

// Follow is List for someone who reads the files as they are listed. Use gets a listing
// whose totals grow, and which one [Choice] may go through once. First, a partial
// listing of the same request, gives the roots. Follow returns the whole listing, which
// stays partial if it is all on dfs://, where following it again gives the same files.
func Follow(ctx context.Context, a *files.Access, r Request, first *Listing, use func(*Listing) error) (*Listing, error) {
	r.AtMost = 0
	l, err := newLister(ctx, a, r)
	if err != nil {
		return nil, err
	}
	l.Partial = !slices.ContainsFunc(l.from, func(at files.Location) bool { return at.Kind != files.DFS })
	for i := range l.Inputs {
		next, stop := iter.Pull2(func(yield func([]files.File, error) bool) {
			err := l.list(ctx, i, func(page []files.File) bool { return yield(page, nil) })
			if err != nil && !errors.Is(err, errEnough) {
				yield(nil, err)
			}
		})
		defer stop()
		l.Inputs[i].Root, l.Inputs[i].next = first.Inputs[i].Root, next
	}
	if err := use(l.Listing); err != nil {
		return nil, err
	}
	for i := range l.Inputs { // those that the stage does not read
		for more := true; more; {
			if _, err, more = l.Inputs[i].next(); err != nil {
				return nil, err
			}
		}
		l.Inputs[i].next = nil
	}
	return l.finish(ctx)
}

// follow returns the next page of an input that is being listed, or nil at its end.
func (c *Choice) follow(in *Listed) ([]files.File, error) {
	before := in.Skipped
	page, err, _ := in.next()
	c.Skipped += in.Skipped - before
	return page, err
}

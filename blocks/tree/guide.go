package tree

import (
	"context"
	"iter"
)

// A Guide answers by path, for a reader that may not see the manifests. The
// entries that it returns have the Pass of the one that it was given.
type Guide interface {
	// Stat is [Snapshot.Stat].
	Stat(ctx context.Context, root Entry, p string) (Entry, error)
	// List is [Forest.List], for a folder.
	List(ctx context.Context, dir Entry, after string) iter.Seq2[Entry, error]
}

// Guided returns a forest that can only stat and list.
func Guided(g Guide) *Forest { return &Forest{guide: g} }

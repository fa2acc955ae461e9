package deploy

import (
	"context"
	"path"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/spec"
)

func positionOf(name string) string { return path.Join(spec.PositionsFolder, name) }

// A watch finds the files that have arrived since a trigger's position.
type watch interface {
	look(ctx context.Context) (sighting, error)
	count(ctx context.Context) (int64, error)
	// take prepares, in a run's folder, the files that are new. It returns their number, and
	// the operations that move the position past them.
	take(ctx context.Context, job string) (int64, []namespace.Op, error)
}

// A sighting is what a look has found.
type sighting struct {
	news bool
	mark any // differs from the last one's if more has arrived
	// stale says that the position keeps files which have gone.
	stale bool
}

func (c *Catalog) watch(name, upload string) watch {
	at, _ := files.Parse(upload) // it has been checked
	if at.Kind == files.S3 {
		return &bucketWatch{access: c.Access, at: at, position: positionOf(name)}
	}
	return folderWatch{access: c.Access, at: at, folder: watched(upload), position: positionOf(name)}
}

// watched returns the path that holds all that a trigger can match on dfs://, or "" for any other trigger.
func watched(upload string) string {
	if at, err := files.Parse(upload); err == nil && at.Kind == files.DFS {
		return tree.FixedPart(at.Path)
	}
	return ""
}

// reposition returns the operations for a trigger that is to watch something else.
// What is there already is not new, unless it was waiting.
func (c *Catalog) reposition(ctx context.Context, name, was, is string) ([]namespace.Op, error) {
	if was == is {
		return nil, nil
	} else if is == "" {
		return []namespace.Op{discard(positionOf(name))}, nil
	}
	if w, ok := c.watch(name, is).(*bucketWatch); ok {
		old, _ := c.watch(name, was).(*bucketWatch)
		return w.begin(ctx, old, c.NewID())
	}
	return c.watch(name, is).(folderWatch).begin(ctx, watched(was))
}

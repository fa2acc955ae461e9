package dfs

import (
	"context"
	"time"

	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

// MaxListed is the most files and folders in one upload through a [Guide], whose commit lists them all.
const MaxListed = 200_000

// A stage gathers an upload's files and folders, and makes the operations that publish them.
type stage interface {
	// Add is [tree.Editor.Add].
	Add(ctx context.Context, e tree.Entry) error
	ops(ctx context.Context, overwrite bool) ([]namespace.Op, error)
}

func (c *Client) guided() bool {
	_, ok := c.Backend.(Guide)
	return ok
}

func (c *Client) newStage(ctx context.Context, lease string) stage {
	if c.guided() {
		return &listStage{folders: map[string]bool{}}
	}
	return treeStage{c.forest.Edit(tree.Entry{Folder: new(tree.Link)}, lease, c.Stores().Placement(ctx).Draining, time.Now())}
}

// A treeStage builds a tree of its own under the lease, to be merged into the namespace.
type treeStage struct{ *tree.Editor }

func (s treeStage) ops(ctx context.Context, overwrite bool) ([]namespace.Op, error) {
	root, err := s.Save(ctx)
	return []namespace.Op{namespace.Merge("/", root, overwrite)}, err
}

// A listStage is for a client that may write no manifests.
type listStage struct {
	entries []tree.Entry
	folders map[string]bool // whether each path is one
}

func (s *listStage) Add(_ context.Context, e tree.Entry) error {
	e.Path = tree.Clean(e.Path)
	folder, taken := s.folders[e.Path]
	if taken && (!folder || !e.IsDir()) {
		return tree.Exists(e.Path, "two sources would have this name")
	} else if !taken {
		s.entries, s.folders[e.Path] = append(s.entries, e), e.IsDir()
	}
	return nil
}

func (s *listStage) ops(_ context.Context, overwrite bool) (ops []namespace.Op, _ error) {
	for _, e := range s.entries {
		if e.Path != "/" {
			ops = append(ops, namespace.Merge(e.Path, tree.Entry{File: e.File, Folder: e.Folder}, overwrite))
		}
	}
	return ops, nil
}

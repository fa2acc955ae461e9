package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/keyed"
	"example.com/drover/blocks/namespace"
	"example.com/drover/runtime/task"
)

// A tablePlace is a keyed table. Parts are staged as on dfs://, and become one run.
// Any number of jobs may load a table at once, so it needs no check and no claim.
type tablePlace struct {
	dfsPlace
	compacts task.Compaction
}

func (p *tablePlace) catalog() *keyed.Catalog { return keyed.NewCatalog(p.access.Namespace) }

func (p *tablePlace) open(ctx context.Context) (kept bool, err error) {
	if p.compacts != "" {
		if err = p.access.Tables.Flush(ctx, p.at.Table()); err == nil {
			err = p.catalog().Mark(ctx, p.at.Table(), p.job, p.compacts == task.CompactAll)
		}
		if err != nil {
			return false, p.explain(err)
		}
	}
	return p.dfsPlace.open(ctx)
}

func (p *tablePlace) apply(ctx context.Context, c change) error {
	parts := make([]blocks.File, len(c.files))
	for i, f := range c.files {
		parts[i] = *f.Blocks
	}
	commit := p.catalog().Stage
	if p.compacts != "" {
		commit = p.catalog().Replace
	}
	err := p.access.Namespace.Renew(ctx, p.job)
	if err == nil {
		err = commit(ctx, p.at.Table(), p.job, parts)
	}
	if err == nil {
		err = p.access.Tables.Flush(ctx, p.at.Table())
	}
	return p.explain(err)
}

func (p *tablePlace) explain(err error) error {
	switch {
	case errors.Is(err, namespace.ErrLeaseLost):
		return fmt.Errorf("%w: %w", ErrLost, err)
	case errors.Is(err, fs.ErrNotExist):
		return files.Refusef("%v does not exist", p.at)
	}
	return explain(p.at, err)
}

package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
)

// A dfsPlace stages files as blocks that only the job's lease refers to. What is
// never published, the collector reclaims once the lease has ended.
type dfsPlace struct {
	access *files.Access
	at     files.Location
	file   string // the output, if that is one file
	job    string
	lists  bool // it stages a step's lists
	kept   bool // the job's lease has never ended
}

const listBlockSize = 4 << 20

func (p *dfsPlace) path(name string) string { return p.at.Join(name).Path }

// begin is open for a new job.
func (p *dfsPlace) begin(ctx context.Context) error {
	if err := namespace.CheckTarget(p.path(p.file)); err != nil {
		return files.Refusef("%v", err)
	}
	return p.access.Namespace.Acquire(ctx, p.job, namespace.JobLease)
}

func (p *dfsPlace) open(ctx context.Context) (kept bool, err error) {
	if err = p.access.Namespace.Renew(ctx, p.job); errors.Is(err, namespace.ErrLeaseLost) {
		return false, p.begin(ctx)
	}
	p.kept = true
	return true, err
}

func (p *dfsPlace) close() {}

// apply is one transaction.
func (p *dfsPlace) apply(ctx context.Context, c change) error {
	ops := make([]namespace.Op, 0, len(c.files)+len(c.remove)+1)
	for _, f := range c.files {
		ops = append(ops, namespace.Put(p.path(f.Name), *f.Blocks, f.Replace))
	}
	for _, name := range c.remove {
		ops = append(ops, namespace.Remove(p.path(name)))
	}
	marker := namespace.Remove(p.path(files.SuccessName))
	if c.success && p.file == "" {
		w := p.access.Stores.NewWriter(ctx, blocks.WriteOptions{Lease: p.job})
		defer w.Close()
		marker = namespace.Put(marker.Path, w.End(), true)
	}
	if marker.SkipTrash = true; p.file == "" {
		ops = append(ops, marker)
	}
	err := p.access.Namespace.Commit(ctx, p.job, ops...)
	if errors.Is(err, namespace.ErrLeaseLost) {
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	if emptied := p.emptied(c); err == nil && len(emptied) > 0 {
		_ = p.access.Namespace.Commit(ctx, p.job, emptied...) // it fails if one holds some other file, and they do no harm
	}
	return explain(p.at, err)
}

// emptied returns the removals of the partitions that a change leaves without parts.
func (p *dfsPlace) emptied(c change) (ops []namespace.Op) {
	folders := map[string]bool{}
	for _, name := range c.remove {
		for dir := path.Dir(name); c.last && dir != "."; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for _, f := range c.files {
		for dir := path.Dir(f.Name); dir != "." && len(folders) > 0; dir = path.Dir(dir) {
			delete(folders, dir)
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		ops = append(ops, namespace.RemoveEmpty(p.path(dir)))
	}
	return ops
}

func (p *dfsPlace) discard(context.Context, []staged) error { return nil }
func (p *dfsPlace) sweep(context.Context, []staged) error   { return nil }

func (p *dfsPlace) stager(ctx context.Context) stager {
	options := blocks.WriteOptions{Lease: p.job}
	if p.lists { // which may be long, and are written by the coordinator
		options.BlockSize, options.Parallel = min(p.access.Stores.Config().BlockSize, listBlockSize), 2
	}
	return dfsStager{p.access.Stores.NewWriter(ctx, options)}
}

type dfsStager struct{ w *blocks.Writer }

func (s dfsStager) create(string) (io.Writer, error) { return s.w, nil }

func (s dfsStager) keep(f *staged) error {
	f.Blocks = new(s.w.End())
	return nil
}

func (s dfsStager) drop()                { s.w.Drop() }
func (s dfsStager) flush([]staged) error { return s.w.Flush() }
func (s dfsStager) close()               { s.w.Close() }

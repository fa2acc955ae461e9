package tree

import (
	"context"
	"fmt"
	"iter"
	"path"
	"strings"
	"sync"
)

// A Snapshot is the namespace at one moment. Its methods may be called at once.
type Snapshot struct {
	*Forest
	Root Entry
}

// Stat describes a path. A missing one gives fs.ErrNotExist.
func (s Snapshot) Stat(ctx context.Context, p string) (Entry, error) {
	if s.guide != nil {
		return s.guide.Stat(ctx, s.Root, p)
	}
	it, err := s.lookup(ctx, s.Root.item(), p, func(Link) {})
	if err != nil {
		return Entry{}, err
	}
	return it.entry(Clean(p)), nil
}

// lookup finds a path under it, and tells visit of the nodes on the way.
func (f *Forest) lookup(ctx context.Context, it *item, p string, visit func(Link)) (*item, error) {
	for names := split(p); len(names) > 0; {
		if it.link == nil {
			return nil, NotFound(p)
		}
		visit(*it.link)
		n, err := f.under(ctx, it)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", URL(p), err)
		}
		if n.branch {
			it = n.items[n.route(names[0])]
			continue
		}
		i, found := n.find(names[0])
		if !found {
			return nil, NotFound(p)
		}
		it, names = n.items[i], names[1:]
	}
	return it, nil
}

// List yields the entries of a folder whose names sort after the given one, in
// byte order. For a file it yields nothing.
func (f *Forest) List(ctx context.Context, dir Entry, after string) iter.Seq2[Entry, error] {
	if f.guide != nil && dir.IsDir() {
		return f.guide.List(ctx, dir, after)
	}
	prefix := strings.TrimSuffix(dir.Path, "/") + "/"
	return func(yield func(Entry, error) bool) {
		var list func(loading) bool
		list = func(load loading) bool {
			n, err := load()
			if err != nil {
				yield(Entry{}, fmt.Errorf("%s: %w", URL(dir.Path), err))
				return false
			}
			if !n.branch {
				for _, it := range n.items {
					if it.name > after && !yield(it.entry(prefix+it.name), nil) {
						return false
					}
				}
				return true
			}
			var queue []loading
			for items := n.items[n.route(after):]; len(items)+len(queue) > 0; queue = queue[1:] {
				for ; len(items) > 0 && len(queue) < nodesAhead; items = items[1:] {
					next := sync.OnceValues(f.loading(ctx, *items[0].link))
					go func() { _, _ = next() }()
					queue = append(queue, next)
				}
				if !list(queue[0]) {
					return false
				}
			}
			return true
		}
		if dir.IsDir() {
			list(f.loading(ctx, *dir.Folder))
		}
	}
}

// nodesAhead is how many nodes of a big folder are fetched and decoded at once.
const nodesAhead = 4

type loading = func() (*node, error)

func (f *Forest) loading(ctx context.Context, link Link) loading {
	return func() (*node, error) { return f.load(ctx, link) }
}

// FixedPart returns the longest path that holds all that a pattern can match.
func FixedPart(pattern string) string {
	pattern = Clean(pattern)
	if i := strings.IndexAny(pattern, `*?[{\`); i >= 0 {
		return path.Dir(pattern[:i])
	}
	return pattern
}

package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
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

// Walk yields an entry and then all that is under it, depth first, in the
// order of List.
func (f *Forest) Walk(ctx context.Context, top Entry) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { f.walk(ctx, top, yield) }
}

func (f *Forest) walk(ctx context.Context, e Entry, yield func(Entry, error) bool) bool {
	if !yield(e, nil) {
		return false
	}
	if !e.IsDir() {
		return true
	}
	for child, err := range f.List(ctx, e, "") {
		if err != nil {
			yield(Entry{}, err)
			return false
		}
		if !f.walk(ctx, child, yield) {
			return false
		}
	}
	return true
}

const wildcards = `*?[{\`

// Glob returns what a pattern matches, in the order of Walk; no match is no
// error. It knows *, ?, [a-z], {a,b} and **. As in a shell, a name that begins
// with a dot is matched only by a part that does. A pattern that is the name
// of something matches just that.
func (s Snapshot) Glob(ctx context.Context, pattern string) ([]Entry, error) {
	return s.match(ctx, pattern, false)
}

// GlobDots is Glob with wildcards that match a leading dot too.
func (s Snapshot) GlobDots(ctx context.Context, pattern string) ([]Entry, error) {
	return s.match(ctx, pattern, true)
}

func (s Snapshot) match(ctx context.Context, pattern string, dots bool) ([]Entry, error) {
	e, err := s.Stat(ctx, pattern)
	if err == nil {
		return []Entry{e}, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	parts := split(pattern)
	if slices.ContainsFunc(parts, func(part string) bool { return !doublestar.ValidatePattern(part) }) {
		return nil, Invalid(pattern, "no such file or folder, and not a valid pattern")
	}
	var found []Entry
	err = s.glob(ctx, Entry{Path: "/", Folder: s.Root.Folder, Pass: s.Root.Pass}, [][]string{parts}, dots, &found)
	return found, err
}

// glob matches the entries of dir against what may be left of a pattern.
func (s Snapshot) glob(ctx context.Context, dir Entry, tails [][]string, dots bool, found *[]Entry) error {
	for i := 0; i < len(tails); i++ {
		if tail := tails[i]; tail[0] == "**" && len(tail) > 1 {
			tails = append(tails, tail[1:])
		}
	}
	children := s.List(ctx, dir, "")
	if name := tails[0][0]; len(tails) == 1 && !strings.ContainsAny(name, wildcards) {
		children = func(yield func(Entry, error) bool) {
			if e, err := s.Stat(ctx, path.Join(dir.Path, name)); !errors.Is(err, fs.ErrNotExist) {
				yield(e, err)
			}
		}
	}
	for e, err := range children {
		if err != nil {
			return err
		}
		var next [][]string
		matched := false
		for _, tail := range tails {
			if e.Hidden() && !dots && tail[0][0] != '.' || tail[0] != e.Name() && !doublestar.MatchUnvalidated(tail[0], e.Name()) {
				continue
			}
			matched = matched || len(tail) == 1
			if tail[0] != "**" {
				tail = tail[1:]
			}
			if len(tail) > 0 && !slices.ContainsFunc(next, func(other []string) bool { return len(other) == len(tail) }) {
				next = append(next, tail)
			}
		}
		if matched {
			*found = append(*found, e)
		}
		if e.IsDir() && len(next) > 0 {
			if err := s.glob(ctx, e, next, dots, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// FixedPart returns the longest path that holds all that a pattern can match.
func FixedPart(pattern string) string {
	pattern = Clean(pattern)
	if i := strings.IndexAny(pattern, wildcards); i >= 0 {
		return path.Dir(pattern[:i])
	}
	return pattern
}

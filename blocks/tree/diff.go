package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
)

// Within returns the snapshot whose root is a folder of s. It is empty if there is no such folder.
func (s Snapshot) Within(ctx context.Context, folder string) (Snapshot, error) {
	e, err := s.Stat(ctx, folder)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !e.IsDir() {
		e, err = Entry{Folder: new(Link)}, nil
	}
	e.Path = "/"
	return Snapshot{s.Forest, e}, err
}

// Same reports whether nothing has been written between two entries of one name: they are
// one folder, or files of one content and time. Where a file's blocks lie does not count.
func Same(a, b Entry) bool {
	if a.IsDir() || b.IsDir() {
		return a.IsDir() && b.IsDir() && *a.Folder == *b.Folder
	}
	return a.File.Sum == b.File.Sum && a.Modified.Equal(b.Modified)
}

// Changed is List for those entries of a folder that are not the [Same] in an older one.
// It loads no node that the two share, so it costs as much as what has changed.
func (f *Forest) Changed(ctx context.Context, old, dir Entry) iter.Seq2[Entry, error] {
	prefix := strings.TrimSuffix(dir.Path, "/") + "/"
	return func(yield func(Entry, error) bool) {
		was, is := unreadOf(old), unreadOf(dir)
		for len(is) > 0 {
			var err error
			o, n := was.next(), is.next()
			switch {
			case o.node && n.node && *o.link == *n.link:
				was.drop()
				is.drop()
			case o.node && (o.name < n.name || o.name == n.name && (!n.node || o.link.Files > n.link.Files)):
				err = was.open(ctx, f)
			case o.item != nil && o.name < n.name:
				was.drop()
			case n.node:
				err = is.open(ctx, f)
			default:
				is.drop()
				if (o.item == nil || o.name != n.name || !Same(o.entry(""), n.entry(""))) && !yield(n.entry(prefix+n.name), nil) {
					return
				}
			}
			if err != nil {
				yield(Entry{}, fmt.Errorf("%s: %w", URL(dir.Path), err))
				return
			}
		}
	}
}

// unread is the rest of a folder, last first.
type unread []part

// A part is an entry of a folder, or a node that holds entries from its name on.
type part struct {
	*item
	node bool
}

func unreadOf(dir Entry) unread {
	if !dir.IsDir() {
		return nil
	}
	return unread{{dir.item(), true}}
}

func (u unread) next() part {
	if len(u) == 0 {
		return part{}
	}
	return u[len(u)-1]
}

func (u *unread) drop() { *u = (*u)[:len(*u)-1] }

// open replaces the next part, a node, by what it holds.
func (u *unread) open(ctx context.Context, f *Forest) error {
	n, err := f.load(ctx, *u.next().link)
	if err != nil {
		return err
	}
	u.drop()
	for _, it := range slices.Backward(n.items) {
		*u = append(*u, part{it, n.branch})
	}
	return nil
}

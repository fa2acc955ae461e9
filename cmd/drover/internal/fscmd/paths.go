package fscmd

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/tree"
)

// dfsPath reads dfs:///PATH, or /PATH for short.
func dfsPath(arg string) (string, error) {
	if strings.HasPrefix(arg, "/") {
		return tree.Clean(arg), nil
	}
	return fullPath(arg)
}

// fullPath reads dfs:///PATH, where a local path could be meant instead.
func fullPath(arg string) (string, error) {
	l, err := files.Parse(arg)
	if err == nil && l.Kind != files.DFS {
		err = files.Refusef("%s is not in the block store: write dfs:///PATH", arg)
	}
	return l.Path, err
}

// glob returns what an argument matches, which must be something.
func glob(ctx context.Context, s tree.Snapshot, arg string) ([]tree.Entry, error) {
	pattern, err := dfsPath(arg)
	if err != nil {
		return nil, err
	}
	found, err := s.Glob(ctx, pattern)
	if err == nil && len(found) == 0 {
		err = tree.NotFound(pattern)
	}
	return found, err
}

// match returns a snapshot and what the arguments match in it; with none, the root.
func (s *session) match(args []string) (snapshot tree.Snapshot, all []tree.Entry, err error) {
	if len(args) == 0 {
		args = []string{"/"}
	}
	if snapshot, err = s.client.Snapshot(s.ctx); err != nil {
		return snapshot, nil, err
	}
	for _, arg := range args {
		found, err := glob(s.ctx, snapshot, arg)
		if err != nil {
			return snapshot, nil, err
		}
		all = append(all, found...)
	}
	return snapshot, all, nil
}

// A destination is the last argument of put, get, cp or mv.
type destination struct {
	path string
	into bool // it is a folder, in which sources keep their names
}

func (s *session) destination(arg, p string, sources int) (destination, error) {
	e, err := s.client.Stat(s.ctx, p)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return destination{p, e.IsDir() || sources > 1 || strings.HasSuffix(arg, "/")}, err
}

// of returns where a source goes, which the argument arg names in full.
func (d destination) of(arg string, folder bool) string {
	name := path.Base(arg)
	if !d.into || folder && (strings.HasSuffix(arg, "/") || name == "." || name == "..") {
		return d.path
	}
	return path.Join(d.path, name)
}

// ofMatch returns where a match of a pattern goes. It keeps its folders from
// the first wildcard on, so that no two matches collide.
func (d destination) ofMatch(pattern, match string) string {
	return path.Join(d.path, strings.TrimPrefix(tree.Clean(match), tree.FixedPart(pattern)))
}

// A pair is something in dfs:// and the path that it goes to.
type pair struct {
	from     tree.Entry
	to       string
	contents bool // the folder's contents were asked for, not the folder
}

func (s *session) pairs(snapshot tree.Snapshot, args []string, d destination) (all []pair, err error) {
	for _, arg := range args {
		found, err := glob(s.ctx, snapshot, arg)
		if err != nil {
			return nil, err
		}
		if pattern, _ := dfsPath(arg); found[0].Path == pattern {
			e := found[0]
			if !e.IsDir() {
				arg = e.Path // whose last part cannot be ".."
			}
			all = append(all, pair{e, d.of(arg, e.IsDir()), e.IsDir() && strings.HasSuffix(arg, "/")})
		} else {
			for _, e := range dfs.Outermost(found) {
				all = append(all, pair{from: e, to: d.ofMatch(pattern, e.Path)})
			}
		}
	}
	taken := map[string]bool{}
	for _, p := range all {
		if taken[p.to] && !p.contents {
			return nil, files.Refusef("two sources would both become %s", show(p.to))
		}
		taken[p.to] = true
	}
	return all, nil
}

// show quotes a name that would disturb a terminal or a line of a listing.
func show(name string) string {
	if !printable(name) {
		return strconv.Quote(name)
	}
	return name
}

func printable(name string) bool {
	for i := range len(name) {
		if name[i] < ' ' || name[i] > '~' {
			return utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
		}
	}
	return true
}

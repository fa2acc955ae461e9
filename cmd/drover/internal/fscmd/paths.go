package fscmd

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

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

// A parser reads an argument.
type parser func(arg string) (files.Location, error)

// inDFS reads an argument of a command that works only in dfs://.
func inDFS(arg string) (files.Location, error) {
	p, err := dfsPath(arg)
	return files.Location{Kind: files.DFS, Path: p}, err
}

// anywhere reads any location, and /PATH as dfs:///PATH.
func anywhere(arg string) (files.Location, error) {
	if strings.HasPrefix(arg, "/") {
		return inDFS(arg)
	}
	return files.Parse(arg)
}

// locate reads arguments, and connects to dfs:// if one is there.
func (s *session) locate(parse parser, args ...string) (all []files.Location, err error) {
	all = make([]files.Location, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		if all[i], err = parse(args[i]); err == nil && all[i].Kind == files.DFS {
			err = s.connect()
		}
	}
	return all, err
}

// lookupsAtOnce is how many arguments are looked for side by side.
const lookupsAtOnce = 16

// globs returns what each argument matches, which must be something unless the command is forced.
func (s *session) globs(args []string, at []files.Location) ([][]files.File, error) {
	found, errs := make([][]files.File, len(args)), make([]error, len(args))
	var group errgroup.Group
	group.SetLimit(lookupsAtOnce)
	for i, l := range at {
		group.Go(func() error {
			found[i], errs[i] = s.view.Glob(s.ctx, l, false)
			// In a bucket, a folder may have the name of an object.
			if f := found[i]; l.Kind == files.S3 && strings.HasSuffix(args[i], "/") && len(f) == 1 && f[0].At == l && !f[0].Folder {
				if _, kind, _ := s.view.Stat(s.ctx, files.Location{Kind: l.Kind, Bucket: l.Bucket, Path: l.Path + "/"}); kind == files.Folder {
					f[0] = files.File{At: l, Name: f[0].Name, Folder: true}
				}
			}
			if errs[i] == nil && len(found[i]) == 0 && !s.force {
				errs[i] = files.Refusef("%v: no such file or folder", l)
			}
			return nil
		})
	}
	_ = group.Wait()
	return found, cmp.Or(errs...)
}

// match returns what the arguments match; with none, the root of dfs://.
func (s *session) match(parse parser, args []string) ([]files.File, error) {
	if len(args) == 0 {
		args = []string{"/"}
	}
	at, err := s.locate(parse, args...)
	if err != nil {
		return nil, err
	}
	found, err := s.globs(args, at)
	return slices.Concat(found...), err
}

// A destination is the last argument of put, get, cp or mv.
type destination struct {
	files.Location
	into bool // it is a folder, in which sources keep their names
}

func (s *session) destination(parse parser, arg string, sources int) (d destination, err error) {
	at, err := s.locate(parse, arg)
	if err != nil {
		return d, err
	}
	f, _, err := s.view.Stat(s.ctx, at[0])
	if files.IsHidden(err) || f.Size < 0 { // the copy says what is wrong, if anything is
		err = nil
	}
	return destination{at[0], f.Folder || sources > 1 || strings.HasSuffix(arg, "/")}, err
}

// A pair is a source and the location that it goes to.
type pair struct {
	files.Pair
	contents bool // the folder's contents were asked for, not the folder
}

// pairs returns where sources go. A match of a pattern keeps its folders from the
// first wildcard on, so that no two matches collide.
func (s *session) pairs(parse parser, args []string, d destination) (all []pair, err error) {
	at, err := s.locate(parse, args...)
	if err != nil {
		return nil, err
	}
	found, err := s.globs(args, at)
	for i := 0; i < len(args) && err == nil; i++ {
		f, name := found[i][0], path.Base(args[i])
		contents := f.Folder && (strings.HasSuffix(args[i], "/") || name == "." || name == "..")
		switch {
		case f.At != at[i]:
			for _, f := range files.Outermost(found[i]) {
				all = append(all, pair{Pair: files.Pair{From: f, To: d.Join(f.Name)}})
			}
		case contents || !d.into:
			all = append(all, pair{files.Pair{From: f, To: d.Location}, contents})
		case f.At.Kind == files.S3 && f.At.Path == "/":
			all = append(all, pair{Pair: files.Pair{From: f, To: d.Join(f.At.Bucket)}})
		default:
			all = append(all, pair{Pair: files.Pair{From: f, To: d.Join(strings.TrimPrefix(f.Name, "/"))}})
		}
	}
	return all, err
}

// distinct refuses two sources for one name.
func distinct(all []pair) error {
	taken := map[files.Location]bool{}
	for _, p := range all {
		if taken[p.To] && !p.contents {
			return files.Refusef("two sources would both become %s", show(p.To.String()))
		}
		taken[p.To] = true
	}
	return nil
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

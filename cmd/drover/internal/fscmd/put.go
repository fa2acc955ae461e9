package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime/debug"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/blocks/tree"
)

func (s *session) put(args []string) error {
	args, last := args[:len(args)-1], args[len(args)-1]
	p, err := fullPath(last)
	if err != nil {
		return err
	}
	d, err := s.destination(last, p, len(args))
	if err != nil {
		return err
	}
	var sets []dfs.Sources
	settings, _ := s.app.Settings() // the client has read them
	resume := []string{settings.URL, p}
	for _, arg := range args {
		l, err := files.Parse(arg)
		if err != nil {
			return err
		}
		var set dfs.Sources
		switch {
		case arg == "-" && d.into:
			err = files.Refusef("standard input needs a file's name, and %s is a folder", tree.URL(p))
		case arg == "-":
			set = dfs.Stream(s.stdin(), p)
		case l.Kind == files.Local:
			set, err = localSources(arg, l, d)
		case l.Kind == files.S3:
			set, err = s.s3Sources(arg, l, d)
		default:
			err = files.Refusef("%s is in the block store already: use `drover fs cp`", arg)
		}
		if err != nil {
			return err
		}
		sets, resume = append(sets, set), append(resume, l.String())
	}
	// The heap is mostly a few block buffers, which the default would let garbage double.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(4*max(s.client.Stores().Config().BlockSize, blocks.DefaultBlockSize) + 128<<20))
	o, finish := s.meter("Uploading")
	o.Resume = strings.Join(resume, "\x00")
	result, err := s.client.Upload(s.ctx, dfs.Join(sets...), o)
	finish()
	if err != nil && result.Resumable {
		return fmt.Errorf("%w; the same command carries on from here", err)
	} else if err != nil {
		return err
	}
	defer s.tidy()
	return s.summarize("Put", result)
}

// stdin returns standard input as a reader that an interrupt does not have to wait for.
func (s *session) stdin() io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(s.ctx, func() { _ = w.CloseWithError(context.Cause(s.ctx)) })
	go func() {
		_, err := io.Copy(w, s.in)
		_ = w.CloseWithError(err)
	}()
	return r
}

func localSources(arg string, l files.Location, d destination) (dfs.Sources, error) {
	if strings.HasPrefix(arg, "file://") {
		arg = l.Path + arg[len(strings.TrimRight(arg, "/")):]
	}
	info, err := os.Stat(arg)
	if err == nil {
		return dfs.Local(arg, d.of(arg, info.IsDir())), nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	base, pattern := doublestar.SplitPattern(path.Clean(arg))
	matches, err := doublestar.Glob(os.DirFS(base), pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden())
	if err != nil && !errors.Is(err, doublestar.ErrBadPattern) {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, files.Refusef("%s: no such file or folder", arg)
	}
	found := make([]tree.Entry, len(matches))
	for i, match := range matches {
		found[i].Path = tree.Clean(match)
	}
	var sets []dfs.Sources
	for _, e := range dfs.Outermost(found) {
		sets = append(sets, dfs.Local(strings.TrimSuffix(base, "/")+e.Path, path.Join(d.path, e.Path)))
	}
	return dfs.Join(sets...), nil
}

// s3Sources takes a location as an object, else as a folder, else as a pattern.
func (s *session) s3Sources(arg string, l files.Location, d destination) (dfs.Sources, error) {
	node, err := s.app.Node()
	if err != nil {
		return nil, err
	}
	bucket, err := node.Access.Bucket(s.ctx, l.Bucket)
	if err != nil {
		return nil, err
	}
	var unseen error // why there is no object
	if l.Key() != "" && !strings.HasSuffix(arg, "/") {
		if info, err := bucket.Stat(s.ctx, l.Key()); err == nil {
			return func(yield func(dfs.Source, error) bool) { yield(dfs.Object(bucket, info, d.of(arg, false)), nil) }, nil
		} else if unseen = err; !errors.Is(err, object.ErrNotFound) && !errors.Is(err, object.ErrHidden) {
			return nil, files.S3Error(err)
		}
	}
	base, pattern := doublestar.SplitPattern(l.Path)
	everything := func(string) bool { return true }
	matches := func(name string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	}
	prefix := func(dir string) string { return strings.TrimPrefix(strings.TrimSuffix(dir, "/")+"/", "/") }
	sets := []dfs.Sources{dfs.Objects(s.ctx, bucket, prefix(l.Path), "", d.of(arg, true), everything)}
	if tree.FixedPart(l.Path) != tree.Clean(l.Path) {
		sets = append(sets, dfs.Objects(s.ctx, bucket, prefix(base), files.Head(pattern), d.path, matches))
	}
	for i, set := range sets {
		for _, err := range set {
			denied := errors.Is(err, object.ErrDenied)
			if denied && i+1 < len(sets) {
				break // a policy may still allow the pattern's listing
			} else if denied && i == 0 && errors.Is(unseen, object.ErrHidden) {
				err = unseen
			}
			return set, files.S3Error(err)
		}
	}
	return nil, files.Refusef("%s: no such object or folder", arg)
}

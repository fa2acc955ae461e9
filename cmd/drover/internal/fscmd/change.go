package fscmd

import (
	"errors"
	"io/fs"
	"path"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

// changed is the JSON result of a command that changes names.
type changed struct {
	Paths []string `json:"paths"`
}

func (s *session) done(paths []string) error {
	if s.json {
		urls := make([]string, len(paths))
		for i, p := range paths {
			urls[i] = tree.URL(p)
		}
		s.emit(changed{urls})
	}
	return nil
}

func (s *session) commit(ops []namespace.Op) error {
	if err := s.client.Commit(s.ctx, ops...); err != nil {
		return err
	}
	paths := make([]string, len(ops))
	for i, op := range ops {
		if paths[i] = op.Path; op.To != "" {
			paths[i] = op.To
		}
	}
	return s.done(paths)
}

func (s *session) mkdir(args []string) error {
	var ops []namespace.Op
	for _, arg := range args {
		p, err := dfsPath(arg)
		if err != nil {
			return err
		}
		ops = append(ops, namespace.Mkdir(p))
	}
	return s.commit(ops)
}

func (s *session) mv(args []string) error { return s.transfer(args, namespace.Move) }

func (s *session) cp(args []string) error { return s.transfer(args, namespace.Copy) }

func (s *session) transfer(args []string, op func(from, to string, overwrite bool) namespace.Op) error {
	args, last := args[:len(args)-1], args[len(args)-1]
	p, err := dfsPath(last)
	if err != nil {
		return err
	}
	d, err := s.destination(last, p, len(args))
	if err != nil {
		return err
	}
	snapshot, err := s.client.Snapshot(s.ctx)
	if err != nil {
		return err
	}
	pairs, err := s.pairs(snapshot, args, d)
	if err != nil {
		return err
	}
	var ops []namespace.Op
	for _, p := range pairs {
		if !p.contents || !d.into {
			ops = append(ops, op(p.from.Path, p.to, s.overwrite))
			continue
		}
		for e, err := range snapshot.List(s.ctx, p.from, "") {
			if err != nil {
				return err
			}
			if p.from.Path != "/" || !dfs.IsInternal(e.Path) {
				ops = append(ops, op(e.Path, path.Join(p.to, e.Name()), s.overwrite))
			}
		}
	}
	return s.commit(ops)
}

func (s *session) rm(args []string) error {
	snapshot, err := s.client.Snapshot(s.ctx)
	if err != nil {
		return err
	}
	var all []tree.Entry
	for _, arg := range args {
		found, err := glob(s.ctx, snapshot, arg)
		if err != nil && (!s.force || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
		all = append(all, found...)
	}
	var ops []namespace.Op
	var files int64
	trashed := false
	for _, e := range dfs.Outermost(all) {
		if e.IsDir() && e.Folder.Length > 0 && !s.recursive {
			return tree.Invalid(e.Path, "is a folder that is not empty; -r removes it")
		}
		op := namespace.Remove(e.Path)
		op.SkipTrash = s.skipTrash
		ops, files = append(ops, op), files+e.Files()
		trashed = trashed || !s.skipTrash && !tree.Within(e.Path, namespace.Trash)
	}
	if err := s.commit(ops); err != nil {
		return err
	}
	if trashed {
		s.note("Moved %s to the trash. For a day, `drover fs restore` can undo this.", count(files, "file"))
	}
	s.tidy()
	return nil
}

func (s *session) restore(args []string) error {
	patterns := make([]string, len(args))
	for i, arg := range args {
		var err error
		if patterns[i], err = dfsPath(arg); err != nil {
			return err
		}
	}
	restored, more, err := s.client.Restore(s.ctx, patterns, s.overwrite)
	if err != nil {
		return err
	}
	for _, p := range more {
		s.note("The trash also holds an earlier removal at %s; see `drover fs trash`.", show(tree.URL(p)))
	}
	return s.done(restored)
}

package fscmd

import (
	"example.com/drover/blocks/files"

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

func (s *session) mv(args []string) error {
	pairs, d, err := s.route(inDFS, args[:len(args)-1], args[len(args)-1])
	if err != nil {
		return err
	}
	return s.rename(pairs, d, namespace.Move)
}

// rename moves or copies within dfs://, which changes only names.
func (s *session) rename(pairs []pair, d destination, op func(from, to string, overwrite bool) namespace.Op) error {
	var ops []namespace.Op
	for _, p := range pairs {
		add := func(f files.File) error {
			if p.From.At.Path != "/" || !f.At.IsInternal() {
				ops = append(ops, op(f.At.Path, p.To.Join(f.Name).Path, s.overwrite))
			}
			return nil
		}
		if !p.contents || !d.into {
			ops = append(ops, op(p.From.At.Path, p.To.Path, s.overwrite))
		} else if err := s.view.Walk(s.ctx, p.From.At, files.Visitor{File: add, Folder: add, Shallow: true}); err != nil {
			return err
		}
	}
	return s.commit(ops)
}

func (s *session) rm(args []string) error {
	all, err := s.match(inDFS, args)
	if err != nil {
		return err
	}
	var ops []namespace.Op
	var removed int64
	trashed := false
	for _, f := range files.Outermost(all) {
		e := f.Entry
		if e.IsDir() && e.Folder.Length > 0 && !s.recursive {
			return tree.Invalid(e.Path, "is a folder that is not empty; -r removes it")
		}
		op := namespace.Remove(e.Path)
		op.SkipTrash = s.skipTrash
		ops, removed = append(ops, op), removed+e.Files()
		trashed = trashed || !s.skipTrash && !tree.Within(e.Path, namespace.Trash)
	}
	if err := s.commit(ops); err != nil {
		return err
	}
	if trashed {
		s.note("Moved %s to the trash. For a day, `drover fs restore` can undo this.", count(removed, "file"))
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

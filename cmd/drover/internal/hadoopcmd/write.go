package hadoopcmd

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
)

// stat describes a path that is no pattern. The user's home folder counts as
// there before anything has been put in it.
func (s *shell) stat(name string) (e tree.Entry, exists bool, err error) {
	e, err = s.client.Stat(s.ctx, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return e, err == nil, err
	}
	if name == homeFolder() {
		return tree.Entry{Path: name, Folder: &tree.Link{}}, true, nil
	}
	return e, false, nil
}

func (s *shell) mkdir(operands []string) error {
	return s.eachNew(operands, func(p address, old tree.Entry, exists bool) error {
		if exists && !old.IsDir() {
			return pathError(p.asked, errNotDir)
		}
		if !s.flags["p"] && p.Path != homeFolder() {
			if exists {
				return pathError(p.asked, errExists)
			}
			if _, exists, err := s.stat(path.Dir(p.Path)); err != nil {
				return err
			} else if !exists {
				return pathError(p.spell(path.Dir(p.Path)), errMissing)
			}
		}
		return s.client.Commit(s.ctx, namespace.Mkdir(p.Path))
	})
}

func (s *shell) touchEmpty(operands []string) error {
	return s.eachNew(operands, func(p address, old tree.Entry, exists bool) error {
		if old.IsDir() {
			return pathError(p.asked, errIsDir)
		}
		if old.Size() > 0 {
			return pathError(p.asked, errors.New("Not a zero-length file")) //nolint:staticcheck // Hadoop's words
		}
		if exists {
			return s.client.Commit(s.ctx, namespace.Touch(p.Path, time.Time{}))
		}
		return s.create(p.Path)
	})
}

// create makes an empty file.
func (s *shell) create(path string) error {
	_, err := s.client.Upload(s.ctx, dfs.Stream(strings.NewReader(""), path), dfs.Options{})
	return err
}

// eachNew calls fn for operands that need not exist.
func (s *shell) eachNew(operands []string, fn func(p address, old tree.Entry, exists bool) error) error {
	for _, operand := range operands {
		p, err := s.dfsAddress(operand)
		if err != nil {
			return err
		}
		old, exists, err := s.stat(p.Path)
		if err != nil {
			return err
		}
		s.report(fn(p, old, exists))
	}
	return nil
}

// A destination is the last operand of -put, -cp or -mv.
type destination struct {
	address
	into bool // sources keep their names, within it
}

func (s *shell) destination(asked string, sources int) (d destination, err error) {
	if d.address, err = s.dfsAddress(asked); err != nil {
		return d, err
	}
	e, exists, err := s.stat(d.Path)
	if d.into = e.IsDir() || !exists && strings.HasSuffix(asked, "/"); err != nil || d.into || sources <= 1 {
		return d, err
	}
	if exists {
		return d, pathError(asked, errNotDir)
	}
	return d, pathError(asked, errMissing)
}

// target returns the path for a source. Only a folder may meet a folder, unless
// -f lets a file replace a file.
func (s *shell) target(d destination, name string, merges bool) (string, error) {
	target := d.Path
	if d.into {
		target = path.Join(target, name)
	}
	old, exists, err := s.stat(target)
	if exists && (old.IsDir() && !merges || !old.IsDir() && !s.flags["f"]) {
		err = pathError(d.spell(target), errExists)
	}
	return target, err
}

func (s *shell) copy(operands []string) error {
	last := len(operands) - 1
	s.source = s.paths.remote
	items := s.gather(operands[:last])
	switch target, err := s.paths.remote(operands[last]); {
	case err != nil:
		return err
	case target.Kind != files.DFS:
		return s.copyOut(items, target)
	case slices.ContainsFunc(items, func(i item) bool { return i.At.Kind != files.DFS }):
		return s.upload(items, operands[last], false)
	}
	return s.transfer(items, operands[last], true, namespace.Copy)
}

func (s *shell) move(operands []string) error {
	last := len(operands) - 1
	return s.transfer(s.gather(operands[:last]), operands[last], false, namespace.Move)
}

func (s *shell) transfer(items []item, last string, merges bool, op func(from, to string, overwrite bool) namespace.Op) error {
	d, err := s.destination(last, len(items))
	if err != nil {
		return err
	}
	var ops []namespace.Op
	for _, i := range items {
		target, err := s.target(d, i.name(), merges && i.Folder)
		if s.report(err); err == nil {
			ops = append(ops, op(i.At.Path, target, s.flags["f"]))
		}
	}
	return s.commit(ops)
}

func (s *shell) commit(ops []namespace.Op) error {
	if len(ops) == 0 {
		return nil
	}
	return s.client.Commit(s.ctx, ops...)
}

func (s *shell) remove(operands []string) error {
	var ops []namespace.Op
	var removed strings.Builder
	for _, operand := range operands {
		items, err := s.expand(operand)
		if !s.flags["f"] || !errors.Is(err, errMissing) {
			s.report(err)
		}
		for _, i := range items {
			if i.Folder && !s.flags["r"] && !s.flags["R"] {
				s.report(pathError(i.String(), errIsDir))
				continue
			}
			op := namespace.Remove(i.At.Path)
			op.SkipTrash = s.flags["skipTrash"]
			ops = append(ops, op)
			fmt.Fprintf(&removed, "Deleted %s\n", i)
		}
	}
	err := s.commit(ops)
	if err == nil {
		s.printf("%s", &removed)
	}
	return err
}

func (s *shell) setReplicas(operands []string) error {
	n, err := strconv.Atoi(operands[0])
	if err != nil || n < 1 {
		return fmt.Errorf("%q is not a number of replicas", operands[0])
	}
	n = min(n, len(s.client.Stores().All())) // Hadoop accepts more than it can place
	defer s.waits(s.ctx)()
	return s.each(operands[1:], func(i item) error {
		if err := s.client.Commit(s.ctx, namespace.SetReplicas(i.At.Path, n)); err != nil {
			return err
		}
		// A scoped token leaves the copying to the server.
		if _, err := s.client.Tend(s.ctx, namespace.Checkup{Path: i.At.Path, Repair: true}); err != nil && api.KindOf(err) != api.Forbidden {
			return err
		}
		s.printf("Replication %d set: %s\n", n, i)
		return nil
	})
}

package output

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
)

// LastMark returns the mark of the latest job that has added to a folder, if there is one.
func LastMark(ctx context.Context, view *files.View, at files.Location) (last files.File, found bool, err error) {
	marks, err := listTop(ctx, view, at, func(name string) bool { return files.MarkNumber(name) >= 0 })
	if len(marks) == 0 {
		return last, false, err
	}
	return slices.MaxFunc(marks, func(a, b files.File) int { return files.MarkNumber(a.Name) - files.MarkNumber(b.Name) }), true, err
}

// listTop returns some of the files at the top of a folder.
func listTop(ctx context.Context, view *files.View, at files.Location, wants func(name string) bool) (list []files.File, err error) {
	err = view.Walk(ctx, at, files.Visitor{
		Shallow: true,
		Wants:   func(name string, folder bool) bool { return !folder && wants(name) },
		File: func(f files.File) error {
			list = append(list, f)
			return nil
		},
	})
	return list, err
}

// follow makes sure that a change that adds to the output follows its last mark. A part counts once its
// mark is there, which is published after it, so the change replaces one that a crash has left without.
func (r *Reservation) follow(ctx context.Context, c *change) error {
	i := slices.IndexFunc(c.files, func(f staged) bool { return files.MarkNumber(f.Name) >= 0 })
	if i < 0 || r.out.Origin != "" { // its client checks
		return nil
	}
	own, number := c.files[i].Name, files.MarkNumber(c.files[i].Name)
	part := fmt.Sprintf("%s%05d.", addedPrefix, number)
	found, err := listTop(ctx, r.access.View(), r.at, func(name string) bool { return files.MarkNumber(name) >= 0 || strings.HasPrefix(name, part) })
	if err != nil {
		return err
	}
	last, fresh := -1, namesOf(c.files)
	for _, f := range found {
		switch at := slices.IndexFunc(c.files, func(s staged) bool { return s.Name == f.Name }); {
		case f.Name == own: // this commit has been here before
			last, c.resumed = max(last, number-1), true
		case !fresh[f.Name]:
			last, c.remove = max(last, files.MarkNumber(f.Name)), append(c.remove, f.Name)
		default:
			c.files[at].Replace = true
		}
	}
	if last != number-1 {
		return conflictf("another job has written %v since this one read its _since file; run it again", r.at)
	}
	return nil
}

// addedPrefix begins the names of the parts that jobs add.
const addedPrefix = "part-"

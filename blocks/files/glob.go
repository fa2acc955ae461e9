package files

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"strings"
)

// locate returns what is at l or, if nothing is, reads l as a glob under a root.
// Folders that exist under names with wildcards, such as "photos [2020]", are taken literally.
func (v *View) locate(ctx context.Context, l Location, dots bool) (file File, root Location, glob *pattern, err error) {
	file, kind, err := v.Stat(ctx, l)
	if root, glob = l.glob(0, dots); kind != Missing || err != nil && (glob == nil || !IsHidden(err)) {
		return file, l, nil, err
	}
	for ; glob != nil; root, glob = l.glob(len(root.Path), dots) {
		first, _, more := strings.Cut(glob.text, "/")
		if !more {
			break
		}
		if _, kind, err := v.Stat(ctx, root.Join(first)); err != nil && !IsHidden(err) {
			return File{}, l, nil, err
		} else if kind != Folder {
			break
		}
		root = root.Join(first)
	}
	return File{}, root, glob, nil
}

// Glob returns the file, folder or pipe at l or, if there is none, the files and
// folders that l matches, a folder before what it holds. No match is no error.
// The Name of a match begins at the first wildcard's segment. Unless dots is set,
// a name that begins with a dot is matched only by a segment that does, as in a shell.
func (v *View) Glob(ctx context.Context, l Location, dots bool) (matches []File, err error) {
	file, root, glob, err := v.locate(ctx, l, dots)
	if file.At == l {
		return []File{file}, nil
	} else if glob == nil {
		return nil, err
	}
	err = v.Walk(ctx, root, Visitor{
		glob:    glob,
		Shallow: !strings.Contains(glob.text, "/") && !strings.Contains(glob.text, "**"),
		Wants: func(name string, folder bool) bool {
			matched, deeper := glob.match(name)
			return matched || folder && deeper
		},
		File: func(f File) error {
			matches = append(matches, f)
			return nil
		},
		Folder: func(f File) error {
			matched, deeper := glob.match(f.Name)
			if matched {
				matches = append(matches, f)
			}
			if !deeper {
				return fs.SkipDir
			}
			return nil
		},
	})
	return matches, err
}

// Outermost drops repeats, and the files and folders that lie under others.
func Outermost(all []File) (outer []File) {
	all = slices.Clone(all)
	slices.SortFunc(all, func(a, b File) int { return strings.Compare(a.At.String()+"/", b.At.String()+"/") })
	for _, f := range all {
		// In a bucket, an object may have the name of a folder.
		if n := len(outer) - 1; n < 0 || !outer[n].At.Holds(f.At) || !outer[n].Folder && (f.Folder || outer[n].At != f.At) {
			outer = append(outer, f)
		}
	}
	return outer
}

// A Selection describes the files that an INPUT argument stands for.
type Selection struct {
	Root    Location // which their names are relative to
	Skipped int64    // dot files, markers and the like; a folder counts as one
}

// Select visits the files that a job takes from a file, a folder or a glob. A
// name that exists is never read as a glob. It sets the visitor's Wants and Odd.
func (v *View) Select(ctx context.Context, l Location, visitor Visitor) (Selection, error) {
	file, root, glob, err := v.locate(ctx, l, true)
	s := Selection{Root: root}
	switch {
	case err != nil:
		return s, err
	case file.At != l && glob == nil:
		return s, Refusef("%v does not exist", l)
	case file.At == l && !file.Folder:
		s.Root, _ = l.Split()
		if l.Kind != Table {
			if file.Format, err = v.formatBeside(ctx, l); err != nil {
				return s, err
			}
		}
		return s, visitor.File(file)
	}
	visitor.glob = glob
	formats := Formats{}
	visitor.Odd = func(string) { s.Skipped++ }
	var refusal error
	visitor.Wants = func(name string, folder bool) bool {
		selected, deeper := glob.selects(name)
		if !folder && formats.Note(name) || !selected && (!folder || !deeper) || visitor.Only != nil && !visitor.Only(root.Join(name), folder) {
			return false
		}
		base := name[strings.LastIndexByte(name, '/')+1:]
		table := loggedTable(name, base, folder)
		if table != "" && selected && refusal == nil {
			refusal = Refusef("%v belongs to %s table, whose files may hold deleted and replaced rows: export the table first, or name its files with a pattern", s.Root.Join(name), table)
		}
		if table != "" || strings.HasPrefix(base, ".") || IsMarker(base) || isForeignMarker(base, folder) {
			s.Skipped++
			return false
		}
		return true
	}
	visit := visitor.File
	visitor.File = func(f File) (err error) {
		if refusal != nil {
			return refusal
		}
		// A glob narrows the listing of a bucket's top folder, and of any folder of dfs://.
		narrow := glob != nil && (l.Kind == DFS || l.Kind == S3 && !strings.Contains(f.Name, "/"))
		if f.Format = formats.Of(f.Name); narrow && f.Format == "" {
			if f.Format, err = v.formatBeside(ctx, f.At); err != nil {
				return err
			}
		}
		return visit(f)
	}
	err = v.Walk(ctx, s.Root, visitor)
	return s, cmp.Or(err, refusal)
}

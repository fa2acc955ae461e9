package files

import (
	"cmp"
	"context"
	"strings"
)

// A Type says what is at a location.
type Type int

// The types of location.
const (
	Missing Type = iota
	Regular
	Folder
)

// A Tree lists the files of one kind of location. Names in it are never globs.
type Tree interface {
	// Stat says what is at l. The File is set for a Regular one.
	Stat(ctx context.Context, l Location) (File, Type, error)
	// Walk visits the files under a folder, in the byte order of their names.
	Walk(ctx context.Context, root Location, v Visitor) error
}

// A Visitor steers a walk. Only File is required. An error ends the walk.
type Visitor struct {
	File func(File) error
	// Wants is asked once about each file and folder, by its relative name.
	Wants func(name string, folder bool) bool
	// Link is told of each wanted symbolic link before it is followed.
	Link func(Location) error
	// Odd is told of sockets, devices and links that lead in a circle.
	Odd func(name string)

	head string // every wanted name begins so
}

func (v Visitor) wants(name string, folder bool) bool { return v.Wants == nil || v.Wants(name, folder) }

func (v Visitor) odd(name string) {
	if v.Odd != nil {
		v.Odd(name)
	}
}

// A View sees each kind of location. It sees dfs:// as it was when first asked.
type View struct {
	access *Access
	dfs    Tree
}

// View returns a new view.
func (a *Access) View() *View { return &View{access: a} }

// Tree returns the tree that l is in.
func (v *View) Tree(ctx context.Context, l Location) (tree Tree, err error) {
	switch l.Kind {
	case DFS:
		if v.dfs == nil {
			v.dfs, err = v.access.snapshot(ctx)
		}
		return v.dfs, err
	case S3:
		bucket, err := v.access.Bucket(ctx, l.Bucket)
		return s3Tree{bucket}, err
	}
	return localTree{}, nil
}

// Stat says what is at l. The File is set for a Regular one.
func (v *View) Stat(ctx context.Context, l Location) (File, Type, error) {
	tree, err := v.Tree(ctx, l)
	if err != nil {
		return File{}, Missing, err
	}
	return tree.Stat(ctx, l)
}

// Walk visits the files under a folder, in the byte order of their names.
func (v *View) Walk(ctx context.Context, root Location, visitor Visitor) error {
	tree, err := v.Tree(ctx, root)
	if err != nil {
		return err
	}
	return tree.Walk(ctx, root, visitor)
}

// A Selection describes the files that an INPUT argument stands for.
type Selection struct {
	Root    Location // which their names are relative to
	Skipped int64    // dot files, markers and the like; a folder counts as one
}

// Select visits the files that a job takes from a file, a folder or a glob. A
// name that exists is never read as a glob. It sets the visitor's Wants and Odd.
func (v *View) Select(ctx context.Context, l Location, visitor Visitor) (Selection, error) {
	file, kind, err := v.Stat(ctx, l)
	if _, glob := l.glob(0); err != nil && (glob == "" || !IsHidden(err)) {
		return Selection{}, err
	}
	s := Selection{Root: l}
	var glob pattern
	switch kind {
	case Regular:
		s.Root, _ = l.Split()
		return s, visitor.File(file)
	case Missing:
		if s.Root, glob, err = v.resolve(ctx, l); err != nil {
			return s, err
		}
		if glob == "" {
			return s, Refusef("%v does not exist", l)
		}
		visitor.head = Head(string(glob))
	}
	formats := Formats{}
	visitor.Odd = func(string) { s.Skipped++ }
	var refusal error
	visitor.Wants = func(name string, folder bool) bool {
		selected := glob == "" || glob.selects(name)
		if !selected && (!folder || !glob.reaches(name)) {
			return false
		}
		if !folder && formats.Note(name) {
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
	visitor.File = func(f File) error {
		if refusal != nil {
			return refusal
		}
		f.Format = formats.Of(f.Name)
		return visit(f)
	}
	err = v.Walk(ctx, s.Root, visitor)
	return s, cmp.Or(err, refusal)
}

// resolve reads l as a glob. Folders that exist under names with wildcards, such
// as "photos [2020]", are taken literally.
func (v *View) resolve(ctx context.Context, l Location) (root Location, glob pattern, err error) {
	for from := 0; ; from = len(root.Path) {
		if root, glob = l.glob(from); glob == "" {
			return root, "", nil
		}
		first, _, more := strings.Cut(string(glob), "/")
		if !more {
			return root, glob, nil
		}
		if _, kind, err := v.Stat(ctx, root.Join(first)); IsHidden(err) {
			return root, glob, nil
		} else if err != nil || kind != Folder {
			return root, glob, err
		}
		root = root.Join(first)
	}
}

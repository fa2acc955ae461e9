package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
)

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func localFile(at Location, name string, info fs.FileInfo) File {
	stat := info.Sys().(*syscall.Stat_t)
	f := File{At: at, Name: name, Folder: info.IsDir(), Modified: info.ModTime().UnixNano(), Inode: stat.Ino, Changed: changeTime(stat)}
	if !f.Folder {
		f.Size = info.Size()
	}
	return f
}

// unreadable makes a refusal of an error that the user can mend.
func unreadable(l Location, err error) error {
	for _, cause := range []error{syscall.EACCES, syscall.ELOOP, syscall.ENAMETOOLONG} {
		if errors.Is(err, cause) {
			return Refusef("%v cannot be read: %v", l, cause)
		}
	}
	return err
}

func notAFile(l Location) error {
	return Refusef("%v is a pipe or a device, not a file or a folder: save it to a file first", l)
}

type localTree struct{}

func (localTree) Stat(_ context.Context, l Location) (File, Type, error) {
	info, err := os.Stat(l.Path)
	_, name := l.Split()
	switch {
	case absent(err):
		return File{}, Missing, nil
	case err != nil:
		return File{}, Missing, unreadable(l, err)
	case info.IsDir():
		return localFile(l, name, info), Folder, nil
	case !info.Mode().IsRegular():
		return File{At: l, Name: name, Size: -1}, Missing, notAFile(l)
	}
	return localFile(l, name, info), Regular, nil
}

func (localTree) Walk(ctx context.Context, root Location, v Visitor) error {
	info, err := os.Stat(root.Path)
	if absent(err) {
		return nil
	} else if err != nil {
		return unreadable(root, err)
	}
	return walkLocal(ctx, root, "", []fs.FileInfo{info}, v)
}

// walkLocal visits the folder dir, which is empty or ends in a slash. It follows
// symbolic links, except to that folder and those above.
func walkLocal(ctx context.Context, root Location, dir string, above []fs.FileInfo, v Visitor) error {
	names, err := readFolder(root, dir)
	if err != nil {
		return unreadable(root.Join(dir), err)
	}
	for _, e := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		name, folder := strings.CutSuffix(dir+e.name, "/")
		if !v.wants(name, folder) {
			continue
		}
		at := root.Join(name)
		if e.link && v.Link != nil {
			if err := v.Link(at); err != nil {
				return err
			}
		}
		info, err := os.Stat(at.Path)
		switch {
		case absent(err) && e.link:
			err = Refusef("%v is a link to a file that does not exist", at)
		case absent(err): // removed since the folder was read
			continue
		case err != nil:
			err = unreadable(at, err)
		case info.Mode().IsRegular():
			err = v.File(localFile(at, name, info))
		case !info.IsDir() || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			v.odd(name)
		default:
			if folder, err = v.enter(localFile(at, name, info)); folder {
				err = walkLocal(ctx, root, name+"/", append(above, info), v)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type entry struct {
	name string // a folder's ends in a slash, which sorts it where its files belong
	link bool
}

func readFolder(root Location, dir string) (entries []entry, err error) {
	f, err := os.Open(root.Join(dir).Path)
	if absent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	for {
		batch, err := f.ReadDir(1024)
		for _, d := range batch {
			e, folder := entry{name: d.Name(), link: d.Type() == fs.ModeSymlink}, d.IsDir()
			if e.link {
				target, err := os.Stat(root.Join(dir + e.name).Path)
				folder = err == nil && target.IsDir()
			}
			if folder {
				e.name += "/"
			}
			entries = append(entries, e)
		}
		if errors.Is(err, io.EOF) || absent(err) {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

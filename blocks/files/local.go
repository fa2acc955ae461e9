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
	return File{At: at, Name: name, Size: info.Size(), Modified: info.ModTime().UnixNano(), Inode: stat.Ino, Changed: changeTime(stat)}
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

type localTree struct{}

func (localTree) Stat(_ context.Context, l Location) (File, Type, error) {
	info, err := os.Stat(l.Path)
	switch {
	case absent(err):
		return File{}, Missing, nil
	case err != nil:
		return File{}, Missing, unreadable(l, err)
	case info.IsDir():
		return File{}, Folder, nil
	case !info.Mode().IsRegular():
		return File{}, Missing, Refusef("%v is a pipe or a device, not a file or a folder: save it to a file first", l)
	}
	_, name := l.Split()
	return localFile(l, name, info), Regular, nil
}

func (localTree) Walk(ctx context.Context, root Location, v Visitor) error {
	return walkLocal(ctx, root, "", nil, v)
}

// walkLocal visits the folder dir, which is empty or ends in a slash. It follows
// symbolic links, except to the folders above.
func walkLocal(ctx context.Context, root Location, dir string, above []fs.FileInfo, v Visitor) error {
	self, names, err := readFolder(root, dir)
	if err != nil {
		return unreadable(root.Join(dir), err)
	}
	if slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, self) }) {
		v.odd(strings.TrimSuffix(dir, "/"))
		return nil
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
		if folder {
			err = walkLocal(ctx, root, name+"/", append(above, self), v)
		} else {
			err = visitLocal(at, name, e.link, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func visitLocal(at Location, name string, link bool, v Visitor) error {
	info, err := os.Stat(at.Path)
	switch {
	case absent(err) && link:
		return Refusef("%v is a link to a file that does not exist", at)
	case absent(err): // removed since the folder was read
		return nil
	case err != nil:
		return unreadable(at, err)
	case !info.Mode().IsRegular():
		v.odd(name)
		return nil
	}
	return v.File(localFile(at, name, info))
}

type entry struct {
	name string // a folder's ends in a slash, which sorts it where its files belong
	link bool
}

func readFolder(root Location, dir string) (self fs.FileInfo, entries []entry, err error) {
	f, err := os.Open(root.Join(dir).Path)
	if absent(err) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = f.Close() }()
	if self, err = f.Stat(); err != nil {
		return nil, nil, err
	}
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
			return nil, nil, err
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return self, entries, nil
}

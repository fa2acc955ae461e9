package files

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"example.com/drover/blocks/object"
)

type s3Tree struct{ bucket object.Bucket }

func s3File(at Location, name string, info object.Info) File {
	return File{At: at, Name: name, Size: info.Size, Version: info.Version, Changed: info.Modified.UnixNano(), Cold: info.Cold}
}

// S3Error makes a refusal of a bucket's error, if the user can mend it.
func S3Error(err error) error {
	if errors.Is(err, object.ErrNoBucket) || errors.Is(err, object.ErrDenied) || errors.Is(err, object.ErrArchived) {
		return &Refusal{Message: err.Error(), hidden: errors.Is(err, object.ErrHidden)}
	}
	return NoEOF(err)
}

// IsHidden reports whether a Stat failed because a policy keeps it from telling
// if anything is there. Another reading of the name may still be allowed.
func IsHidden(err error) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.hidden
}

// Stat needs leave only for what it finds: to read the object, or to list the folder.
func (t s3Tree) Stat(ctx context.Context, l Location) (file File, kind Type, err error) {
	var unseen error // why there is no object
	_, name := l.Split()
	folder := File{At: l, Name: name, Folder: true}
	if l.Path == "/" {
		file, kind = folder, Folder
	} else if info, err := t.bucket.Stat(ctx, l.Key()); err == nil {
		// Some tools mark a folder with an empty object of its name.
		if file, kind = s3File(l, name, info), Regular; info.Size > 0 {
			return file, kind, nil
		}
	} else if unseen = err; !errors.Is(err, object.ErrNotFound) && !errors.Is(err, object.ErrHidden) {
		return file, kind, S3Error(err)
	}
	for _, err := range t.bucket.List(ctx, l.prefix()[1:]) {
		switch denied := errors.Is(err, object.ErrDenied); {
		case err == nil:
			return folder, Folder, nil
		case denied && kind == Regular:
			return file, kind, nil
		case denied && errors.Is(unseen, object.ErrHidden):
			return file, kind, S3Error(unseen)
		case denied && unseen != nil:
			return file, kind, &Refusal{Message: fmt.Sprintf("%v; and as a folder, %v", unseen, err), hidden: true}
		}
		return file, kind, S3Error(err)
	}
	return file, kind, nil
}

// Walk takes one listing, whatever the depth, and infers the folders from its keys.
func (t s3Tree) Walk(ctx context.Context, root Location, v Visitor) error {
	prefix := root.prefix()[1:]
	last, open := "", true // the folder last met, with its slash, and whether it was entered
	for info, err := range t.list(ctx, prefix, v) {
		if err != nil {
			return S3Error(err)
		}
		name := info.Key[len(prefix):]
		slashed := strings.HasSuffix(name, "/")
		if name == "" || slashed && v.Folder == nil || !open && strings.HasPrefix(name, last) {
			continue
		}
		open = true
		for i := 0; i < len(name) && open; i++ {
			if name[i] != '/' || strings.HasPrefix(last, name[:i+1]) {
				continue
			}
			if last, open = name[:i+1], v.wants(name[:i], true); open {
				open, err = v.enter(File{At: root.Join(name[:i]), Name: name[:i], Folder: true})
			}
		}
		if marker := slashed && info.Size == 0; open && !marker && v.wants(name, false) {
			err = v.File(s3File(root.Join(name), name, info))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// list asks only for the names that begin as the visitor's glob does, unless a
// policy allows just the whole folder.
func (t s3Tree) list(ctx context.Context, folder string, v Visitor) iter.Seq2[object.Info, error] {
	list, head := t.bucket.List, v.glob.head()
	if v.Shallow {
		list = t.bucket.ListShallow
	}
	return func(yield func(object.Info, error) bool) {
		widen := head != ""
		for info, err := range list(ctx, folder+head) {
			if widen && errors.Is(err, object.ErrDenied) {
				list(ctx, folder)(yield)
				return
			}
			if widen = false; !yield(info, err) {
				return
			}
		}
	}
}

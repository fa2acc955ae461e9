package files

import (
	"context"
	"errors"
	"fmt"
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
	if l.Path == "/" {
		kind = Folder
	} else if info, err := t.bucket.Stat(ctx, l.Key()); err == nil {
		_, name := l.Split()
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
			return File{}, Folder, nil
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

func (t s3Tree) Walk(ctx context.Context, root Location, v Visitor) error {
	prefix := root.prefix()[1:]
	folders := flatWalk{Visitor: v}
	for info, err := range object.ListNear(ctx, t.bucket, prefix, v.head) {
		if err != nil {
			return S3Error(err)
		}
		name := info.Key[len(prefix):]
		if marker := name == "" || strings.HasSuffix(name, "/"); marker || !folders.admits(name) {
			continue
		}
		if err := v.File(s3File(root.Join(name), name, info)); err != nil {
			return err
		}
	}
	return nil
}

// A flatWalk asks a visitor about the folders that sorted file names imply.
type flatWalk struct {
	Visitor
	last    string // the folder last asked about, with its slash
	refused bool
}

func (w *flatWalk) admits(name string) bool {
	if w.refused && strings.HasPrefix(name, w.last) {
		return false
	}
	for i := range len(name) {
		if name[i] != '/' || strings.HasPrefix(w.last, name[:i+1]) {
			continue
		}
		if w.last, w.refused = name[:i+1], !w.wants(name[:i], true); w.refused {
			return false
		}
	}
	return w.wants(name, false)
}

package location

import (
	"context"
	"errors"
	"strings"

	"example.com/drover/blocks/object"
)

type s3Tree struct{ bucket object.Bucket }

func s3File(at Location, name string, info object.Info) File {
	return File{At: at, Name: name, Size: info.Size, Version: info.Version}
}

// S3Error makes a refusal of a bucket's error, if the user can mend it.
func S3Error(err error) error {
	if errors.Is(err, object.ErrNoBucket) || errors.Is(err, object.ErrDenied) {
		return &Refusal{Message: err.Error()}
	}
	return NoEOF(err)
}

func (t s3Tree) Stat(ctx context.Context, l Location) (file File, kind Type, err error) {
	if l.Path == "/" {
		kind = Folder
	} else if info, err := t.bucket.Stat(ctx, l.Key()); err == nil {
		_, name := l.Split()
		// Some tools mark a folder with an empty object of its name.
		if file, kind = s3File(l, name, info), Regular; info.Size > 0 {
			return file, kind, nil
		}
	} else if !errors.Is(err, object.ErrNotFound) {
		return file, kind, S3Error(err)
	}
	for _, err := range t.bucket.List(ctx, l.prefix()[1:]) {
		if err != nil {
			return file, kind, S3Error(err)
		}
		return File{}, Folder, nil
	}
	return file, kind, nil
}

func (t s3Tree) Walk(ctx context.Context, root Location, v Visitor) error {
	prefix := root.prefix()[1:]
	folders := flatWalk{Visitor: v}
	for info, err := range t.bucket.List(ctx, prefix+v.head) {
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

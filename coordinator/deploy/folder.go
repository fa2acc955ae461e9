package deploy

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
)

// maxFiles bounds one run on dfs://, and so its commit. The rest are the next run's.
var maxFiles int64 = 100_000

var errEnough = errors.New("enough")

// A folderWatch has as its position a copy of the watched folder, which shares all its
// nodes and blocks. Repair and collection look after that as they do any file.
type folderWatch struct {
	access           *files.Access
	at               files.Location
	folder, position string
}

// compare visits the new files, as they are under a folder that stands for the root.
func (w folderWatch) compare(ctx context.Context, root string, visit func(files.File) error) (was, is tree.Entry, err error) {
	whole, err := w.access.Namespace.Snapshot(ctx)
	if err != nil {
		return was, is, err
	}
	old, oldErr := whole.Within(ctx, w.position)
	now, nowErr := whole.Within(ctx, root)
	if err = cmp.Or(oldErr, nowErr); err == nil {
		err = w.access.SelectNew(ctx, old, now, w.at, visit)
	}
	was, _ = old.Stat(ctx, w.folder) // either may be missing
	is, _ = now.Stat(ctx, w.folder)
	return was, is, err
}

func (w folderWatch) look(ctx context.Context) (sighting, error) {
	was, is, err := w.compare(ctx, "/", func(files.File) error { return errEnough })
	if errors.Is(err, errEnough) {
		return sighting{news: true, mark: markOf(is)}, nil
	}
	return sighting{stale: !tree.Same(was, is)}, err
}

// markOf returns what is equal for entries that are the [tree.Same].
func markOf(e tree.Entry) any {
	if e.IsDir() {
		return *e.Folder
	}
	return [2]any{e.File.Sum, e.Modified.UnixMilli()}
}

func (w folderWatch) count(ctx context.Context) (n int64, err error) {
	_, _, err = w.compare(ctx, "/", func(files.File) error { n++; return nil })
	return n, err
}

// take first copies the folder, so that whatever happens to it meanwhile, the run and the position agree.
func (w folderWatch) take(ctx context.Context, job string) (n int64, ops []namespace.Op, err error) {
	frozen, arrivals := path.Join(spec.RunFolder(job), "frozen"), spec.ArrivalsOf(job)
	if err := w.access.Namespace.Commit(ctx, "", namespace.Mirror(w.folder, frozen+w.folder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, nil, err
	}
	var taken []string
	marked := map[string]bool{}
	_, _, err = w.compare(ctx, frozen, func(f files.File) error {
		if int64(len(taken)) == maxFiles {
			return errEnough
		}
		taken, ops = append(taken, f.At.Path), append(ops, namespace.Mirror(frozen+f.At.Path, arrivals+f.At.Path))
		if folder := path.Dir(f.At.Path); f.Format != mr.Plain && !marked[folder] {
			empty, _ := blocks.SumOf(strings.NewReader(""))
			marked[folder], ops = true, append(ops, namespace.Put(path.Join(arrivals, folder, files.FormatName(f.Format)), blocks.File{Sum: empty, Replicas: 1}, true))
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		return int64(len(taken)), append(ops, discard(w.position), namespace.Mkdir(frozen), namespace.Move(frozen, w.position, false)), err
	}
	ops = append(ops, w.clearWay(ctx, taken)...)
	for _, p := range taken {
		ops = append(ops, discard(w.position+p), namespace.Mirror(frozen+p, w.position+p))
	}
	return int64(len(taken)), append(ops, discard(frozen)), nil
}

// clearWay removes from the position those files that have since become the folders of some paths.
func (w folderWatch) clearWay(ctx context.Context, paths []string) (ops []namespace.Op) {
	view, seen := w.access.View(), map[string]bool{"/": true}
	for _, p := range paths {
		for folder := path.Dir(p); !seen[folder]; folder = path.Dir(folder) {
			seen[folder] = true
			if _, kind, _ := view.Stat(ctx, files.Location{Kind: files.DFS, Path: w.position + folder}); kind == files.Regular {
				ops = append(ops, discard(w.position+folder))
			}
		}
	}
	return ops
}

// begin returns the operations that set the position, which until now has been that of another folder or of none.
func (w folderWatch) begin(ctx context.Context, was string) (ops []namespace.Op, err error) {
	if was != "" && tree.Within(w.folder, was) {
		return nil, nil
	}
	now, err := w.access.Namespace.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	exists := func(p string) bool {
		_, failure := now.Stat(ctx, p)
		if !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
		return failure == nil
	}
	next := w.position + ".next"
	if ops = append(ops, namespace.Mkdir(next)); exists(w.folder) {
		ops = append(ops, namespace.Mirror(w.folder, next+w.folder))
	}
	if was != "" && tree.Within(was, w.folder) && exists(was) {
		if ops = append(ops, discard(next+was)); exists(w.position + was) {
			ops = append(ops, namespace.Mirror(w.position+was, next+was))
		}
	}
	return append(ops, discard(w.position), namespace.Move(next, w.position, false)), err
}

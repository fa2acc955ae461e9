package deploy

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/spec"
)

// maxObjects bounds what one trigger watches in a bucket.
const maxObjects = 10_000_000

// A bucketWatch has as its position the versions that a listing showed.
type bucketWatch struct {
	access   *files.Access
	at       files.Location
	position string

	seen files.Versions // the position as last read
	sum  string         // of its file
}

func (w *bucketWatch) list(ctx context.Context) (listed files.Versions, err error) {
	err = w.access.View().SelectPresent(ctx, w.at, func(f files.File) error {
		if listed = append(listed, f.VersionHash()); len(listed) > maxObjects {
			return files.Refusef("%v has over %d objects, which is the most that a trigger watches", w.at, maxObjects)
		}
		return nil
	})
	slices.Sort(listed)
	return listed, err
}

func (w *bucketWatch) read(ctx context.Context) (files.Versions, error) {
	view, at := w.access.View(), files.Location{Kind: files.DFS, Path: w.position}
	f, kind, err := view.Stat(ctx, at)
	if err == nil && kind != files.Regular {
		return nil, files.Refusef("%v is gone, so what is new is unknown; remove the function, and deploy it again", at)
	} else if err != nil || f.Identity() == w.sum {
		return w.seen, err
	}
	seen, err := view.ReadVersions(ctx, at)
	if err == nil {
		w.seen, w.sum = seen, f.Identity()
	}
	return seen, err
}

func (w *bucketWatch) news(ctx context.Context) (listed, news files.Versions, err error) {
	seen, err := w.read(ctx)
	if err == nil {
		listed, err = w.list(ctx)
	}
	return listed, listed.Without(seen), err
}

func (w *bucketWatch) look(ctx context.Context) (sighting, error) {
	_, news, err := w.news(ctx)
	return sighting{news: len(news) > 0, mark: xxh3.Hash(blocks.Marshal(news))}, err
}

func (w *bucketWatch) count(ctx context.Context) (int64, error) {
	_, news, err := w.news(ctx)
	if err != nil {
		return 0, err
	}
	return int64(len(news)), nil
}

func (w *bucketWatch) take(ctx context.Context, job string) (int64, []namespace.Op, error) {
	listed, news, err := w.news(ctx)
	if err != nil || len(news) == 0 {
		return 0, nil, err
	}
	ops, err := w.move(ctx, job, listed, map[string]files.Versions{spec.ArrivalsOf(job): news})
	return int64(len(news)), ops, err
}

// begin returns the operations that set the position. What an earlier watch had waiting stays new.
func (w *bucketWatch) begin(ctx context.Context, earlier *bucketWatch, id string) ([]namespace.Op, error) {
	listed, err := w.list(ctx)
	if err != nil {
		return nil, err
	}
	if earlier != nil && earlier.at.Bucket == w.at.Bucket {
		_, waiting, err := earlier.news(ctx)
		if err != nil && !files.IsRefusal(err) {
			return nil, err
		}
		listed = listed.Without(waiting)
	}
	ops, err := w.move(ctx, id, listed, map[string]files.Versions{})
	return append(ops, discard(spec.RunFolder(id))), err
}

// giveBack returns the operations that make a run's objects new again.
func (w *bucketWatch) giveBack(ctx context.Context, job string) ([]namespace.Op, error) {
	seen, err := w.read(ctx)
	taken, takenErr := w.access.View().ReadVersions(ctx, files.Location{Kind: files.DFS, Path: spec.ArrivalsOf(job)})
	if err = cmp.Or(err, takenErr); err != nil || len(taken) == 0 {
		return nil, err
	}
	ops, err := w.move(ctx, job, seen.Without(taken), map[string]files.Versions{})
	return append(ops, discard(spec.ArrivalsOf(job))), err
}

// move writes a position into a run's folder, and other sets at their paths. It returns the operations that put the position in force.
func (w *bucketWatch) move(ctx context.Context, job string, position files.Versions, sets map[string]files.Versions) ([]namespace.Op, error) {
	ns, lease, next := w.access.Namespace, "trigger-"+uuid.NewString(), path.Join(spec.RunFolder(job), "position")
	if err := ns.Acquire(ctx, lease, namespace.UploadLease); err != nil {
		return nil, err
	}
	defer func() { _ = ns.Release(ctx, lease) }() // or else it lapses
	writer := w.access.Stores.NewWriter(ctx, blocks.WriteOptions{Lease: lease})
	defer writer.Close()
	sets[next] = position
	var puts []namespace.Op
	for p, set := range sets {
		if _, err := writer.Write(blocks.Marshal(set)); err != nil {
			return nil, err
		}
		puts = append(puts, namespace.Put(p, writer.End(), true))
	}
	err := writer.Flush()
	if err == nil {
		err = ns.Commit(ctx, lease, puts...)
	}
	return []namespace.Op{discard(w.position), namespace.Move(next, w.position, false)}, err
}

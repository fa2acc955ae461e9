package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/task"
)

const (
	requestsAtOnce = 16
	// objectsAtOnce is for requests about one small object each, of which there may be millions.
	objectsAtOnce = 64
)

// An s3Place stages files as open multipart uploads. Those cannot be listed, so
// each has a note on one of the cluster's stores until it is published or discarded.
type s3Place struct {
	access *files.Access
	at     files.Location
	file   string // the output, if that is one file
	job    string
	bucket object.Bucket

	perFile, update bool
	tried           bool  // whether attempts can be invited to write
	invited         int64 // if so since when, in Unix nanoseconds
}

func (p *s3Place) key(name string) string { return p.at.Join(name).Key() }

func (p *s3Place) notes() string {
	return fmt.Sprintf("%suploads/%016x/", blob.JobPrefix(p.job), xxh3.HashString(p.at.Join(p.file).String()))
}

func (p *s3Place) open(ctx context.Context) (bool, error) {
	probe, err := p.bucket.Stage(ctx, p.key(cmp.Or(p.file, files.SuccessName)))
	if err != nil {
		return false, explain(p.at, files.S3Error(err))
	}
	probe.Abort()
	return true, nil
}

func (p *s3Place) close() {}

// uploads returns those of some files that are open uploads.
func uploads(files []staged) []staged {
	return slices.DeleteFunc(slices.Clone(files), func(f staged) bool { return f.Upload == nil })
}

func (p *s3Place) apply(ctx context.Context, c change) error {
	c.files = uploads(c.files)
	if c.resumed {
		if err := p.checkOwn(ctx, c.files); err != nil {
			return err
		}
	}
	if err := p.unmark(ctx); err != nil {
		return explain(p.at, err)
	}
	isMark := func(f staged) bool { return files.MarkNumber(f.Name) >= 0 }
	err := p.settle(ctx, slices.DeleteFunc(slices.Clone(c.files), isMark), p.publish)
	if i := slices.IndexFunc(c.files, isMark); err == nil && i >= 0 { // it vouches for the part
		err = p.settle(ctx, c.files[i:i+1], p.publish)
	}
	if err != nil {
		return err
	}
	var keys []string
	for _, name := range c.remove {
		keys = append(keys, p.key(name))
	}
	if len(keys) > 0 {
		err = p.bucket.Delete(ctx, keys...)
	}
	if err == nil && c.last {
		_ = p.sweep(ctx, nil) // leftovers are invisible, and Purge tries again
	}
	if err == nil && c.success && p.file == "" {
		err = p.bucket.Put(ctx, p.key(files.SuccessName), nil)
	}
	return explain(p.at, err)
}

func (p *s3Place) publish(ctx context.Context, f staged) error {
	u := *f.Upload
	u.Exclusive = !f.Replace // which keeps apart jobs that share no lock
	err := p.bucket.Publish(ctx, u)
	if errors.Is(err, object.ErrExists) && p.perFile {
		if info, unseen := p.bucket.Stat(ctx, u.Key); errors.Is(unseen, object.ErrUnavailable) {
			return unseen
		} else if u.Exclusive = false; p.yields(f.Name, info) {
			err = p.bucket.Publish(ctx, u)
		}
	}
	if errors.Is(err, object.ErrUploadGone) {
		return ErrLost
	} else if errors.Is(err, object.ErrExists) {
		return conflictf("another job or program has written it since this job began")
	}
	return err
}

// unmark removes the output's _SUCCESS.
func (p *s3Place) unmark(ctx context.Context) error {
	if p.file != "" {
		return nil
	}
	success := p.key(files.SuccessName)
	// Credentials that may not delete are enough for a new output.
	_, err := p.bucket.Stat(ctx, success)
	if err == nil || errors.Is(err, object.ErrDenied) { // nor need they be able to read
		err = p.bucket.Delete(ctx, success)
	}
	if errors.Is(err, object.ErrNotFound) {
		return nil
	}
	return err
}

// checkOwn refuses to replace objects that these uploads did not make.
func (p *s3Place) checkOwn(ctx context.Context, files []staged) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(objectsAtOnce)
	for _, f := range files {
		if f.Replace {
			continue
		}
		group.Go(func() error {
			switch info, err := p.bucket.Stat(ctx, f.Upload.Key); {
			case errors.Is(err, object.ErrNotFound):
			case err != nil:
				return explain(p.at.Join(f.Name), err)
			case info.Mark != f.Upload.Mark && !p.yields(f.Name, info):
				return appeared(p.at.Join(f.Name))
			}
			return nil
		})
	}
	return group.Wait()
}

func (p *s3Place) discard(ctx context.Context, files []staged) error {
	return p.settle(ctx, uploads(files), func(ctx context.Context, f staged) error { return p.bucket.Discard(ctx, *f.Upload) })
}

// settle ends uploads, and then removes their notes.
func (p *s3Place) settle(ctx context.Context, files []staged, end func(context.Context, staged) error) error {
	// A failure stops further requests, but lets those under way finish: one that is
	// cut off may still be at work on the server when the commit is tried again.
	group, healthy := errgroup.WithContext(ctx)
	group.SetLimit(objectsAtOnce)
	notes := map[string][]string{}
	for _, f := range files {
		notes[f.Store] = append(notes[f.Store], f.Temp)
		group.Go(func() error {
			if err := healthy.Err(); err != nil {
				return err
			}
			return explain(p.at.Join(f.Name), end(ctx, f))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for name, keys := range notes {
		// A note that stays costs a sweep one needless request.
		if site, ok := p.access.Stores.Site(name); ok && p.access.Stores.Alive(name) {
			_ = p.access.Stores.Call(ctx, site, func(ctx context.Context) error { return site.Delete(ctx, keys...) })
		}
	}
	return nil
}

func (p *s3Place) sweep(ctx context.Context, keep []staged) error {
	stores, wanted := p.access.Stores, temps(keep)
	found := make(chan []staged, len(stores.All()))
	errs := stores.Each(ctx, stores.All(), func(ctx context.Context, site object.Site) error {
		var files []staged
		defer func() { found <- files }()
		for info, err := range site.List(ctx, p.notes()) {
			if err != nil {
				return err
			}
			if wanted[info.Key] {
				continue
			}
			f := staged{Temp: info.Key, Store: site.Name}
			if note, err := stores.Fetch(ctx, site, info.Key); err == nil && task.Decode(note, &f.Upload) == nil {
				files = append(files, f)
			}
		}
		return nil
	})
	if close(found); p.perFile {
		errs = append(errs, p.withdraw(ctx))
	}
	for files := range found {
		errs = append(errs, p.discard(ctx, files))
	}
	return errors.Join(errs...)
}

func (p *s3Place) stager(ctx context.Context) stager {
	if p.perFile {
		return newDirectStager(ctx, p)
	}
	return &s3Stager{ctx: ctx, place: p}
}

type s3Stager struct {
	ctx         context.Context
	place       *s3Place
	upload      object.Stager
	note, store string
}

func (s *s3Stager) create(name string) (io.Writer, error) {
	upload, err := s.place.bucket.Stage(s.ctx, s.place.key(name))
	if err != nil {
		return nil, err
	}
	s.note = blob.NewKey(s.place.notes())
	stores, err := s.place.access.Stores.Replicate(s.ctx, s.note, task.Encode(upload.Upload()), 1)
	if err != nil {
		upload.Abort()
		return nil, err
	}
	s.upload, s.store = upload, stores[0]
	return upload, nil
}

func (s *s3Stager) keep(f *staged) error {
	if err := s.upload.Commit(); err != nil {
		return err
	}
	f.Upload, f.Temp, f.Store, s.upload = new(s.upload.Upload()), s.note, s.store, nil
	return nil
}

// drop leaves the note, so the job's end discards the upload if this cannot.
func (s *s3Stager) drop() {
	if s.upload != nil {
		s.upload.Abort()
		s.upload = nil
	}
}

func (s *s3Stager) flush([]staged) error { return nil }
func (s *s3Stager) close()               {}

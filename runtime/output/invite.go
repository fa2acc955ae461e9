package output

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/object"
)

// The attempts of a per-file step may write to S3 themselves. That is safe because
// they only ever create an object where there is none, and only the coordinator replaces:
//
//   - An attempt that finds its name taken by other bytes stages an upload instead. If
//     the attempt is accepted, that is published over what the other attempt wrote.
//   - An object that no accepted attempt accounts for is a stray. Its mark tells it from
//     a user's file. The step's end removes it, and a later --update replaces one that came too late.
//   - Attempts write only while the coordinator's invitation stands, which a worker that
//     wakes from a pause finds withdrawn.

// mark is that of an object which an attempt of the job has written. A copy of the
// object under another name has a mark that does not fit it.
func (p *s3Place) mark(name string, content blocks.Sum) string {
	return p.markPrefix(name, false) + content.String()
}

func (p *s3Place) markPrefix(name string, anyJob bool) string {
	prefix := fmt.Sprintf("task-%016x-", xxh3.HashString(p.at.Join(name).String()))
	if anyJob {
		return prefix
	}
	return fmt.Sprintf("%s%016x-", prefix, xxh3.HashString(p.job))
}

// yields reports whether an object is one that a new output may replace unasked: an
// attempt of this job wrote it or, under --update, one of any job.
func (p *s3Place) yields(name string, info object.Info) bool {
	return p.perFile && strings.HasPrefix(info.Mark, p.markPrefix(name, p.update))
}

// invitation names the lease that lets attempts write.
func (p *s3Place) invitation() string { return p.job + " writes " + p.at.String() }

// invite lets attempts write, if a trial shows that the service refuses to create an
// object twice, and that the credentials are enough to find and remove strays. If not,
// attempts stage their files. The output must have no _SUCCESS.
func (p *s3Place) invite(ctx context.Context) {
	if !p.perFile || p.tried {
		return
	}
	key := p.key(files.TemporaryName + "/" + p.job)
	err := p.bucket.Delete(ctx, key)
	if err == nil {
		var info object.Info
		if _, err = p.bucket.PutNew(ctx, key, nil, p.job); err == nil {
			if _, err = p.bucket.PutNew(ctx, key, nil, p.job); errors.Is(err, object.ErrExists) {
				info, err = p.bucket.Stat(ctx, key)
			}
		}
		if err = errors.Join(err, p.bucket.Delete(ctx, key)); err == nil && info.Mark == p.job {
			p.invited = info.Modified.UnixNano()
			err = p.access.Namespace.Acquire(ctx, p.invitation(), namespace.JobLease)
		}
	}
	p.tried = !errors.Is(err, object.ErrUnavailable) && !errors.Is(err, blocks.ErrKVOutage)
}

func (p *s3Place) withdraw(ctx context.Context) error {
	return p.access.Namespace.Release(ctx, p.invitation())
}

// invite lets the attempts of a per-file step on S3 write their files themselves.
func (r *Reservation) invite(ctx context.Context) {
	if p, ok := r.place.(*s3Place); ok {
		p.invite(ctx)
	}
}

// removeStrays withdraws the invitation, and removes what attempts have written that
// neither the results nor the output's manifest list.
func (r *Reservation) removeStrays(ctx context.Context, results []Result) error {
	p, ok := r.place.(*s3Place)
	if !ok || !p.perFile || p.invited == 0 && r.phase == Fresh {
		return nil
	}
	if err := p.withdraw(ctx); err != nil {
		return err
	}
	listed, err := r.listedNames(ctx, results)
	if err != nil {
		return err
	}
	since := p.invited // by the service's clock
	if r.phase != Fresh {
		since = 0
	}
	var mu sync.Mutex
	var strays []string
	group, looking := errgroup.WithContext(ctx)
	group.SetLimit(objectsAtOnce)
	err = r.access.View().Walk(looking, r.at, files.Visitor{
		Wants: func(name string, _ bool) bool { return !files.IsMarker(name) },
		File: func(f files.File) error {
			if _, counts := slices.BinarySearch(listed, xxh3.HashString(f.Name)); counts || f.Changed < since {
				return nil
			}
			group.Go(func() error {
				info, err := p.bucket.Stat(looking, f.At.Key())
				if strings.HasPrefix(info.Mark, p.markPrefix(f.Name, false)) {
					mu.Lock()
					defer mu.Unlock()
					strays = append(strays, f.At.Key())
				}
				if errors.Is(err, object.ErrNotFound) || errors.Is(err, object.ErrDenied) {
					return nil
				}
				return err
			})
			return nil
		},
	})
	if failure := group.Wait(); failure != nil {
		err = failure
	}
	if err == nil {
		err = p.bucket.Delete(ctx, strays...)
	}
	return explain(r.at, err)
}

// listedNames returns the sorted hashes of the outputs that the results and the output's manifest list.
func (r *Reservation) listedNames(ctx context.Context, results []Result) (names []uint64, err error) {
	add := func(line []byte) error {
		name, _, err := outputOf(line)
		names = append(names, name)
		return err
	}
	previous, err := findPrevious(ctx, &r.access.System, r.at, "", "")
	if err == nil {
		err = previous.eachLine(ctx, func(line []byte, _ bool) error { return add(line) })
	}
	if err == nil {
		err = r.eachLine(ctx, results, manifestOf, add)
	}
	slices.Sort(names)
	return names, err
}

// IsStray reports whether a file of the output, which the manifest does not list, was
// left by an attempt that did not count. A new output then takes its place.
func (s *Staging) IsStray(f files.File) (bool, error) {
	p, ok := s.place.(*s3Place)
	if !ok {
		return false, nil
	}
	info, err := p.bucket.Stat(s.ctx, f.At.Key())
	if errors.Is(err, object.ErrNotFound) { // and its job has since removed it
		return true, nil
	}
	return p.yields(f.Name, info), files.S3Error(err)
}

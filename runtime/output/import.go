package output

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"example.com/drover/runtime/location"
)

const parallelImports = 4

// Import commits, in place of Commit, copies of the files of an output that was
// made elsewhere. Fetch writes one of them, and is called from several goroutines.
func (r *Reservation) Import(ctx context.Context, files []location.File, fetch func(context.Context, io.Writer, location.File) error) error {
	c := change{last: true}
	next := make(chan location.File, len(files))
	for _, f := range files {
		if f.Name == location.SuccessName {
			c.success = true
		} else {
			next <- f
		}
	}
	close(next)
	group, fetching := errgroup.WithContext(ctx)
	var lists [parallelImports][]staged
	for i := range lists {
		group.Go(func() error {
			s, err := NewStaging(fetching, r.access, r.out)
			if err != nil {
				return err
			}
			defer s.Close(true) // after an error, Abandon discards the files
			for f := range next {
				if err := s.stage(f.Name, r.out.Overwrite || r.out.Update, func() error { return fetch(fetching, s, f) }); err != nil {
					return err
				}
			}
			_, err = s.Finish()
			lists[i] = s.list.Files
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// A manifest must not appear before the files that it lists.
	var markers []staged
	for _, list := range lists {
		for _, f := range list {
			if location.IsMarker(f.Name) {
				markers = append(markers, f)
			} else {
				c.files = append(c.files, f)
			}
		}
	}
	c.files = append(c.files, markers...)
	return r.conclude(ctx, c)
}

package output

import (
	"context"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
)

const parallelImports = 4

// A Fetcher writes the content of a file. It is called from several goroutines.
type Fetcher func(context.Context, io.Writer, files.File) error

// Import commits, in place of Commit, copies of the files of an output that was
// made elsewhere.
func (r *Reservation) Import(ctx context.Context, all []files.File, fetch Fetcher) error {
	c := change{last: true, resumed: r.phase != Fresh}
	previous, all, err := r.confirmKept(ctx, all, fetch)
	if err != nil {
		return err
	}
	next := make(chan files.File, len(all))
	for _, f := range all {
		if f.Name == files.SuccessName {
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
				replace := r.out.Overwrite || files.IsFormatName(f.Name) || files.MarkNumber(f.Name) >= 0 || r.out.Update && files.IsMarker(f.Name) || previous.Find(f.Name, "", "").Listed
				if err := s.stage(f.Name, replace, func() error { return fetch(fetching, s, f) }); err != nil {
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
	c.files = slices.Concat(lists[:]...)
	if err := r.refuseOthers(ctx, &c); err != nil {
		return err
	}
	return r.conclude(ctx, c)
}

// confirmKept makes sure that the output still has the files which an update has
// left alone. It returns what the output holds, and the files to fetch: the markers,
// and those that the new manifest vouches for.
func (r *Reservation) confirmKept(ctx context.Context, list []files.File, fetch Fetcher) (*Previous, []files.File, error) {
	previous, err := ReadPrevious(ctx, &r.access.System, &r.out)
	i := slices.IndexFunc(list, func(f files.File) bool { return f.Name == files.ManifestName })
	if err != nil || !r.out.Update || i < 0 {
		return previous, list, err
	}
	var wanted []files.File
	made := map[string]files.File{}
	for _, f := range list {
		if made[f.Name] = f; files.IsMarker(f.Name) {
			wanted = append(wanted, f)
		}
	}
	manifest := Stream(func(w io.Writer) error { return fetch(ctx, w, list[i]) })
	defer func() { _ = manifest.Close() }()
	err = readLines(manifest, list[i].At, func(line []byte) error {
		e, err := parseEntry(line)
		if err != nil || e.XXH128 == "" {
			return err
		} else if e.Stale == "" && previous.confirm(r.at, e) == nil { // as is one that was sent only to be read
			return nil
		} else if f, ok := made[e.Output]; ok && (f.Blocks == nil || f.Identity() == e.XXH128) {
			wanted = append(wanted, f)
		} else if e.Stale == "" {
			return previous.confirm(r.at, e)
		}
		return nil
	})
	return previous, wanted, err
}

// Stream returns a reader of what a function writes. The caller must close it.
func Stream(write func(io.Writer) error) io.ReadCloser {
	r, w := io.Pipe()
	go func() { _ = w.CloseWithError(write(w)) }()
	return r
}

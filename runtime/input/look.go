package input

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/runtime/internal/text"
	"example.com/drover/runtime/task"
)

const (
	// looksAtOnce is how many files' first bytes are read in one round trip.
	looksAtOnce = 64
	// maxWaiting bounds the files that wait their turn behind one that needs a look.
	maxWaiting = 4 * PageEntries
)

// namedCompressed stands in for a look where only an estimate depends on the answer.
func namedCompressed(f files.File) bool { return packing.Named(f.Name).Compressed() }

// look reads the first bytes of some files, all at once, and says how each is packed.
func look(ctx context.Context, a *files.Access, list []Piece) ([]packing.Kind, error) {
	kinds, errs := make([]packing.Kind, len(list)), make([]error, len(list))
	var group errgroup.Group
	group.SetLimit(looksAtOnce)
	for i, whole := range list {
		group.Go(func() error {
			kind, err := text.File(ctx, &a.System, whole.File, task.Text{}).Kind()
			kinds[i], errs[i] = kind, files.S3Error(err)
			return nil
		})
	}
	_ = group.Wait()
	return kinds, cmp.Or(errs...) // the first file's, whichever came first
}

// eachKnown is eachFile, and tells fn whether the file is packed. That is sure for
// a large file, and a guess for a small one, whose task will find out.
func (p *planner) eachKnown(fn func(whole Piece, packed bool) error) error {
	if p.Read.Binary {
		return p.eachFile(func(whole Piece) error { return fn(whole, false) })
	}
	var waiting, large []Piece
	release := func() error {
		found, err := look(p.ctx, p.access, large)
		for i := 0; err == nil && i < len(waiting); i++ {
			packed := namedCompressed(waiting[i].File)
			if p.large(waiting[i]) {
				packed, found = found[0] != packing.Plain, found[1:]
			}
			err = fn(waiting[i], packed)
		}
		waiting, large = waiting[:0], large[:0]
		return err
	}
	err := p.eachFile(func(whole Piece) error {
		if p.large(whole) {
			large = append(large, whole)
		} else if len(waiting) == 0 {
			return fn(whole, namedCompressed(whole.File))
		}
		if waiting = append(waiting, whole); len(large) < looksAtOnce && len(waiting) < maxWaiting {
			return nil
		}
		return release()
	})
	if err != nil {
		return err
	}
	return release()
}

// Look sets Compressed for the inputs whose names hide it, as far as one round trip
// can tell: it goes by the largest files on the first page of each.
func (l *Listing) Look(ctx context.Context, a *files.Access) error {
	var chosen []Piece
	share := looksAtOnce / max(len(l.Inputs), 1)
	for i, in := range l.Inputs {
		if share == 0 || in.Compressed || len(in.Pages) == 0 {
			continue
		}
		list, err := in.Page(ctx, a, 0)
		if err != nil {
			return err
		}
		slices.SortStableFunc(list, func(a, b files.File) int { return cmp.Compare(b.Size, a.Size) })
		for _, f := range list[:min(len(list), share)] {
			chosen = append(chosen, Piece{File: f, Input: i})
		}
	}
	kinds, err := look(ctx, a, chosen)
	for i, whole := range chosen {
		l.Inputs[whole.Input].Compressed = l.Inputs[whole.Input].Compressed || kinds[i].Compressed()
	}
	return err
}

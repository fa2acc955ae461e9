package files

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/drover/blocks/namespace"
)

// A Pair is a file or a folder, and the location of its copy.
type Pair struct {
	From File
	To   Location
}

// CopyOptions shape a copy. All may be left out.
type CopyOptions struct {
	Overwrite bool // replace files that differ
	Exclusive bool // refuse even an equal file

	// Planned is told the size of the work before it starts.
	Planned func(files, bytes int64)
	// Progress is told of each stretch of bytes, perhaps from several goroutines.
	Progress func(bytes int)
}

// A Transfer is the result of a copy.
type Transfer struct {
	Files     int64 `json:"files"`
	Bytes     int64 `json:"bytes"`
	Unchanged int64 `json:"unchanged"`     // further files that were there already
	Resumed   int64 `json:"resumed_bytes"` // bytes that an interrupted upload had sent
	// UnderReplicated counts the files that dead or draining stores left short of replicas.
	UnderReplicated int64 `json:"under_replicated,omitempty"`
	Resumable       bool  `json:"-"` // an upload failed, and has left blocks to carry on from
}

// An ExistsError refuses a copy whose name is taken.
type ExistsError struct {
	At     Location
	Reason string
}

func (e *ExistsError) Error() string { return e.At.String() + ": " + e.Reason }

func (*ExistsError) Unwrap() error { return fs.ErrExist }

// expand visits the pairs and all that is under them, dot files and empty folders
// too. The root of dfs:// stands for users' files, without the trash and Drover's own.
func (v *View) expand(ctx context.Context, pairs []Pair, visit func(Pair) error) error {
	tops := make([]File, len(pairs))
	for i, p := range pairs {
		tops[i] = p.From
	}
	walk := func(ctx context.Context, top File, emit func(File) error) (odd error) {
		if err := emit(top); err != nil || !top.Folder {
			return err
		}
		visitor := Visitor{File: emit, Folder: emit, Odd: func(name string) {
			odd = cmp.Or(odd, Refusef("%v is a pipe, a device or a link to a folder that holds it, and cannot be copied", top.At.Join(name)))
		}}
		if top.At == (Location{Kind: DFS, Path: "/"}) {
			visitor.Wants = func(name string, _ bool) bool { return !top.At.Join(name).IsInternal() }
		}
		err := v.Walk(ctx, top.At, visitor)
		return cmp.Or(err, odd)
	}
	return WalkEach(ctx, tops, walk, func(i int, f File) error {
		p := Pair{f, pairs[i].To}
		if f != tops[i] {
			p.To = p.To.Join(f.Name)
		}
		if f.At.Kind == S3 && p.To.Kind != S3 && (p.To.Path != path.Clean(p.To.Path) || strings.ContainsRune(p.To.Path, 0)) {
			return Refusef("the key %q cannot be a path", f.At.Key())
		}
		if err := p.To.checkKey(); err != nil {
			return err
		}
		if f.Cold { // not after hours of copying
			if err := v.CopyRange(ctx, io.Discard, f, 0, 1); err != nil {
				return err
			}
		}
		return visit(p)
	})
}

// Sources returns what an upload to dfs:// takes to make the copies.
func (v *View) Sources(ctx context.Context, pairs ...Pair) Sources {
	return Pushed(func(send func(Source) error) error {
		return v.expand(ctx, pairs, func(p Pair) error { return send(v.Source(p.From, p.To.Path)) })
	})
}

// A copy has so many requests under way, of which a large or near file counts as several.
const requests, heavy = 32, 8

func (p Pair) weight() int64 {
	if p.To.Kind != S3 && !p.From.far() {
		return heavy
	}
	return min(1+p.From.Size>>20, heavy)
}

// CopyAll copies files and folders to local folders or buckets, making missing
// parents. Each file appears whole or not at all, and a _SUCCESS only while the
// copy of its folder is complete. Equal files are left alone, so a copy that is
// run again carries on; others are refused beforehand.
func (v *View) CopyAll(ctx context.Context, pairs []Pair, o CopyOptions) (Transfer, error) {
	c := &copying{View: v, CopyOptions: o, fates: map[xxh3.Uint128]fate{}, changing: map[Location]bool{}, pieces: make(chan struct{}, requests/heavy)}
	if err := c.plan(ctx, pairs); err != nil {
		return Transfer{}, err
	}
	if o.Planned != nil {
		o.Planned(c.result.Files, c.result.Bytes)
	}
	// A _SUCCESS that is there already would vouch for a mix of old files and new.
	var stale []Pair
	waves := map[int][]Pair{} // of markers, by depth
	for _, m := range c.markers {
		folder, _ := m.To.Split()
		if fate := c.fates[hashOf(m.To)]; fate != added && c.changing[folder] {
			stale = append(stale, m)
		} else if fate == unchanged {
			continue
		}
		depth := strings.Count(m.To.Path, "/")
		waves[depth] = append(waves[depth], m)
	}
	if err := each(ctx, Listed(stale), c.remove); err != nil {
		return Transfer{}, err
	}
	left := c.result.Files
	err := each(ctx, func(send func(Pair) error) error {
		return c.expand(ctx, pairs, func(p Pair) error {
			switch fate := c.fates[hashOf(p.To)]; {
			case p.From.Folder:
				return makeFolder(p.To)
			case fate != added && fate != replaced: // it is equal, or new since the plan
				return nil
			}
			if left--; isSuccess(p) {
				return nil
			}
			return send(p)
		})
	}, c.write)
	if err == nil && left != 0 {
		err = fmt.Errorf("%d of the files vanished while the others were copied", left)
	}
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(waves))) {
		if err == nil {
			err = each(ctx, Listed(waves[depth]), c.write)
		}
	}
	return c.result, err
}

type copying struct {
	*View
	CopyOptions
	pieces  chan struct{} // bounds the ranges of large files that are read at once
	markers []Pair

	mu       sync.Mutex
	fates    map[xxh3.Uint128]fate // by the hash of a destination
	changing map[Location]bool     // existing folders that get a file, at any depth
	result   Transfer
}

type fate uint8

const (
	merged fate = iota + 1 // a folder
	added
	replaced
	unchanged
)

func hashOf(l Location) xxh3.Uint128 { return xxh3.HashString128(l.String()) }

func isSuccess(p Pair) bool { return !p.From.Folder && strings.HasSuffix(p.To.Path, "/"+SuccessName) }

// each calls do, side by side, for the pairs that list sends.
func each(ctx context.Context, list func(send func(Pair) error) error, do func(context.Context, Pair) error) error {
	group, ctx := errgroup.WithContext(ctx)
	room := semaphore.NewWeighted(requests)
	group.Go(func() error {
		return list(func(p Pair) error {
			n := p.weight()
			if err := room.Acquire(ctx, n); err != nil {
				return err
			}
			group.Go(func() error {
				defer room.Release(n)
				return do(ctx, p)
			})
			return nil
		})
	})
	return group.Wait()
}

// plan decides each file's fate, and changes nothing.
func (c *copying) plan(ctx context.Context, pairs []Pair) error {
	if len(pairs) == 0 {
		return nil
	}
	base := pairs[0].To
	for _, p := range pairs {
		if p.From.Folder && p.From.At.Real().Holds(p.To.Real()) {
			return Refusef("%v cannot be copied inside itself", p.From.At)
		}
		for base.Path != "/" && !base.Holds(p.To) {
			base, _ = base.Split()
		}
	}
	_, kind, err := c.Stat(ctx, base)
	fresh := kind == Missing && err == nil // so that nothing under it need be looked for
	return each(ctx, func(send func(Pair) error) error {
		return c.expand(ctx, pairs, func(p Pair) error {
			if err := c.claim(p); err != nil || fresh && base.Holds(p.To) {
				return err
			}
			return send(p)
		})
	}, c.compare)
}

func (c *copying) claim(p Pair) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := hashOf(p.To)
	switch taken := c.fates[name]; {
	case p.From.Size < 0:
		return notAFile(p.From.At)
	case p.From.Folder && p.To.Kind == S3: // which is only a prefix
	case taken != 0 && (taken != merged || !p.From.Folder):
		return &ExistsError{p.To, "two sources would have this name"}
	case p.From.Folder:
		c.fates[name] = merged
	default:
		c.fates[name], c.result.Files, c.result.Bytes = added, c.result.Files+1, c.result.Bytes+p.From.Size
	}
	if isSuccess(p) {
		c.markers = append(c.markers, p)
	}
	return nil
}

// compare settles a file's fate by what is in its place.
func (c *copying) compare(ctx context.Context, p Pair) error {
	fate, err := c.judge(ctx, p)
	if err != nil || p.From.Folder {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fates[hashOf(p.To)] = fate; fate == unchanged {
		c.result.Files, c.result.Bytes, c.result.Unchanged = c.result.Files-1, c.result.Bytes-p.From.Size, c.result.Unchanged+1
		return nil
	}
	for at, _ := p.To.Split(); !c.changing[at]; at, _ = at.Split() {
		c.changing[at] = true
	}
	return nil
}

func (c *copying) judge(ctx context.Context, p Pair) (fate, error) {
	old, kind, err := c.Stat(ctx, p.To)
	switch {
	case old.Size < 0 || kind == Folder && !p.From.Folder:
		return 0, &ExistsError{p.To, "is not a plain file"}
	case IsHidden(err) && (c.Overwrite || p.From.Folder): // leave to write is enough
		return added, nil
	case kind != Regular:
		return added, err
	case p.From.Folder:
		return 0, &ExistsError{p.To, "is a file, not a folder"}
	}
	if !c.Exclusive {
		if same, err := c.equal(ctx, p.From, old); same || err != nil && !c.Overwrite {
			return unchanged, err
		}
	}
	if !c.Overwrite {
		return 0, &ExistsError{p.To, namespace.Differs}
	}
	return replaced, nil
}

package remote

import (
	"context"
	"iter"
	"slices"
	"unicode/utf8"

	"example.com/drover/blocks/object"
)

const (
	// PageKeys is the most keys that S3 lists for one request.
	PageKeys = 1000
	// probeKeys is how many are asked of a range that may well be empty.
	probeKeys = 16

	rangesAtOnce = 32
	keysAhead    = 64 * PageKeys // that wait for their turn
)

// A Pager returns the first keys that follow after, and fewer than limit only if there are no more.
type Pager func(ctx context.Context, after string, limit int) ([]object.Info, error)

// Spread yields all the keys of a pager in order. Past the first page it lists many
// ranges at once. A service cannot say where its keys lie, so the ranges are guessed
// from those seen so far: next to a full page's common prefix are likely to be others
// that differ from it in one character. A wrong guess costs a short request, and never a key.
func Spread(ctx context.Context, page Pager) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		s := &spread{page: page, ranges: []*keyRange{{limit: PageKeys}}, answers: make(chan answer, rangesAtOnce+1)}
		for first := true; len(s.ranges) > 0; {
			head := s.ranges[0]
			if !first || head.keys == nil { // many callers want only a few keys
				s.ask(ctx)
			}
			switch keys := head.keys; {
			case len(keys) > 0:
				head.keys, s.held, first = nil, s.held-len(keys), false
				for _, info := range keys {
					if !yield(info, nil) {
						return
					}
				}
			case head.err != nil:
				yield(object.Info{}, head.err)
				return
			case head.done:
				s.ranges = s.ranges[1:]
			default:
				s.take(<-s.answers)
			}
			for len(s.answers) > 0 {
				s.take(<-s.answers)
			}
		}
	}
}

// A keyRange is the keys after one bound, up to and with another.
type keyRange struct {
	after, until string // until is "" for no end
	// beside, if set, is a key just before the range, of which nothing else is known yet.
	beside string
	limit  int // of its next request

	keys        []object.Info // listed, and not yet yielded
	asked, done bool
	err         error
}

func (r *keyRange) covers(key string) bool { return r.until == "" || key <= r.until }

type answer struct {
	of   *keyRange
	keys []object.Info
	err  error
}

type spread struct {
	page    Pager
	ranges  []*keyRange // in order, with no gap
	answers chan answer
	asked   int
	held    int                 // keys, listed or asked for
	seen    [utf8.RuneSelf]bool // the characters in which neighbouring keys have differed
}

// ask sends requests for the nearest ranges. The first never waits for room.
func (s *spread) ask(ctx context.Context) {
	for i, r := range s.ranges {
		if i > 0 && (s.asked >= rangesAtOnce || s.held >= keysAhead) {
			return
		}
		if !r.asked && !r.done && s.asked <= rangesAtOnce {
			r.asked, s.asked, s.held = true, s.asked+1, s.held+r.limit
			go func(after string, limit int) {
				keys, err := s.page(ctx, after, limit)
				s.answers <- answer{r, keys, err}
			}(r.after, r.limit)
		}
	}
}

func (s *spread) take(a answer) {
	r, keys := a.of, a.keys
	for len(keys) > 0 && !r.covers(keys[len(keys)-1].Key) {
		keys = keys[:len(keys)-1]
	}
	r.asked, r.done, r.err = false, a.err != nil || len(keys) < r.limit, a.err
	r.keys, s.asked, s.held = append(r.keys, keys...), s.asked-1, s.held+len(keys)-r.limit
	if r.done {
		return
	}
	for i := 1; i < len(keys); i++ {
		if key, n := keys[i].Key, shared(keys[i-1].Key, keys[i].Key); n < len(key) && key[n] < utf8.RuneSelf {
			s.seen[key[n]] = true
		}
	}
	first, last := keys[0].Key, keys[len(keys)-1].Key
	switch r.after = last; {
	case r.beside != "":
		s.cut(r, last, s.siblings(first, shared(r.beside, first)))
	case r.limit == PageKeys:
		// The page may straddle two prefixes that each hold many more keys than half of it.
		s.cut(r, last, []string{last[:min(shared(first, last)+straddle(keys), len(last))]})
	}
	r.beside, r.limit = "", PageKeys
}

// straddle returns 1 if all but a few of a page's keys share a character more than all do.
func straddle(keys []object.Info) int {
	first, last := keys[0].Key, keys[len(keys)-1].Key
	n := shared(first, last)
	if n < len(last) && last[n] < utf8.RuneSelf && (shared(first, keys[len(keys)-probeKeys-1].Key) > n || shared(keys[probeKeys].Key, last) > n) {
		return 1
	}
	return 0
}

// siblings returns the prefix of a key that ends with its character at n, and
// those with the later characters of that kind in its place.
func (s *spread) siblings(key string, n int) []string {
	c, size := utf8.DecodeRuneInString(key[n:])
	prefixes := []string{key[:n+size]}
	for _, kind := range []string{"09", "AZ", "az"} {
		for next := c + 1; c >= rune(kind[0]) && next <= rune(kind[1]); next++ {
			if s.seen[next] {
				prefixes = append(prefixes, key[:n]+string(next))
			}
		}
	}
	return prefixes
}

// cut ends a range where the keys with each of some prefixes would, and makes new ranges of the rest.
func (s *spread) cut(r *keyRange, beside string, prefixes []string) {
	var added []*keyRange
	last := r
	for _, prefix := range prefixes {
		// Few keys go on with a later character, and those fall to the next range.
		if bound := prefix + "~"; prefix != "" && bound > last.after && bound != last.until && last.covers(bound) {
			next := &keyRange{after: bound, until: last.until, limit: probeKeys}
			last.until, last, added = bound, next, append(added, next)
		}
	}
	if len(added) > 0 {
		last.beside = beside
		s.ranges = slices.Insert(s.ranges, slices.Index(s.ranges, r)+1, added...)
	}
}

// shared returns the length of the whole characters with which two keys both begin.
func shared(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	for n > 0 && n < len(b) && !utf8.RuneStart(b[n]) {
		n--
	}
	return n
}

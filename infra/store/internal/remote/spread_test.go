package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"example.com/drover/blocks/object"
)

// A lister answers from sorted keys, each time after a second of the test's own clock.
type lister struct {
	keys           []string
	requests, sent atomic.Int64
	failAt         string
}

var errPage = errors.New("no page")

func (l *lister) page(_ context.Context, after string, limit int) (page []object.Info, err error) {
	time.Sleep(time.Second)
	if !utf8.ValidString(after) {
		return nil, fmt.Errorf("%q is not UTF-8", after)
	}
	rest := l.keys[sort.Search(len(l.keys), func(i int) bool { return l.keys[i] > after }):]
	for _, key := range rest[:min(limit, len(rest))] {
		if page = append(page, object.Info{Key: key}); key == l.failAt {
			return nil, errPage
		}
	}
	l.requests.Add(1)
	l.sent.Add(int64(len(page)))
	return page, nil
}

func listerOf(n int, name func(i int) string) *lister {
	l := &lister{}
	for i := range n {
		l.keys = append(l.keys, "in/"+name(i))
	}
	slices.Sort(l.keys)
	l.keys = slices.Compact(l.keys)
	return l
}

func TestSpreadListsEveryKeyInFewRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	odd := []rune("~~/ .é字\x7f\U0010ffffa0")
	for name, key := range map[string]func(int) string{
		"numbered": func(i int) string { return fmt.Sprintf("scan%08d.tif", i) },
		"offset":   func(i int) string { return fmt.Sprintf("scan%08d.tif", 1234567+3*i) },
		"unpadded": func(i int) string { return fmt.Sprintf("p%d.tif", i) },
		"hashed":   func(int) string { return fmt.Sprintf("%016x.tif", random.Uint64()) },
		"dated": func(i int) string {
			return fmt.Sprintf("%s/page%d.tif", time.Date(1851, 9, 18+i/30, 0, 0, 0, 0, time.UTC).Format("2006/01/02"), i%30)
		},
		"reels": func(i int) string { return fmt.Sprintf("reel-%04d_final/page%04d.tif", i/1300, i%1300) },
		"odd": func(int) (key string) {
			for range 1 + random.IntN(9) {
				key += string(odd[random.IntN(len(odd))])
			}
			return key
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := listerOf(300_000, key)
			synctest.Test(t, func(t *testing.T) {
				began, n := time.Now(), 0
				for info, err := range Spread(t.Context(), l.page) {
					if err != nil || n == len(l.keys) || info.Key != l.keys[n] {
						t.Fatalf("key %d is %q: %v", n, info.Key, err)
					}
					n++
				}
				trips, pages := int(time.Since(began)/time.Second), n/PageKeys
				t.Logf("%d pages: %d round trips, %d requests, %d keys sent", pages, trips, l.requests.Load(), l.sent.Load())
				if n != len(l.keys) || trips > pages/4 && name != "odd" || l.sent.Load() > 2*int64(n) {
					t.Errorf("listed %d of %d keys", n, len(l.keys))
				}
			})
		})
	}
}

func TestSpreadAsksOnceForAFewKeysAndEndsAtAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := listerOf(20_000, func(i int) string { return fmt.Sprintf("%05d", i) })
		for _, err := range Spread(t.Context(), l.page) {
			if err != nil {
				t.Fatal(err)
			}
			break
		}
		if time.Sleep(time.Minute); l.requests.Load() != 1 {
			t.Errorf("one key took %d requests", l.requests.Load())
		}
		l.failAt = l.keys[7500]
		n, failure := 0, error(nil)
		for info, err := range Spread(t.Context(), l.page) {
			if failure = err; err == nil && info.Key != l.keys[n] {
				t.Fatalf("key %d is %q", n, info.Key)
			}
			n++
		}
		if time.Sleep(time.Minute); !errors.Is(failure, errPage) || n > 7501 {
			t.Errorf("after %d keys: %v", n, failure)
		}
	})
}

package objecttest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/object"
)

// Bucket tests what a bucket adds to a store. Uploads staged through b are
// published through other, which stands for another process.
func Bucket(t *testing.T, b, other object.Bucket) {
	ctx := t.Context()
	stage := func(key string, data []byte) object.Upload {
		w, err := b.Stage(ctx, key)
		must(t, err)
		if w.Upload().ID == "" {
			t.Fatal("an upload has no id until it is written")
		}
		fill(t, w, data)
		must(t, w.Commit())
		w.Abort()
		return w.Upload()
	}
	for i := range 10 {
		u := stage(fmt.Sprint("at once/", i), []byte{1})
		var group errgroup.Group
		for range 4 {
			group.Go(func() error { return other.Publish(ctx, u) })
		}
		must(t, group.Wait())
	}
	for _, size := range []int{0, 5, large} {
		key, data := fmt.Sprint("staged/", size), random(size)
		winner, loser := stage(key, data), stage(key, make([]byte, size+1))
		expectKeys(t, b, key)
		if _, err := b.Stat(ctx, key); !errors.Is(err, object.ErrNotFound) {
			t.Fatalf("Stat before Publish: %v", err)
		}
		for range 2 {
			must(t, other.Publish(ctx, winner))
			must(t, other.Discard(ctx, object.Upload{Key: loser.Key, ID: loser.ID}))
		}
		if size == 0 && other.Publish(ctx, loser) == nil {
			t.Error("a discarded upload was taken for published")
		}
		must(t, other.Discard(ctx, winner))
		info, err := b.Stat(ctx, key)
		must(t, err)
		if listed := expectKeys(t, b, key, key)[0]; info.Size != int64(size) || winner.Size != info.Size || info.Version == "" || info.Version != listed.Version {
			t.Errorf("staged %+v, found %+v, listed %+v", winner, info, listed)
		}
		expect(t, b, key, object.Range{Version: info.Version}, data)
		expectError(t, b, key, object.Range{Offset: large + 1, Version: "other"}, object.ErrChanged)
	}
}

// Presigner tests a store's presigned URLs.
func Presigner(t *testing.T, s object.Store) {
	const key = "presigned/a b+c"
	data := random(1000)
	do := func(method string, body []byte) []byte {
		url, err := s.(object.Presigner).Presign(t.Context(), method, key, time.Minute)
		must(t, err)
		req, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
		must(t, err)
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		got, err := io.ReadAll(resp.Body)
		must(t, errors.Join(err, resp.Body.Close()))
		if resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s: %s", method, resp.Status, got)
		}
		return got
	}
	do(http.MethodPut, data)
	expect(t, s, key, object.Range{}, data)
	if !bytes.Equal(do(http.MethodGet, nil), data) {
		t.Error("GET gave other bytes")
	}
}

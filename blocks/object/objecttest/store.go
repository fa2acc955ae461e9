// Package objecttest is the contract that every adapter of package object passes.
package objecttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/object"
)

// large is more than two parts of an upload.
const large = 17<<20 + 3

// Store tests an empty store.
func Store(t *testing.T, s object.Store) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, object.Store)
	}{
		{"missing", missing}, {"ranges", ranges}, {"versions", versions}, {"names", names},
		{"many", many}, {"create", create}, {"abort", abort}, {"cancelled", cancelled},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, s) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func random(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func expect(t *testing.T, s object.Store, key string, r object.Range, want []byte) {
	t.Helper()
	body, err := s.Get(t.Context(), key, r)
	must(t, err)
	got, err := io.ReadAll(body)
	must(t, errors.Join(err, body.Close()))
	if !bytes.Equal(got, want) {
		t.Fatalf("%q %+v: got %d bytes %.20q, want %d bytes %.20q", key, r, len(got), got, len(want), want)
	}
}

func expectError(t *testing.T, s object.Store, key string, r object.Range, want error) {
	t.Helper()
	if _, err := s.Get(t.Context(), key, r); !errors.Is(err, want) {
		t.Fatalf("%q %+v: got %v, want %v", key, r, err, want)
	}
}

func expectKeys(t *testing.T, s object.Store, prefix string, want ...string) (infos []object.Info) {
	t.Helper()
	var got []string
	for info, err := range s.List(t.Context(), prefix) {
		must(t, err)
		got, infos = append(got, info.Key), append(infos, info)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("under %q: got %q, want %q", prefix, got, want)
	}
	return infos
}

func missing(t *testing.T, s object.Store) {
	expectError(t, s, "missing/a", object.Range{}, object.ErrNotFound)
	expectKeys(t, s, "")
	must(t, s.Delete(t.Context(), "missing/a", "b"))
	must(t, s.Delete(t.Context()))
	must(t, s.Put(t.Context(), "missing/a", random(large)))
	expectError(t, s, "missing", object.Range{}, object.ErrNotFound)
	must(t, s.Delete(t.Context(), "missing/b", "missing/a"))
	expectError(t, s, "missing/a", object.Range{Offset: 1, Length: 1}, object.ErrNotFound)
	expectKeys(t, s, "")
}

func ranges(t *testing.T, s object.Store) {
	for _, data := range [][]byte{nil, []byte("0123456789")} {
		must(t, s.Put(t.Context(), "ranges", data))
		size := int64(len(data))
		for _, offset := range []int64{0, 1, 9, 10, 11} {
			for _, length := range []int64{0, 1, 9, 10, 11} {
				want := data[min(offset, size):]
				if length > 0 {
					want = want[:min(length, int64(len(want)))]
				}
				expect(t, s, "ranges", object.Range{Offset: offset, Length: length}, want)
			}
		}
	}
}

func versions(t *testing.T, s object.Store) {
	must(t, s.Put(t.Context(), "versions", []byte("old")))
	old := expectKeys(t, s, "versions", "versions")[0]
	if old.Size != 3 || time.Since(old.Modified).Abs() > time.Hour {
		t.Errorf("listed as %+v", old)
	}
	expect(t, s, "versions", object.Range{Offset: 1, Version: old.Version}, []byte("ld"))
	must(t, s.Put(t.Context(), "versions", []byte("new")))
	expect(t, s, "versions", object.Range{}, []byte("new"))
	if old.Version != "" {
		expectError(t, s, "versions", object.Range{Offset: 1, Version: old.Version}, object.ErrChanged)
	}
}

func names(t *testing.T, s object.Store) {
	var keys []string
	for _, name := range []string{
		"a+b", "a b", "a%20b", "x,y", "q?", "p.*>", "$(id)", "-rf", "é", "#", "&amp;<", `back\slash`, ".dot",
		"in-", "in/a", "in/deep/b", "in0", "in2/b",
	} {
		keys = append(keys, "names/"+name)
		must(t, s.Put(t.Context(), "names/"+name, []byte(name)))
		expect(t, s, "names/"+name, object.Range{}, []byte(name))
	}
	slices.Sort(keys)
	expectKeys(t, s, "names/", keys...)
	expectKeys(t, s, "names/in/", "names/in/a", "names/in/deep/b")
	expectKeys(t, s, "names/in", "names/in-", "names/in/a", "names/in/deep/b", "names/in0", "names/in2/b")
	expectKeys(t, s, "names/a+", "names/a+b")
	for _, err := range s.List(t.Context(), "names/") {
		must(t, err)
		break
	}
	must(t, s.Delete(t.Context(), keys...))
	expectKeys(t, s, "names")
}

func many(t *testing.T, s object.Store) {
	var group errgroup.Group
	group.SetLimit(8)
	keys := make([]string, 1001)
	for i := range keys {
		keys[i] = fmt.Sprintf("many/%04d", i)
		group.Go(func() error { return s.Put(t.Context(), keys[i], []byte{1}) })
	}
	must(t, group.Wait())
	expectKeys(t, s, "many/", keys...)
	must(t, s.Delete(t.Context(), keys...))
	expectKeys(t, s, "many/")
}

// fill writes data in pieces that fit no part evenly.
func fill(t *testing.T, w io.Writer, data []byte) {
	t.Helper()
	for piece := range slices.Chunk(data, 1<<20+1) {
		_, err := w.Write(piece)
		must(t, err)
	}
}

func create(t *testing.T, s object.Store) {
	for _, size := range []int{0, 5, 8 << 20, 16 << 20, large} {
		key, data := fmt.Sprint("create/", size), random(size)
		w, err := s.Create(t.Context(), key)
		must(t, err)
		fill(t, w, data)
		expectError(t, s, key, object.Range{}, object.ErrNotFound)
		expectKeys(t, s, "create/")
		must(t, w.Commit())
		w.Abort()
		expect(t, s, key, object.Range{}, data)
		must(t, s.Delete(t.Context(), key))
	}
}

func abort(t *testing.T, s object.Store) {
	for _, size := range []int{5, large} {
		w, err := s.Create(t.Context(), "abort")
		must(t, err)
		fill(t, w, random(size))
		w.Abort()
		if w.Commit() == nil {
			t.Error("Commit succeeded after Abort")
		}
		expectKeys(t, s, "abort")
	}
}

// cancelled checks above all that a listing cut short does not look complete.
func cancelled(t *testing.T, s object.Store) {
	must(t, s.Put(t.Context(), "cancelled/a", nil))
	ctx, cancel := context.WithCancel(t.Context())
	w, err := s.Create(ctx, "cancelled/b")
	cancel()
	must(t, err)
	errs := map[string]error{"Commit": w.Commit(), "Put": s.Put(ctx, "cancelled/c", nil), "Delete": s.Delete(ctx, "cancelled/a"), "List": nil}
	_, errs["Get"] = s.Get(ctx, "cancelled/a", object.Range{})
	for _, err := range s.List(ctx, "cancelled/") {
		errs["List"] = err
	}
	for call, err := range errs {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", call, err)
		}
	}
	expectKeys(t, s, "cancelled/", "cancelled/a")
}

package files_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/infra/testenv/places"
)

func copyAll(t *testing.T, p *places.Place, name string, to files.Location, o files.CopyOptions) (files.Transfer, error) {
	from, _, err := p.View().Stat(t.Context(), p.Root.Join(name))
	p.Must(err)
	return p.View().CopyAll(t.Context(), []files.Pair{{From: from, To: to}}, o)
}

// TestCopyContract copies from each kind of location to a local folder and to a bucket.
func TestCopyContract(t *testing.T) {
	bucket := places.New(t, files.S3, 1)
	kinds := map[string]*places.Place{"local": places.New(t, files.Local, 1), "dfs": places.New(t, files.DFS, 1), "s3": bucket}
	for source, from := range kinds {
		from.Bucket = bucket.Bucket
		for _, target := range []string{"local", "s3"} {
			for name, test := range map[string]func(t *testing.T, from, to *places.Place){
				"again": carriesOn, "refusals": replacesNothingUnasked, "success": withholdsSuccess, "large": copiesLargeFiles,
			} {
				t.Run(source+"-"+target+"-"+name, func(t *testing.T) {
					test(t, from.Sub(t, t.Name()+"/from"), kinds[target].Sub(t, t.Name()+"/to"))
				})
			}
		}
	}
}

func TestANameThatS3CannotHold(t *testing.T) {
	bucket, from := places.New(t, files.S3, 1), places.New(t, files.DFS, 1)
	from.Bucket = bucket.Bucket
	from.Write(named("a b\xff"))
	if _, err := copyAll(t, from, "", bucket.Root, files.CopyOptions{}); !files.IsRefusal(err) || !strings.Contains(err.Error(), "UTF-8") || len(bucket.Read("")) > 0 {
		t.Errorf("%v, and it copied %q", err, bucket.Read(""))
	}
}

func carriesOn(t *testing.T, from, to *places.Place) {
	content := named("a .dot/b c/d/$(id) c/a+b%20")
	content["_SUCCESS"] = ""
	from.Write(content)
	var planned, moved atomic.Int64
	o := files.CopyOptions{Planned: func(_, bytes int64) { planned.Store(bytes) }, Progress: func(n int) { moved.Add(int64(n)) }}
	result, err := copyAll(t, from, "", to.Root, o)
	if err != nil || result.Files != 5 || result.Bytes != planned.Load() || result.Bytes != moved.Load() || !maps.Equal(to.Read(""), content) {
		t.Fatalf("%+v, %v: %q", result, err, to.Read(""))
	}
	to.Remove("a")
	if result, err = copyAll(t, from, "", to.Root, o); err != nil || result != (files.Transfer{Files: 1, Bytes: 1, Unchanged: 4}) || !maps.Equal(to.Read(""), content) {
		t.Errorf("again: %+v, %v", result, err)
	}
}

func replacesNothingUnasked(t *testing.T, from, to *places.Place) {
	from.Write(map[string]string{"a/new": "1", "a/x": "1", "b/x": "2"})
	before := map[string]string{"equal/x": "1", "other/x": "2", "folder/x/y": "3", "file": "4"}
	to.Write(before)
	for name, o := range map[string]files.CopyOptions{"other": {}, "equal": {Exclusive: true}, "folder": {Overwrite: true}, "file": {Overwrite: true}} {
		if _, err := copyAll(t, from, "a", to.Root.Join(name), o); !errors.Is(err, fs.ErrExist) || !maps.Equal(to.Read(""), before) {
			t.Errorf("to %s: %v", name, err)
		}
	}
	both, err := from.View().Glob(t.Context(), from.Root.Join("*"), false)
	from.Must(err)
	pairs := []files.Pair{{From: both[0], To: to.Root}, {From: both[1], To: to.Root}}
	if _, err := from.View().CopyAll(t.Context(), pairs, files.CopyOptions{Overwrite: true}); !errors.Is(err, fs.ErrExist) || !maps.Equal(to.Read(""), before) {
		t.Errorf("two files of one name: %v", err)
	}
	appear := func(_, _ int64) { to.Write(map[string]string{"late": "mine"}) }
	if _, err := copyAll(t, from, "a/x", to.Root.Join("late"), files.CopyOptions{Planned: appear}); !errors.Is(err, fs.ErrExist) || to.Read("")["late"] != "mine" {
		t.Errorf("a file that appeared meanwhile: %v", err)
	}
	if _, err := copyAll(t, from, "a", from.Root.Join("a/sub"), files.CopyOptions{}); !files.IsRefusal(err) {
		t.Errorf("into itself: %v", err)
	}
	if _, err := copyAll(t, from, "a", to.Root.Join("other"), files.CopyOptions{Overwrite: true}); err != nil || !maps.Equal(to.Read("other"), from.Read("a")) {
		t.Errorf("overwriting: %v", err)
	}
}

func withholdsSuccess(t *testing.T, from, to *places.Place) {
	content := map[string]string{"_SUCCESS": "", "day/_SUCCESS": "", "day/part": "new", "more/_SUCCESS": "", "more/part": "new", "same/_SUCCESS": "", "same/part": "same"}
	from.Write(content)
	to.Write(content)
	to.Write(map[string]string{"day/part": "old"})
	to.Remove("more/part")
	ctx, cancel := context.WithCancel(t.Context())
	top, _, err := from.View().Stat(ctx, from.Root)
	from.Must(err)
	_, err = from.View().CopyAll(ctx, []files.Pair{{From: top, To: to.Root}}, files.CopyOptions{Overwrite: true, Progress: func(int) { cancel() }})
	got := to.Read("")
	maps.DeleteFunc(got, func(name, _ string) bool { return !strings.HasSuffix(name, "_SUCCESS") })
	if _, kept := got["same/_SUCCESS"]; err == nil || len(got) != 1 || !kept {
		t.Errorf("interrupted: %v, and %q", err, got)
	}
	if _, err := copyAll(t, from, "", to.Root, files.CopyOptions{Overwrite: true}); err != nil || !maps.Equal(to.Read(""), content) {
		t.Errorf("again: %v, and %q", err, to.Read(""))
	}
}

func copiesLargeFiles(t *testing.T, from, to *places.Place) {
	size := 9 << 20 // over one part
	if from.Root.Kind == files.S3 && to.Root.Kind == files.Local {
		size = 33 << 20 // over one piece
	}
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	from.BlockSize = 4 << 20
	from.Write(map[string]string{"a": string(data)})
	for _, unchanged := range []int64{0, 1} {
		if result, err := copyAll(t, from, "", to.Root, files.CopyOptions{}); err != nil || result.Unchanged != unchanged {
			t.Fatalf("%+v, %v", result, err)
		}
	}
	if to.Read("")["a"] != string(data) {
		t.Error("the copy differs")
	}
}

// A hostile bucket lists a key that MinIO would not store.
type hostile struct {
	object.Bucket
	key string
}

func (b hostile) List(context.Context, string) iter.Seq2[object.Info, error] {
	return func(yield func(object.Info, error) bool) { yield(object.Info{Key: b.key, Size: 1}, nil) }
}

// A crowded bucket answers no read until several are waiting.
type crowded struct {
	object.Bucket
	waiting *atomic.Int64
	enough  chan struct{}
}

func (b crowded) Get(ctx context.Context, key string, r object.Range) (io.ReadCloser, error) {
	if b.waiting.Add(1) == 8 {
		close(b.enough)
	}
	select {
	case <-b.enough:
	case <-time.After(time.Minute):
		return nil, errors.New("files are read one at a time")
	}
	return b.Bucket.Get(ctx, key, r)
}

func TestBuckets(t *testing.T) {
	p, to := places.New(t, files.S3, 1), places.New(t, files.Local, 1)
	real := p.S3()
	use := func(b object.Bucket) {
		p.Bucket = func(context.Context, string) (object.Bucket, error) { return b, nil }
	}
	content := named("0/a 1/a 2/a 3/a 4/a 5/a 6/a 7/a 8/a")
	p.Write(content)
	p.Write(map[string]string{"hollow/": ""})
	folders, err := p.View().Glob(t.Context(), p.Root.Join("*"), false)
	p.Must(err)

	use(crowded{real, new(atomic.Int64), make(chan struct{})})
	if _, err := copyAll(t, p, "", to.Root, files.CopyOptions{}); err != nil || !maps.Equal(to.Read(""), content) {
		t.Errorf("a copy: %v", err)
	}
	if info, err := os.Stat(to.URL("hollow")); err != nil || !info.IsDir() {
		t.Errorf("a folder's marker became %v, %v", info, err)
	}

	use(crowded{real, new(atomic.Int64), make(chan struct{})})
	var got strings.Builder
	p.Must(p.ReadEach(t.Context(), func(send func(files.File) error) error {
		return files.WalkEach(t.Context(), folders, func(ctx context.Context, top files.File, emit func(files.File) error) error {
			return p.View().Walk(ctx, top.At, files.Visitor{File: emit})
		}, func(_ int, f files.File) error { return send(f) })
	}, func(_ files.File, r io.Reader) error { return files.Pour(t.Context(), &got, r) }))
	if got.String() != "0/a1/a2/a3/a4/a5/a6/a7/a8/a" {
		t.Errorf("in turn: %s", &got)
	}

	for _, name := range []string{"../up", "a/../../up", "a//b", "/a", "a/"} {
		use(hostile{real, p.Root.Join(name).Key()})
		if _, err := copyAll(t, p, "", to.Root.Join("new"), files.CopyOptions{}); !files.IsRefusal(err) || !maps.Equal(to.Read(""), content) {
			t.Errorf("the key %s: %v", name, err)
		}
	}
}

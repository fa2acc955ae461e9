package output

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/task"
)

type contents = map[string]string

// A step writes to one folder of a place.
type step struct {
	*places.Place
	t   *testing.T
	dir string
	out task.Output
}

func newStep(t *testing.T, p *places.Place, job, dir string) *step {
	return &step{p, t, dir, task.Output{Job: job, Location: p.URL(dir), PartPrefix: "part-r-"}}
}

func (s *step) reserve(phase Phase) *Reservation {
	s.t.Helper()
	r, err := Reserve(s.t.Context(), s.Access, s.out, phase)
	s.Must(err)
	s.t.Cleanup(r.Release)
	return r
}

func (s *step) refused(phase Phase, want string) {
	s.t.Helper()
	_, err := Reserve(s.t.Context(), s.Access, s.out, phase)
	if refusal, ok := errors.AsType[*files.Refusal](err); !ok || !refusal.Conflict || !strings.Contains(err.Error(), want) {
		s.t.Fatalf("got %v, want a conflict about %q", err, want)
	}
}

func (s *step) tryStage(index int, text string) (Result, error) {
	staging, err := NewStaging(s.t.Context(), s.Access, s.out)
	s.Must(err)
	defer staging.Close(true)
	if err := staging.CreatePart(index, 3); err != nil {
		return Result{}, err
	}
	_, err = io.WriteString(staging, text)
	s.Must(errors.Join(err, staging.Keep()))
	list, err := staging.Finish()
	return Result{Staged: task.Blob{Data: list}}, err
}

func (s *step) stage(texts ...string) (results []Result) {
	for i, text := range texts {
		result, err := s.tryStage(i, text)
		s.Must(err)
		results = append(results, result)
	}
	return results
}

func (s *step) visible() contents {
	got := s.Read(s.dir)
	maps.DeleteFunc(got, func(name, _ string) bool { return strings.HasPrefix(name, "_temporary/") })
	return got
}

func (s *step) holds(want contents) {
	s.t.Helper()
	if got := s.Read(s.dir); !maps.Equal(got, want) {
		s.t.Fatalf("the output holds %q, want %q", got, want)
	}
}

func TestOnlyAcceptedAttemptsAreCommitted(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		ctx, s := t.Context(), newStep(t, p, "j", "a/out")
		r := s.reserve(Fresh)
		killed, loser := s.stage("killed"), s.stage("loser")
		results := s.stage("a\n", "")
		results[1].Rejects.Data = []byte("bad\n")
		p.Must(Discard(ctx, p.Access, loser[0].Staged))
		if got := s.visible(); len(got) > 0 {
			t.Fatalf("staged files are visible: %q", got)
		}
		want := contents{"part-r-00000": "a\n", "part-r-00001": "", "_rejects.jsonl": "bad\n", "_SUCCESS": ""}
		p.Must(r.Commit(ctx, results, true))
		s.holds(want)
		if p.Root.Kind == files.S3 {
			list, _ := readStaged(ctx, p.Access, killed[0].Staged)
			if p.S3().Publish(ctx, *list.Files[0].Upload) == nil {
				t.Error("a killed attempt's upload was still open")
			}
		}

		stale, _ := s.tryStage(0, "stale")
		s.holds(want)
		p.Must(Discard(ctx, p.Access, stale.Staged))
		p.Must(s.reserve(Committing).Commit(ctx, results, true))
		s.holds(want)
		if left := p.Keys("jobs/"); len(left) > 0 {
			t.Errorf("left %v", left)
		}
		newStep(t, p, "k", "a/out").refused(Fresh, "--overwrite")
		newStep(t, p, "k", "a").refused(Resumed, "not empty")
		newStep(t, p, "k", "a/out/part-r-00000").refused(Fresh, "is a file")
	})
}

func TestALiveJobHoldsItsOutput(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		s := newStep(t, p, "first", "x/out")
		r := s.reserve(Fresh)
		results := s.stage("first")
		for _, dir := range []string{"x/out", "x/out/sub", "x"} {
			newStep(t, p, "second", dir).refused(Fresh, "job first is writing")
		}
		second := newStep(t, p, "second", "x/out")
		if p.Root.Kind == files.Local {
			p.LockDir = t.TempDir()
			second.refused(Fresh, "another job is writing")
		}
		r.Release() // as if it had died
		p.Must(second.reserve(Fresh).Commit(t.Context(), second.stage("second"), true))
		s.refused(Resumed, "not empty")
		r = s.reserve(Committing)
		again := s.stage("first") // as after ErrLost
		s.out.PartPrefix = "part-m-"
		for _, results := range [][]Result{results, again, s.stage("beside")} {
			err := r.Commit(t.Context(), results, true)
			if got := s.visible(); err == nil || !maps.Equal(got, contents{"part-r-00000": "second", "_SUCCESS": ""}) {
				t.Errorf("a dead job committed over a later one: %v, with %q", err, got)
			}
		}
		s.out.PerFile = true
		s.refused(Resumed, "another job has finished")
	})
}

func TestAnS3CommitMayReplaceItsOwnParts(t *testing.T) {
	p := places.New(t, files.S3, 1)
	ctx, s := t.Context(), newStep(t, p, "j", "out")
	r, results := s.reserve(Fresh), s.stage("a", "b")
	p.Must(errors.Join(r.Publish(ctx, results[0]), Discard(ctx, p.Access, results[1].Staged)))
	r.Release()
	r = s.reserve(Committing)
	if err := r.Commit(ctx, results, true); !errors.Is(err, ErrLost) {
		t.Fatal(err)
	}
	again := s.stage("a", "b")
	again[0].Former = []task.Blob{results[0].Staged}
	p.Must(r.Commit(ctx, again, true))
	s.holds(contents{"part-r-00000": "a", "part-r-00001": "b", "_SUCCESS": ""})
}

func TestOneOfManyJobsWins(t *testing.T) {
	p := places.New(t, files.Local, 1)
	won := make(chan *Reservation)
	for i := range 8 {
		go func() {
			r, _ := Reserve(t.Context(), p.Access, newStep(t, p, fmt.Sprint(i), "out").out, Fresh)
			won <- r
		}()
	}
	winners := 0
	for range 8 {
		if r := <-won; r != nil {
			winners++
			defer r.Release()
		}
	}
	if winners != 1 {
		t.Fatalf("%d jobs hold the output", winners)
	}
}

func TestAbandonAndResume(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		ctx, s := t.Context(), newStep(t, p, "j", "new/out")
		r := s.reserve(Fresh)
		s.stage("unaccepted")
		p.Must(r.Abandon(ctx, nil))
		if _, kind, _ := p.View().Stat(ctx, p.Root.Join("new")); kind != files.Missing {
			t.Error("a job that did nothing left a folder")
		}
		r = s.reserve(Resumed)
		results := s.stage("a", "b")
		p.Must(r.Abandon(ctx, results[:1]))
		if got := s.visible(); len(got) > 0 {
			t.Fatalf("a failed job shows %q", got)
		}
		if r = s.reserve(Resumed); len(s.audit(r, results[:1]).Lost) > 0 {
			t.Fatal("the staged part is lost")
		}
		results[1] = s.stage("", "c")[1]
		p.Must(r.Commit(ctx, results, true))
		s.holds(contents{"part-r-00000": "a", "part-r-00001": "c", "_SUCCESS": ""})

		s = newStep(t, p, "k", "purged")
		r = s.reserve(Fresh)
		results = s.stage("a")
		p.Must(errors.Join(r.Abandon(ctx, results), Purge(ctx, p.Access, s.out)))
		if p.Root.Kind != files.DFS {
			r = s.reserve(Resumed)
			lost := len(s.audit(r, results).Lost) > 0
			if err := r.Commit(ctx, results, true); !errors.Is(err, ErrLost) || lost != (p.Root.Kind == files.Local) {
				t.Errorf("after a purge: lost %v, %v", lost, err)
			}
		}
		s.holds(contents{})
	})
}

func TestOverwrite(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.Write(contents{
			"out/part-r-00000": "old", "out/part-r-00001": "old", "out/part-m-00000.gz": "old", "out/_SUCCESS": "", "out/_rejects.jsonl": "old",
			"out/notes.txt": "mine", "out/sub/part-r-00000": "mine",
			"spark/part-00000-x.csv": "", "spark/_SUCCESS": "", "unmarked/part-00000": "", "pdfs/_manifest.jsonl": "",
		})
		for dir, want := range map[string]string{"spark": "not a part that Drover wrote", "unmarked": "no _SUCCESS", "pdfs": "per-file"} {
			s := newStep(t, p, "j", dir)
			s.out.Overwrite = true
			s.refused(Fresh, want)
		}
		s := newStep(t, p, "j", "out")
		s.out.Overwrite = true
		old := p.Read("out")
		p.Must(s.reserve(Fresh).Abandon(t.Context(), nil))
		s.holds(old)
		p.Must(s.reserve(Fresh).Commit(t.Context(), s.stage("new"), true))
		s.holds(contents{"part-r-00000": "new", "_SUCCESS": "", "notes.txt": "mine", "sub/part-r-00000": "mine"})
	})
}

// A failingBucket fails every change after the first few.
type failingBucket struct {
	object.Bucket
	left chan struct{}
}

func (b failingBucket) try(change func() error) error {
	select {
	case <-b.left:
		return change()
	default:
		return errors.New("crash")
	}
}

func (b failingBucket) Publish(ctx context.Context, u object.Upload) error {
	return b.try(func() error { return b.Bucket.Publish(ctx, u) })
}

func (b failingBucket) Delete(ctx context.Context, keys ...string) error {
	return b.try(func() error { return b.Bucket.Delete(ctx, keys...) })
}

func (b failingBucket) Put(ctx context.Context, key string, data []byte) error {
	return b.try(func() error { return b.Bucket.Put(ctx, key, data) })
}

func TestAnS3CommitRollsForwardFromEveryStep(t *testing.T) {
	p := places.New(t, files.S3, 1)
	healthy, bucket := p.Bucket, p.S3()
	for steps, crashed := 0, true; crashed; steps++ {
		s := newStep(t, p, "j", fmt.Sprint("out", steps))
		s.out.Overwrite = true
		p.Write(contents{s.dir + "/part-r-00000": "old", s.dir + "/part-r-00002": "old", s.dir + "/_SUCCESS": ""})
		failing := failingBucket{bucket, make(chan struct{}, steps)}
		for range steps {
			failing.left <- struct{}{}
		}
		p.Bucket = func(context.Context, string) (object.Bucket, error) { return failing, nil }
		r, results := s.reserve(Fresh), s.stage("a", "b")
		crashed = r.Commit(t.Context(), results, true) != nil
		r.Release()
		p.Bucket = healthy
		if _, done := s.visible()["_SUCCESS"]; done && crashed && steps > 0 {
			t.Fatalf("after %d steps the output looks finished", steps)
		}
		p.Must(s.reserve(Committing).Commit(t.Context(), results, true))
		s.holds(contents{"part-r-00000": "a", "part-r-00001": "b", "_SUCCESS": ""})
	}
}

func TestALocalCommitRollsForward(t *testing.T) {
	p := places.New(t, files.Local, 1)
	s := newStep(t, p, "j", "out")
	s.out.Overwrite = true
	p.Write(contents{"out/part-r-00000": "old", "out/part-r-00002": "old", "out/_SUCCESS": ""})
	r, results := s.reserve(Fresh), s.stage("a", "b")
	p.Must(os.MkdirAll(p.URL("out/part-r-00001/obstacle"), 0o755))
	if err := r.Commit(t.Context(), results, true); err == nil || !maps.Equal(s.visible(), contents{"part-r-00000": "a", "part-r-00002": "old"}) {
		t.Fatalf("%v, with %q", err, s.visible())
	}
	r.Release()
	p.Must(os.RemoveAll(p.URL("out/part-r-00001")))
	p.Must(s.reserve(Committing).Commit(t.Context(), results, true))
	s.holds(contents{"part-r-00000": "a", "part-r-00001": "b", "_SUCCESS": ""})
}

func TestCompressedParts(t *testing.T) {
	p := places.New(t, files.Local, 1)
	for kind, ext := range map[string]string{"gzip": ".gz", "zstd": ".zst"} {
		s := newStep(t, p, "j", kind)
		s.out.Compression = kind
		p.Must(s.reserve(Fresh).Commit(t.Context(), s.stage("text\n", ""), true))
		for i, want := range []string{"text\n", ""} {
			packed := strings.NewReader(s.visible()[fmt.Sprint("part-r-0000", i, ext)])
			var r io.Reader
			var err error
			if kind == "gzip" {
				r, err = gzip.NewReader(packed)
			} else {
				r, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
			}
			p.Must(err)
			if got, err := io.ReadAll(r); string(got) != want || err != nil || packed.Size() == 0 {
				t.Errorf("%s part %d: %q, %v", kind, i, got, err)
			}
		}
	}
}

type fullDisk struct{ stager }

func (fullDisk) create(string) (io.Writer, error) { return fullDisk{}, nil }

func (fullDisk) Write([]byte) (int, error) {
	return 0, &os.PathError{Op: "write", Path: "temp", Err: syscall.ENOSPC}
}

func TestAFullDiskNamesThePart(t *testing.T) {
	s := &Staging{at: files.Location{Path: "/out"}, stager: fullDisk{}}
	s.list.Output.PartPrefix = "part-"
	err := s.CreatePart(7, 200_000)
	_, _ = io.WriteString(s, "buffered")
	if err = errors.Join(err, s.Keep()); !object.IsFull(err) || err.Error() != "cannot write /out/part-000007: no space left on device" {
		t.Error(err)
	}
}

func TestGoldenManifest(t *testing.T) {
	const golden = `{"version":1,"output":"a/\ufffd.pdf","output_base64":"YS/pLnBkZg==","bytes":3,"sha256":"0a","pages":2,"repairs":["r"],` +
		`"fields":{"title":"<T>"},"inputs":[{"file":"a/b.tif","bytes":9,"sha256":"0b"}],"stamp":"0c"}` + "\n"
	line := Entry{
		Output: "a/\xe9.pdf", Bytes: 3, SHA256: "0a", Pages: 2, Repairs: []string{"r"}, Fields: contents{"title": "<T>"},
		Inputs: []EntryInput{{File: "a/b.tif", Bytes: 9, SHA256: "0b"}}, Stamp: "0c",
	}.Append(nil)
	if string(line) != golden {
		t.Errorf("got %s", line)
	}
	p := places.New(t, files.DFS, 1)
	out := &task.Output{Location: p.URL(""), Update: true}
	p.Write(contents{"_manifest.jsonl": golden, "a/\xe9.pdf": "pdf"})
	previous, err := ReadPrevious(t.Context(), &p.System, out)
	p.Must(err)
	if found := previous.Find("a/\xe9.pdf", "", "0c"); !found.Listed || found.Current || found.Changed || found.Source != 0 {
		t.Errorf("an entry without a recipe is %+v", found)
	}
	p.Write(contents{"_manifest.jsonl": golden + `{"version":2,"output":"b"}`})
	if _, err := ReadPrevious(t.Context(), &p.System, out); !files.IsRefusal(err) || !strings.Contains(err.Error(), "line 2") {
		t.Error(err)
	}
}

func TestGoldenStagedList(t *testing.T) {
	const golden = "a3010102a2636a6f62616a686c6f636174696f6e622f6f0381a701616e020103f5046174050206a36269646169636b6579616b6473697a6500076173"
	want := stagedList{Version: formatVersion, Output: task.Output{Job: "j", Location: "/o"}, Files: []staged{
		{Name: "n", Size: 1, Replace: true, Temp: "t", Modified: 2, Upload: &object.Upload{Key: "k", ID: "i"}, Store: "s"},
	}}
	data, _ := hex.DecodeString(golden)
	if got, err := readStaged(t.Context(), nil, task.Blob{Data: data}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v, %v; it is now written as %x", got, err, task.Encode(want))
	}
}

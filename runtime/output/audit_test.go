package output

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/task"
)

func (s *step) audit(r *Reservation, results []Result) *Audit {
	s.t.Helper()
	a, err := r.Audit(s.t.Context(), results)
	s.Must(err)
	return a
}

// zero does to a file what a power cut may: its size and time stay.
func zero(p *places.Place, name string) {
	info, err := os.Stat(name)
	p.Must(err)
	p.Must(os.WriteFile(name, make([]byte, info.Size()), 0o644))
	p.Must(os.Chtimes(name, info.ModTime(), info.ModTime()))
}

func (s *step) wantLost(a *Audit, altered string, lost ...int) {
	s.t.Helper()
	if !slices.Equal(a.Lost, lost) || a.Altered.String() != altered {
		s.t.Fatalf("lost %v and altered %q, want %v and %q", a.Lost, a.Altered, lost, altered)
	}
}

func TestAnInterruptedLocalCommitIsAudited(t *testing.T) {
	p := places.New(t, files.Local, 1)
	ctx, s := t.Context(), newStep(t, p, "j", "out")
	texts := strings.Fields("a0 a1 a2 a3 a4 a5 a6")
	r, results := s.reserve(Fresh), s.stage(texts...)
	temp := func(i int) string {
		list, err := readStaged(ctx, p.Access, results[i].Staged)
		p.Must(err)
		return p.URL("out/_temporary/j/" + list.Files[0].Temp)
	}
	for i := range 4 {
		p.Must(r.Publish(ctx, results[i]))
	}
	r.Release()
	zero(p, p.URL("out/part-r-00001"))
	p.Must(os.Truncate(p.URL("out/part-r-00002"), 1))
	p.Remove("out/part-r-00003")
	zero(p, temp(4))
	p.Must(os.Truncate(temp(5), 0))

	r = s.reserve(Committing)
	a := s.audit(r, results)
	s.wantLost(a, "part-r-00001, part-r-00002", 1, 2, 3, 4, 5)
	p.Must(r.Retract(ctx, a))
	copy(results[1:6], s.stage(texts...)[1:6])
	p.Must(r.Commit(ctx, results, true))
	want := contents{"_SUCCESS": ""}
	for _, text := range texts {
		want["part-r-0000"+text[1:]] = text
	}
	s.holds(want)
}

func TestStagedBlocksAreAudited(t *testing.T) {
	for _, stores := range []int{1, 2} {
		p := places.New(t, files.DFS, stores)
		s := newStep(t, p, "j", "out")
		r, results := s.reserve(Fresh), s.stage("a", "b")
		r.Release()
		list, err := readStaged(t.Context(), p.Access, results[1].Staged)
		p.Must(err)
		zero(p, filepath.Join(p.StoreDir, p.Keys(list.Files[0].Blocks.Extents[0].Block.ID.Key())[0]))
		s.wantLost(s.audit(s.reserve(Resumed), results), "", 1)
	}
}

func TestPublishedFilesAreAudited(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		ctx, s := t.Context(), newStep(t, p, "j", "out")
		s.out.PerFile = true
		r, results := s.reserve(Fresh), s.stage("a", "b", "c")
		for i := range results {
			p.Must(r.Publish(ctx, results[i]))
			results[i].Published = true
		}
		r.Release()
		p.Write(contents{"out/part-r-00001": "B"})
		p.Remove("out/part-r-00002")
		r = s.reserve(Resumed)
		a := s.audit(r, results)
		s.wantLost(a, "part-r-00001", 1, 2)
		p.Must(r.Retract(ctx, a))

		// A task that runs again may replace what it published, and nothing else.
		p.Write(contents{"out/part-r-00002": "mine"})
		again := s.stage("x", "y", "z")
		for i := range again {
			again[i].Former = []task.Blob{results[i].Staged}
			again[i].Manifest.Data = Entry{Output: fmt.Sprint("part-r-0000", i)}.Append(nil)
		}
		if err := r.Publish(ctx, again[2]); err == nil {
			t.Error("someone's file was replaced")
		}
		p.Must(r.Commit(ctx, again[:2], false))
		s.shows(contents{"part-r-00000": "x", "part-r-00001": "y", "part-r-00002": "mine"})
	})
}

func TestACommittedOutputIsAudited(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		ctx, s := t.Context(), newStep(t, p, "j", "out")
		r, results := s.reserve(Fresh), s.stage("a", "b")
		p.Must(r.Commit(ctx, results, true))
		r = s.reserve(Committed)
		if a := s.audit(r, results); len(a.Lost) > 0 || a.Unmarked {
			t.Fatalf("%+v", a)
		}
		p.Remove("out/part-r-00001")
		s.wantLost(s.audit(r, results), "", 1)
		r.Release()

		later := newStep(t, p, "k", "out")
		later.out.Overwrite = true
		p.Must(later.reserve(Fresh).Commit(ctx, later.stage("c", "d"), true))
		if _, err := s.reserve(Committed).Audit(ctx, results); !files.IsRefusal(err) {
			t.Errorf("a later job's parts pass for damage: %v", err)
		}
	})
}

func TestAListingShowsAnUploadsObject(t *testing.T) {
	p := places.New(t, files.S3, 1)
	s := newStep(t, p, "j", "out")
	r, results := s.reserve(Fresh), s.stage("a")
	p.Must(r.Commit(t.Context(), results, true))
	list, err := readStaged(t.Context(), p.Access, results[0].Staged)
	p.Must(err)
	if info, err := p.S3().Stat(t.Context(), list.Files[0].Upload.Key); err != nil || info.Version != usualETag(list.Files[0].Upload) {
		t.Errorf("%+v, %v", info, err)
	}
}

func TestJobsOfTwoClustersDoNotMixOnS3(t *testing.T) {
	p := places.New(t, files.S3, 1)
	p.LockDir = ""
	for dir, prefix := range map[string]string{"same": "part-r-", "other": "part-m-"} {
		first, second := newStep(t, p, "j", dir), newStep(t, p, "k", dir)
		second.out.PartPrefix = prefix
		r, late := first.reserve(Fresh), second.reserve(Fresh)
		p.Must(r.Commit(t.Context(), first.stage("a"), true))
		if err := late.Commit(t.Context(), second.stage("b", "c"), true); !files.IsRefusal(err) {
			t.Errorf("the second job commits: %v", err)
		}
		first.holds(contents{"part-r-00000": "a", "_SUCCESS": ""})
	}

	first, second := newStep(t, p, "j", "each"), newStep(t, p, "k", "each")
	first.out.PerFile, second.out.PerFile = true, true
	r, late := first.reserve(Fresh), second.reserve(Fresh)
	for results, tries := first.stage("a"), 0; tries < 2; tries++ {
		p.Must(r.Publish(t.Context(), results[0]))
	}
	if err := late.Publish(t.Context(), second.stage("b")[0]); !files.IsRefusal(err) {
		t.Errorf("the second job publishes: %v", err)
	}
	first.holds(contents{"part-r-00000": "a"})
}

package output

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/task"
)

func perFileStep(t *testing.T, p *places.Place, job, dir string) *step {
	s := newStep(t, p, job, dir)
	s.out.PerFile = true
	return s
}

// attempt makes some documents, and replaces those whose names begin with "old".
func (s *step) attempt(documents contents) (result Result) {
	staging, err := NewStaging(s.t.Context(), s.Access, s.out)
	s.Must(err)
	defer staging.Close(true)
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		s.Must(staging.Create(name, strings.HasPrefix(name, "old")))
		_, err = io.WriteString(staging, documents[name])
		s.Must(errors.Join(err, staging.Keep()))
		result.Manifest.Data = Entry{Output: name, Bytes: int64(len(documents[name]))}.Append(result.Manifest.Data)
	}
	result.Staged.Data, err = staging.Finish()
	s.Must(err)
	return result
}

// shows checks the output's files, but for its manifest.
func (s *step) shows(want contents) {
	s.t.Helper()
	got := s.Read(s.dir)
	if delete(got, files.ManifestName); !maps.Equal(got, want) {
		s.t.Fatalf("the output holds %.40q, want %.40q", got, want)
	}
}

// An oddBucket counts uploads, and stands for services and policies that MinIO is not.
type oddBucket struct {
	object.Bucket
	staged                   *atomic.Int64
	unconditional, writeOnly bool
}

func (b oddBucket) use(p *places.Place) oddBucket {
	b.Bucket, b.staged = p.S3(), new(atomic.Int64)
	p.Access = files.NewAccess(p.Namespace, func(context.Context, string) (object.Bucket, error) { return b, nil }, p.LockDir)
	return b
}

func (b oddBucket) Stage(ctx context.Context, key string) (object.Stager, error) {
	b.staged.Add(1)
	return b.Bucket.Stage(ctx, key)
}

func (b oddBucket) PutNew(ctx context.Context, key string, data []byte, mark string) (string, error) {
	if b.unconditional {
		_ = b.Bucket.Delete(ctx, key)
	}
	return b.Bucket.PutNew(ctx, key, data, mark)
}

func (b oddBucket) Delete(ctx context.Context, keys ...string) error {
	if b.writeOnly && len(keys) > 0 {
		return object.ErrDenied
	}
	return b.Bucket.Delete(ctx, keys...)
}

func TestAttemptsWriteToS3AndOnlyTheAcceptedCount(t *testing.T) {
	place := places.New(t, files.S3, 1)
	run := func(name string, test func(context.Context, *places.Place, *step)) {
		t.Run(name, func(t *testing.T) {
			p := place.Sub(t, name)
			test(t.Context(), p, perFileStep(t, p, "j", "out"))
		})
	}
	run("alone", func(ctx context.Context, p *places.Place, s *step) {
		bucket, r := oddBucket{}.use(p), s.reserve(Fresh)
		before, large := bucket.staged.Load(), strings.Repeat("x", smallObject+1)
		result := s.attempt(contents{"a": "1", "b/c": "", "large": large})
		if s.shows(contents{"a": "1", "b/c": ""}); bucket.staged.Load() != before+1 {
			s.t.Errorf("%d files were staged", bucket.staged.Load()-before)
		}
		p.Must(r.Commit(ctx, []Result{result}, true))
		s.shows(contents{"a": "1", "b/c": "", "large": large, "_SUCCESS": ""})
	})
	run("rivals", func(ctx context.Context, p *places.Place, s *step) {
		r := s.reserve(Fresh)
		early := s.attempt(contents{"same": "1", "differs": "early", "rejected": "early"})
		winner := s.attempt(contents{"same": "1", "differs": "winner", "first": "winner"})
		p.Must(errors.Join(r.Publish(ctx, winner), Discard(ctx, p.Access, early.Staged)))
		late := s.attempt(contents{"same": "late", "differs": "late", "first": "late"})
		p.Must(Discard(ctx, p.Access, late.Staged))
		p.Write(contents{"out/theirs": "a user's"})
		r.Release() // and another coordinator takes over
		r = s.reserve(Resumed)
		if winner.Published = true; len(s.audit(r, []Result{winner}).Lost) > 0 {
			s.t.Error("the accepted attempt's files are not found")
		}
		p.Must(r.Commit(ctx, []Result{winner}, true))
		want := contents{"same": "1", "differs": "winner", "first": "winner", "theirs": "a user's", "_SUCCESS": ""}
		s.shows(want)

		p.Remove("out/first")
		delete(want, "first")
		woken := s.attempt(contents{"same": "woken", "first": "woken", "rejected": "woken"})
		s.shows(want)
		p.Must(Discard(ctx, p.Access, woken.Staged))
		if left := p.Keys("jobs/"); len(left) > 0 {
			s.t.Errorf("left %v", left)
		}
	})
	run("cancelled", func(ctx context.Context, p *places.Place, s *step) {
		r := s.reserve(Fresh)
		unheard := s.attempt(contents{"a": "1"})
		p.Must(r.Abandon(ctx, nil))
		s.holds(contents{})
		// Its report may yet be accepted, after a resume.
		audit, err := s.reserve(Resumed).Glance(ctx, []Result{unheard})
		if p.Must(err); len(audit.Lost) != 1 {
			s.t.Error("a file that was removed as a stray is not missed")
		}
	})
	run("update", func(ctx context.Context, p *places.Place, s *step) {
		killed := s.reserve(Fresh)
		s.attempt(contents{"stray": "killed"})
		killed.Release()
		p.Write(contents{"out/old": "old", "out/_SUCCESS": ""})
		next := perFileStep(s.t, p, "k", "out")
		next.out.Update = true
		r := next.reserve(Fresh)
		first := next.attempt(contents{"new": "1"})
		s.shows(contents{"old": "old", "stray": "killed", "_SUCCESS": ""})
		p.Must(r.Publish(ctx, first))
		second := next.attempt(contents{"newer": "2", "old": "2", "stray": "2"})
		s.shows(contents{"new": "1", "newer": "2", "old": "old", "stray": "killed"})
		p.Must(r.Commit(ctx, []Result{first, second}, true))
		s.attempt(contents{"newer": "killed", "stray": "killed"})
		s.shows(contents{"new": "1", "newer": "2", "old": "2", "stray": "2", "_SUCCESS": ""})
	})
	run("theirs", func(ctx context.Context, p *places.Place, s *step) {
		r := s.reserve(Fresh)
		p.Write(contents{"out/a": "a user's"})
		if err := r.Publish(ctx, s.attempt(contents{"a": "1"})); !files.IsRefusal(err) {
			s.t.Error(err)
		}
		s.shows(contents{"a": "a user's"})
	})
	for name, bucket := range map[string]oddBucket{"unconditional": {unconditional: true}, "write-only": {writeOnly: true}} {
		run(name, func(ctx context.Context, p *places.Place, s *step) {
			bucket.use(p)
			r, result := s.reserve(Fresh), s.attempt(contents{"a": "1"})
			s.holds(contents{})
			p.Must(r.Commit(ctx, []Result{result}, true))
			s.shows(contents{"a": "1", "_SUCCESS": ""})
		})
	}
}

func TestTheFilesOfManyTasksShareACommit(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	s := perFileStep(t, p, "j", "out")
	r, want := s.reserve(Fresh), contents{}
	var results []Result
	for _, name := range strings.Fields("a b c d e") {
		want[name], results = name, append(results, s.attempt(contents{name: name}))
	}
	p.Must(r.Publish(t.Context(), append(results, Result{Staged: task.Blob{}})...))
	if s.holds(want); len(p.Keys("manifests/")) != 1 {
		t.Errorf("the store has %v", p.Keys("manifests/"))
	}
}

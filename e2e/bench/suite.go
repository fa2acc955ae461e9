package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A group is cases that share a table, and perhaps servers.
type group struct {
	name, title string
	columns     []string // nil for the usual ones, which faster, within and figure fill
	once        bool     // time each command a single time
	cases       []benchCase
}

type benchCase struct {
	name string
	run  func(b *bench)
}

// A suite is one run of the benchmark.
type suite struct {
	options
	ctx      context.Context
	out      io.Writer
	checkout string
	whole    *bench // lasts for the run
	current  *bench // lasts for the group
	group    group

	met, missed, skipped, failed int
}

// A bench is to a case what testing.T is to a test, and is a testenv.T. A
// failure panics, so its methods are for the case's own goroutine.
type bench struct {
	*suite
	name     string
	cleanups []func()
	values   map[string]any
	broken   bool
}

// A stop ends a case early.
type stop struct {
	error
	skip bool
}

func newSuite(ctx context.Context, o options, out io.Writer) *suite {
	s := &suite{options: o, ctx: ctx, out: out}
	s.whole = s.scope("bench")
	return s
}

func (s *suite) scope(name string) *bench {
	return &bench{suite: s, name: name, values: map[string]any{}}
}

// runAll reports whether no case failed. A missed target is not a failure.
func (s *suite) runAll(groups []group) bool {
	defer s.whole.close()
	start := time.Now()
	if err := attempt(func() { s.whole.prepare(); s.whole.describeMachine() }); err != nil {
		s.whole.Logf("%v", err)
		return false
	}
	for _, g := range groups {
		if !s.stopped() {
			s.runGroup(g)
		}
	}
	s.whole.describeRun(time.Since(start))
	return s.failed == 0 && s.ctx.Err() == nil
}

func (s *suite) stopped() bool { return s.ctx.Err() != nil || s.failed > 0 && !s.keepGoing }

func (s *suite) runGroup(g group) {
	s.group, s.current = g, s.scope(g.name)
	defer s.current.close()
	s.heading()
	for _, c := range g.cases {
		if !s.stopped() {
			s.runCase(c)
		}
	}
}

func (s *suite) runCase(c benchCase) {
	b := s.scope(s.group.name + "/" + c.name)
	defer b.close()
	switch end := attempt(func() { c.run(b) }); {
	case end == nil:
	case end.skip:
		s.skipped++
		b.row(c.name, "skipped: "+end.Error())
	default:
		b.fail(end)
		b.row(c.name, "**failed**")
	}
}

// fail counts a failure, and has the servers' logs shown.
func (b *bench) fail(err error) {
	b.failed++
	b.broken, b.current.broken = b.ctx.Err() == nil, b.ctx.Err() == nil
	b.Logf("%v", err)
}

// attempt calls f and returns what stopped it, or nil.
func attempt(f func()) (end *stop) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *stop:
			end = r
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

func (b *bench) close() {
	for _, f := range slices.Backward(b.cleanups) {
		f()
	}
	b.cleanups, b.values = nil, map[string]any{}
}

// shared returns the value that a scope (b.whole, b.current or b) holds under a
// key, making it the first time.
func shared[T any](scope *bench, key string, create func(scope *bench) T) T {
	if _, ok := scope.values[key]; !ok {
		scope.values[key] = create(scope)
	}
	return scope.values[key].(T)
}

// try returns a call's value, or fails the case with its error.
func try[T any](value T, err error) T {
	if err != nil {
		panic(&stop{error: err})
	}
	return value
}

func (b *bench) must(err error) { try(0, err) }

// path returns an unused path that is removed when the scope ends.
func (b *bench) path(name string) string { return filepath.Join(b.TempDir(), name) }

func (b *bench) TempDir() string {
	dir := try(os.MkdirTemp("", "drover-bench-"))
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (b *bench) Name() string      { return b.name }
func (b *bench) Helper()           {}
func (b *bench) Cleanup(f func())  { b.cleanups = append(b.cleanups, f) }
func (b *bench) Failed() bool      { return b.broken }
func (b *bench) Fatal(args ...any) { b.must(errors.New(fmt.Sprint(args...))) }

func (b *bench) Fatalf(format string, args ...any) { b.must(fmt.Errorf(format, args...)) }

func (b *bench) Skipf(format string, args ...any) {
	panic(&stop{error: fmt.Errorf(format, args...), skip: true})
}

// Logf writes to standard error, which keeps the tables clean.
func (b *bench) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", b.name, fmt.Sprintf(format, args...))
}

// eventually waits until a condition holds.
func (b *bench) eventually(what string, holds func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if b.must(b.ctx.Err()); time.Now().After(deadline) {
			b.Fatalf("waited in vain until %s", what)
		}
	}
}

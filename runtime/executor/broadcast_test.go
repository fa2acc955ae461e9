package executor_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/runtime/executor"
)

// A sibling is the host of one of several attempts that run at once.
type sibling struct {
	host
	shared  *executor.Broadcasts
	waiting func() // called when the attempt shows progress
}

func (s *sibling) Broadcasts() *executor.Broadcasts { return s.shared }
func (s *sibling) Log() io.Writer                   { return s }

func (s *sibling) Write(p []byte) (int, error) {
	if len(p) == 0 && s.waiting != nil {
		s.waiting()
	}
	return len(p), nil
}

func (s *sibling) start(ctx context.Context, run func(*mr.Task) error) <-chan error {
	fn := &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) { return &mr.Plan{Stages: []mr.Stage{{Run: run}}}, nil }}
	done := make(chan error, 1)
	go func() {
		_, err := executor.Run(ctx, fn, executor.Work{Info: mr.Info{Memory: 16 << 20}}, s)
		done <- err
	}()
	return done
}

// expect asks for a broadcast whose value is its key.
func expect(t *mr.Task, key string, load func() error) error {
	got, err := mr.Broadcast(t, key, func() (string, int64, error) { return key, 1, load() })
	if err == nil && got != key {
		err = fmt.Errorf("%s is %q", key, got)
	}
	return err
}

func atOnce() error { return nil }

func TestEachKeyIsLoadedOnceInAnyOrder(t *testing.T) {
	const keys = 8
	for seed := range uint64(50) {
		var shared executor.Broadcasts
		var loads atomic.Int64
		var get func(t *mr.Task, key int) error
		get = func(t *mr.Task, key int) error {
			return expect(t, fmt.Sprint(key), func() error {
				loads.Add(1)
				if runtime.Gosched(); key > 0 {
					return get(t, key/2)
				}
				return nil
			})
		}
		var attempts []<-chan error
		for i := range uint64(6) {
			attempts = append(attempts, (&sibling{shared: &shared}).start(t.Context(), func(t *mr.Task) (err error) {
				for _, key := range rand.New(rand.NewPCG(seed, i)).Perm(keys) {
					err = errors.Join(err, get(t, key))
				}
				return err
			}))
		}
		for _, done := range attempts {
			if err := <-done; err != nil {
				t.Fatal(err)
			}
		}
		if loads.Load() != keys || shared.Bytes() != keys {
			t.Fatalf("seed %d: %d loads of %d bytes", seed, loads.Load(), shared.Bytes())
		}
	}
}

func TestLoadsThatNeedEachOtherEnd(t *testing.T) {
	var shared executor.Broadcasts
	var loading sync.WaitGroup
	loading.Add(2)
	both := func(outer, inner string) <-chan error {
		return (&sibling{shared: &shared}).start(t.Context(), func(t *mr.Task) error {
			return expect(t, outer, func() error {
				loading.Done()
				loading.Wait()
				return expect(t, inner, atOnce)
			})
		})
	}
	first, second := both("a", "b"), both("b", "a")
	if err := errors.Join(<-first, <-second); err != nil {
		t.Error(err)
	}
}

func TestAFailedLoadPoisonsNothing(t *testing.T) {
	for name, fail := range map[string]func(t *mr.Task, cancel func(), end <-chan struct{}) error{
		"error":     func(*mr.Task, func(), <-chan struct{}) error { return errors.New("no") },
		"panic":     func(*mr.Task, func(), <-chan struct{}) error { panic("no") },
		"cut short": func(t *mr.Task, _ func(), _ <-chan struct{}) error { t.Side("none").Next(); return nil },
		"cancelled": func(_ *mr.Task, cancel func(), _ <-chan struct{}) error { cancel(); return nil },
		"hangs":     func(_ *mr.Task, cancel func(), end <-chan struct{}) error { cancel(); <-end; return nil },
	} {
		var shared executor.Broadcasts
		loading, waiting, end := make(chan struct{}), make(chan struct{}), make(chan struct{})
		ctx, cancel := context.WithCancel(t.Context())
		first := (&sibling{shared: &shared}).start(ctx, func(t *mr.Task) error {
			_, err := mr.Broadcast(t, "a", func() (string, int64, error) {
				close(loading)
				<-waiting
				return "half of it", 100, fail(t, cancel, end)
			})
			return err
		})
		<-loading
		second := &sibling{shared: &shared, waiting: sync.OnceFunc(func() { close(waiting) })}
		if err := <-second.start(t.Context(), func(t *mr.Task) error { return expect(t, "a", atOnce) }); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if close(end); <-first == nil || shared.Bytes() != 1 {
			t.Errorf("%s: the loader succeeded, or left %d bytes", name, shared.Bytes())
		}
		cancel()
	}
}

func TestABroadcastTakesThePlaceOfItsReservations(t *testing.T) {
	if err := <-(&sibling{shared: new(executor.Broadcasts)}).start(t.Context(), func(t *mr.Task) error {
		t.Reserve(1 << 20)
		_, err := mr.Broadcast(t, "a", func() (any, int64, error) { return t.Reserve(8 << 20), 4 << 20, nil })
		if t.Reserve(6<<20+1) || !t.Reserve(6<<20) {
			return errors.New("6 MiB should be left")
		}
		if t.Release(1 << 30); t.Reserve(7<<20 + 1) {
			return errors.New("the broadcast's bytes were released")
		}
		return err
	}); err != nil {
		t.Error(err)
	}
}

func TestMisusedBroadcasts(t *testing.T) {
	for want, run := range map[string]func(*mr.Task) error{
		"its own load": func(t *mr.Task) error { return expect(t, "a", func() error { return expect(t, "a", atOnce) }) },
		"two types": func(t *mr.Task) error {
			_, _ = mr.Broadcast(t, "a", func() (int, int64, error) { return 0, 0, nil })
			return expect(t, "a", atOnce)
		},
	} {
		if err := <-(&sibling{shared: new(executor.Broadcasts)}).start(t.Context(), run); !mr.IsFatal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package object

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestPersist(t *testing.T) {
	away := errors.New("away")
	for name, c := range map[string]struct {
		failure     error
		lasts       time.Duration
		least, most time.Duration
		recovers    bool
	}{
		"a restart":        {Silent(away), 3 * time.Second, 3 * time.Second, 5 * time.Second, true},
		"a wrong address":  {Silent(away), time.Hour, 5 * time.Second, 7 * time.Second, false},
		"throttling":       {fmt.Errorf("a: %w", Opaque(Busy(away))), 30 * time.Second, 30 * time.Second, 32 * time.Second, true},
		"any other answer": {away, time.Hour, 0, 0, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var heard error
			patience := Brief
			patience.Notify = func(err error) { heard = err }
			ctx, began := WithPatience(t.Context(), patience), time.Now()
			request := func() error {
				if time.Since(began) < c.lasts {
					return c.failure
				}
				return nil
			}
			// The outer call must not add a wait of its own.
			err := Persist(ctx, func() error { return Persist(ctx, request) })
			if took := time.Since(began); (err == nil) != c.recovers || took < c.least || took > c.most {
				t.Errorf("%s: %v after %v", name, err, took)
			}
			if stillAway := !c.recovers && c.least > 0; (heard != nil) != stillAway {
				t.Errorf("%s: the last notice is %v", name, heard)
			}
		})
	}
}

func TestPersistEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(WithPatience(t.Context(), Patience{Silent: time.Hour}))
	if err := Persist(ctx, func() error { cancel(); return Silent(io.EOF) }); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestOpaqueKeepsOnlyTheKindOfTrouble(t *testing.T) {
	if err := Opaque(Silent(io.EOF)); errors.Is(err, io.EOF) || !errors.Is(err, ErrUnavailable) {
		t.Error(err)
	}
	if err := Opaque(errors.Join(ErrNotFound, syscall.EDQUOT)); errors.Is(err, ErrNotFound) || !IsFull(err) {
		t.Error(err)
	}
}

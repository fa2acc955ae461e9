package kv_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/infra/internal/queue"
	"example.com/drover/infra/kv"
	"example.com/drover/infra/testenv"
)

func connect(t *testing.T, url string) *queue.Conn {
	conn, err := queue.Dial(url, queue.Options{Heartbeat: time.Second, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func TestFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	contract(t, func() blocks.KV { return kv.NewFolder(dir) })
}

func TestJetStream(t *testing.T) {
	url := testenv.NATS(t).URL
	contract(t, func() blocks.KV { return connect(t, url).KV("test") })
}

func TestReplicatedJetStream(t *testing.T) {
	_, url := testenv.NATSCluster(t)
	contract(t, func() blocks.KV { return connect(t, url).KV("test") })
}

// contract opens the same KV several times, as separate processes would.
func contract(t *testing.T, open func() blocks.KV) {
	ctx, a, b := t.Context(), open(), open()
	expect := func(key, want string) uint64 {
		t.Helper()
		value, revision, err := b.Get(ctx, key)
		if err != nil || string(value) != want || (revision == 0) != (want == "") {
			t.Fatalf("%s is %q at revision %d (%v), want %q", key, value, revision, err, want)
		}
		return revision
	}
	swap := func(key, value string, revision uint64, want error) uint64 {
		t.Helper()
		next, err := a.Swap(ctx, key, []byte(value), revision)
		if !errors.Is(err, want) {
			t.Fatalf("setting %s to %s: %v, want %v", key, value, err, want)
		}
		return next
	}
	expect("x.a", "")
	swap("x.a", "no", 7, blocks.ErrConflict)
	first := swap("x.a", "1", 0, nil)
	swap("x.a", "no", 0, blocks.ErrConflict)
	second := swap("x.a", "2", first, nil)
	swap("x.a", "no", first, blocks.ErrConflict)
	if expect("x.a", "2") != second || !errors.Is(b.Delete(ctx, "x.a", first), blocks.ErrConflict) {
		t.Fatal("revisions differ between handles")
	}
	swap("x.b.c", "1", 0, nil)
	swap("xy.a", "1", 0, nil)
	if keys, err := b.Keys(ctx, "x."); err != nil || fmt.Sprint(keys) != "[x.a x.b.c]" {
		t.Fatalf("the keys are %v (%v)", keys, err)
	}
	if err := b.Delete(ctx, "x.a", second); err != nil {
		t.Fatal(err)
	}
	expect("x.a", "")
	swap("x.a", "no", second, blocks.ErrConflict)
	swap("x.a", "3", 0, nil)
	swap("x.a", "no", second, blocks.ErrConflict)
	for _, key := range []string{"", "../x", "a.>", "a b", ".lock"} {
		if _, err := a.Swap(ctx, key, []byte("x"), 0); err == nil {
			t.Errorf("the key %q was taken", key)
		}
	}

	var counters errgroup.Group
	for range 4 {
		own := open()
		counters.Go(func() error {
			for done := 0; done < 10; {
				value, revision, err := own.Get(ctx, "count")
				if n, _ := strconv.Atoi(string(value)); err == nil {
					_, err = own.Swap(ctx, "count", []byte(strconv.Itoa(n+1)), revision)
				}
				if err == nil {
					done++
				} else if !errors.Is(err, blocks.ErrConflict) {
					return err
				}
			}
			return nil
		})
	}
	if err := counters.Wait(); err != nil {
		t.Fatal(err)
	}
	expect("count", "40")
}

// Stored bytes must stay readable: add a version rather than change these.
func TestGoldenFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "k"), []byte("DRVK\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x01\x02value"), 0o600); err != nil {
		t.Fatal(err)
	}
	if value, revision, err := kv.NewFolder(dir).Get(t.Context(), "k"); string(value) != "value" || revision != 258 {
		t.Errorf("got %q at revision %d (%v)", value, revision, err)
	}
}

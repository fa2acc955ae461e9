package shuffle_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/infra/store"
	"example.com/drover/infra/testenv"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/internal/shuffle"
	"example.com/drover/runtime/task"
)

var from = task.ID{Job: "j", Stage: 1, Index: 2}

func write(t *testing.T, a *files.Access, inline, step int, parts ...[]byte) (task.Run, error) {
	w := shuffle.NewWriter(t.Context(), a, "runs/", inline)
	defer w.Abort()
	for i, part := range parts {
		for ; len(part) > 0; part = part[min(step, len(part)):] {
			if err := w.Write(i, part[:min(step, len(part))]); err != nil {
				return task.Run{}, err
			}
		}
	}
	return w.Commit()
}

func read(t *testing.T, a *files.Access, run task.Run, partition, step int) ([]byte, error) {
	part, err := shuffle.Find(t.Context(), a, from, run, partition)
	if err != nil {
		return nil, err
	}
	r := part.Open(0, part.Size())
	var got bytes.Buffer
	_, err = io.CopyBuffer(struct{ io.Writer }{&got}, r, make([]byte, step))
	return got.Bytes(), errors.Join(err, r.Close())
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func TestGoldenRun(t *testing.T) {
	const golden = "616263" + "00025c73d5249c7173a8" + "02011bf8b9469a21408c" + "1400000000000000" + "44524e31"
	run, err := write(t, nil, 100, 1, []byte("ab"), nil, []byte("c"))
	if got := hex.EncodeToString(run.Data); err != nil || got != golden || run.Digest != 0x2634bbbc1c233986 {
		t.Fatalf("got %s, %#x, %v", got, run.Digest, err)
	}
	for i, want := range []string{"ab", "", "c", ""} {
		if got, err := read(t, nil, run, i, 10); string(got) != want || err != nil {
			t.Errorf("partition %d: %q, %v", i, got, err)
		}
	}
}

func TestRunsReadBack(t *testing.T) {
	p := places.New(t, files.Local, 2)
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{0, 1, 100, 65535, 65536, 65537, 131072, 300000}
	pick := func() int { return sizes[random.IntN(len(sizes))] }
	for range 60 {
		parts := make([][]byte, 1+random.IntN(5))
		for i := range parts {
			parts[i] = noise(pick())
		}
		run, err := write(t, p.Access, pick(), pick()+50, parts...)
		p.Must(err)
		if inline, _ := write(t, nil, 1<<30, pick()+50, parts...); inline.Digest != run.Digest || run.Key != "" && run.Store != "h0" {
			t.Fatalf("digest %x on store %q; inline %x", run.Digest, run.Store, inline.Digest)
		}
		for i, want := range parts {
			if got, err := read(t, p.Access, run, i, pick()+50); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%d of %d bytes, %v", len(got), len(want), err)
			}
			part, err := shuffle.Find(t.Context(), p.Access, from, run, i)
			p.Must(err)
			offset := random.IntN(len(want) + 1)
			length := random.IntN(len(want) - offset + 1)
			if got, err := io.ReadAll(part.Open(int64(offset), int64(length))); err != nil || !bytes.Equal(got, want[offset:][:length]) {
				t.Fatalf("%d bytes from %d of %d: %v", length, offset, len(want), err)
			}
		}
	}
}

func TestManyPartitions(t *testing.T) {
	p := places.New(t, files.Local, 1)
	parts := make([][]byte, 5000)
	for i := range parts {
		parts[i] = []byte{byte(i)}
	}
	run, err := write(t, p.Access, 0, 1, parts...)
	p.Must(err)
	if got, err := read(t, p.Access, run, 4999, 1); !bytes.Equal(got, parts[4999]) {
		t.Fatal(got, err)
	}
}

func wantMissing(t *testing.T, run task.Run, err error) {
	t.Helper()
	if missing, ok := errors.AsType[*shuffle.MissingError](err); !ok || missing.Task != from || missing.Key != run.Key || errors.Is(err, io.EOF) {
		t.Fatalf("got %v", err)
	}
}

func TestDamageIsNeverReturned(t *testing.T) {
	p := places.New(t, files.Local, 1)
	want := noise(200000)
	run, err := write(t, p.Access, 0, 1<<20, want)
	p.Must(err)
	name := filepath.Join(p.StoreDir, run.Store, run.Key)
	good, err := os.ReadFile(name)
	p.Must(err)
	damaged := [][]byte{nil, good[:1000], good[:len(good)-1]}
	for at := 0; at < len(good); at += min(max(len(want)-at, 1), 50000) {
		damaged = append(damaged, bytes.Clone(good))
		damaged[len(damaged)-1][at] ^= 1
	}
	for _, data := range damaged {
		p.Must(os.WriteFile(name, data, 0o600))
		got, err := read(t, p.Access, run, 0, 1000)
		if wantMissing(t, run, err); !bytes.HasPrefix(want, got) {
			t.Fatal("wrong bytes were returned")
		}
	}
	p.Must(os.Remove(name))
	_, err = read(t, p.Access, run, 0, 1000)
	wantMissing(t, run, err)
}

func TestAStoreThatStallsOrDies(t *testing.T) {
	server := testenv.S3(t)
	sites, err := store.Parse(server.Store("near", "r") + ",file://" + t.TempDir() + "?host=far")
	if err != nil {
		t.Fatal(err)
	}
	access := func(stall time.Duration) *files.Access {
		return &files.Access{Stores: blocks.NewStores(sites, blocks.Config{Host: "near", Stall: stall})}
	}
	a, want := access(time.Minute), noise(10<<20)
	run, err := write(t, a, 0, 1<<20, []byte("x"), want)
	if got, err2 := read(t, a, run, 1, 1<<17); run.Store != "near" || !bytes.Equal(got, want) {
		t.Fatal(run.Store, err, err2)
	}
	server.Signal(syscall.SIGSTOP)
	_, err = read(t, access(50*time.Millisecond), run, 1, 1<<17)
	wantMissing(t, run, err)

	server.Kill()
	if _, err := write(t, a, 0, 1<<20, want); !errors.Is(err, shuffle.ErrStore) {
		t.Fatalf("writing to a dead store: %v", err)
	}
	if run, err := write(t, a, 0, 1<<20, want); run.Store != "far" {
		t.Fatalf("the next run went to %q: %v", run.Store, err)
	}
}

package shuffle_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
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

// prose is text that packs well.
func prose(n, seed int) []byte {
	random, words := rand.New(rand.NewPCG(uint64(seed), 0)), strings.Fields("the quick brown fox jumps over a lazy dog")
	var text []byte
	for len(text) < n {
		text = append(append(text, words[random.IntN(len(words))]...), ' ')
	}
	return text[:n]
}

func TestOnlyWhatGainsIsPackedAndTheDigestStays(t *testing.T) {
	for name, data := range map[string][]byte{"prose": prose(1<<20, 1), "noise": noise(1 << 20)} {
		plain, _ := write(t, nil, 1<<30, 1<<20, data)
		w := shuffle.NewWriter(t.Context(), nil, "", 1<<30)
		w.Pack = true
		err := w.Write(0, data)
		packed, failure := w.Commit()
		if shrunk := packed.Size < plain.Size*3/4; err != nil || failure != nil || packed.Digest != plain.Digest || shrunk != (name == "prose") || packed.Size > plain.Size {
			t.Errorf("%s: %d bytes, and %d packed", name, plain.Size, packed.Size)
		}
	}
}

func TestARunOfTheFirstFormatIsMadeAgain(t *testing.T) {
	data, _ := hex.DecodeString("616263" + "00025c73d5249c7173a8" + "02011bf8b9469a21408c" + "1400000000000000" + "44524e31")
	run := task.Run{Data: data, Size: int64(len(data)), Digest: 0x2634bbbc1c233986}
	_, err := read(t, nil, run, 0, 10)
	wantMissing(t, run, err)
}

// The digest is that of the first format, so that a task which is run again voids nothing.
func TestGoldenRun(t *testing.T) {
	const golden = "bb3c09fab657e059" + "00000000" + "02000000" + "6162" + "5ac4b88412f49d45" + "02000000" + "01000000" + "63"
	run, err := write(t, nil, 100, 1, []byte("ab"), nil, []byte("c"))
	if got := hex.EncodeToString(run.Data); err != nil || got != golden || run.Digest != 0x2634bbbc1c233986 {
		t.Fatalf("got %s, %#x, %v", got, run.Digest, err)
	}
	for i, want := range []string{"ab", "", "c", ""} {
		if got, err := read(t, nil, run, i, 10); string(got) != want || err != nil {
			t.Errorf("partition %d: %q, %v", i, got, err)
		}
	}
	p := places.New(t, files.Local, 1)
	tabled, err := write(t, p.Access, 0, 1, []byte("ab"), nil, []byte("c"))
	p.Must(err)
	stored, err := os.ReadFile(filepath.Join(p.StoreDir, tabled.Store, tabled.Key))
	if got := hex.EncodeToString(stored); err != nil || got != golden+
		"0000000000000000"+"8d109590"+"1200000000000000"+"72f13e23"+"1200000000000000"+"60c2fb7c"+"2300000000000000"+"3b7bd295" {
		t.Errorf("with a table: %s, %v", got, err)
	}
	merged, err := join(t, nil, 0, 100, []task.Holding{{Run: run}, {Run: run}}, 0, 1)
	if got := hex.EncodeToString(merged.Run.Data); err != nil || got != "cd8a7d899d5f8447"+"00000000"+"0c000000"+"00000100"+"6162"+"01000100"+"6162"+
		"3e2361438f85ccb5"+"02000000"+"0a000000"+"00000000"+"63"+"01000000"+"63" {
		t.Errorf("merged: %s, %v", got, err)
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
	for at := 0; at < len(good); at++ {
		if at%(65536+16) > 16 && at%50000 > 0 && at < len(good)-40 { // every byte of the headers and the table
			continue
		}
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

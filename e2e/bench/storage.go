package main

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks"
	"example.com/drover/infra/testenv"
)

var storageGroup = group{name: "storage", title: "The block store, on one one-drive MinIO", cases: []benchCase{
	{"transfer", transferCase},
	{"small-files", smallFilesCase},
	{"million-files", millionFilesCase},
}}

// oneStore starts a cluster with no workers, and returns a bare client of its store too.
func (b *bench) oneStore() (*cluster, *minio.Client) {
	c := b.cluster(shape{hosts: 1, noWorkers: true})
	return c, try(minio.New(c.stores[0].Addr, &minio.Options{
		Creds: credentials.NewStaticV4(testenv.AccessKey, testenv.SecretKey, ""), Region: "us-east-1", TrailingHeaders: true,
	}))
}

// barePut uses the fastest options of minio-go.
func (b *bench) barePut(bare *minio.Client, key string, r io.Reader, size int64) error {
	_, err := bare.PutObject(b.ctx, testenv.Bucket, key, r, size,
		minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true, Checksum: minio.ChecksumCRC32C})
	return err
}

// inParallel times calls of f with 0 to n-1.
func (b *bench) inParallel(n, atOnce int, f func(i int) error) cost {
	return timed(func() {
		var calls errgroup.Group
		calls.SetLimit(atOnce)
		for i := range n {
			calls.Go(func() error { return f(i) })
		}
		b.must(calls.Wait())
	})
}

func transferCase(b *bench) {
	const block = blocks.DefaultBlockSize
	c, bare := b.oneStore()
	input := b.input(text, gib)
	source := try(os.Open(input))
	defer func() { _ = source.Close() }()
	size, run := try(source.Stat()).Size(), ""
	objects := int((size + block - 1) / block)

	theirs := b.measure(func(int) cost {
		run = uuid.NewString()
		return b.inParallel(objects, 4, func(i int) error {
			length := min(block, size-int64(i)*block)
			return b.barePut(bare, fmt.Sprint(run, i), io.NewSectionReader(source, int64(i)*block, length), length)
		})
	})
	ours := b.measure(func(i int) cost { return c.run("fs", "put", input, fmt.Sprint("dfs:///", i)) })
	b.within(b.sized("`fs put`", gib), ours.Wall, "minio-go", theirs.Wall, 1.2)

	fetched := b.local(false, func(output string) cost {
		f := try(os.Create(output))
		defer func() { b.must(f.Close()) }()
		return b.inParallel(objects, 4, func(i int) error {
			body, err := bare.GetObject(b.ctx, testenv.Bucket, fmt.Sprint(run, i), minio.GetObjectOptions{})
			if err != nil {
				return err
			}
			defer func() { _ = body.Close() }()
			_, err = io.CopyBuffer(io.NewOffsetWriter(f, int64(i)*block), body, make([]byte, 256*kib))
			return err
		})
	})
	got := b.local(false, func(output string) cost { return c.run("fs", "get", "dfs:///0", output) })
	b.agree(job{function: "fs get", ordered: true}, got, "minio-go", fetched)
	b.within(b.sized("`fs get`", gib), got.Wall, "minio-go", fetched.Wall, 1.2)
}

// smallFiles makes a folder of 1 KB files. All but the first distinct ones are
// hard links, which spares the disk.
func (b *bench) smallFiles(n, distinct int) (dir string, name func(i int) string) {
	dir, data, noise := b.TempDir(), make([]byte, 1000), rand.NewChaCha8([32]byte{})
	name = func(i int) string { return filepath.Join(dir, fmt.Sprintf("file-%07d", i)) }
	for i := range n {
		if i < distinct {
			try(noise.Read(data))
			b.must(os.WriteFile(name(i), data, 0o666))
		} else {
			b.must(os.Link(name(i%distinct), name(i)))
		}
	}
	return dir, name
}

func smallFilesCase(b *bench) {
	c, bare := b.oneStore()
	n := b.number(100_000)
	dir, name := b.smallFiles(n, n)
	ours := b.measure(func(i int) cost { return c.run("fs", "put", dir, fmt.Sprint("dfs:///", i)) })
	if _, got := b.exec(c.env, b.binary, "fs", "cat", "/0/"+filepath.Base(name(n-1))); got != string(try(os.ReadFile(name(n-1)))) {
		b.Fatal("the last file does not read back")
	}
	// All of them would take minutes.
	sample := max(n/10, 1)
	theirs := b.inParallel(sample, 16, func(i int) error {
		data, err := os.ReadFile(name(i))
		if err != nil {
			return err
		}
		return b.barePut(bare, filepath.Base(name(i)), bytes.NewReader(data), int64(len(data)))
	})
	b.faster("`fs put`, "+count(n)+" files of 1 KB", ours.Wall, "an object each (scaled from "+count(sample)+")", theirs.Wall*time.Duration(n/sample), 50)
}

func millionFilesCase(b *bench) {
	c, _ := b.oneStore()
	n := b.number(1_000_000)
	dir, _ := b.smallFiles(n, 100)
	few, _ := b.smallFiles(1000, 100)
	peak := max(c.run("fs", "put", dir, "dfs:///all").Peak, c.run("fs", "put", few, "dfs:///few").Peak)
	for _, folder := range []struct {
		path  string
		files int
	}{{"/few", 1000}, {"/all", n}} {
		listing := b.local(false, func(output string) cost {
			took, _ := b.exec(c.env, "sh", "-c", `exec "$0" fs ls "$1" >"$2"`, b.binary, folder.path, output)
			return took
		})
		if peak = max(peak, listing.Peak); listing.lines != int64(folder.files) {
			b.Fatalf("ls printed %d lines for %d files", listing.lines, folder.files)
		}
		b.figure(fmt.Sprintf("%s files: `fs ls` of a folder of %s", count(n+1000), count(folder.files)), seconds(listing.Wall), "< 1 s", listing.Wall < time.Second)
	}
	c.startWorker("h1")
	c.run("fs", "fsck")
	c.run("fs", "gc", "--now")
	const limit = 500 * mib
	b.figure("the same: peak memory of `fs put` and `fs ls`", size(peak), "< "+size(limit), peak < limit)
	peak = b.peakOf(c.coordinator)
	b.figure("the same: peak memory of the coordinator, with `fsck` and `gc`", size(peak), "< "+size(limit), peak < limit)
}

// peakOf returns the most resident memory that a running process has had.
func (b *bench) peakOf(p *testenv.Process) (peak int64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	if err != nil {
		testenv.Missing(b, "/proc")
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	try(fmt.Sscan(line, &peak))
	return peak * kib
}

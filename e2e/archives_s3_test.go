package e2e

import (
	"crypto/md5"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/infra/testenv"
)

// onS3 returns a per-file output in a bucket, which must be just what its manifest lists.
func (u *user) onS3(location, copy string) archiveResult {
	u.t.Helper()
	u.ok("fs", "put", location+"/", "dfs:///"+copy)
	u.ok("fs", "get", "dfs:///"+copy, copy)
	return u.converted(copy)
}

// The double lists thousands of other files among the scans, and stalls halfway.
func TestTasksRunWhileTheInputIsListed(t *testing.T) {
	t.Parallel()
	const scanned, others, stall = 24, 7000, "in/m/6000"
	server, root := testenv.S3(t), "s3://"+testenv.Bucket
	contents, rest := map[string]string{}, make(chan struct{})
	for i := range others {
		contents[fmt.Sprintf("in/m/%04d.txt", i)] = ""
	}
	plain := newUser(t).with(server.Env()...)
	for i := range scanned {
		name := fmt.Sprintf("in/%c%d.tif", "az"[i%2], i)
		contents[name] = grayScan(i)
		plain.write(name, contents[name])
	}
	plain.ok("fs", "cp", "./in/", root+"/in")
	keys := slices.Sorted(maps.Keys(contents))
	u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
		query := r.URL.Query()
		if query.Get("prefix") != "in/" {
			minio.ServeHTTP(w, r)
			return
		}
		if query.Get("start-after") >= stall {
			select {
			case <-rest:
			case <-r.Context().Done():
			}
		}
		limit, err := strconv.Atoi(query.Get("max-keys"))
		if err != nil {
			limit = 1000
		}
		first, _ := slices.BinarySearch(keys, query.Get("start-after")+"\x00")
		var page strings.Builder
		for _, key := range keys[first:min(first+limit, len(keys))] {
			fmt.Fprintf(&page, "<Contents><Key>%s</Key><Size>%d</Size><ETag>%x</ETag></Contents>", key, len(contents[key]), md5.Sum([]byte(contents[key])))
		}
		_, _ = fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", &page)
	})

	args := []string{"run", "tiff2pdf", root + "/in", "-o", root + "/out", "--split-size", "1"}
	running := u.start(args...)
	eventually(t, "a PDF appears", func() bool { return plain.run("fs", "cat", root+"/out/a2.pdf").code == 0 })
	must(t, running.Process.Kill())
	running.wait()
	close(rest)
	job := u.job("job", "resume")
	if r := u.onS3(root+"/out", "copy"); len(r.pdfs) != scanned || !r.success || job.Tasks.Total != scanned || job.Counters["documents"] != scanned || job.Counters["input_skipped"] != others {
		t.Errorf("%s; the job has %+v and %v", r.names(), job.Tasks, job.Counters)
	}
	u.makes(0, scanned+others, append(args, "--update")...)
}

func TestALargeFolderIsUpdatedInDFS(t *testing.T) {
	t.Parallel()
	const others = 4200
	u := newUser(t)
	for i := range others {
		u.write(fmt.Sprintf("in/m/%d.txt", i), "")
	}
	for i, name := range []string{"a", "b", "y", "z"} {
		u.write("in/"+name+".tif", grayScan(i))
	}
	u.ok("fs", "put", "in/", "dfs:///in")
	args := []string{"run", "tiff2pdf", "dfs:///in", "-o", "dfs:///out", "--update"}
	u.makes(4, others, args...)
	before := u.ok("fs", "ls", "--json", "dfs:///out/_manifest.jsonl").stdout
	u.makes(0, others+4, args...)
	same(t, u.ok("fs", "ls", "--json", "dfs:///out/_manifest.jsonl").stdout, before)

	u.ok("fs", "rm", "dfs:///out/a.pdf", "dfs:///in/a.tif")
	u.makes(0, others+3, args...)
	u.ok("fs", "get", "dfs:///out", "first")
	same(t, u.converted("first").names(), "b.pdf y.pdf z.pdf")
	u.ok("fs", "rm", "dfs:///out/z.pdf")
	u.makes(1, others+2, args...)
}

// No two attempts make the same bytes, and the first is paused with half its documents written.
func TestAPausedWorkerSpoilsNoArchiveOnS3(t *testing.T) {
	t.Parallel()
	const count = 64
	server, out := testenv.S3(t), "s3://"+testenv.Bucket+"/out"
	c := startCluster(t, shape{stores: 1, folders: true, env: server.Env()})
	u := c.with(server.Env()...)
	for i := range count {
		u.write(fmt.Sprintf("in/%02d", i), fmt.Sprintln(i))
	}
	u.ok("fs", "put", "in/", "dfs:///in")
	const command = `n=$(cat {in}); if [ $n = 2 ] && mkdir "$G/paused"; then until [ -e "$G/woken" ]; do sleep 0.05; done; fi
		if [ $n = 1 ] && [ -e "$G/paused" ]; then exit 1; fi; echo $n $$ >{out}`
	id := c.submit("each", "dfs:///in", "-o", out, "--ext", "o", "--command", command, "--env", "G="+u.dir, "--split-size", "1MiB", "--max-rejects", "1")
	eventually(t, "the first attempt has written", func() bool { return u.exists("paused") && u.run("fs", "cat", out+"/01.o").code == 0 })
	c.workers[0].Signal(syscall.SIGSTOP)
	c.startWorker("h1")
	u.ok("job", "wait", id)
	first := u.onS3(out, "first")
	if _, kept := first.pdfs["01.o"]; kept || len(first.pdfs) != count-1 || len(first.rejects) != 1 {
		t.Fatalf("%s, and rejects %s", first.names(), first.reasons())
	}

	u.write("woken", "")
	c.workers[0].Signal(syscall.SIGCONT)
	c.workers[0].Signal(syscall.SIGTERM)
	c.workers[0].Wait()
	if second := u.onS3(out, "second"); !maps.Equal(second.pdfs, first.pdfs) {
		t.Errorf("the output has become %q", second.pdfs)
	}
}

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/infra/testenv"
)

func (c *command) awaitSaid(text string) {
	c.t.Helper()
	eventually(c.t, "the command says "+text, func() bool { return strings.Contains(c.stderr.String(), text) })
}

// With one attempt allowed, any failure that is counted fails the job.
func TestAJobOutlastsItsOnlyStore(t *testing.T) {
	t.Parallel()
	want := cleanOutcome(t)
	for _, phase := range []string{"map", "reduce", "commit"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			// An attempt waits for 30 heartbeats, and then the coordinator does.
			c := startProxied(t, []string{"r1"}, shape{drives: 1, env: []string{"DROVER_HEARTBEAT=" + map[bool]string{true: "400ms", false: "1s"}[phase == "map"]}})
			c.startWorker("h1")
			c.write("in", stagedInput())
			c.ok("fs", "put", "in", "dfs:///in")
			job := newStagedJob(c.user, "dfs:///in", eachWord)
			reached, struck := make(chan bool, 100), make(chan bool)
			hook := putHook(func(key string, _ bool, forward func()) {
				if phase == "commit" && strings.HasPrefix(key, blocks.ManifestPrefix) {
					reached <- true
					<-struck
				}
				forward()
			})
			c.onPut.Store(&hook)
			client := job.begin("-o", "dfs:///out", "--max-attempts", "1")
			for _, gate := range []string{"map", "reduce"} {
				if gate == phase {
					job.await(gate, 1)
					break
				}
				job.open(gate)
			}
			eventually(t, "the commit begins", func() bool { return phase != "commit" || len(reached) > 0 })

			c.minios[0].Kill()
			back := time.After(15 * time.Second)
			close(struck)
			job.open("map", "reduce")
			client.awaitSaid("store h1")
			c.shows("store h1: ", "cannot reach the server")
			<-back
			c.minios[0].Start()

			want.check(c.user, succeeded(t, client.wait()), "dfs:///out")
			c.ok("fs", "fsck")
		})
	}
}

func TestAnOutageEndsAtTheTaskTimeoutAndCanBeResumed(t *testing.T) {
	t.Parallel()
	disk := t.TempDir()
	u := newUser(t).with("DROVER_STORES=file://" + disk + "?host=h1")
	u.write("in", stagedInput())
	job := newStagedJob(u, "in", eachWord)
	job.open("reduce")
	client := job.begin("-o", "out", "--task-timeout", "8s", "--slots", "1")
	job.await("map", 1)
	must(t, os.Rename(disk, disk+".away"))
	job.open("map")
	if r := client.wait(); r.code != 1 || !strings.Contains(r.stderr, "storage was unavailable for 8s (--task-timeout)") || !strings.Contains(r.stderr, disk) {
		t.Fatalf("exit %d: %s", r.code, r.stderr)
	}
	// A new job is refused, rather than left to wait.
	u.exits(1, "is not this cluster's store", "run", "sort", "in", "-o", "other")
	must(t, os.Rename(disk+".away", disk))
	cleanOutcome(t).check(u, u.job("job", "resume"), "out")
}

func TestAnOutageThatACommandMeetsSpoilsNothing(t *testing.T) {
	t.Parallel()
	for name, exit := range map[string]string{"it fails": "$code", "it goes on": "0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := filepath.Join(t.TempDir(), "disk")
			u := withHadoop(newUser(t).with("DROVER_STORES=file://"+disk, "DROVER_HEARTBEAT=200ms"))
			u.write("in", "a\n")
			u.write("side", "b\n")
			u.write("map.sh", `mkdir "$1.tried" && mv "$1" "$1.away"
		hadoop fs -cat /side; code=$?
		mv "$1.away" "$1"; exit `+exit)
			u.ok("fs", "put", "in", "dfs:///")
			u.ok("fs", "put", "side", "dfs:///") // in a block that the task has not read
			u.hadoop(0, "jar", "hadoop-streaming.jar", "-D", "mapreduce.map.maxattempts=1", "-D", "mapreduce.reduce.maxattempts=1", "-numReduceTasks", "0",
				"-file", "map.sh", "-mapper", "sh map.sh "+disk, "-input", "/in", "-output", "/out")
			same(t, u.ok("fs", "cat", "/out").stdout, "b\t\n")
		})
	}
}

func TestAJobOutlastsS3(t *testing.T) {
	t.Parallel()
	want := cleanOutcome(t)
	for _, phase := range []string{"map", "reduce"} {
		for _, trouble := range []string{"restart", "SlowDown"} {
			t.Run(trouble+" at "+phase, func(t *testing.T) {
				t.Parallel()
				server := testenv.S3(t)
				bucket := server.NewBucket(t, "shop", false)
				bucket.Put(map[string]string{"in": stagedInput()})
				var throttled atomic.Bool
				u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
					if throttled.Load() {
						s3Refuse(w, r, http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
					} else {
						minio.ServeHTTP(w, r)
					}
				})
				if trouble == "restart" {
					u = u.with(server.Env()...)
				}
				job := newStagedJob(u, "s3://shop/in", eachWord)
				client := job.begin("-o", "s3://shop/out", "--max-attempts", "1", "--slots", "1")
				if phase == "reduce" {
					job.open("map")
				}
				job.await(phase, 1)
				if throttled.Store(true); trouble == "restart" {
					server.Kill()
				}
				back := time.After(10 * time.Second)
				job.open("map", "reduce")
				client.awaitSaid("is waiting for storage: s3://shop/")
				<-back
				if throttled.Store(false); trouble == "restart" {
					server.Start()
				}
				status := succeeded(t, client.wait())
				u.ok("fs", "put", "s3://shop/out", "dfs:///out")
				want.check(u, status, "dfs:///out")
			})
		}
	}
}

// A cutWriter drops the connection after some bytes of a body.
type cutWriter struct {
	http.ResponseWriter
	left int
	sent *atomic.Int64
}

func (w *cutWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	w.sent.Add(int64(n))
	if w.left -= n; n < len(p) {
		w.ResponseWriter.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestALocalOutputOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	minio := testenv.MinIO(t, 1)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: minio.Addr})
	began := sync.OnceValue(time.Now)
	public := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/drover/"+blocks.DataPrefix) && time.Since(began()) < 9*time.Second {
			w = &cutWriter{w, 100, new(atomic.Int64)}
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(public.Close)
	s, _ := serve(t, "DROVER_STORES="+minio.Store("h1", "r1")+"&public="+public.URL)
	text := prose(6, 100_000)
	s.request("PUT", "/v1/files/in", text)
	r := s.ok("run", "sort", "dfs:///in", "-o", "-")
	if same(t, r.stdout, sortedLines(text)); !strings.Contains(r.stderr, "waiting for storage") {
		t.Error(r.stderr)
	}
}

func TestADroppedDownloadContinuesAtItsOffset(t *testing.T) {
	t.Parallel()
	server := testenv.S3(t)
	text := prose(5, 3_000_000)
	packed := gzipText(text)
	server.NewBucket(t, "shop", false).Put(map[string]string{"in.gz": packed})
	var sent atomic.Int64
	u, _ := double(t, server, func(w http.ResponseWriter, r *http.Request, minio http.Handler) {
		if r.Method == http.MethodGet && r.URL.Path == "/shop/in.gz" {
			w = &cutWriter{w, len(packed) / 10, &sent}
		}
		minio.ServeHTTP(w, r)
	})
	same(t, sortedLines(u.ok("run", "wordcount", "s3://shop/in.gz", "-o", "-", "--max-attempts", "1").stdout), wordCounts(text))
	if n := sent.Load(); n > int64(len(packed))*12/10 {
		t.Errorf("%d bytes were sent for a file of %d", n, len(packed))
	}
	u.ok("fs", "put", "s3://shop/in.gz", "dfs:///in.gz")
	same(t, u.ok("fs", "cat", "/in.gz").stdout, packed)
}

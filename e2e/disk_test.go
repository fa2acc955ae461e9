package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

const megabyte = 1 << 20

// inBothModes runs a test embedded and through serve, with the data folder that holds the store.
func inBothModes(t *testing.T, env []string, test func(t *testing.T, u *user, data string)) {
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		data := t.TempDir()
		test(t, newUser(t).with(env...).with("DROVER_DATA_DIR="+data), data)
	})
	t.Run("served", func(t *testing.T) {
		t.Parallel()
		data := t.TempDir()
		s, _ := serve(t, append(slices.Clone(env), "DROVER_DATA_DIR="+data)...)
		test(t, s.with(env...), data)
	})
}

// disk returns the parts of the account that drover cluster gives, and their "total".
func (u *user) disk() map[string]int64 {
	u.t.Helper()
	d := decodeJSON[struct{ Disk api.Disk }](u.t, u.ok("cluster", "--json").stdout).Disk
	parts := map[string]int64{"total": d.Bytes}
	for _, p := range d.Parts {
		parts[p.Name] = p.Bytes
	}
	return parts
}

// du measures a folder, or returns -1 if files vanish meanwhile.
func (u *user) du(dir string) int64 {
	r := u.command("du", "-sk", dir).begin().wait()
	kib, err := strconv.ParseInt(strings.TrimSuffix(r.stdout, "\t"+dir+"\n"), 10, 64)
	if err != nil || r.code != 0 {
		return -1
	}
	return kib << 10
}

// fails runs a job that must fail, and returns its id.
func (u *user) fails(args ...string) string {
	u.t.Helper()
	u.exits(1, "failed", append([]string{"run", "--max-attempts", "1"}, args...)...)
	return u.jobIDs()[0]
}

func (u *user) jobIDs() (ids []string) {
	for _, job := range decodeJSON[[]api.Job](u.t, u.ok("job", "ls", "--json").stdout) {
		ids = append(ids, job.ID)
	}
	return ids
}

// openUploads counts those of an output's first two parts. MinIO lists them only by whole keys.
func openUploads(t *testing.T, bucket *testenv.S3Server, output string) (n int) {
	c, err := minio.New(bucket.Addr, &minio.Options{Creds: credentials.NewStaticV4(testenv.AccessKey, testenv.SecretKey, "")})
	must(t, err)
	for _, part := range []string{"/part-r-00000", "/part-r-00001"} {
		for upload := range c.ListIncompleteUploads(t.Context(), testenv.Bucket, output+part, true) {
			must(t, upload.Err)
			n++
		}
	}
	return n
}

func TestRemovingJobsFreesAllButTheirOutput(t *testing.T) {
	t.Parallel()
	bucket := testenv.S3(t)
	inBothModes(t, append(bucket.Env(), "DROVER_SLOTS=1", "DROVER_FAILED_SIZE=1GiB"), func(t *testing.T, u *user, data string) {
		text := prose(1, 2*megabyte)
		u.write("in/a", text)
		u.write("in/b", "stop\n")
		u.ok("fs", "put", "in", "dfs:///")
		u.ok("run", "copy", "in/a", "-o", "dfs:///published")
		u.ok("run", "copy", "in/a", "-o", "published")
		u.ok("run", "stream", "--pure", "--mapper", "cat", "--reducer", "wc -l", "dfs:///in", "-o", "-")
		u.ok("fs", "gc", "--now")

		// The last task fails once another has staged its part.
		halts := []string{"stream", "--mapper", "cat", "--reducers", "2", "--reducer", `mkdir "` + u.path("turn") + `" && cat`, "in", "-o"}
		var failed []string
		s3 := "s3://" + testenv.Bucket + "/" + t.Name()
		for _, output := range []string{"local", "dfs:///staged", s3, "-"} {
			must(t, os.RemoveAll(u.path("turn")))
			failed = append(failed, u.fails(append(halts, output)...))
		}
		// One that has published some of its files.
		u.exits(3, "rejected", "run", "each", "--max-attempts", "1", "--command", "grep -vx stop", "--ext", "t", "--split-size", "1KiB", "in", "-o", "dfs:///some")
		u.ok("fs", "put", "in/a", "dfs:///removed")
		u.ok("fs", "rm", "dfs:///removed")
		u.ok("fs", "put", "in/a", "dfs:///gone")
		u.ok("fs", "rm", "--skip-trash", "dfs:///gone")

		var before map[string]int64
		eventually(t, "the account is what du finds", func() bool { before = u.disk(); return before["total"]>>10 == u.du(data)>>10 })
		for part, least := range map[string]int64{"files": 6, "jobs": 8, "cache": 2, "trash": 2, "garbage": 2} {
			if before[part] < least*megabyte*9/10 {
				t.Errorf("%s should have %d MiB: %v", part, least, before)
			}
		}
		if shown := u.ok("cluster").stdout; !strings.Contains(shown, "drover job rm --all") || !strings.Contains(shown, "drover cache clear") {
			t.Errorf("drover cluster:\n%s", shown)
		}
		if open := openUploads(t, bucket, t.Name()); open != 1 {
			t.Errorf("%d uploads are open on S3", open)
		}

		running := u.start("run", "stream", "--mapper", `touch "`+u.path("begun")+`"; until [ -e "`+u.path("gate")+`" ]; do sleep 0.05; done; cat`, "in/b", "-o", "late")
		eventually(t, "a job runs", func() bool { return u.exists("begun") })
		live := u.jobIDs()[0]
		u.exits(2, "has not ended", "job", "rm", live)
		u.exits(2, "name the jobs", "job", "rm")
		u.exits(1, `no job "nonesuch"`, "job", "rm", "nonesuch", failed[0])
		u.exits(1, "no job", "job", "resume", failed[0])
		done := decodeJSON[api.Removal](t, u.ok("job", "rm", "--all", "--json").stdout)
		if len(done.Jobs) != 7 || done.Running != 1 || done.Freed < 6*megabyte || !slices.Equal(u.jobIDs(), []string{live}) {
			t.Errorf("%+v, leaving %v", done, u.jobIDs())
		}
		u.write("gate", "")
		if r := running.wait(); r.code != 0 {
			t.Fatal(r.stderr)
		}

		// Others' garbage keeps its grace.
		after := u.disk()
		if after["jobs"]+after["uploads"] > 4096 || after["files"] != before["files"] || after["cache"] != before["cache"] ||
			after["garbage"] < 2*megabyte || after["garbage"] > before["garbage"]+megabyte/2 {
			t.Errorf("before %v\n after %v", before, after)
		}
		staged, _ := filepath.Glob(u.path("local/*"))
		if open := openUploads(t, bucket, t.Name()); open != 0 || len(staged) != 0 || after["deliveries"] > 16<<10 {
			t.Errorf("%d uploads are open on S3; %v; %v", open, staged, after)
		}
		same(t, u.parts("dfs:///published")+u.parts("published")+u.ok("fs", "cat", "dfs:///some/a.t").stdout, text+text+text)
		u.ok("fs", "fsck")

		if size := decodeJSON[api.Cache](t, u.ok("cache", "size", "--json").stdout); size.Bytes != before["cache"] || size.Entries == 0 {
			t.Errorf("%+v", size)
		}
		u.exits(0, "freed 2.", "cache", "clear")
		same(t, u.ok("cache", "size").stdout, "0 B in 0 results; the limit is 10 GiB\n")
	})
}

func TestRemovingJobsSparesADeliveryUnderWay(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
		text := prose(5, 3*megabyte)
		u.write("in", text)
		r := u.command("bash", "-o", "pipefail", "-c", `"$0" run copy --split-size 1MiB in -o - |
			{ dd bs=1 count=1 2>/dev/null; { "$0" job rm --all && "$0" fs gc --now; } >&2 && cat; }`, binary).begin().wait()
		if r.code != 0 || r.stdout != text {
			t.Errorf("exit %d after %d bytes: %s", r.code, len(r.stdout), r.stderr)
		}
	})
}

func TestClearingTheCacheSparesRunningJobs(t *testing.T) {
	t.Parallel()
	inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
		text := prose(2, 600_000)
		u.write("in", text)
		u.ok("fs", "put", "in", "dfs:///in")
		args := []string{"run", "stream", "--pure", "--mapper", "cat", "--reducer", "sleep 0.1; cat", "--reducers", "12", "--split-size", "100KB", "dfs:///in", "-o"}
		u.ok(append(args, "first")...)
		job := u.start(append(args, "second")...)
		for cleared := 0; cleared == 0 || !u.exists("second/_SUCCESS") && !strings.Contains(job.stderr.String(), "drover:"); cleared++ {
			u.ok("cache", "clear")
		}
		if r := job.wait(); r.code != 0 {
			t.Fatal(r.stderr)
		}
		same(t, u.parts("second"), u.parts("first"))
	})
}

func TestFailedJobsKeepLittle(t *testing.T) {
	t.Parallel()
	text := prose(3, 2*megabyte)
	// Each job differs from the others by a word.
	job := func(u *user, word, output string) []string {
		return []string{"stream", "--mapper", `echo >> "` + u.path("mapped") + `"; cat`, "--reducer", `test -e "` + u.path("gate") + `" && wc -l # ` + word, "in", "-o", output}
	}
	keeps := func(u *user, jobs int64) {
		u.t.Helper()
		eventually(u.t, fmt.Sprint("the work of ", jobs, " jobs is kept"), func() bool { return u.disk()["jobs"]/(2*megabyte) == jobs })
	}
	resumes := func(u *user, id, output string) {
		u.t.Helper()
		u.write("gate", "")
		mapped := u.read("mapped")
		u.ok("job", "resume", id)
		same(u.t, strings.TrimSpace(u.parts(output))+u.read("mapped"), fmt.Sprint(strings.Count(text, "\n"), mapped))
	}
	t.Run("by default", func(t *testing.T) {
		t.Parallel()
		inBothModes(t, nil, func(t *testing.T, u *user, _ string) {
			u.write("in", text)
			other, first := u.fails(job(u, "other", "elsewhere")...), u.fails(job(u, "a", "out1")...)
			u.fails(job(u, "a", "out2")...)
			last := u.fails(job(u, "b", "out2")...)
			keeps(u, 2)
			u.exits(2, "cannot be resumed: its work was dropped, since job", "job", "resume", first)
			if status := u.job("job", "status", first); status.State != api.Failed || !strings.Contains(status.Cleared, "ran it again") {
				t.Errorf("%+v", status)
			}
			u.ok("job", "logs", first)
			resumes(u, other, "elsewhere")
			u.ok(append([]string{"run"}, job(u, "c", "out2")...)...)
			keeps(u, 0)
			u.exits(2, "ran it again", "job", "resume", last)
		})
	})
	t.Run("within a size", func(t *testing.T) {
		t.Parallel()
		inBothModes(t, []string{"DROVER_FAILED_SIZE=1"}, func(t *testing.T, u *user, _ string) {
			u.write("in", text)
			first, last := u.fails(job(u, "a", "a")...), u.fails(job(u, "b", "b")...)
			keeps(u, 1)
			u.exits(2, "DROVER_FAILED_SIZE", "job", "resume", first)
			resumes(u, last, "b")
		})
	})
	t.Run("of two users", func(t *testing.T) {
		t.Parallel()
		s, _ := serve(t)
		u, other := s.with(), s.with("DROVER_DATA_DIR="+t.TempDir()) // whose paths are the same
		u.write("in", text)
		first, printing := u.fails(job(u, "a", "out")...), u.fails(job(u, "b", "-")...)
		other.fails(job(u, "a", "out")...)
		other.fails(job(u, "b", "-")...)
		last := other.fails(job(u, "c", "out")...)
		other.fails(job(u, "d", "out")...)
		eventually(t, "a user's own rerun counts", func() bool { return u.job("job", "status", last).Cleared != "" })
		resumes(u, first, "out")
		u.ok("job", "resume", printing)
	})
	t.Run("after a kill", func(t *testing.T) {
		t.Parallel()
		u := newUser(t)
		u.write("in", text)
		killed := u.start("run", "stream", "--mapper", "cat", "--reducer", `touch "`+u.path("reducing")+`"; sleep 600`, "in", "-o", "out")
		eventually(t, "the job reduces", func() bool { return u.exists("reducing") })
		must(t, killed.Cancel())
		killed.wait()
		keeps(u, 1)
		u.ok("run", "linecount", "in", "-o", "out")
		keeps(u, 0)
	})
}

func TestAStandbyForgetsRemovedJobs(t *testing.T) {
	t.Parallel()
	c := startCluster(t, shape{stores: 1, folders: true, standby: true, env: []string{"DROVER_HEARTBEAT=300ms"}})
	c.write("in", "a\n")
	removed := c.fails("stream", "--mapper", "sleep 1; false", "in", "-o", "dfs:///a") // long enough for the standby to read of it
	kept := c.fails("stream", "--mapper", "false", "in", "-o", "dfs:///b")
	c.ok("job", "rm", removed)
	for _, coordinator := range c.coordinators { // the first comes back, and reads the journal anew
		coordinator.Kill()
		coordinator.Start()
		eventually(t, "one leads", func() bool { return testenv.Answers(c.urls[0]+"/readyz")() || testenv.Answers(c.urls[1]+"/readyz")() })
		if ids := c.jobIDs(); !slices.Equal(ids, []string{kept}) {
			t.Fatalf("the jobs are %v", ids)
		}
	}
}

func TestSpaceIsFreedOnAFullDisk(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_DATA_DIR=small/data", "DROVER_SLOTS=1", "DROVER_FAILED_SIZE=1GiB")
	u.write("in", prose(4, 2*megabyte))
	u.write("small/.keep", "")
	const mount = "mount -t tmpfs -o size=24m small small"
	if u.command(testenv.Need(t, "unshare"), "-rm", "sh", "-c", mount).begin().wait().code != 0 {
		testenv.Unsupported(t, "a tmpfs in a user namespace")
	}
	r := u.command("unshare", "-rm", "sh", "-ec", mount+`
		fill() { rm -f small/data/reserve small/data/store/reserve; cat /dev/zero >> small/filler 2>/dev/null || true; }
		freed() { test "$(df -Pk small | awk 'NR == 2 { print $4 }')" -gt 1800; }
		"$0" fs put in dfs:///in
		"$0" run stream --pure --mapper cat --reducer 'wc -l' dfs:///in -o -
		scratch=$("$0" run stream --mapper cat --reducer false --max-attempts 1 --json in -o out | sed -n 's/.*"id": "\(.*\)",/\1/p')
		"$0" run stream --mapper 'mkdir "'$PWD'/turn" && cat' --max-attempts 1 in in --split-size 3MiB -o dfs:///staged || true
		fill; "$0" job rm "$scratch"; freed
		fill; "$0" job rm --all; freed
		fill; "$0" cache clear; freed
		"$0" fs cat dfs:///in | cmp - in`, binary).begin().wait()
	if r.code != 0 {
		t.Fatal(r.stderr)
	}
}

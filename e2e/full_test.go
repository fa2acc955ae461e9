package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

const smallDisk = 48 // MiB

// Each way of running keeps its only store, and what else it can, on a small disk.
func TestFullStores(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(t *testing.T, disk string) service{
		"embedded": func(t *testing.T, disk string) service {
			return service{user: newUser(t).with("DROVER_DATA_DIR=" + filepath.Join(disk, "data"))}
		},
		"serve": func(t *testing.T, disk string) service {
			s, _ := serve(t, "DROVER_DATA_DIR="+filepath.Join(disk, "data"))
			return s
		},
		"MinIO": func(t *testing.T, disk string) service {
			stores := "DROVER_STORES=" + testenv.MinIOOn(t, disk).Store("h1", "r1")
			return startCluster(t, shape{stores: 1, folders: true, env: []string{stores}}).service
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := testenv.SmallDisk(t, smallDisk)
			s := start(t, disk)
			s.user = s.with("DROVER_BLOCK_SIZE=4MiB")
			small, large := prose(1, 100_000), strings.Repeat(prose(2, 1<<20), 12)
			s.write("small", small)
			s.write("medium", large[:2<<20])
			s.write("large", large)
			s.write("huge", strings.Repeat(large, 5))
			works := func(output string) {
				t.Helper()
				eventually(t, "a file can be stored", func() bool { return s.run("fs", "put", "large", "dfs://"+output+".large").code == 0 })
				s.ok("run", "sort", "dfs:///small", "-o", "dfs://"+output)
				same(t, s.parts("dfs://"+output), sortedLines(small))
				s.shows(" up ")
				s.ok("fs", "fsck")
			}
			s.ok("fs", "put", "small", "dfs:///small")

			// Drover's own data fills the store.
			s.exits(1, "no space left on device", "fs", "put", "huge", "dfs:///huge")
			for i := 0; s.run("fs", "put", "medium", fmt.Sprint("dfs:///medium/", i)).code == 0; i++ {
			}
			s.shows(" full ", "drover fs gc --now")
			s.ok("fs", "rm", "-rf", "--skip-trash", "/medium")
			s.ok("fs", "gc", "--now")
			works("/first")
			s.exits(1, "no space left on device", "run", "stream", "--mapper", "cat "+s.path("huge"), "dfs:///small", "-o", "dfs:///huge", "--max-attempts", "1")
			s.ok("job", "rm", "--all")
			s.shows(" up ")

			// Something else does, to the last byte.
			filler := testenv.Fill(t, disk)
			s.shows(" full ")
			s.exits(1, "no space left on device", "fs", "put", "small", "dfs:///more")
			s.exits(1, "no space left on device", "run", "sort", "dfs:///small", "-o", "dfs:///more")
			s.ok("job", "rm", "--all")
			s.ok("fs", "rm", "-r", "/first", "/first.large")
			s.ok("fs", "rm", "-r", "/.trash")
			s.ok("fs", "gc", "--now")
			same(t, s.ok("fs", "cat", "/small").stdout, small)
			must(t, os.Remove(filler))
			works("/second")
		})
	}
}

func TestServeOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	disk := testenv.SmallDisk(t, smallDisk)
	s, server := serve(t, "DROVER_DATA_DIR="+filepath.Join(disk, "data"), "DROVER_STORES=file://"+t.TempDir(), "DROVER_SLOTS=2")
	s.write("in", stagedInput())
	s.ok("fs", "put", "in", "dfs:///in")
	job := newStagedJob(s.user, "dfs:///in", eachWord)
	// Each map logs, so that the journal needs more pages.
	mapper := slices.Index(job.args, "--mapper") + 1
	job.args[mapper] += "; printf %3000s >&2"
	client := job.begin("-o", "dfs:///out")
	job.await("map", 2)

	// Whatever room the server has or frees is taken from it, its reserve too.
	filler := testenv.Fill(t, disk)
	job.open("map")
	eventually(t, "the log names the cause", func() bool {
		_ = os.Rename(filepath.Join(disk, "data", "reserve"), filepath.Join(disk, "taken")) // if it is there
		testenv.Fill(t, disk)
		return strings.Contains(server.Log(), "goes on once there is room")
	})
	s.start("cluster").awaitSaid("no space left on device")
	same(t, s.ok("fs", "cat", "/in").stdout, stagedInput())

	must(t, os.Remove(filler))
	job.open("reduce")
	cleanOutcome(t).check(s.user, succeeded(t, client.wait()), "dfs:///out")
}

func TestServeThatStartsOnAFullDiskWaits(t *testing.T) {
	t.Parallel()
	disk, addr := testenv.SmallDisk(t, smallDisk), testenv.Addr(t)
	data := filepath.Join(disk, "data")
	must(t, os.Mkdir(data, 0o700))
	filler := testenv.Fill(t, disk)
	server := testenv.Run(t, nil, append(newUser(t).env, "DROVER_DATA_DIR="+data, "DROVER_LISTEN="+addr, "DROVER_TOKEN="+token), binary, "serve")
	eventually(t, "the log names the cause", func() bool { return strings.Contains(server.Log(), "no space left on device") })
	must(t, os.Remove(filler))
	eventually(t, "the server is ready", testenv.Answers("http://"+addr+"/readyz"))
}

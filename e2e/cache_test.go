package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

// table returns a CSV file, some of whose cells hold line breaks.
func table(r *rand.Rand, rows int) string {
	var text strings.Builder
	text.WriteString("key,n,note\n")
	for range rows {
		fmt.Fprintf(&text, "k%d,%d,%s\n", r.IntN(3000), r.IntN(100), []string{"plain words", "\"two\nlines, 7\""}[r.IntN(2)])
	}
	return text.String()
}

func TestRerunsEqualRunsWithoutTheCache(t *testing.T) {
	t.Parallel()
	s, _ := serve(t, "DROVER_BLOCK_SIZE=128KiB")
	r := rand.New(rand.NewPCG(1, 2))
	files := map[string]string{}
	put := func(name, text string) {
		files[name] = text
		s.write("upload", text)
		s.ok("fs", "put", "--overwrite", "upload", "dfs:///in/"+name)
	}
	for i := range 4 {
		put(fmt.Sprintf("%d.csv", i), table(r, 9000))
	}
	cached := 0
	for round := range 8 {
		name := fmt.Sprintf("%d.csv", r.IntN(6))
		switch text, exists := files[name]; {
		case !exists:
			put(name, table(r, 1+r.IntN(9000)))
		case round%4 == 0: // the size stays
			put(name, strings.Replace(text, fmt.Sprintf("k1%d", r.IntN(10)), "k99", 1))
		case round%4 == 1:
			put(name, text+"k1,1,more\n")
		case round%4 == 2 && len(files) > 2:
			delete(files, name)
			s.ok("fs", "rm", "dfs:///in/"+name)
		}
		for _, function := range [][]string{
			{"wordcount", "--reducers", fmt.Sprint(1 + round/4)},
			{"grep", "--pattern", []string{"k9+,", "k1.*plain"}[round%2]},
			{"aggregate", "--by", "key", "--sum", "n"},
			{"sort", "--reducers", "2"},
		} {
			run := func(output string, more ...string) (api.Job, string) {
				job := s.job(slices.Concat([]string{"run"}, function, more, []string{"dfs:///in", "--split-size", "64KiB", "--overwrite", "-o", output})...)
				return job, s.parts(output)
			}
			job, got := run("dfs:///rerun")
			cold, want := run("dfs:///cold", "--no-cache")
			same(t, got, want)
			if cold.Tasks.Cached != 0 || job.Counters["input_lines"] != cold.Counters["input_lines"] {
				t.Fatalf("%v\nrerun %+v\n cold %+v", function, job, cold)
			}
			cached += job.Tasks.Cached
		}
	}
	if cached < 100 {
		t.Errorf("only %d tasks were cached", cached)
	}
}

func TestWhatIsCached(t *testing.T) {
	t.Parallel()
	bucket := testenv.S3(t)
	u := newUser(t).with(bucket.Env()...).with("DROVER_DATA_DIR=data")
	text := prose(5, 900_000)
	u.write("in/a", text)
	u.write("b", "one more\n")
	u.ok("fs", "put", "in", "dfs:///")
	s3 := "s3://" + testenv.Bucket + "/in"
	u.ok("run", "copy", "in", "-o", s3)
	run := func(args ...string) api.Job {
		t.Helper()
		return u.job(slices.Concat([]string{"run"}, args, []string{"--split-size", "300KB", "--overwrite", "-o", "out"})...)
	}
	for _, c := range []struct {
		args   []string
		cached bool
	}{
		{[]string{"wordcount", "dfs:///in"}, true},
		{[]string{"wordcount", s3}, true},
		{[]string{"aggregate", "--count", "--no-header", "--no-quotes", "--separator", "|", "dfs:///in"}, true},
		{[]string{"grep", "--pattern", "w1 ", "dfs:///in"}, true},
		{[]string{"stream", "--pure", "--mapper", "cat", "--reducer", "uniq", "dfs:///in"}, true},
		{[]string{"stream", "--mapper", "cat", "--reducer", "uniq", "dfs:///in"}, false},
		{[]string{"wordcount", "in"}, false},
	} {
		if first, second := run(c.args...), run(c.args...); first.Tasks.Cached != 0 || second.Tasks.Cached >= 3 != c.cached {
			t.Errorf("%v: %+v, then %+v", c.args, first.Tasks, second.Tasks)
		}
	}

	u.ok("fs", "put", "b", "dfs:///in/")
	if job := run("wordcount", "dfs:///in"); job.Tasks.Cached < 3 || job.Locality.Host != 1 {
		t.Errorf("with one more file: %+v, %+v", job.Tasks, job.Locality)
	}
	must(t, os.RemoveAll(u.path("data/store/cache")))
	run("wordcount", "dfs:///in")
	same(t, sortedLines(u.parts("out")), wordCounts(text+"one more\n"))

	const limit = 300_000
	for i := range 4 {
		run("wordcount", "dfs:///in", "--reducers", fmt.Sprint(i+2), "--cache-size", fmt.Sprint(limit))
	}
	var size int64
	must(t, filepath.WalkDir(u.path("data/store"), func(name string, e fs.DirEntry, err error) error {
		if info, _ := os.Stat(name); err == nil && !e.IsDir() && strings.Contains(name, "/store/cache/") {
			size += info.Size()
		}
		return err
	}))
	if size > limit {
		t.Errorf("the cache holds %d bytes", size)
	}
}

func TestAFiltersOutputIsItsCache(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_DATA_DIR=data")
	text := prose(6, 900_000)
	u.write("in", text)
	u.ok("fs", "put", "in", "dfs:///in")
	grep := func(cached int, output string, more ...string) {
		t.Helper()
		job := u.job(append([]string{"run", "grep", "--pattern", "", "dfs:///in", "--split-size", "400KB", "--overwrite", "-o", output}, more...)...)
		if job.Tasks.Total != 3 || job.Tasks.Cached != cached || job.Counters["output_bytes"] != int64(len(text)) || job.Counters["input_bytes"] != int64(len(text)) {
			t.Errorf("%s: %+v, %v; want %d cached", output, job.Tasks, job.Counters, cached)
		}
		if more == nil {
			same(t, u.parts(output), text)
		}
	}
	grep(0, "dfs:///first")
	if size := decodeJSON[api.Cache](t, u.ok("cache", "size", "--json").stdout); size.Bytes != 0 || size.Entries != 3 {
		t.Errorf("the cache holds %+v", size)
	}
	grep(3, "packed", "--compress", "zstd")
	grep(3, "out")
	u.write("out/part-m-00000", strings.ToUpper(u.read("out/part-m-00000")))
	must(t, os.Remove(u.path("out/part-m-00001")))
	grep(1, "dfs:///mended")
	grep(3, "dfs:///mended")
	grep(3, "dfs:///mended")

	few := []string{"run", "grep", "--pattern", "^" + text[:strings.IndexByte(text, '\n')], "dfs:///in", "-o", "-"}
	if first, second := u.ok(few...), u.ok(few...); first.stdout != second.stdout || first.stdout == "" || u.job("job", "status").Tasks.Cached == 0 {
		t.Errorf("%q, then %q", first.stdout, second.stdout)
	}
}

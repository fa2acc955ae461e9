package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/infra/testenv"
)

// shell runs a script that must succeed, in the C locale, and returns what it prints.
func (u *user) shell(script string, args ...string) string {
	u.t.Helper()
	r := u.with("LC_ALL=C").command(append([]string{"sh", "-ec", script, "sh"}, args...)...).begin().wait()
	if r.code != 0 {
		u.t.Fatalf("%s: exit %d\n%s", script, r.code, r.stderr)
	}
	return r.stdout
}

func gzipText(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

// A lineJob is a function of lines, and the plain answer to it.
type lineJob struct {
	args     []string
	answer   func(text string) string
	anyOrder bool
}

func lineJobs() []lineJob {
	pattern := regexp.MustCompile(`w1[0-9a-f] w`)
	return []lineJob{
		{[]string{"linecount"}, func(text string) string { return fmt.Sprintln(strings.Count(text, "\n")) }, false},
		{[]string{"wordcount"}, wordCounts, true},
		{[]string{"sort"}, sortedLines, false},
		{[]string{"grep", "--pattern", pattern.String()}, func(text string) string {
			var matches strings.Builder
			for line := range strings.Lines(text) {
				if pattern.MatchString(line) {
					matches.WriteString(line)
				}
			}
			return matches.String()
		}, false},
	}
}

func (j lineJob) command(more ...string) []string {
	return append(append([]string{"run"}, j.args...), more...)
}

func (j lineJob) check(t *testing.T, got, text string) {
	t.Helper()
	if j.anyOrder {
		got = sortedLines(got)
	}
	same(t, got, j.answer(text))
}

func TestFunctionsAtEveryKindOfLocation(t *testing.T) {
	t.Parallel()
	u := newUser(t).with(testenv.S3(t).Env()...).with("DROVER_BLOCK_SIZE=16KiB")
	u.write("text", prose(1, 100_000))
	text := sortedLines(u.read("text"))
	roots := []string{u.dir, "dfs://", "s3://" + testenv.Bucket}
	for _, root := range roots {
		u.ok("run", "sort", "text", "-o", root+"/in", "--reducers", "3")
	}
	for i, job := range lineJobs() {
		for k, root := range roots {
			t.Run(fmt.Sprint(job.args[0], k), func(t *testing.T) {
				u, out := u.in(t), fmt.Sprintf("%s/%s%d", roots[(i+k)%3], job.args[0], k)
				status := u.job(job.command(root+"/in", "-o", out, "--split-size", "20KB")...)
				if c := status.Counters; c["input_files"] != 3 || c["input_skipped"] != 1 || c["input_bytes"] != int64(len(text)) {
					t.Errorf("counters %v", c)
				}
				if strings.HasPrefix(out, "s3://") {
					copied := "dfs:///copies/" + filepath.Base(out)
					u.ok("fs", "put", out+"/", copied)
					out = copied
				}
				job.check(t, u.parts(strings.TrimPrefix(out, u.dir+"/")), text)
			})
		}
	}
}

func TestCompressedInputAndOutput(t *testing.T) {
	t.Parallel()
	u, text := newUser(t), prose(2, 200_000)
	u.write("text", text)
	u.shell(`mkdir in; cp text in/a; "$1" <text >in/b.gz; "$2" <text >in/c.BZ2; "$3" <text >in/d.zst; : >in/e.gz; cat in/b.gz in/b.gz >in/f.gz`,
		testenv.Need(t, "gzip"), testenv.Need(t, "bzip2"), testenv.Need(t, "zstd"))
	for _, tool := range []string{"gzip", "zstd"} {
		u.ok("run", "sort", "in", "-o", tool, "--compress", tool, "--reducers", "2")
		same(t, u.shell(`cat "$1"/part-* | "$2" -d`, tool, testenv.Need(t, tool)), sortedLines(strings.Repeat(text, 6)))
	}
}

func TestRealProseAgainstCoreutils(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.shell(`gzip -dc <"$1" | head -c 12000000 >prose`, testenv.Need(t, "/usr/share/dictd/gcide.dict.dz"))
	same(t, u.ok("run", "linecount", "prose", "-o", "-").stdout, u.shell(`grep -ac '' prose`))
	same(t, u.ok("run", "sort", "prose", "-o", "-").stdout, u.shell(`sort prose`))
	const pattern = `[Ww]h(ale|eat)s? [a-z]+`
	same(t, u.ok("run", "grep", "--pattern", pattern, "prose", "-o", "-").stdout, u.shell(`grep -aE "$1" prose`, pattern))
	same(t, sortedLines(u.ok("run", "wordcount", "prose", "-o", "-").stdout),
		u.shell(`tr -s ' \t\f' '\n\n\n' <prose | grep -a . | sort | uniq -c | awk '{print $2 "\t" $1}' | sort`))
}

func TestSettingsNeverChangeTheResult(t *testing.T) {
	t.Parallel()
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			scale := []int{300, 20_000, 1_500_000}[r.IntN(3)]
			u := newUser(t).with(fmt.Sprint("DROVER_BLOCK_SIZE=", scale/10+r.IntN(scale)), fmt.Sprint("DROVER_SLOTS=", 1+r.IntN(3)))
			var text string
			for i := range 1 + r.IntN(4) {
				lines := prose(r.Uint64(), r.IntN(scale)) + "a\nA\né\n\n\x00\n\xff\n"
				text += lines
				end := []string{"\n", "\r\n", "\r"}[r.IntN(3)]
				saved := strings.ReplaceAll(lines, "\n", end)
				switch name := fmt.Sprint("in/", i); r.IntN(4) {
				case 0:
					u.write(name+".gz", gzipText(saved))
				case 1:
					u.write(name, "\xef\xbb\xbf"+strings.TrimSuffix(saved, end))
				default:
					u.write(name, saved)
				}
			}
			in := "in"
			if r.IntN(2) == 0 {
				in = "dfs:///in"
				u.ok("fs", "put", "in/", in)
			}
			job := lineJobs()[seed%4]
			args := job.command(in, "-o", "out", "--split-size", fmt.Sprint(scale/50+r.IntN(scale)>>r.IntN(6)),
				"--memory", []string{"32MiB", "64MiB", "1GiB"}[r.IntN(3)], "--reducers", fmt.Sprint(r.IntN(8)))
			t.Log(args)
			u.ok(args...)
			job.check(t, u.parts("out"), text)
		})
	}
}

func TestBadInputGetsOneLine(t *testing.T) {
	t.Parallel()
	closed := "http://" + testenv.Addr(t)
	s3 := testenv.S3(t).Env()
	u := newUser(t).with(s3...)
	u.write("in/a", "a\n")
	u.write("large", prose(3, 2_000_000))
	u.write("taken/mine", "mine")
	u.write("hollow/.keep", "")
	u.write("packed", "\xfd7zXZ\x00\x00\x04")
	u.write("a.tar.gz", gzipText("packed\x00"))
	u.write("cut.gz", gzipText(prose(3, 10_000))[:500])
	for _, c := range []struct {
		code       int
		says, args string
		env        string
	}{
		{2, "absent does not exist", "sort absent -o out", ""},
		{2, "dfs:///absent does not exist", "sort dfs:///absent -o out", ""},
		{2, "s3://test/absent does not exist", "sort s3://test/absent -o out", ""},
		{2, "no such bucket", "sort in -o s3://absent/out", ""},
		{2, "access refused", "sort s3://test/in -o out", "AWS_SECRET_ACCESS_KEY=wrong"},
		{2, "--allow-empty", "sort hollow -o out", ""},
		{2, "no input file ends in .tif", "tiff2pdf in large -o out", ""},
		{2, "matches no files", "sort in/*.txt -o out", ""},
		{2, "taken exists and is not empty", "sort in -o taken", ""},
		{2, "is a file", "sort in -o large", ""},
		{2, "overlaps", "sort in -o in/out", ""},
		{2, "missing closing )", "grep --pattern (a in -o out", ""},
		{2, "unknown encoding", "sort in -o out --encoding klingon", ""},
		{2, "cannot print", "each --command true --ext x in -o -", ""},
		{1, "cut.gz is cut short", "wordcount in cut.gz -o out", ""},
		{1, "packed is compressed with xz", "linecount packed -o out", ""},
		{1, "a.tar.gz is a tar archive", "linecount a.tar.gz -o out", ""},
		{1, "connection refused", "sort in -o out", "DROVER_URL=" + closed},
		{1, "cannot reach the server", "sort s3://test/in -o out", "AWS_ENDPOINT_URL_S3=" + closed},
		{1, "store h1", "sort large -o out --max-attempts 1", "DROVER_STORES=http://key:secret@" + closed[7:] + "/drover?host=h1"},
	} {
		t.Run(c.says, func(t *testing.T) {
			u := u.in(t).with(strings.Fields(c.env)...)
			r := u.exits(c.code, c.says, strings.Fields("run "+c.args)...)
			if strings.Count(r.stderr, "\n") != 1 || r.stdout != "" || u.exists("out") || u.exists("in/out") {
				t.Errorf("it said %q, printed %q, or left an output", r.stderr, r.stdout)
			}
		})
	}
	u.ok("run", "linecount", "hollow", "-o", "out", "--allow-empty")
	same(t, u.parts("out")+u.read("taken/mine"), "0\nmine")
}

func TestCtrlCStopsEverythingAndResumeFinishes(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1")
	u.write("in/a", "first\n")
	u.write("in/b", "slow!\n")
	const mapper = `read line
		if [ $line != first ] && [ ! -e "$T/go" ]; then sleep 600 & echo $! >"$T/new"; mv "$T/new" "$T/pid"; wait; fi; echo $line`
	run := u.start("run", "stream", "--mapper", mapper, "--env", "T="+u.dir, "--split-size", "6", "in", "-o", "out")
	eventually(t, "the slow task runs", func() bool { return u.exists("pid") })
	u.exits(2, "is writing to", "run", "sort", "in", "-o", "out")
	must(t, syscall.Kill(-run.Process.Pid, syscall.SIGINT))
	r := run.wait()
	_, id, _ := strings.Cut(strings.TrimSpace(r.stderr), "drover job resume ")
	if visible, _ := filepath.Glob(u.path("out/[^_]*")); r.code != 130 || id == "" || len(visible) > 0 || u.exists("out/_SUCCESS") {
		t.Fatalf("exit %d, with %v: %s", r.code, visible, r.stderr)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(u.read("pid")))
	must(t, err)
	eventually(t, "the mapper's child is gone", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
	})
	u.write("go", "")
	u.ok("job", "resume", id)
	same(t, u.parts("out"), "first\nslow!\n")
	if u.exists("out/_temporary") {
		t.Error("_temporary is left")
	}
}

func TestAnInputThatChangesFailsTheJob(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1")
	for _, edit := range []string{`echo more >>"$T/a"`, `rm -f "$T/a"`} {
		u.write("a", "1\n2\n3\n")
		u.exits(1, "/a has changed or vanished", "run", "stream", "--mapper", "cat; "+edit, "--env", "T="+u.dir, "--split-size", "2", "a", "-o", "out")
		if visible, _ := filepath.Glob(u.path("out/[^_]*")); len(visible) > 0 || u.exists("out/_SUCCESS") {
			t.Errorf("the output has %v", visible)
		}
	}
}

func TestAFullDiskFailsTheJob(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in", prose(4, 6_000_000))
	disk := testenv.SmallDisk(t, 2)
	for output, u := range map[string]*user{filepath.Join(disk, "out"): u, u.path("out"): u.with("DROVER_DATA_DIR=" + filepath.Join(disk, "data"))} {
		u.exits(1, "no space left on device", "run", "sort", "in", "-o", output, "--max-attempts", "1")
		if left, _ := filepath.Glob(output + "/*"); slices.ContainsFunc(left, func(name string) bool { return filepath.Base(name) != "_temporary" }) {
			t.Errorf("the output holds %v", left)
		}
	}
}

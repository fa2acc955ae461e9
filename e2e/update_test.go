package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

// forge gives a file other content, and leaves its time as it was.
func (u *user) forge(name, text string) {
	u.t.Helper()
	info, err := os.Stat(u.path(name))
	must(u.t, err)
	must(u.t, os.WriteFile(u.path(name), []byte(text), 0o644))
	must(u.t, os.Chtimes(u.path(name), info.ModTime(), info.ModTime()))
}

// makes runs a per-file job, which must make and skip so many files, and returns its notes.
func (u *user) makes(made, skipped int64, args ...string) string {
	u.t.Helper()
	job := u.job(args...)
	if job.Counters["documents"] != made || job.Counters["input_skipped"] != skipped {
		u.t.Fatalf("%q counts %v, want %d made and %d skipped", args, job.Counters, made, skipped)
	}
	return strings.Join(job.Notes, "\n")
}

func eachArgs(command string, more ...string) []string {
	return append([]string{"run", "each", "--update", "--ext", "o", "in", "-o", "out", "--command", command}, more...)
}

func TestUpdateRemakesOutputsThatDiffer(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		for _, name := range strings.Fields("a b c d e f") {
			u.write("in/"+name, name+name+"\n")
		}
		args := eachArgs("cat")
		u.makes(6, 0, args...)
		u.write("out/a.o", "")
		u.write("out/b.o", "b")
		u.forge("out/c.o", "\x00\x00\x00")
		must(t, os.Remove(u.path("out/d.o")))
		u.shell("cp -p out/e.o new; echo EE >new; mv new out/e.o")
		if notes := u.makes(5, 1, args...); !strings.HasSuffix(notes, "/out: a.o, b.o, c.o, e.o") || strings.Contains(notes, "dfs:") {
			t.Error(notes)
		}
		same(t, u.shell("cat out/*.o"), "aa\nbb\ncc\ndd\nee\nff\n")

		// A copy's manifest is newer than the damage.
		u.forge("out/a.o", "AA\n")
		u.shell("mv out old; mkdir out; cp old/*.o out; cp old/_* out")
		u.makes(1, 5, args...)

		// Damage is remembered through a job that has no reason to mend it.
		u.forge("out/b.o", "BB\n")
		u.ok("run", "each", "--update", "--ext", "o", "in/a", "-o", "out", "--command", "cat")
		u.makes(1, 5, args...)

		u.forge("in/c", "CC\n")
		u.makes(1, 5, args...)
		same(t, u.shell("cat out/*.o"), "aa\nbb\nCC\ndd\nee\nff\n")
	})
}

func TestUpdateGoesByTheRecipe(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	u := s.with("DROVER_URL=")
	u.write("in/a.x", "a\n")
	u.write("side", "1\n")
	u.shell("echo 1 >packed; tar cf p.tar packed")
	command, env := "cat side p/packed; echo $V", "V=1"
	args := func(more ...string) []string {
		return eachArgs(command, append(more, "--file", "side", "--archive", "p.tar#p", "--env", env)...)
	}
	u.makes(1, 0, args()...)
	s.makes(0, 1, args()...)
	u.makes(0, 1, args("--match", "x", "--split-size", "5", "--max-rejects", "2")...)
	u.shell("mkdir moved; cp -r in out side p.tar moved")
	(&user{t, u.path("moved"), u.env}).makes(0, 1, args()...)
	for i, change := range []func(){
		func() { u.forge("side", "2\n") },
		func() { u.shell("echo 2 >packed; tar cf p.tar packed") },
		func() { env = "V=2" },
		func() { command += "; cat" },
	} {
		change()
		[]*user{u, s.user}[i%2].makes(1, 0, args()...)
	}
	same(t, u.read("out/a.o"), "2\n2\n2\na\n")

	// The first release recorded no recipe.
	u.write("out/_manifest.jsonl", regexp.MustCompile(`,"(recipe|xxh128)":"\w+"`).ReplaceAllString(u.read("out/_manifest.jsonl"), ""))
	u.makes(1, 0, args()...)
	u.makes(0, 1, args()...)
}

func TestUpdateKnowsAGoFunctionByItsSource(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const source = `package f

import "example.com/drover/functions/mr"

var Function = &mr.Function{Plan: func(mr.Setup) (*mr.Plan, error) {
	run := func(t *mr.Task) error {
		return t.Documents(func(d *mr.Document) error { _, err := d.Write([]byte(%q)); return err })
	}
	return &mr.Plan{Stages: []mr.Stage{{Name: "s", Read: &mr.Read{Documents: &mr.Documents{Ext: ".o"}}, Run: run}}}, nil
}}
`
	u.write("in/a", "a")
	u.write("f/f.go", fmt.Sprintf(source, "one"))
	u.makes(1, 0, "run", "./f", "in", "-o", "out")
	must(t, os.Rename(u.path("f"), u.path("g")))
	u.makes(0, 1, "run", "./g", "in", "-o", "out", "--update")
	u.write("g/f.go", fmt.Sprintf(source, "two"))
	u.makes(1, 0, "run", "./g", "in", "-o", "out", "--update")
	same(t, u.read("out/a.o"), "two")
}

func TestAnOutputWhoseDocumentIsNowRejectedIsMarkedStale(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	args := eachArgs("grep -v bad")
	u.write("in/a", "good\n")
	u.makes(1, 0, args...)
	u.write("in/a", "bad\n")
	u.exits(3, "rejected", args...)
	if !strings.Contains(u.read("out/_manifest.jsonl"), `"stale":"rejected"`) || !strings.Contains(u.read("out/_rejects.jsonl"), "is kept") || u.exists("out/_SUCCESS") {
		t.Error(u.shell("tail out/*"))
	}
	same(t, u.read("out/a.o"), "good\n")
	u.write("in/a", "good\n")
	if u.makes(1, 0, args...); strings.Contains(u.read("out/_manifest.jsonl"), "stale") {
		t.Error("it is still marked")
	}
}

// The outputs differ at each run, so only a record can show whose they are.
func TestUpdateAfterAKilledJob(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("DROVER_SLOTS=1")
	args := eachArgs(`while grep -q wait {in} && [ ! -e $GO ]; do sleep 0.05; done; cat {in}; echo $$`, "--env", "GO="+u.path("go"))
	for name, text := range map[string]string{"a": "a\n", "b": "b\n", "c": "wait\n"} {
		u.write("in/"+name, text)
	}
	killed := u.start(args...)
	eventually(t, "two files are published", func() bool { return u.exists("out/a.o") && u.exists("out/b.o") })
	must(t, killed.Process.Kill())
	killed.wait()
	u.write("go", "")
	u.forge("out/b.o", strings.Repeat("\x00", len(u.read("out/b.o"))))
	u.makes(2, 1, args...)
	same(t, u.shell("head -qn 1 out/*.o; wc -l <out/_manifest.jsonl | tr -d ' '; ls -d out/_*"), "a\nb\nwait\n3\nout/_SUCCESS\nout/_manifest.jsonl\n")
}

func TestADeliveryChecksWhatHasChangedSinceTheSubmission(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	args := eachArgs("cat; . $T", "--env", "T="+s.path("meanwhile"))
	s.write("in/a", "a\n")
	s.write("meanwhile", "")
	s.exits(0, " B)", args...)
	s.write("in/b", "b\n")
	s.write("meanwhile", "echo mine >"+s.path("out/b.o"))
	s.exits(1, "b.o has appeared", args...)
	same(t, s.read("out/b.o"), "mine\n")
	s.write("meanwhile", "rm "+s.path("out/a.o"))
	must(t, os.Remove(s.path("out/b.o")))
	s.exits(1, "a.o has changed or vanished", args...)
	s.write("meanwhile", "")
	s.makes(2, 0, args...)
}

func TestAnArchiveIsOnTheDiskBeforeItsSuccess(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || exec.Command(testenv.Need(t, "strace"), "-o", os.DevNull, "true").Run() != nil {
		testenv.Unsupported(t, "tracing system calls")
	}
	for _, n := range []int{3, 150} { // synced one by one, and with their file system
		u := newUser(t)
		for i := range n {
			u.write(fmt.Sprint("in/d/", i), "x")
		}
		r := u.command(slices.Concat(strings.Fields("strace -f -y -o trace --seccomp-bpf -e trace=fsync,syncfs,openat,/^rename"), []string{binary}, eachArgs("cat"))...).begin().wait()
		if r.code != 0 {
			t.Fatal(r.stderr)
		}
		trace := []byte(u.read("trace"))
		// after returns where a pattern first matches, from an offset on.
		after := func(from int, pattern string) int {
			at := regexp.MustCompile(pattern).FindIndex(trace[from:])
			if at == nil {
				t.Fatalf("%d files: no %s after %s", n, pattern, bytes.SplitN(trace[from:], []byte("\n"), 2)[0])
			}
			return from + at[0]
		}
		listed := after(0, `rename.*/out/_manifest.jsonl"`)
		for i := range n {
			renamed := after(0, fmt.Sprintf(`rename.*/out/d/%d\.o"`, i))
			for _, name := range []string{fmt.Sprintf(`d/%d\.o`, i), "d"} {
				if after(renamed, `syncfs\(|fsync\(\d+<[^>]*/out/`+name+">") > listed {
					t.Errorf("%s is synced after the manifest appears", name)
				}
			}
		}
		temp := regexp.MustCompile(`/out/_temporary/[^"]+`).Find(trace[listed:])
		if after(0, `fsync\(\d+<[^>]*`+string(temp)) > listed {
			t.Error("the manifest is synced after it appears")
		}
		after(after(listed, `fsync\(\d+<[^>]*/out>`), `openat.*/out/_SUCCESS", O_WRONLY`)
	}
}

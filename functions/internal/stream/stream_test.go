package stream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
	"example.com/drover/infra/testenv"
)

func options(pairs ...string) mr.Options {
	o := mr.Options{}
	for pair := range slices.Chunk(pairs, 2) {
		o[pair[0]] = pair[1:]
	}
	return o
}

func run(t *testing.T, job mrtest.Job) *mrtest.Result {
	t.Helper()
	result, err := mrtest.Run(Function, job)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func TestLinesReachTheReducerAsPrinted(t *testing.T) {
	long := strings.Repeat("z", 3<<20)
	result := run(t, mrtest.Job{
		Inputs:  mrtest.Text("b\t2\na b\na\t\n\xff\x00\n"+long+"\n", "\nb\t1\tx\na"),
		Options: options("mapper", "cat", "reducer", "cat"),
	})
	if want := "\na\t\na\na b\nb\t2\nb\t1\tx\n" + long + "\n\xff\x00\n"; !slices.Equal(result.Parts, []string{want}) {
		t.Errorf("got %.60q", result.Parts)
	}
}

func TestWithoutReducer(t *testing.T) {
	result := run(t, mrtest.Job{Inputs: mrtest.Text("b\na\n", ""), Options: options("mapper", "cat; printf end")})
	if got := result.Output(); got != "b\na\nend\nend\n" {
		t.Errorf("got %q", got)
	}
}

func TestCombinerAndReducers(t *testing.T) {
	const sum = `awk -F'\t' '{n[$1] += $2} END {for (k in n) print k "\t" n[k]}'`
	result := run(t, mrtest.Job{
		Inputs: mrtest.Text(strings.Repeat("a\nb\nc\na\n", 200_000)), Memory: 4 << 20, Reducers: 3,
		Options: options("mapper", `awk '{print $0 "\t1"}'`, "reducer", sum, "combiner", "echo reporter:counter:combiner,runs,1 >&2; "+sum),
	})
	if got := result.Lines(); !slices.Equal(got, []string{"a\t400000", "b\t200000", "c\t200000"}) || len(result.Parts) != 3 {
		t.Errorf("got %q", result.Parts)
	}
	if n := result.Counters["combiner.runs"]; n < 2 {
		t.Errorf("the combiner ran %d times", n)
	}
}

func TestShell(t *testing.T) {
	testenv.Need(t, "bash")
	input := mrtest.Text(strings.Repeat("line\n", 1<<20)) // more than pipes hold
	for script, want := range map[string]string{
		"cat | head -1": "line\n",
		"head -2":       "line\nline\n",
		`awk -v a='1 "2'=3'' 'BEGIN {print a, ARGC}'  '' `: "1 \"2=3 2\n",
		"printenv GREETING":                 "hello\n",
		"printf %q 'a b'":                   "a\\ b\n",
		"true":                              "",
		"exec <&-; echo closed":             "closed\n",
		"false; echo on":                    "on\n",
		"false | cat || echo handled":       "handled\n",
		"shipped.sh":                        "shipped\n",
		"echo $GREETING":                    "hello\n",
		"(exit 3) | cat":                    "!exit status 3",
		"(exit 3) | yes | head -1":          "!exit status 3",
		"(exit 3) | cat; echo on":           "!exit status 3",
		"cat | head -1 && echo skipped":     "!exit status 141",
		"cat | no-such-program | cat":       "!no-such-program: command not found",
		"echo 'last words' >&2; kill -9 $$": "!signal 9 (killed): last words",
		"grep absent":                       "!grep exits with 1 when nothing matches",
	} {
		t.Run(script, func(t *testing.T) {
			result, err := mrtest.Run(Function, mrtest.Job{
				Inputs: input, Options: options("mapper", script),
				Files: map[string]string{"shipped.sh": "echo shipped"}, Env: []string{"GREETING=hello"},
			})
			if message, fails := strings.CutPrefix(want, "!"); fails {
				wantError(t, err, "1.txt: mapper: ", message)
			} else if err != nil || result.Output() != want {
				t.Errorf("got %.40q, %v", result.Output(), err)
			}
		})
	}
}

func TestWithoutBash(t *testing.T) {
	path := "PATH=" + os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir())
	job := mrtest.Job{Inputs: mrtest.Text("a\n"), Options: options("mapper", "cat"), Env: []string{path}}
	if got := run(t, job).Output(); got != "a\n" {
		t.Errorf("got %q", got)
	}
	job.Options = options("mapper", "false | cat")
	_, err := mrtest.Run(Function, job)
	wantError(t, err, "exit status")
}

func TestReducerFailure(t *testing.T) {
	_, err := mrtest.Run(Function, mrtest.Job{Inputs: mrtest.Text("a\n"), Options: options("mapper", "cat", "reducer", "echo oops >&2; exit 2")})
	wantError(t, err, "reducer: exit status 2: oops")
}

func TestCombinerFailureStopsTheMapper(t *testing.T) {
	_, err := mrtest.Run(Function, mrtest.Job{
		Inputs: mrtest.Text("a\n"), Memory: 4 << 20, Options: options("mapper", "yes", "combiner", "exit 2", "reducer", "cat"),
	})
	if err == nil || err.Error() != "combiner: exit status 2" {
		t.Errorf("got %v", err)
	}
}

func TestStandardError(t *testing.T) {
	result := run(t, mrtest.Job{Inputs: mrtest.Text("a\n", "b\n"), Options: options("mapper", `exec >&2
		printf 'reporter:counter:my group,'; printf 'seen,2\r\n'; echo reporter:counter:my group,seen,-1
		echo reporter:status:busy; echo reporter:status:busy; echo reporter:counter:bad,1; printf note`)})
	if got := result.Counters["my group.seen"]; got != 2 {
		t.Errorf("got %v", result.Counters)
	}
	if want := strings.Repeat("status: busy\nreporter:counter:bad,1\nnote\n", 2); result.Log != want {
		t.Errorf("got %q", result.Log)
	}
}

func TestEachFileHasAMapperUnlessSharingIsAskedFor(t *testing.T) {
	const mapper = `echo ${DROVER_INPUT_FILE-shared} $(wc -l)`
	for _, files := range []int{2, 40} {
		inputs := mrtest.Text(append(slices.Repeat([]string{"x\n"}, files), "")...)
		var apart string
		for _, f := range inputs {
			apart += fmt.Sprintln(f.Name, len(f.Data)/2)
		}
		for perFile, want := range map[string]string{"absent": apart, "true": apart, "false": fmt.Sprintln("shared", files)} {
			for maxRejects := range 2 {
				job := mrtest.Job{Inputs: inputs, OneSplit: true, MaxRejects: maxRejects, Options: options("mapper", mapper)}
				if perFile != "absent" {
					job.Options["per-file"] = []string{perFile}
				}
				if got := run(t, job).Output(); got != want {
					t.Errorf("per-file %s, %d rejects allowed: got %q", perFile, maxRejects, got)
				}
			}
		}
	}
	if shared(options("mapper", "cat")) {
		t.Error("the options of a journal from 0.1.0 share a mapper")
	}
}

// table sums the column that its header names, and fails without the header.
const table = `awk -F, 'NR == 1 {if ($2 != "n") exit 1; next} $2 !~ /^[0-9]+$/ {exit 1} {sum += $2} END {if (!NR) exit 1; print sum}'`

func TestAHeaderIsSkippedOnce(t *testing.T) {
	rows := strings.Repeat(strings.Repeat("x", 997)+",1\n", 10_000) // many batches and windows
	job := mrtest.Job{Inputs: mrtest.Text("name,n\n" + rows), SplitSize: 3 << 20, Memory: 8 << 20}
	for job.MaxRejects = range 2 {
		job.Options = options("mapper", "tail -n +2", "reducer", "awk 'END {print NR}'", "whole-files", "true")
		if result := run(t, job); result.Output() != "10000\n" || result.Counters[Cuts] != 0 {
			t.Errorf("whole: got %q, %v", result.Output(), result.Counters)
		}
		job.Options = options("mapper", "tail -n +$((DROVER_INPUT_OFFSET ? 1 : 2))", "reducer", "awk 'END {print NR}'")
		if result := run(t, job); result.Output() != "10000\n" || result.Counters[Cuts] != 3 {
			t.Errorf("cut: got %q, %v", result.Output(), result.Counters)
		}
	}

	job.Inputs, job.MaxRejects = mrtest.Text("name,n\n"+rows+"a,b\n", "name,n\nc,d\n"+rows+"e,f\ng,5\n"), 0
	job.Options = options("mapper", table, "whole-files", "true")
	_, err := mrtest.Run(Function, job)
	wantError(t, err, "1.txt line 10002: ")
	job.MaxRejects = 3
	result := run(t, job)
	if result.Output() != "10000\n10005\n" || !slices.EqualFunc(result.Rejects, []string{"a,b", "c,d", "e,f"}, func(r mrtest.Reject, want string) bool { return r.Record == want }) {
		t.Errorf("got %q and %v", result.Output(), result.Rejects)
	}
}

func TestAWholeFileCanBeBad(t *testing.T) {
	job := mrtest.Job{Inputs: mrtest.Text("", "name,n\na,b\nc,d\ne,f\n", "name,n\ng,5\n"), OneSplit: true, Options: options("mapper", table)}
	_, err := mrtest.Run(Function, job)
	wantError(t, err, "1.txt", "is empty: mapper: exit status 1")
	job.MaxRejects = 4
	if result := run(t, job); result.Output() != "\n5\n" || len(result.Rejects) != 4 || !strings.Contains(result.Rejects[0].Reason, "empty") {
		t.Errorf("got %+v", result)
	}
}

func TestScriptsWithCRLF(t *testing.T) {
	installed := t.TempDir()
	if err := os.WriteFile(installed+"/fixed", []byte("#!/bin/sh\r\necho a\r\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{
		"m": "\uFEFF#!/bin/sh\r\n. ./lib/n.sh\r\necho $N\r\n", "lib/n.sh": "N=a\r\n", "plain": "echo a\r\n",
		"data": "#!genome-build 1\r\n", "calls": "#!/bin/sh\nenv 'cat\r'\n",
	}
	for script, want := range map[string]string{
		"m": "a\n", "./m | cat": "a\n", "sh -e plain": "a\n", "true; X=1 plain": "a\n", `cat data; : "(data"`: files["data"],
		"cat \\\ndata": files["data"], "(plain)": "a\n", "echo $(sh plain)": "a\n",
		installed + "/fixed": "", "sh " + installed + "/fixed": "", "calls": "", "cat\r": "",
	} {
		for _, o := range []mr.Options{options("mapper", script), options("mapper", "cat", "reducer", script)} {
			result, err := mrtest.Run(Function, mrtest.Job{Inputs: mrtest.Text("x\n"), Files: files, Options: o})
			if want == "" {
				wantError(t, err, "CRLF line ends")
			} else if err != nil || result.Output() != want {
				t.Errorf("%s: got %q, %v", script, result.Output(), err)
			}
		}
	}
}

func TestLateOutputIsNotLost(t *testing.T) {
	t.Parallel()
	job := mrtest.Job{Inputs: mrtest.Text("a\n"), Options: options("mapper", "{ sleep 1000; echo late; } & cat")}
	_, err := mrtest.Run(Function, job)
	wantError(t, err, "1.txt: mapper: it left a background process")
	job.Options = options("mapper", "sleep 1000 >/dev/null 2>&1 & cat")
	if got := run(t, job).Output(); got != "a\n" {
		t.Errorf("got %q", got)
	}
}

// numbers prints and counts each line until it meets one that is no number.
const numbers = `awk '!/^[0-9]+$/ {print "not a number: " $0 >"/dev/stderr"; exit 1}
	{print "n\t" $0; print "reporter:counter:seen,lines,1" >"/dev/stderr"}'`

func TestBadLine(t *testing.T) {
	for _, splitSize := range []int{1, 2, 3, 4, 6} {
		job := mrtest.Job{
			Inputs: mrtest.Text("1\nx\n3\n"), SplitSize: splitSize,
			Options: options("mapper", numbers, "reducer", "awk '{s += $2} END {print s}'"),
		}
		_, err := mrtest.Run(Function, job)
		wantError(t, err, "1.txt line 2: mapper: exit status 1: not a number: x")
		if !mr.IsFatal(err) {
			t.Error("a bad line would be tried again")
		}
		job.MaxRejects = 1
		result := run(t, job)
		want := []mrtest.Reject{{File: "1.txt", Line: 2, Record: "x", Reason: "mapper: exit status 1: not a number: x"}}
		if result.Output() != "4\n" || !slices.Equal(result.Rejects, want) || result.Counters["seen.lines"] != 2 {
			t.Errorf("split size %d: got %+v", splitSize, result)
		}
	}
}

func TestBadLineFarIntoAFile(t *testing.T) {
	good := strings.Repeat(strings.Repeat("7", 999)+"\n", 12_000)
	job := mrtest.Job{Inputs: mrtest.Text(good + "x\n" + good), Options: options("mapper", numbers)}
	_, err := mrtest.Run(Function, job)
	wantError(t, err, "1.txt line 12001: ")
	job.MaxRejects = 1
	if result := run(t, job); result.Counters["seen.lines"] != 24_000 || len(result.Lines()) != 24_000 {
		t.Errorf("got %v and %d lines", result.Counters, len(result.Lines()))
	}
}

func TestBadLinesAreEachRejectedOnce(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		job := mrtest.Job{OneSplit: true, ChunkSize: 1 + random.IntN(30), Options: options("mapper", numbers)}
		var want string
		var bad []string
		job.Options["per-file"] = []string{fmt.Sprint(seed%2 == 0)}
		for file := range 14 {
			f := mrtest.File{Name: fmt.Sprintf("%d.txt", file)}
			for line := range random.IntN(12) {
				if n := random.IntN(15); n > 0 {
					f.Data, want = f.Data+fmt.Sprintln(n), want+fmt.Sprintf("n\t%d\n", n)
				} else {
					f.Data, bad = f.Data+"x\n", append(bad, fmt.Sprintf("%s line %d", f.Name, line+1))
				}
			}
			job.Inputs = append(job.Inputs, f)
		}
		job.MaxRejects = len(bad)
		result := run(t, job)
		same := func(r mrtest.Reject, place string) bool { return fmt.Sprintf("%s line %d", r.File, r.Line) == place }
		if result.Output() != want || !slices.EqualFunc(result.Rejects, bad, same) {
			t.Fatalf("seed %d: got %+v, want %q", seed, result, bad)
		}
		for job.MaxRejects = range min(2, len(bad)) {
			_, err := mrtest.Run(Function, job)
			wantError(t, err, bad[job.MaxRejects]+": ")
		}
	}
}

func TestNoLineIsBlamedForABrokenCommand(t *testing.T) {
	for name, script := range map[string]string{
		"always":         "exit 1",
		"on any line":    "awk '{exit 1}'",
		"once":           "if mkdir $MARK; then exit 1; fi; cat",
		"when killed":    "if grep -q 7; then kill -9 $$; fi",
		"on large input": "awk 'NR > 100 {exit 1}'",
		"from now on":    "if [ -e $MARK ]; then awk '{exit 1}'; else cat; mkdir $MARK; fi",
	} {
		for _, maxRejects := range []int{0, 10_000} {
			var text string
			for i := range 300 {
				text += fmt.Sprintln(i)
			}
			result, err := mrtest.Run(Function, mrtest.Job{
				Inputs: mrtest.Text(text, text), OneSplit: true, MaxRejects: maxRejects, Env: []string{"MARK=" + t.TempDir() + "/mark"},
				Options: options("mapper", "echo >>$MARK.runs; [ $(wc -l <$MARK.runs) -lt 50 ] || exit 0; "+script),
			})
			if err == nil || mr.IsFatal(err) || len(result.Rejects) > 0 {
				t.Errorf("%s, %d allowed: got %v and rejects %v", name, maxRejects, err, result.Rejects)
			}
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := mrtest.Run(Function, mrtest.Job{
		Inputs: mrtest.Text(strings.Repeat("line\n", 1<<20)), Context: ctx, Options: options("mapper", "sleep 1000 | cat"),
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestPlan(t *testing.T) {
	p, err := plan(mr.Setup{Options: options("mapper", "cat", "reducer", "cat", "pure", "true")})
	if err != nil || !p.Pure || p.Stages[1].Tasks != 1 {
		t.Errorf("got %+v, %v", p, err)
	}
	for want, setup := range map[string]mr.Setup{
		"--combiner needs --reducer": {Options: options("mapper", "cat", "combiner", "cat")},
		"cannot go with --per-file":  {Options: options("mapper", "cat", "whole-files", "true", "per-file", "false")},
		"--reducer is empty":         {Options: options("mapper", "cat", "reducer", " ")},
	} {
		_, err := plan(setup)
		wantError(t, err, want)
	}
}

func TestPythonExample(t *testing.T) {
	testenv.Need(t, "python3")
	files := map[string]string{}
	for _, name := range []string{"mapper.py", "reducer.py"} {
		source, err := os.ReadFile("../../../examples/python-wordcount/" + name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(source)
	}
	text, err := os.ReadFile("../../../LICENSE")
	if err != nil {
		t.Fatal(err)
	}
	want, err := exec.Command("sh", "-c", `awk '{for (i = 1; i <= NF; i++) n[$i]++} END {for (w in n) print w "\t" n[w]}' ../../../LICENSE | LC_ALL=C sort`).Output()
	if err != nil {
		t.Fatal(err)
	}
	result := run(t, mrtest.Job{
		Inputs: mrtest.Text(string(text)), SplitSize: 8000, Files: files,
		Options: options("mapper", "./mapper.py", "combiner", "python3 reducer.py", "reducer", "python3 reducer.py"),
	})
	if result.Output() != string(want) || result.Counters["wordcount.lines"] != int64(strings.Count(string(text), "\n")) {
		t.Errorf("got %.200q, %v", result.Output(), result.Counters)
	}
}

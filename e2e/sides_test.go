package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// eachWay runs a test embedded, and through a server.
func eachWay(t *testing.T, test func(*testing.T, *user)) {
	t.Run("embedded", func(t *testing.T) {
		t.Parallel()
		test(t, newUser(t))
	})
	t.Run("server", func(t *testing.T) {
		t.Parallel()
		s, _ := serve(t)
		test(t, s.user)
	})
}

func TestAStepIsShippedWhatAnEarlierOneHasJustWritten(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		u.write("job.yaml", `
overwrite: true
steps:
  - {name: total, function: linecount, input: in, output: "sum [1]"}
  - {name: remote, function: linecount, input: in, output: "dfs:///sum"}
  - {name: bare, function: linecount, input: in}
  - {name: twice, function: linecount, input: in, repeat: {max: 1}}
  - name: use
    function: stream
    input: dfs:///constant
    output: out
    files: [total, "total#t", "./sum [1]#path", "sum [1]/part-r-00000#one", "dfs:///sum#d", bare, twice, "sum [1]/notes"]
    options: {pure: true, mapper: 'cat total/* t/* path/* one d/* bare/* twice/* notes', reducer: cat}
`)
		u.write("sum [1]/notes", "mine\n")
		u.ok("fs", "put", "job.yaml", "dfs:///constant")
		for lines := 1; lines <= 2; lines++ {
			u.write("in", strings.Repeat("x\n", lines))
			job := u.job("run", "-f", "job.yaml")
			same(t, u.parts("out"), strings.Repeat(fmt.Sprintln(lines), 7)+"mine\n")
			if len(job.Outputs) != 3 {
				t.Errorf("the outputs are %v", job.Outputs)
			}
		}
		eventually(t, "the results that had no output are gone", func() bool { return u.carried() == "" })
	})
}

func TestAManifestAndAnArchiveFromEarlierSteps(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		u.write("job.yaml", `
overwrite: true
update: true
steps:
  - {name: pack, function: each, input: in, output: packed, options: {ext: tar, command: 'cp {in} word; tar cf {out} word'}}
  - {name: use, function: stream, input: in/a, output: out, archives: "packed/a.tar#x", options: {mapper: cat x/word}}
  - {name: list, function: stream, input: in/a, output: list, options: {mapper: 'echo document,file; echo $(cat),lost.tif'}}
  - {name: pdf, function: tiff2pdf, input: in, output: pdfs, max_rejects: 1, options: {manifest: list/part-m-00000}}
`)
		for _, word := range []string{"one", "three", "three"} {
			u.write("in/a", word+"\n")
			u.ok("run", "-f", "job.yaml")
			same(t, u.parts("out"), word+"\n")
			if rejects := u.read("pdfs/_rejects.jsonl"); !strings.Contains(rejects, word+".pdf") {
				t.Error(rejects)
			}
		}
	})
}

func TestSidesThatWouldBeStaleAreRefused(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		u.write("in", "a\n")
		for _, out := range []string{"d/first", "own", "d2/last"} {
			u.ok("run", "copy", "in", "-o", out)
		}
		must(t, os.Symlink("d/first", u.path("link")))
		for _, c := range [][2]string{
			{"files: d", "give the step's name"},
			{"files: link/part-m-00000", "give the step's name"},
			{"files: own", "cannot read what it writes"},
			{"files: 'own/part-m-00000#p'", "cannot read what it writes"},
			{"files: d2/last", "put the step that writes it first"},
			{"files: last", "neither an earlier step nor a file"},
			{"archives: first", "is a folder"},
			{"files: [first, 'in#first']", "would both be shipped as first"},
		} {
			u.write("job.yaml", `
overwrite: true
steps:
  - {name: first, function: copy, input: in, output: d/first}
  - {name: use, function: stream, input: in, output: own, options: {mapper: cat}, `+c[0]+`}
  - {name: last, function: copy, input: in, output: d2/last}`)
			u.exits(2, c[1], "run", "-f", "job.yaml")
		}
		u.write("own/say-b", "#!/bin/sh\necho b\n")
		u.ok("run", "stream", "--file", "own/say-b", "--mapper", "say-b", "in", "-o", "own", "--overwrite")
		same(t, u.parts("own"), "b\n")
	})
}

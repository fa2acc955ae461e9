package each

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/mrtest"
)

func convertAll(t *testing.T, command string, files ...mrtest.File) *mrtest.Result {
	t.Helper()
	result, err := mrtest.Run(Function, mrtest.Job{Inputs: files, Options: mr.Options{"command": {command}, "ext": {"out"}}})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestNamesAreData(t *testing.T) {
	// Scratch folders get an awkward name too.
	scratch := filepath.Join(t.TempDir(), "it's a $dir")
	if err := os.Mkdir(scratch, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", scratch)
	var files []mrtest.File
	for _, name := range []string{"a b", "a%20b", "q?", "p*>", "$(id)", "`id`", "-rf", "it's", `"q"`, "new\nline", "a;echo b", `back\`, "{out}", "é/\xff"} {
		files = append(files, mrtest.File{Name: name + ".txt", Data: "of " + name})
	}
	content := func(f mrtest.File) string { return f.Data }
	base := func(f mrtest.File) string { return filepath.Base(f.Name) + "\n" }
	for command, want := range map[string]func(mrtest.File) string{
		`cp {in} {out}`:                        content,
		`cp "{in}" '{out}'`:                    content,
		`cat<'{in}'>"{out}"`:                   content,
		`cat`:                                  content,
		`cat {in}`:                             content,
		`sh -c 'cat {in} > {out}'`:             content,
		`sh -c "cat '{in}' > {out}"`:           content,
		`eval cp {in} {out}`:                   content,
		"sh <<E\ncp {in} {out}\nE":             content,
		`dd if={in} of={out}`:                  content,
		`mv {in} {out}`:                        content,
		`basename {in}`:                        base,
		`printf '%s\n' "$(basename "{in}")"`:   base,
		`printf %s "$DROVER_INPUT_FILE">{out}`: func(f mrtest.File) string { return f.Name },
	} {
		result := convertAll(t, command, files...)
		for _, f := range files {
			if got := result.Documents[strings.TrimSuffix(f.Name, "txt")+"out"].Data; got != want(f) {
				t.Errorf("%s on %q: got %q, rejects %v", command, f.Name, got, result.Rejects)
			}
		}
	}
}

func TestRejects(t *testing.T) {
	for command, want := range map[string]string{
		`cp {in} {out}; if grep -q bad {in}; then echo torn >&2; exit 2; fi`:  "exit status 2: torn",
		`grep -v bad {in} | cat > {out}`:                                      "exit status 1",
		`if grep -q bad {in}; then echo skipping >&2; else cp {in} {out}; fi`: "the command did not write {out}: skipping",
		`if grep -q bad {in}; then mkdir {out}; else cp {in} {out}; fi`:       "the command made {out} something other than a file",
		`grep -v bad {in}; true`:                                              "the command printed nothing",
	} {
		result := convertAll(t, command, mrtest.Text("good\n", "bad\n", "fine\n")...)
		if len(result.Rejects) != 1 || result.Rejects[0] != (mrtest.Reject{File: "2.txt", Reason: want}) {
			t.Errorf("%s: got %v", command, result.Rejects)
		}
		if len(result.Documents) != 2 || result.Documents["3.out"].Data != "fine\n" {
			t.Errorf("%s: got %v", command, result.Documents)
		}
	}
}

func TestEmptyResultIsKept(t *testing.T) {
	result := convertAll(t, "echo chatter; : > {out}; echo reporter:counter:pages,blank,1 >&2", mrtest.Text("x")...)
	if d, ok := result.Documents["1.out"]; !ok || d.Data != "" || result.Log != "chatter\n" || result.Counters["pages.blank"] != 1 {
		t.Errorf("got %+v", result)
	}
}

func TestExtensions(t *testing.T) {
	for ext, ok := range map[string]bool{"txt": true, ".tar.gz": true, "": false, "a/b": false, "a b": false} {
		if _, err := plan(mr.Setup{Options: mr.Options{"command": {"true"}, "ext": {ext}}}); (err == nil) != ok {
			t.Errorf("%q: got %v", ext, err)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add(`a "$(b '{in}')" \{out} ({in}) '`)
	f.Fuzz(func(t *testing.T, template string) {
		got := expand(template, "WORDS", "IN", "OUT")
		if !strings.Contains(template, "{in}") && !strings.Contains(template, "{out}") && got != template {
			t.Errorf("got %q", got)
		}
	})
}

func TestGroups(t *testing.T) {
	files := []mrtest.File{{Name: "d/a b.txt", Data: "1"}, {Name: "d/$(id).txt", Data: "2"}, {Name: "d/a?b.txt", Data: "3"}}
	for command, want := range map[string]string{
		`cat {in} > {out}`:                 "123",
		`cat "{in}"`:                       "123",
		`cat`:                              "123",
		`sh -c 'cat {in}'`:                 "123",
		`xargs cat < "$DROVER_INPUT_LIST"`: "123",
		`for f in {in}; do basename -- "$f"; done`: "a b.txt\n$(id).txt\na?b.txt\n",
	} {
		result, err := mrtest.Run(Function, mrtest.Job{Inputs: files, Options: mr.Options{"command": {command}, "ext": {"out"}, "group": {"folder"}}})
		if err != nil || result.Documents["d.out"].Data != want {
			t.Errorf("%s: got %+v, %v", command, result, err)
		}
	}
}

package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/drover/functions/verify"
)

// finds runs verify, which must print these problems and files, and exit accordingly.
func (u *user) finds(want string, args ...string) {
	u.t.Helper()
	r := u.exits(min(len(want), 1), "checked", append([]string{"verify"}, args...)...)
	var got []string
	for line := range strings.Lines(r.stdout) {
		got = append(got, strings.Join(strings.Fields(line)[:2], " "))
	}
	same(u.t, strings.Join(got, ", "), want)
}

// store writes a file at any location.
func (u *user) store(location, text string) {
	u.t.Helper()
	if !strings.Contains(location, "://") {
		u.write(location, text)
		return
	}
	u.write("stored", text)
	u.ok("fs", "cp", "--overwrite", "file://"+u.path("stored"), location)
}

func (u *user) drop(location string) {
	u.t.Helper()
	if strings.Contains(location, "://") {
		u.ok("fs", "rm", location)
	} else {
		must(u.t, os.Remove(u.path(location)))
	}
}

func TestVerify(t *testing.T) {
	everywhere(t, false, func(u *user, roots []string) {
		for _, root := range roots {
			in, out := root+"in", root+"out"
			for _, name := range []string{"a.txt", "b.txt", "d/c.txt", "readme.md"} {
				u.store(in+"/"+name, "of "+name)
			}
			update := []string{"run", "each", "--update", "--match", "txt", "--ext", "o", in, "-o", out, "--command", "cat"}
			u.exits(2, "_manifest.jsonl does not exist", "verify", in)
			u.makes(3, 1, update...)
			u.finds("", out, "--input", in)

			u.store(out+"/a.o", "OF a.txt")
			u.drop(out + "/b.o")
			u.store(in+"/d/c.txt", "more")
			u.store(in+"/e.txt", "new")
			u.finds("changed "+out+"/a.o, missing "+out+"/b.o, changed "+in+"/d/c.txt, unlisted "+in+"/e.txt", out, "--input", in)
			u.makes(4, 1, update...)
			u.finds("", out+"/", "--input", in+"/**/*.txt")

			u.store(out+"/stray", "")
			u.drop(in + "/a.txt")
			report := decodeJSON[struct{ Findings []verify.Finding }](u.t, u.exits(1, "1 missing, 1 unlisted", "verify", out, "--input", in, "--json").stdout)
			if f := report.Findings; len(f) != 2 || f[0].Output != "stray" || f[1].Input != "a.txt" || !strings.Contains(f[1].Detail, "a.o") {
				u.t.Errorf("the findings are %+v", f)
			}
		}
	})
}

// mendsRot has an output change with no sign, which only verify can find.
func (u *user) mendsRot(out, problem string, rot func()) {
	u.t.Helper()
	u.write("in/a.txt", "the content")
	update := []string{"run", "each", "--update", "--ext", "o", "in", "-o", out, "--command", "tr a-z A-Z"}
	u.makes(1, 0, update...)
	rot()
	u.makes(0, 1, update...)
	u.finds(problem+" "+out+"/a.o", out, "--input", "in")
	if notes := u.makes(1, 0, update...); !strings.Contains(notes, "a.o") {
		u.t.Errorf("the update says %q", notes)
	}
	u.finds("", out)
	if u.exists(out+"/_damaged.jsonl") || strings.Contains(out, "://") && strings.Contains(u.ok("fs", "ls", out).stdout, "_damaged") {
		u.t.Error("the list of damage outlasts its mending")
	}
}

func TestUpdateMendsRotOnADisk(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		u.mendsRot("out", "changed", func() {
			u.forge("out/a.o", "THE CONTEST")
			// No program can spare the file's ctime, so the manifest vouches for it afterwards.
			time.Sleep(20 * time.Millisecond)
			vouched := time.Now()
			time.Sleep(20 * time.Millisecond)
			must(u.t, os.Chtimes(u.path("out/_manifest.jsonl"), vouched, vouched))
		})
	})
}

func TestUpdateMendsRotInTheManifest(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		u.write("in/"+name+".txt", name)
	}
	rot := strings.NewReplacer(
		`"a.o"`, `"a.o`,
		sha256Text("b")+`","xxh`, sha256Text("B")+`","xxh`,
		`"c.o","bytes":1,"sha256"`, `"c.o","bytes":1,"sha257"`)
	for _, out := range []string{"file://" + u.path("out"), "dfs:///out"} {
		update, manifest := []string{"run", "each", "--update", "--ext", "o", "in", "-o", out, "--command", "cat"}, out+"/_manifest.jsonl"
		u.makes(4, 0, update...)
		if strings.HasPrefix(out, "dfs") {
			u.store(manifest, rot.Replace(u.ok("fs", "cat", manifest).stdout))
		} else {
			u.write("out/_manifest.jsonl", rot.Replace(u.read("out/_manifest.jsonl")))
		}
		u.exits(1, `once "drover verify" has found it`, update...)
		u.finds("changed "+manifest+", changed "+manifest+", unlisted "+out+"/a.o, changed "+out+"/b.o, unlisted "+out+"/c.o", out)
		u.makes(3, 1, update...)
		u.finds("", out, "--input", "in")
	}
}

func TestUpdateMendsRotInABucket(t *testing.T) {
	everywhere(t, true, func(u *user, roots []string) {
		out := roots[0] + "out"
		u.mendsRot(out, "changed", func() {
			u.store(out+"/a.o", "THE CONTEST")
			time.Sleep(1100 * time.Millisecond) // times there are in seconds
			u.store(out+"/_manifest.jsonl", u.ok("fs", "cat", out+"/_manifest.jsonl").stdout+"\n")
		})
	})
}

func TestUpdateMendsRotInABlock(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	u := newUser(t).with("DROVER_DATA_DIR=" + data)
	u.mendsRot("dfs:///out", "unreadable", func() {
		must(t, filepath.WalkDir(filepath.Join(data, "store"), func(name string, _ fs.DirEntry, _ error) error {
			if block, _ := os.ReadFile(name); bytes.Contains(block, []byte("THE CONTENT")) {
				return os.WriteFile(name, bytes.Replace(block, []byte("CONTENT"), []byte("CONTEST"), 1), 0o600)
			}
			return nil
		}))
	})
}

func TestVerifyReadsTheManifestsOfTheRelease(t *testing.T) {
	t.Parallel()
	u := newVeteran(t).withStored()
	u.finds("", "dfs:///out/pdfs")
	u.finds("unlisted scans/torn.tif", "pdfs", "--input", "scans") // it was rejected
	u.forge("pdfs/1851/p2.pdf", strings.Replace(u.read("pdfs/1851/p2.pdf"), "PDF", "FDP", 1))
	u.finds("changed pdfs/1851/p2.pdf", "pdfs")
	u.ok("run", "tiff2pdf", "--update", "scans", "-o", "pdfs", "--max-rejects", "1")
	u.finds("", "pdfs")
}

func TestEachMakesOneFileOfMany(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		t := u.t
		for name, text := range map[string]string{"top.txt": "t", "a/p10.txt": "3", "a/p2 $(id).txt": "2", "a/P1.txt": "1", "a/skip.md": "no", "b/c/P1.txt": "4"} {
			u.write("in/"+name, text)
		}
		args := []string{"run", "each", "--group", "folder", "--match", "txt", "--ext", "all", "in", "-o", "out", "--update", "--command", "cat {in} > {out}"}
		u.makes(3, 1, args...)
		same(t, u.read("out/in.all")+u.read("out/a.all")+u.read("out/b/c.all"), "t1234")
		u.write("in/a/p3.txt", "+")
		u.makes(1, 3, args...)
		same(t, u.read("out/a.all"), "12+3")
		u.finds("", "out", "--input", "in")

		u.write("list.csv", "document,file,title\nx.tar.gz,b/c/P1.txt,It's $(id)\nx.tar.gz,a/P1.txt,\ny,gone.txt,\n")
		args = []string{"run", "each", "--manifest", "list.csv", "--ext", "tar.gz", "in", "-o", "listed", "--command", `echo "$DROVER_DOCUMENT $DROVER_FIELD_TITLE"; cat {in}`}
		u.exits(3, "not in the manifest", args...)
		same(t, u.read("listed/x.tar.gz"), "x.tar.gz It's $(id)\n41")
		u.exits(2, "give one of them", append(args, "--group", "folder")...)
	})
}

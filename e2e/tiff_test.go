package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/blocks/object"
	"example.com/drover/coordinator/api"
	"example.com/drover/e2e/internal/scans"
	"example.com/drover/functions/tiff/tifftest"
	"example.com/drover/infra/store"
	"example.com/drover/infra/testenv"
	"example.com/drover/runtime/output"
)

// grayScan returns a scan of one level, by which its page can be recognised.
func grayScan(level int) string {
	return string(tifftest.Encode(tifftest.Raw(60, 40, 8, 1, 1, func(_, _, _ int) int { return level })))
}

// An archiveResult is an output of tiff2pdf.
type archiveResult struct {
	pdfs    map[string]string
	entries map[string]output.Entry
	rejects []output.Reject
	skipped []output.Reject
	success bool
}

// converted reads a local output, and checks that its manifest lists exactly
// its PDFs, with their sums.
func (u *user) converted(dir string) archiveResult {
	u.t.Helper()
	r := archiveResult{pdfs: map[string]string{}, entries: map[string]output.Entry{}}
	must(u.t, fs.WalkDir(os.DirFS(u.path(dir)), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		switch text := u.read(dir + "/" + name); name {
		case "_SUCCESS":
			r.success = true
		case "_manifest.jsonl":
			for line := range strings.Lines(text) {
				e := decodeJSON[output.Entry](u.t, line)
				if _, twice := r.entries[e.Output]; twice {
					u.t.Errorf("%s is listed twice", e.Output)
				}
				r.entries[e.Output] = e
			}
		case "_rejects.jsonl":
			for line := range strings.Lines(text) {
				r.rejects = append(r.rejects, decodeJSON[output.Reject](u.t, line))
			}
		case "_skipped.jsonl":
			for line := range strings.Lines(text) {
				r.skipped = append(r.skipped, decodeJSON[output.Reject](u.t, line))
			}
		default:
			r.pdfs[name] = text
		}
		return nil
	}))
	for name, text := range r.pdfs {
		if r.entries[name].SHA256 != sha256Text(text) || strings.HasSuffix(name, ".pdf") && !strings.HasSuffix(text, "%%EOF\n") {
			u.t.Errorf("%s is not the PDF that the manifest lists: %+v", name, r.entries[name])
		}
	}
	if len(r.entries) != len(r.pdfs) {
		u.t.Errorf("%d PDFs are listed, and there are %d", len(r.entries), len(r.pdfs))
	}
	return r
}

func sha256Text(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (r archiveResult) names() string { return strings.Join(slices.Sorted(maps.Keys(r.pdfs)), " ") }

// reasons returns a line for each reject: the file's last name, and why.
func (r archiveResult) reasons() (text string) {
	for _, reject := range r.rejects {
		text += filepath.Base(reject.File) + ": " + reject.Reason + "\n"
	}
	return text
}

func matchesAll(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		matches(t, text, pattern)
	}
}

// shows checks that a PDF's pages are the gray scans of the given levels.
func (u *user) shows(pdf string, levels ...byte) {
	u.t.Helper()
	for i, level := range levels {
		got, err := tifftest.Render(testenv.Need(u.t, "mutool"), u.path(pdf), i+1, 60, 40, "gray")
		if err != nil || !bytes.Equal(got, bytes.Repeat([]byte{level}, 60*40)) {
			u.t.Errorf("page %d of %s is not all of level %d: %v", i+1, pdf, level, err)
		}
	}
}

var archivePlaces = map[string]func(*testing.T) archivePlace{
	"local":             func(t *testing.T) archivePlace { return archivePlace{user: newUser(t)} },
	"local to a server": func(t *testing.T) archivePlace { s, _ := serve(t); return archivePlace{user: s.user} },
	"dfs":               func(t *testing.T) archivePlace { return archivePlace{user: newUser(t), root: "dfs:///"} },
	"dfs on a cluster": func(t *testing.T) archivePlace {
		return archivePlace{user: startCluster(t, shape{stores: 2, folders: true}).user, root: "dfs:///"}
	},
	"s3": func(t *testing.T) archivePlace {
		server := testenv.S3(t)
		sites, err := store.Parse(strings.Replace(server.Store("h", "r"), "/drover?", "/"+testenv.Bucket+"?", 1))
		must(t, err)
		return archivePlace{newUser(t).with(server.Env()...), "s3://" + testenv.Bucket + "/", sites[0]}
	},
}

// One archive goes through a bad run and an update, at each kind of location.
func TestArchiveAtEveryLocation(t *testing.T) {
	t.Parallel()
	for name, setup := range archivePlaces {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := setup(t)
			u.put(map[string]string{
				"1851/a b+é.tif": grayScan(10), "1851/$(id).TIFF": grayScan(20), "_DSC0001.tif": grayScan(30),
				"1851/cut.tif": grayScan(40)[:900], "empty.tif": "", "notes.txt": "not a scan",
				"twin.tif": grayScan(50), "twin.tiff": grayScan(60),
			})
			run := []string{"run", "tiff2pdf", u.root + "in", "-o", u.root + "out"}
			job := decodeJSON[api.Job](t, u.exits(3, "_rejects.jsonl", append(run, "--json")...).stdout)
			first := u.converted(u.fetch("first"))
			same(t, first.names(), "1851/$(id).pdf 1851/a b+é.pdf _DSC0001.pdf")
			matchesAll(t, first.reasons(), `cut.tif: .*cut short`, `empty.tif: the file is empty`, `twin.tif: .*twin.tiff would also become`, `twin.tiff: `)
			if first.success || job.State != api.Failed || job.Rejects != 4 || job.Counters["input_skipped"] != 1 {
				t.Errorf("_SUCCESS is there: %t; the job is %+v", first.success, job)
			}
			if e := first.entries["_DSC0001.pdf"]; e.Pages != 1 || len(e.Inputs) != 1 || e.Inputs[0].SHA256 != sha256Text(grayScan(30)) {
				t.Errorf("the manifest has %+v", e)
			}
			u.exits(2, "--update", run...)

			u.put(map[string]string{"1851/cut.tif": grayScan(40), "empty.tif": grayScan(10), "_DSC0001.tif": grayScan(31), "new.tif": grayScan(70)})
			job = u.job(append(run, "--update", "--max-rejects", "2")...)
			dir := u.fetch("second")
			second := u.converted(dir)
			same(t, second.names(), "1851/$(id).pdf 1851/a b+é.pdf 1851/cut.pdf _DSC0001.pdf empty.pdf new.pdf")
			same(t, second.pdfs["empty.pdf"], first.pdfs["1851/a b+é.pdf"])
			if !second.success || len(second.rejects) != 2 || job.Counters["documents"] != 4 {
				t.Errorf("_SUCCESS is there: %t; rejects: %s; counters: %v", second.success, second.reasons(), job.Counters)
			}
			u.shows(dir+"/_DSC0001.pdf", 31)
		})
	}
}

// An archivePlace holds the folders "in" and "out".
type archivePlace struct {
	*user
	root   string       // "" for the working folder
	bucket object.Store // behind an s3:// root
}

// put adds or replaces files in "in".
func (p archivePlace) put(files map[string]string) {
	for name, data := range files {
		if p.bucket != nil {
			must(p.t, p.bucket.Put(p.t.Context(), "in/"+name, []byte(data)))
		} else {
			p.write("in/"+name, data)
		}
	}
	if p.root == "dfs:///" {
		p.ok("fs", "put", "--overwrite", "in/", "dfs:///in")
		must(p.t, os.RemoveAll(p.path("in")))
	}
}

// fetch returns a local folder that holds "out", making one of that name if need be.
func (p archivePlace) fetch(name string) string {
	switch {
	case p.root == "":
		return "out"
	case p.bucket != nil:
		p.ok("fs", "put", p.root+"out/", "dfs:///"+name)
		p.ok("fs", "get", "dfs:///"+name, name)
	default:
		p.ok("fs", "get", "dfs:///out", name)
	}
	return name
}

func TestArchiveByFolder(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for name, level := range map[string]int{"1851/09/p10.tif": 3, "1851/09/P2.TIF": 2, "1851/09/p1.tif": 1, "1851/index.tif": 4, "1852/p1.tif": 5, "cover.tif": 6} {
		u.write("in/"+name, grayScan(level))
	}
	u.write("in/1852/p2.tif", "<html>")
	u.exits(3, "", "run", "tiff2pdf", "--group", "folder", "in", "-o", "out")
	r := u.converted("out")
	same(t, r.names(), "1851.pdf 1851/09.pdf in.pdf")
	matchesAll(t, r.reasons(), `^p2.tif: not a TIFF file.*\n$`)

	u.write("in/1852/p2.tif", grayScan(7))
	u.write("in/1851/09/p3.tif", grayScan(8))
	job := u.job("run", "tiff2pdf", "--group", "folder", "--update", "in", "-o", "out")
	if r = u.converted("out"); job.Counters["documents"] != 2 || len(r.rejects) != 0 || r.entries["1851/09.pdf"].Pages != 4 {
		t.Errorf("counters %v, rejects %v, entries %v", job.Counters, r.rejects, r.entries)
	}
	u.shows("out/1851/09.pdf", 1, 2, 8, 3)
	u.shows("out/1852.pdf", 5, 7)
}

func TestArchiveByManifest(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	for name, u := range map[string]*user{"embedded": newUser(t), "server": s.user} {
		t.Run(name, func(t *testing.T) {
			u := u.in(t)
			for i := range 3 {
				u.write(fmt.Sprintf("in/roll/%d.tif", i), grayScan(i))
			}
			u.write("m.csv", "document,file,title,date,identifier\n"+
				"1851/fire,roll/2.tif,\"Fire, <b> & Café\",\"Sept. 18, 1851\",007\nship,roll/1.tif,,1/2/1851,\n1851/fire,roll/0.tif,,,\n"+
				"lost,roll/9.tif,,,\n../escape,roll/1.tif,,,\n")
			u.write("m.jsonl", `{"document":"1851/fire","file":"roll/2.tif","title":"Fire, <b> & Café","date":"1851-09-18","identifier":"007"}`+"\n"+
				`{"document":"1851/fire","file":"roll/0.tif"}`)
			u.exits(2, "none.csv", "run", "tiff2pdf", "--manifest", "none.csv", "in", "-o", "csv")
			for _, text := range []string{"", "document,file\n", "document,scan\na,b\n", "document,file\n,b\n"} {
				u.write("bad.csv", text)
				if r := u.exits(2, "bad.csv", "run", "tiff2pdf", "--manifest", "bad.csv", "in", "-o", "csv"); strings.Contains(r.stderr, "uploading") {
					t.Errorf("%q is refused after the upload", text)
				}
			}
			u.exits(3, "", "run", "tiff2pdf", "--manifest", "m.csv", "in", "-o", "csv")
			r := u.converted("csv")
			same(t, r.names(), "1851/fire.pdf ship.pdf")
			matchesAll(t, r.reasons(), `line 5 of m.csv: the input has no file "roll/9.tif"`, `not a path within the output folder`)
			matchesAll(t, r.pdfs["1851/fire.pdf"], `>Fire, &lt;b&gt; &amp; Café<`, `>1851-09-18<`, `>007<`)
			matchesAll(t, fmt.Sprint(r.entries["ship.pdf"].Repairs), `"1/2/1851" could have its day or its month first`)

			u.ok("run", "tiff2pdf", "--manifest", "m.jsonl", "in", "-o", "json")
			same(t, u.read("json/1851/fire.pdf"), r.pdfs["1851/fire.pdf"])
			u.ok("run", "tiff2pdf", "--manifest", "m.jsonl", "--layout", "columns", "in", "-o", "columns")
			if e := u.converted("columns").entries["1851/fire.pdf"]; e.Pages != 1 || len(e.Inputs) != 2 {
				t.Errorf("in columns: %+v", e)
			}
			u.shows("csv/1851/fire.pdf", 2, 0)
		})
	}
}

func TestScansThatTheManifestOmitsAreNamed(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		rows := "document,file\n"
		for i := 10; i < 23; i++ {
			u.write(fmt.Sprintf("in/r/%d.tif", i), grayScan(i))
			rows += fmt.Sprintf("%d,r/%[1]d.tif\n", i)
		}
		u.write("in/notes.txt", "")
		u.write("in/m.csv", "document,file\n10,r/10.tif\n")
		args := []string{"run", "tiff2pdf", "--manifest", "in/m.csv", "in", "-o", "out", "--update"}
		u.exits(0, "skipped: r/11.tif, r/12.tif, r/13.tif, r/14.tif, r/15.tif, r/16.tif, r/17.tif, r/18.tif, r/19.tif, r/20.tif and 2 more; see "+u.path("out/_skipped.jsonl"), args...)
		r := u.converted("out")
		if len(r.skipped) != 12 || r.skipped[11].File != u.path("in/r/22.tif") || !r.success || !strings.Contains(u.ok("job", "status").stdout, "r/11.tif") {
			t.Errorf("%+v", r.skipped)
		}
		u.write("in/m.csv", rows)
		if notes := u.makes(12, 3, args...); notes != "" || u.exists("out/_skipped.jsonl") {
			t.Errorf("all are listed, and it says %q", notes)
		}
		u.makes(0, 15, append(args, "--dpi", "300.0", "--layout", "pages")...)
		u.makes(13, 2, append(args, "--dpi", "200")...)
		u.makes(13, 2, append(args, "--dpi", "200", "--layout", "columns")...)
	})
}

func TestAResumeRefusesAnEditedManifest(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("in/1.tif", grayScan(1))
	u.write("m.csv", "document,file\na,1.tif\n")
	u.write("job.yaml", `
max_attempts: 1
steps:
  - {name: pdf, function: tiff2pdf, input: in, output: pdfs, options: {manifest: m.csv}}
  - {name: fail, function: stream, input: pdf, output: out, options: {mapper: "false"}}`)
	u.exits(1, `step "fail"`, "run", "-f", "job.yaml")
	u.exits(1, `step "fail"`, "job", "resume")
	u.write("m.csv", "document,file\nother,1.tif\n")
	u.exits(1, "m.csv has changed", "job", "resume")
}

func TestArchiveResumesWithOnlyTheRest(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			const count = 2000
			u := newUser(t).with("DROVER_SLOTS=1")
			must(t, scans.Small(u.path("in"), count))
			c := u.start("run", "tiff2pdf", "in", "-o", "out")
			eventually(t, "a PDF appears", func() bool { return u.exists("out/1851/page0.pdf") })
			must(t, c.Process.Signal(signal))
			if c.wait(); u.exists("out/_SUCCESS") {
				t.Fatal("the job ended before it was interrupted")
			}
			before, err := os.Stat(u.path("out/1851/page0.pdf"))
			must(t, err)

			jobs := decodeJSON[[]api.Job](t, u.ok("job", "ls", "--json").stdout)
			u.ok("job", "resume", jobs[0].ID)
			after, err := os.Stat(u.path("out/1851/page0.pdf"))
			must(t, err)
			if tasks := u.job("job", "status", jobs[0].ID).Tasks; tasks.Total > count/40 {
				t.Errorf("small scans do not share tasks: %+v", tasks)
			}
			if r := u.converted("out"); len(r.pdfs) != count || !r.success || !os.SameFile(before, after) {
				t.Errorf("%d PDFs; _SUCCESS is there: %t; the first was kept: %t", len(r.pdfs), r.success, os.SameFile(before, after))
			}
		})
	}
}

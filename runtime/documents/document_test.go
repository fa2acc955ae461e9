package documents_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

type contents = map[string]string

// A conversion is a per-file step that joins each document's title and files,
// and rejects one that holds "bad". A companion has the last file, and the earlier output.
type conversion struct {
	mr.Documents
	from   []string
	out    string
	update bool
}

type converted struct {
	outputs   contents
	rejects   []string // "output: file: reason", relative to the place
	manifest  []output.Entry
	documents int64
	skipped   int64
}

func (c conversion) run(t *testing.T, p *places.Place) (got converted) {
	t.Helper()
	c.Ext = ".pdf"
	out := &task.Output{Job: "job", Location: p.URL(c.out), PerFile: true, Update: c.update}
	reservation, err := output.Reserve(t.Context(), p.Access, *out, output.Fresh)
	p.Must(err)
	var splits []input.Planned
	splits, got.skipped = cut(t, p, inputs.List(t, p, c.from...), input.Cut{Size: 1 << 20, Read: mr.Read{Documents: &c.Documents}}, out)
	var results []output.Result
	for i, s := range splits {
		result, n, err := convert(t, p, s, out)
		p.Must(err)
		if i%2 == 0 {
			p.Must(reservation.Publish(t.Context(), result))
			result.Published = true
		}
		results, got.documents = append(results, result), got.documents+n
	}
	p.Must(reservation.Commit(t.Context(), results, false))
	got.outputs = p.Read(c.out)
	for line := range strings.Lines(got.outputs[files.RejectsName]) {
		var r output.Reject
		p.Must(json.Unmarshal([]byte(line), &r))
		got.rejects = append(got.rejects, strings.ReplaceAll(r.Output+": "+r.File+": "+r.Reason, p.URL("")+"/", ""))
	}
	slices.Sort(got.rejects)
	for line := range strings.Lines(got.outputs[files.ManifestName]) {
		got.manifest = append(got.manifest, output.Entry{})
		p.Must(json.Unmarshal([]byte(line), &got.manifest[len(got.manifest)-1]))
	}
	maps.DeleteFunc(got.outputs, func(name, _ string) bool { return files.IsMarker(name) })
	return got
}

func cut(t *testing.T, p *places.Place, l *input.Listing, c input.Cut, out *task.Output) (splits []input.Planned, skipped int64) {
	c.Job = "job"
	skipped, err := documents.Splits(t.Context(), p.Access, l, documents.Cut{Cut: c, Output: out}, func(s input.Planned) error {
		splits = append(splits, s)
		return nil
	})
	p.Must(err)
	return splits, skipped
}

func convert(t *testing.T, p *places.Place, s input.Planned, out *task.Output) (_ output.Result, made int64, err error) {
	staging, err := output.NewStaging(t.Context(), p.Access, *out)
	p.Must(err)
	defer staging.Close(true)
	r := inputs.Open(t, p, s, task.Stage{Output: out})
	defer r.Close()
	r.Staging, r.Folder = staging, func() (string, error) { return t.TempDir(), nil }
	for {
		info, err := r.NextDocument()
		if errors.Is(err, io.EOF) {
			break
		}
		outcome := driver.Outcome{Pages: len(info.Files)}
		_, _ = r.WriteDocument([]byte(info.Fields["title"]))
		var data []byte
		for i := range info.Files {
			name, _ := r.DocumentFile(i)
			data, _ = os.ReadFile(name)
			if _, _ = r.WriteDocument(data); string(data) == "bad" {
				outcome = driver.Outcome{Reason: "it is bad", File: i}
			}
		}
		for _, ext := range info.Companions {
			name, _ := r.DocumentFile(driver.Earlier)
			earlier, _ := os.ReadFile(name)
			name = t.TempDir() + "/" + ext
			p.Must(os.WriteFile(name, fmt.Appendf(nil, "%s %s %s", data, map[bool]string{true: "beside", false: "after"}[info.Current], earlier), 0o600))
			outcome.Companions = append(outcome.Companions, name)
		}
		if err := errors.Join(err, r.FinishDocument(outcome)); err != nil {
			return output.Result{}, 0, err
		}
	}
	staged, err := staging.Finish()
	read, _ := r.Result()
	return output.Result{Staged: task.Blob{Data: staged}, Manifest: task.Blob{Data: read.Manifest}, Rejects: task.Blob{Data: read.Rejects}}, read.Counters["documents"], err
}

func (c converted) want(t *testing.T, outputs contents, rejects ...string) {
	t.Helper()
	if !maps.Equal(c.outputs, outputs) || !slices.EqualFunc(c.rejects, rejects, strings.HasPrefix) {
		t.Fatalf("got %q and rejects %q", c.outputs, c.rejects)
	}
}

func TestADocumentForEachFile(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.Write(contents{
			"in/a/$(id) -rf.TIF": "1", "in/b.tif": "2", "in/b.tif.tif": "3", "in/b.tiff": "4", "in/c.tif": "bad", "in/notes.txt": "",
			"in/d.tif": "5", "more/d.tif": "6", "in/e.pdf/f.tif": "7", "in/e.tif": "8",
		})
		got := conversion{Documents: mr.Documents{Match: []string{".tif", ".tiff"}}, from: []string{"in", "more", "in/b.tif.tif"}, out: "out"}.run(t, p)
		got.want(t, contents{"a/$(id) -rf.pdf": "1", "b.tif.pdf": "3", "e.pdf/f.pdf": "7"},
			"b.pdf: in/b.tif: in/b.tiff would also become b.pdf", "b.pdf: in/b.tiff: in/b.tif would", "c.pdf: in/c.tif: it is bad",
			"d.pdf: in/d.tif: more/d.tif would", "d.pdf: more/d.tif: in/d.tif would", `e.pdf: in/e.tif: the output's name "e.pdf" is also that of a folder`)
		sum := fmt.Sprintf("%x", sha256.Sum256([]byte("1")))
		if e := got.manifest[0]; len(got.manifest) != 3 || got.skipped != 1 || e.SHA256 != sum || e.Pages != 1 || e.Inputs[0].SHA256 != sum || e.Inputs[0].File != "a/$(id) -rf.TIF" {
			t.Errorf("%d skipped; %+v", got.skipped, got.manifest)
		}
	})
}

func TestADocumentForEachFolder(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(contents{
		"in/v/p10.tif": "c", "in/v/P2.tif": "b", "in/v/p1.tif": "a", "in/v/p1x/q.tif": "q", "in/top.tif": "t", "in/z.tif": "z",
		"in/w/1.tif": "x", "in/w/2.tif": "bad", "in/same/1.tif": "1", "same/2.tif": "2",
	})
	conversion{Documents: mr.Documents{ByFolder: true}, from: []string{"in", "same"}, out: "out"}.run(t, p).want(t,
		contents{"v.pdf": "abc", "v/p1x.pdf": "q", "in.pdf": "tz"}, "same.pdf: in/same: same would", "same.pdf: same: in/same would", "w.pdf: in/w/2.tif: it is bad")
}

func TestUpdate(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.Write(contents{"in/same.tif": "1", "in/edited.tif": "2", "in/mended.tif": "bad", "in/gone.tif": "3", "in/lost.tif": "4"})
		c := conversion{from: []string{"in"}, out: "out", update: true}
		c.run(t, p)
		p.Write(contents{
			"in/edited.tif": "22", "in/mended.tif": "5", "in/new.tif": "6", "out/_SUCCESS": "",
			"in/orphan.tif": "7", "out/orphan.pdf": "7", "in/taken.tif": "8", "out/taken.pdf": "mine",
		})
		p.Remove("in/gone.tif")
		p.Remove("out/lost.pdf")
		got := c.run(t, p)
		want := contents{"same.pdf": "1", "edited.pdf": "22", "mended.pdf": "5", "gone.pdf": "3", "lost.pdf": "4", "new.pdf": "6", "orphan.pdf": "7", "taken.pdf": "mine"}
		got.want(t, want, "taken.pdf: in/taken.tif: the output has a taken.pdf")
		if _, done := p.Read("out")[files.SuccessName]; got.documents != 5 || got.skipped != 1 || len(got.manifest) != 7 || done {
			t.Errorf("%+v", got)
		}
		p.Remove("in/taken.tif")
		if got = c.run(t, p); got.documents != 0 || len(got.manifest) != 7 {
			t.Errorf("%+v", got)
		}
		got.want(t, want)
		p.Write(contents{"out/same.pdf": "x", "out/new.pdf": "", "in/lost.tif": "4", "in/mended.tif": "9"})
		if got = c.run(t, p); got.documents != 3 || len(got.manifest) != 7 {
			t.Errorf("%+v", got)
		}
		want["mended.pdf"] = "9"
		got.want(t, want)
	})
}

func TestAVanishedDocumentIsNoReject(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(contents{"in/a.tif": "1"})
	out := &task.Output{Job: "job", Location: p.URL("out"), PerFile: true}
	reservation, err := output.Reserve(t.Context(), p.Access, *out, output.Fresh)
	p.Must(err)
	defer reservation.Release()
	splits, _ := cut(t, p, inputs.List(t, p, "in"), input.Cut{Read: mr.Read{Documents: &mr.Documents{Ext: ".pdf"}}}, nil)
	p.Remove("in/a.tif")
	if _, _, err := convert(t, p, splits[0], out); !errors.Is(err, files.ErrChanged) {
		t.Error(err)
	}
}

func TestDocumentsAreBatched(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	many := contents{}
	for i := range 10_000 {
		many[fmt.Sprint("in/", i, ".tif")] = "x"
	}
	p.Write(many)
	for size, want := range map[int64]int{1 << 20: 16, 100: 100} {
		if splits, _ := cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: size, Read: mr.Read{Documents: &mr.Documents{Ext: ".pdf"}}}, nil); len(splits) != want {
			t.Errorf("size %d: %d splits", size, len(splits))
		}
	}
}

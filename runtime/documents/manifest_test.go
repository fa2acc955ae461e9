package documents_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/documents"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/task"
)

func TestManifests(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	scans := contents{"in/a/1.tif": "1", "in/a/2.tif": "2", "in/z.png": "3"}
	for i := range 2 * input.PageEntries {
		scans[fmt.Sprint("in/m/", i)] = ""
	}
	p.Write(scans)
	const csv = "document,file,title\nx/one,a/2.tif,\"T,\"\ntwo.PDF,z.png,\nx/one,a/1.tif,\ntwo.PDF,a/1.tif,U\n"
	for name, text := range (contents{
		"clean.csv":   csv,
		"packed.gz":   inputs.Gzipped(csv),
		"windows.csv": "\xef\xbb\xbfTitle;File;Document\r\nT,;.\\a\\2.tif;x\\one\r\n;a/1.tif ;x\\one\r\n\r\nU;z.png;two\r\n;dfs:///place/in/a/1.tif;two",
		"m.jsonl": `{"document":"x/one","file":"a/2.tif","title":"T,"}` + "\n" + `{"document":"x/one","file":"a/1.tif"}` + "\n" +
			`{"document":"two","file":"z.png","title":"U"}` + "\n" + `{"file":"a/1.tif","document":"two"}`,
	}) {
		p.Write(contents{name: text})
		got := conversion{Documents: mr.Documents{Manifest: p.URL(name)}, from: []string{"in"}, out: "out/" + name}.run(t, p)
		if got.want(t, contents{"x/one.pdf": "T,21", "two.pdf": "U31"}); got.skipped != 2*input.PageEntries {
			t.Errorf("%s: %d skipped", name, got.skipped)
		}
	}

	p.Write(contents{"bad.csv": "document,file\na,z.png\na,absent.tif\n../b,z.png\nc,z.png\nc.pdf,z.png\n_temporary/d,z.png\ne,../in/z.png\nfine,z.png\n"})
	conversion{Documents: mr.Documents{Manifest: p.URL("bad.csv")}, from: []string{"in"}, out: "out/bad"}.run(t, p).want(t, contents{"fine.pdf": "3"},
		`../b.pdf: bad.csv: the output's name "../b.pdf" is not a path within`, "_temporary/d.pdf: bad.csv: the output's name",
		`a.pdf: absent.tif: line 3 of bad.csv: the input has no file "absent.tif"`,
		`c.pdf: bad.csv: line 6 of bad.csv: documents "c" and "c.pdf" would both become c.pdf`, "e.pdf: ../in/z.png: line 8")

	listing := inputs.List(t, p, "in")
	for text, want := range (contents{
		"document,file\n":                     "lists no documents",
		"document,scan\na,z.png\n":            `"file"`,
		"document,file\na,z.png\n,z.png\n":    "line 3: the document is empty",
		"document,file,title\na,z.png,\xe9\n": "--encoding",
	}) {
		p.Write(contents{"m.csv": text})
		read := mr.Read{Documents: &mr.Documents{Ext: ".pdf", Manifest: p.URL("m.csv")}}
		_, err := documents.Splits(t.Context(), p.Access, listing, documents.Cut{Cut: input.Cut{Read: read}}, func(input.Planned) error { return nil })
		if !files.IsRefusal(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "m.csv") {
			t.Errorf("%q: %v", text, err)
		}
		if early := documents.CheckManifest(t.Context(), &p.System, read.Documents, task.Text{}); !reflect.DeepEqual(early, err) {
			t.Errorf("%q, at submission: %v", text, early)
		}
	}
}

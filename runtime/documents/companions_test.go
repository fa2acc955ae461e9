package documents_test

import (
	"fmt"
	"maps"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/input"
)

var (
	text  = mr.Companion{Ext: ".txt"}
	small = mr.Companion{Ext: ".small.pdf", Recipe: "100"}
)

func with(companions ...mr.Companion) conversion {
	return conversion{Documents: mr.Documents{Companions: companions}, from: []string{"in"}, out: "out", update: true}
}

// listed checks the manifest's outputs, each with its "of" and "stale".
func (c converted) listed(t *testing.T, want contents) {
	t.Helper()
	got := contents{}
	for _, e := range c.manifest {
		if got[e.Output] = e.Of + " " + e.Stale; e.Bytes != int64(len(c.outputs[e.Output])) {
			t.Errorf("%s is listed with %d bytes", e.Output, e.Bytes)
		}
	}
	if !maps.Equal(got, want) || len(c.manifest) != len(want) {
		t.Fatalf("the manifest has %q in %d lines", got, len(c.manifest))
	}
}

func TestUpdateMakesOnlyMissingCompanions(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		p.Write(contents{"in/a.tif": "1", "in/b.tif": "bad"})
		want := contents{"a.pdf": "1", "a.txt": "1 after "}
		with(text).run(t, p).want(t, want, "b.pdf")
		p.Remove("in/b.tif")

		want["a.small.pdf"] = "1 beside 1"
		got := with(text, small).run(t, p)
		got.want(t, want)
		got.listed(t, contents{"a.pdf": " ", "a.txt": "a.pdf ", "a.small.pdf": "a.pdf "})
		p.Write(contents{"in/a.tif": "1"})
		for range 2 { // with a new stamp, and then with the listed one
			if got = with(text, small).run(t, p); got.documents != 0 {
				t.Errorf("made %d documents again", got.documents)
			}
		}
		if got = with(text, mr.Companion{Ext: small.Ext, Recipe: "200"}).run(t, p); got.documents != 1 {
			t.Errorf("a new recipe made %d documents", got.documents)
		}
		p.Write(contents{"out/a.txt": "damaged"})
		want["a.txt"] = "1 beside 1"
		with(text).run(t, p).want(t, want)

		// A companion that is no longer asked for stays, and is marked once it is untrue.
		p.Remove("out/a.pdf")
		with(text).run(t, p).listed(t, contents{"a.pdf": " ", "a.txt": "a.pdf ", "a.small.pdf": "a.pdf "})
		p.Write(contents{"in/a.tif": "22"})
		got = with(text).run(t, p)
		got.want(t, contents{"a.pdf": "22", "a.txt": "22 after 1", "a.small.pdf": "1 beside 1"})
		got.listed(t, contents{"a.pdf": " ", "a.txt": "a.pdf ", "a.small.pdf": "a.pdf superseded"})
		with(text, small).run(t, p).want(t, contents{"a.pdf": "22", "a.txt": "22 after 1", "a.small.pdf": "22 beside 22"})
		p.Write(contents{"in/a.tif": "bad"})
		with(text).run(t, p).listed(t, contents{"a.pdf": " rejected", "a.txt": "a.pdf rejected", "a.small.pdf": "a.pdf rejected"})
	})
}

func TestCompanionsReplaceNothingElse(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(contents{"in/a.tif": "1", "in/b.tif": "2", "in/b.small.tif": "3"})
	want := contents{"a.pdf": "1", "b.pdf": "2", "b.small.pdf": "3"}
	with().run(t, p).want(t, want)
	p.Remove("in/b.small.tif")
	p.Write(contents{"out/a.txt": "mine", "in/c.tif": "4", "out/c.txt": "mine too"})
	maps.Copy(want, contents{"a.txt": "mine", "c.txt": "mine too"})
	got := with(text, small).run(t, p)
	got.want(t, want, ": in/a.tif: the output has a a.txt", `: in/b.tif: the name "b.small.pdf" is that of an output`, "c.pdf: in/c.tif: the output has a c.txt")
	got.listed(t, contents{"a.pdf": " ", "b.pdf": " ", "b.small.pdf": " "})

	p.Remove("in/b.tif")
	p.Remove("in/c.tif")
	want["a.small.pdf"] = "1 beside 1"
	with(small).run(t, p).want(t, want)
	p.Write(contents{"in/a.small.tif": "5"})
	with().run(t, p).want(t, want, `a.small.pdf: in/a.small.tif: the output's name "a.small.pdf" is that of a file that was made beside`)
}

func TestNamesThatACompanionWouldHave(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(contents{
		"in/a.TIF": "1", "in/a.small.tif": "2", "in/b.small.tif": "3", "in/c.tif": "4", "in/c.small.pdf/d.tif": "5",
		"folders/a/1.tif": "1", "folders/a.small/1.tif": "2", "table.csv": "document,file\na,a.TIF\na.small,a.small.tif\n",
	})
	both := contents{"a.small.pdf": "2", "a.small.small.pdf": "2 after "}
	c := with(small)
	c.out, c.Manifest = "listed", p.URL("table.csv")
	c.run(t, p).want(t, both, `a.pdf: table.csv: the name "a.small.pdf" is also`)
	c.out, c.Manifest, c.ByFolder, c.from = "grouped", "", true, []string{"folders"}
	c.run(t, p).want(t, both, `a.pdf: folders/a: the name "a.small.pdf" is also`)
	maps.Copy(both, contents{"b.small.pdf": "3", "b.small.small.pdf": "3 after ", "c.small.pdf/d.pdf": "5", "c.small.pdf/d.small.pdf": "5 after "})
	with(small).run(t, p).want(t, both, `a.pdf: in/a.TIF: the name "a.small.pdf" is also that of another`, `c.pdf: in/c.tif: the name "c.small.pdf" is also that of a folder`)
}

func TestTheLastSlowDocumentsGetATaskEachLongestFirst(t *testing.T) {
	p := places.New(t, files.DFS, 1)
	many := contents{}
	for i := range 4096 + 160 {
		many[fmt.Sprint("in/", i, ".tif")] = "x"
	}
	many["in/999.tif"] = "the last, and the longest"
	p.Write(many)
	splits, _ := cut(t, p, inputs.List(t, p, "in"), input.Cut{Size: 1 << 20, Read: mr.Read{Documents: &mr.Documents{Ext: ".pdf", Slow: true}}}, nil)
	if len(splits) != 4096+10 || splits[9].Bytes != 16 || splits[10].Bytes != 25 || splits[11].Bytes != 1 {
		t.Errorf("%d splits", len(splits))
	}
}

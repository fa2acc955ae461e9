package files_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"
	"testing"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
)

// TestContract is what every kind of location must do.
func TestContract(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		for name, test := range map[string]func(*testing.T, *places.Place){
			"stat": stats, "walk": walks, "glob": globs, "select": selects, "read": reads, "changed": neverReadsAChangedFile, "upload": uploads,
		} {
			t.Run(name, func(t *testing.T) { test(t, p.Sub(t, name)) })
		}
	})
}

func named(names string) map[string]string {
	content := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		content[name] = name
	}
	return content
}

// spelled gives a file's name, or a folder's with a slash.
func spelled(f files.File) string {
	if f.Folder {
		return f.Name + "/"
	}
	return f.Name
}

func stats(t *testing.T, p *places.Place) {
	p.Write(map[string]string{"dir/a": "abc", "dir/empty": ""})
	for name, want := range map[string]files.Type{"dir": files.Folder, "dir/a": files.Regular, "dir/empty": files.Regular, "di": files.Missing, "dir/a/b": files.Missing} {
		f, kind, err := p.View().Stat(t.Context(), p.Root.Join(name))
		if kind != want || err != nil || f.Folder != (want == files.Folder) || want != files.Missing && (f.At != p.Root.Join(name) || f.Name != path.Base(name)) {
			t.Errorf("%s: %+v, %v, %v", name, f, kind, err)
		}
		if name == "dir/a" && (f.Size != 3 || f.Time().Year() < 2020) {
			t.Errorf("%d bytes from %v", f.Size, f.Time())
		}
	}
}

func walks(t *testing.T, p *places.Place) {
	p.Write(named("a.txt a/b/c a/d a0 é+%20/.x z"))
	for _, c := range []struct {
		root, refuse, skip string
		shallow            bool
		want               string
	}{
		{want: "a.txt a/ a/b/ a/b/c a/d a0 z é+%20/ é+%20/.x"},
		{shallow: true, want: "a.txt a/ a0 z é+%20/"},
		{root: "a", shallow: true, want: "b/ d"},
		{refuse: "a", skip: "é+%20", want: "a.txt a0 z é+%20/"},
		{root: "a", skip: "b", want: "b/ d"},
		{root: "none"},
		{root: "z"},
	} {
		var got []string
		visit := func(f files.File) error {
			if got = append(got, spelled(f)); f.At != p.Root.Join(c.root).Join(f.Name) {
				t.Errorf("%s is at %v", f.Name, f.At)
			}
			if f.Name == c.skip {
				return fs.SkipDir
			}
			return nil
		}
		wants := func(name string, _ bool) bool { return name != c.refuse }
		p.Must(p.View().Walk(t.Context(), p.Root.Join(c.root), files.Visitor{File: visit, Folder: visit, Wants: wants, Shallow: c.shallow}))
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func globs(t *testing.T, p *places.Place) {
	p.Write(named(".t/a.gz l/.x.gz l/1/2/c.gz l/1/b.gz l/a.gz l/a.txt l/q? l/qq l/[x/f y[1]/a"))
	glob := func(pattern string, dots bool) string {
		matches, err := p.View().Glob(t.Context(), p.Root.Join(pattern), dots)
		p.Must(err)
		var names []string
		for _, f := range matches {
			names = append(names, spelled(f))
		}
		return strings.Join(names, " ")
	}
	for pattern, want := range map[string]string{
		"*": "l/ y[1]/", "l": "l/", "l/*.gz": "a.gz", "**/*.gz": "l/1/2/c.gz l/1/b.gz l/a.gz", "l/.*": ".x.gz", "l/a.{gz,txt}": "a.gz a.txt",
		"l/q?": "q?", "l/q*": "q? qq", `l/q\?`: "q?", "l/[x/f": "f", "*/1/*": "l/1/2/ l/1/b.gz", "l/1/**": "2/ 2/c.gz b.gz", "**/**/c.gz": "l/1/2/c.gz",
		"y[1]/*": "a", "l/{1/2,1}/*.gz": "1/2/c.gz 1/b.gz", "*/1/2": "l/1/2/",
		"none/*": "", "l/a.gz/*": "", "l/none": "", "l/[y": "",
	} {
		if got := glob(pattern, false); got != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
	if got := glob("*/*.gz", true); got != ".t/a.gz l/.x.gz l/a.gz" {
		t.Errorf("with dots: %q", got)
	}
}

func reads(t *testing.T, p *places.Place) {
	data := inputs.Numbered(100)
	p.BlockSize = 300
	p.Write(map[string]string{"a": data, "b": "", "c/d": "d"})
	all, err := p.View().Glob(t.Context(), p.Root.Join("**"), false)
	p.Must(err)
	h, err := p.OpenRandom(t.Context(), all[0])
	p.Must(err)
	for _, c := range [][2]int{{0, 1000}, {0, 1}, {299, 2}, {250, 700}, {999, 1}, {990, 20}, {1000, 1}, {2000, 5}, {5, 0}} {
		got, want := make([]byte, c[1]), make([]byte, c[1])
		n, err := h.ReadAt(got, int64(c[0]))
		if m, wantErr := strings.NewReader(data).ReadAt(want, int64(c[0])); n != m || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
			t.Errorf("%d bytes at %d: %d, %v", c[1], c[0], n, err)
		}
		var ranged bytes.Buffer
		if p.Must(p.CopyRange(t.Context(), &ranged, all[0], int64(c[0]), int64(n))); !bytes.Equal(ranged.Bytes(), want[:n]) {
			t.Errorf("%d bytes from %d: %q", n, c[0], &ranged)
		}
	}
	var got strings.Builder
	p.Must(p.ReadEach(t.Context(), files.Listed(all), func(f files.File, r io.Reader) error {
		got.WriteString(spelled(f) + "=")
		return files.Pour(t.Context(), &got, r)
	}))
	if got.String() != "a="+data+"b=c/=c/d=d" {
		t.Errorf("in turn: %q", &got)
	}
	p.Write(map[string]string{"a": "other"})
	if n, err := h.ReadAt(make([]byte, 1), 0); p.Root.Kind != files.DFS && (n > 0 || !errors.Is(err, files.ErrChanged)) {
		t.Errorf("after a change: %d, %v", n, err)
	}
	p.Must(h.Close())
}

func uploads(t *testing.T, p *places.Place) {
	content := named("a .dot/b c/d/e")
	content["empty"] = ""
	p.Write(content)
	from, _, err := p.View().Stat(t.Context(), p.Root)
	p.Must(err)
	to := places.New(t, files.DFS, 1)
	for _, unchanged := range []int64{0, 4} {
		result, err := dfs.New(to.Namespace, "").Upload(t.Context(), p.View().Sources(t.Context(), files.Pair{From: from, To: to.Root}), dfs.Options{})
		if err != nil || result.Unchanged != unchanged || !maps.Equal(to.Read(""), content) {
			t.Errorf("%+v, %v: %q", result, err, to.Read(""))
		}
	}
}

func selected(t *testing.T, p *places.Place, name string) (names string, skipped int64, err error) {
	s, err := p.View().Select(t.Context(), p.Root.Join(name), files.Visitor{File: func(f files.File) error {
		names += "|" + f.Name
		return nil
	}})
	return strings.TrimPrefix(names, "|"), s.Skipped, err
}

func selects(t *testing.T, p *places.Place) {
	odd := []string{"$(id)", "-rf", "a b", "a%20b", "a+b", "p.*>", "q?", "qq", "x,y", "é"}
	list := map[string]string{}
	for _, name := range strings.Fields(`in/a in/_SUCCESS in2/b
			t/a.txt t/a/b.txt t/a-b/c.gz t/a0 t/_DSC1.tif t/.hidden t/.git/x t/.git/y.txt t/a/_temporary/j/p t/_rejects.jsonl
			y[1]/a.txt y[1]/b.gz y1/c.txt`) {
		list[name] = name
	}
	for _, name := range odd {
		list["odd/"+name] = name
	}
	if p.Root.Kind == files.S3 {
		list["in/"] = ""
	}
	p.Write(list)
	for _, c := range []struct {
		in, want string
		skipped  int64
	}{
		{"in", "a", 1},
		{"t", "_DSC1.tif|a-b/c.gz|a.txt|a/b.txt|a0", 4},
		{"t/*.txt", "a.txt", 0},
		{"t/**/*.txt", "a.txt|a/b.txt", 2},
		{"t/a?b", "a-b/c.gz", 0},
		{"{in,in2}", "in/a|in2/b", 1},
		{"{in/a,t/a}*", "in/a|t/a-b/c.gz|t/a.txt|t/a/b.txt|t/a0", 1},
		{"t/[^/]*.txt", "a.txt", 0},
		{"i*/a/**", "in/a", 0},
		{"*/a/b.txt", "t/a/b.txt", 0},
		{"t/.hidden", ".hidden", 0},
		{"t/*.none", "", 0},
		{"odd", strings.Join(odd, "|"), 0},
		{"odd/q?", "q?", 0},
		{"y[1]", "a.txt|b.gz", 0},
		{"y[1]/*.txt", "a.txt", 0},
	} {
		if got, skipped, err := selected(t, p, c.in); err != nil || got != c.want || skipped != c.skipped {
			t.Errorf("%s: got %q, %d skipped, %v; want %q, %d", c.in, got, skipped, err, c.want, c.skipped)
		}
	}
	if _, _, err := selected(t, p, "i"); !files.IsRefusal(err) || !strings.Contains(err.Error(), p.URL("i")+" does not exist") {
		t.Errorf("a missing path: %v", err)
	}
	for name, data := range p.Read("odd") {
		if name != data {
			t.Errorf("%q holds %q", name, data)
		}
	}
	if p.Root.Kind == files.S3 {
		p.Root.Bucket = "absent"
		defer func() { p.Root.Bucket = testenv.Bucket }()
		if _, _, err := selected(t, p, "in"); !files.IsRefusal(err) || !strings.Contains(err.Error(), "no such bucket") {
			t.Errorf("a missing bucket: %v", err)
		}
	}
}

func neverReadsAChangedFile(t *testing.T, p *places.Place) {
	p.Write(map[string]string{"a": "old", "b": "old"})
	view, err := p.Pin(t.Context(), "job", []files.Location{p.Root})
	p.Must(err)
	var list []files.File
	p.Must(view.Walk(t.Context(), p.Root, files.Visitor{File: func(f files.File) error {
		list = append(list, f)
		return nil
	}}))
	p.Write(map[string]string{"a": "newer"})
	p.Remove("b")
	for _, f := range list[:2] {
		var got strings.Builder
		err := p.Copy(t.Context(), &got, f)
		if p.Root.Kind == files.DFS {
			if err != nil || got.String() != "old" {
				t.Errorf("the snapshot of %s has %q, %v", f.Name, &got, err)
			}
		} else if !errors.Is(err, files.ErrChanged) || !strings.Contains(err.Error(), f.At.String()) || got.Len() > 0 {
			t.Errorf("%s: read %q, %v", f.Name, &got, err)
		}
	}
}

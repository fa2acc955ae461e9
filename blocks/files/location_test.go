package files_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/infra/testenv/places"
)

func parse(t *testing.T, s string) files.Location {
	t.Helper()
	l, err := files.Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestParse(t *testing.T) {
	for in, want := range map[string]string{
		"/a/./b/": "/a/b", "file:///a": "/a", "/a/x://y": "/a/x:/y",
		"dfs:///a//b/": "dfs:///a/b", "dfs://": "dfs:///", "DFS:///a%20b?#": "dfs:///a%20b?#",
		"s3://b": "s3://b/", "s3://b/k/": "s3://b/k", "s3://b/a//../k": "s3://b/a//../k",
	} {
		if got := parse(t, in).String(); got != want {
			t.Errorf("%s: got %s, want %s", in, got, want)
		}
	}
	for _, in := range []string{"", "dfs://books", "s3:///k", "gs://b/k", "a\x00"} {
		if _, err := files.Parse(in); !files.IsRefusal(err) {
			t.Errorf("%q: got %v", in, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("s3://b/[a/*", "s3://b/a")
	f.Add("dfs:///{a/b,c}/**", "dfs:///a")
	f.Fuzz(func(t *testing.T, a, b string) {
		l, err := files.Parse(a)
		if err != nil {
			return
		}
		if again := parse(t, l.String()); again != l {
			t.Fatalf("%q: %v became %v", a, l, again)
		}
		if out, err := files.Parse(b); err == nil && l.Kind != files.Local && !files.Overlap(l, out) && l.Holds(out) {
			t.Fatalf("%v holds %v without overlap", l, out)
		}
	})
}

func TestOverlap(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/in", 0o755), os.Symlink("in", dir+"/link")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		in, out string
		want    bool
	}{
		{"in", "in", true}, {"in", "in/out", true}, {"in/a", "in", true}, {"in", "in2", false},
		{"in", "link/new/out", true}, {"link/*.txt", "in", true},
		{"*.txt", "out", false}, {"*", "out", true}, {"**/*.txt", "a/out", true}, {"*/a.txt", "out", true},
		{"*/a.txt", "x/out", false}, {"{a/b,c}/*", "a", true}, {"log*/x", "out", false},
	} {
		if got := files.Overlap(parse(t, dir+"/"+c.in), parse(t, dir+"/"+c.out)); got != c.want {
			t.Errorf("%s and %s: got %v", c.in, c.out, got)
		}
	}
	if files.Overlap(parse(t, "s3://a/x"), parse(t, "s3://b/x")) || files.Overlap(parse(t, "dfs:///x"), parse(t, "/x")) {
		t.Error("different places overlap")
	}
}

func selected(t *testing.T, p *places.Place, name string) (names string, skipped int64, err error) {
	s, err := p.View().Select(t.Context(), p.Root.Join(name), files.Visitor{File: func(f files.File) error {
		names += "|" + f.Name
		return nil
	}})
	return strings.TrimPrefix(names, "|"), s.Skipped, err
}

func TestSelect(t *testing.T) {
	odd := []string{"$(id)", "-rf", "a b", "a%20b", "a+b", "p.*>", "q?", "qq", "x,y", "é"}
	places.Each(t, func(t *testing.T, p *places.Place) {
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
			if _, _, err := selected(t, p, "in"); !files.IsRefusal(err) || !strings.Contains(err.Error(), "no such bucket") {
				t.Errorf("a missing bucket: %v", err)
			}
		}
	})
}

func TestLinksAndPipes(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"in/a": "", "other/b": ""})
	p.Must(errors.Join(os.Symlink("../other", p.URL("in/dir")), os.Symlink("a", p.URL("in/file")),
		os.Symlink(".", p.URL("in/loop")), syscall.Mkfifo(p.URL("in/pipe"), 0o600)))
	if got, skipped, err := selected(t, p, "in"); got != "a|dir/b|file" || skipped != 2 || err != nil {
		t.Errorf("got %q, %d skipped, %v", got, skipped, err)
	}
	p.Must(os.Symlink("gone", p.URL("in/broken")))
	for in, name := range map[string]string{"in": "in/broken", "in/pipe": "in/pipe"} {
		if _, _, err := selected(t, p, in); !files.IsRefusal(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", in, err)
		}
	}
}

func TestAChangedFileIsNeverRead(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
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
	})
}

func TestAFileThatChangesWhileOpen(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"a": "0123"})
	f, _, err := p.View().Stat(t.Context(), p.Root.Join("a"))
	p.Must(err)
	r, err := p.Open(t.Context(), f, 0, 4)
	p.Must(err)
	_, err = r.Read(make([]byte, 2))
	p.Must(err)
	p.Write(map[string]string{"a": "abcde"})
	if rest, err := io.ReadAll(r); len(rest) > 0 || !errors.Is(err, files.ErrChanged) {
		t.Errorf("read %q, %v", rest, err)
	}
	p.Must(r.Close())
}

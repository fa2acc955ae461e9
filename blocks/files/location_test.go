package files_test

import (
	"errors"
	"os"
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

func TestParseFollowsTheSystem(t *testing.T) {
	p := places.New(t, files.Local, 1)
	p.Write(map[string]string{"real/sub/a": ""})
	p.Must(os.Symlink("real/sub", p.URL("link")))
	t.Setenv("HOME", p.URL("real"))
	t.Chdir(p.URL("link"))
	for in, want := range map[string]string{"a": "link/a", "../x": "real/x", "none/../a": "link/a", "~/x": "real/x", "file://" + p.URL("link/../x"): "real/x"} {
		if got := parse(t, in); got != p.Root.Join(want) {
			t.Errorf("%s is %v, want %s", in, got, want)
		}
	}
}

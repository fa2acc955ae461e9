package source

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/drover"
)

func TestEveryFileOfTheProgramCounts(t *testing.T) {
	// With the files that this platform ignores, these are every platform's.
	const files = `{{if .Module}}{{if .Module.Main}}{{$dir := .Dir}}
		{{range .GoFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}{{range .IgnoredGoFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}
		{{range .SFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}{{range .IgnoredOtherFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}
		{{if ne .Name "drover"}}{{range .EmbedFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}{{end}}{{end}}{{end}}`
	list := exec.Command("go", "list", "-deps", "-f", files, "../../cmd/drover")
	list.Stderr = os.Stderr
	out, err := list.Output()
	root, _ := filepath.Abs("../..")
	if err != nil || !strings.Contains(string(out), "/coordinator/house.go") {
		t.Fatalf("%v: %s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		name := strings.TrimPrefix(strings.TrimSpace(line), root+"/")
		if name == "" || strings.HasSuffix(name, "_test.go") {
			continue
		}
		if _, err := fs.Stat(drover.Source, name); err != nil || !counts(name) {
			t.Errorf("%s is no part of the build's name; add a pattern for it to Source in sdk.go", name)
		}
	}
}

func TestWhatMakesAnotherBuild(t *testing.T) {
	text := func(s string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(s)} }
	base := fstest.MapFS{"go.mod": text("module m\nrequire (\na.io/a v1.0.0\nb.io/linux v1.0.0\n)\n"), "x/x.go": text("ab"), "x/y.go": text("c")}
	a := func(version string, replace *debug.Module) []*debug.Module {
		return []*debug.Module{{Path: "a.io/a", Version: version, Replace: replace}}
	}
	usual := a("v1.0.0", nil)
	want, _ := digest(base, usual)
	for name, c := range map[string]struct {
		files  fstest.MapFS
		linked []*debug.Module
		same   bool
	}{
		"another platform's libraries": {nil, append(a("v1.0.0", nil), &debug.Module{Path: "b.io/linux", Version: "v1.0.0"}), true},
		"tests":                        {fstest.MapFS{"x/x_test.go": text("t"), "x/testdata/z.go": text("z")}, usual, true},
		"a changed file":               {fstest.MapFS{"x/x.go": text("aB")}, usual, false},
		"a byte moved between files":   {fstest.MapFS{"x/x.go": text("a"), "x/y.go": text("bc")}, usual, false},
		"a new file":                   {fstest.MapFS{"x/z_arm64.go": text("")}, usual, false},
		"an upgrade":                   {fstest.MapFS{"go.mod": text("module m\nrequire a.io/a v1.0.1\n")}, a("v1.0.1", nil), false},
		"a version from go.work":       {nil, a("v1.0.1", nil), false},
		"a fork":                       {nil, a("v1.0.0", &debug.Module{Path: "c.io/a", Version: "v1.0.0"}), false},
		"a library in a folder":        {nil, a("v1.0.0", &debug.Module{Path: "../a", Version: "(devel)"}), false},
	} {
		files := maps.Clone(base)
		maps.Copy(files, c.files)
		if got, err := digest(files, c.linked); err != nil || (got == want) != c.same {
			t.Errorf("%s: %x beside %x: %v", name, got, want, err)
		}
	}
}

func BenchmarkDigest(b *testing.B) {
	for b.Loop() {
		if _, err := digest(drover.Source, nil); err != nil {
			b.Fatal(err)
		}
	}
}

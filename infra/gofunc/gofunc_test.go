package gofunc_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/functions/mr"
	"example.com/drover/infra/gofunc"
)

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestNewFunctionTestsAndBuildsOffline(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	dir, cache := filepath.Join(t.TempDir(), "My 2nd-job"), filepath.Join(t.TempDir(), "a cache")
	if renewed, err := gofunc.Create(dir); err != nil || renewed {
		t.Fatal(renewed, err)
	}
	test := exec.Command("go", "test", "-vet=off", "./...")
	test.Dir = dir
	if out, err := test.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), "ok") {
		t.Fatalf("go test: %v\n%s", err, out)
	}
	build := func() string {
		t.Helper()
		p, err := gofunc.Build(t.Context(), dir, cache)
		if err != nil {
			t.Fatal(err)
		}
		code, err := p.Code(t.Context(), mr.Setup{})
		if err != nil {
			t.Fatal(err)
		}
		if code.Function.Name != "My 2nd-job" || code.Function.Options[0].Name != "min-count" ||
			len(code.Plan.Stages) != 2 || code.Plan.Stages[0].Read == nil {
			t.Fatalf("described as %+v", code)
		}
		return code.Executables[gofunc.Platform]
	}
	first := build()
	if again := build(); again != first {
		t.Errorf("an unchanged function moved from %s to %s", first, again)
	}
	write(t, dir, "more.go", "package my2ndjob\n\nfunc init() { println(\"changed\") }\n")
	if renewed, err := gofunc.Create(dir); err != nil || !renewed {
		t.Fatal(renewed, err)
	}
	if changed := build(); changed == first {
		t.Error("a changed function kept its executable")
	}
	if _, err := os.Stat(first); err != nil {
		t.Errorf("the executable of an earlier job is gone: %v", err)
	}
}

func TestCreateLeavesOtherFilesAlone(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "function.go", "mine")
	if _, err := gofunc.Create(dir); !errors.Is(err, gofunc.ErrOccupied) {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "function.go")); string(text) != "mine" {
		t.Errorf("the file now holds %q", text)
	}
}

// These folders have no go.mod, which Build must supply.
func TestMistakesAreExplained(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	const start = "package f\nimport \"example.com/drover/functions/mr\"\n"
	cache := t.TempDir()
	for source, want := range map[string]string{
		"":                                      "no Go files",
		"package main\nfunc main() {}":          "is package main",
		"package f":                             "must declare: var Function",
		"package f\nvar Function = missing":     "f.go:2:16: undefined: missing",
		start + "var Function = &mr.Function{}": "has no Plan",
		start + "var Function *mr.Function\nfunc init() { panic(\"too early\") }": "panic: too early",
	} {
		dir := t.TempDir()
		if source != "" {
			write(t, dir, "f.go", source)
		}
		if _, err := gofunc.Build(t.Context(), dir, cache); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}

func TestBuildsInDroversOwnModule(t *testing.T) {
	p, err := gofunc.Build(t.Context(), "../../examples/secondarysort", t.TempDir())
	if err != nil || p.Function.Name != "secondarysort" {
		t.Fatal(p, err)
	}
	if _, err := p.Code(t.Context(), mr.Setup{}, "../x-y"); err == nil {
		t.Error("a path was taken for a platform")
	}
}

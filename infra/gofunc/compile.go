package gofunc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// mainFolder is where, in the user's package, the go command is told that the
// generated main lies.
const mainFolder = "drover-main"

const mainSource = `package main

import (
	"` + Module + `/runtime/child/guest"

	function %q
)

func main() { guest.Main(function.Function) }
`

// compile runs the go command, and returns the executable's path.
func (p *Program) compile(ctx context.Context, platform string) (string, error) {
	goos, goarch, _ := strings.Cut(platform, "-")
	if !validPlatform(goos, goarch) {
		return "", fmt.Errorf("cannot build %s for the platform %q", p.name, platform)
	}
	flags, err := p.prepare()
	if err != nil {
		return "", fmt.Errorf("building %s: %w", p.name, err)
	}
	out := filepath.Join(p.work, platform)
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", out}, flags...)
	cmd := exec.CommandContext(ctx, "go", append(args, "./"+mainFolder)...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+goos, "GOARCH="+goarch)
	output, err := cmd.CombinedOutput()
	switch text := strings.TrimSpace(string(output)); {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("building %s needs Go %s or later, and there is no go command on PATH", p.name, GoVersion)
	case strings.Contains(text, "is a program, not an importable package"):
		return "", fmt.Errorf("%s is package main; give it any other name, since Drover supplies main", p.name)
	case strings.Contains(text, "function.Function"):
		return "", fmt.Errorf("%s must declare: var Function = &mr.Function{...}", p.name)
	case text == "":
		return "", fmt.Errorf("building %s: %w", p.name, err)
	default:
		return "", fmt.Errorf("%s does not build:\n%s", p.name, text)
	}
}

// validPlatform keeps a name that came from a server from being read as a path.
func validPlatform(goos, goarch string) bool {
	return goos != "" && goarch != "" && !strings.ContainsAny(goos+goarch, `./\`)
}

// prepare writes the generated main, and a go.mod that stands in for the user's
// and has this release's SDK. It returns the flags that put them in place.
func (p *Program) prepare() (flags []string, err error) {
	root, mod, err := findModule(p.dir)
	if err != nil {
		return nil, err
	}
	within, err := filepath.Rel(root, p.dir)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"main.go": fmt.Appendf(nil, mainSource, path.Join(mod.Module.Mod.Path, within))}
	overlay := map[string]string{filepath.Join(p.dir, mainFolder, "main.go"): filepath.Join(p.work, "main.go")}
	flags = []string{"-overlay", filepath.Join(p.work, "overlay.json")}

	if mod.Module.Mod.Path != Module { // in Drover's own tree, the SDK is at hand
		sdk, err := cachedSDK(p.cache)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(mod.AddRequire(Module, "v0.0.0"), mod.AddReplace(Module, "", sdk, "")); err != nil {
			return nil, err
		}
		mod.Cleanup()
		files["function.mod"] = modfile.Format(mod.Syntax)
		files["function.sum"], _ = os.ReadFile(filepath.Join(root, "go.sum")) // there need be none
		flags = append(flags, "-mod=mod", "-modfile", filepath.Join(p.work, "function.mod"))
		if own := filepath.Join(root, "go.mod"); !exists(own) {
			files["root.mod"], overlay[own] = files["function.mod"], filepath.Join(p.work, "root.mod")
		}
	}
	if files["overlay.json"], err = json.Marshal(map[string]any{"Replace": overlay}); err != nil {
		return nil, err
	}
	return flags, writeFiles(p.work, files)
}

// findModule returns the module that holds dir, making one up if there is none.
func findModule(dir string) (root string, mod *modfile.File, err error) {
	for root = dir; !exists(filepath.Join(root, "go.mod")); root = filepath.Dir(root) {
		if root == filepath.Dir(root) {
			mod, err = modfile.Parse("go.mod", []byte("module function\ngo "+GoVersion+"\n"), nil)
			return dir, mod, err
		}
	}
	name := filepath.Join(root, "go.mod")
	data, err := os.ReadFile(name)
	if err != nil {
		return "", nil, err
	}
	if mod, err = modfile.Parse(name, data, nil); err == nil && mod.Module == nil {
		err = fmt.Errorf("%s names no module", name)
	}
	return root, mod, err
}

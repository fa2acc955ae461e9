// Package layers enforces the layout, and who may import what. It reads the source
// of every platform.
package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "example.com/drover"

// A package imports only its own layer and earlier ones. "." is the root
// package, which embeds the SDK's source.
var layers = []string{".", "functions", "blocks", "runtime", "coordinator", "infra", "cmd", "e2e"}

// embedded is the source that the binary carries to build users' functions.
var embedded = []string{"functions/mr", "functions/internal/quoting", "functions/internal/simd", "runtime/executor", "runtime/child/guest", "runtime/child/internal/wire"}

func under(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(f string) bool { return pkg == f || strings.HasPrefix(pkg, f+"/") })
}

func layer(pkg string) int { return slices.Index(layers, top(pkg)) }

// violation says which rule a file breaks by an import, or returns "".
func violation(file, imported string) string {
	pkg, test := path.Dir(file), strings.HasSuffix(file, "_test.go")
	own := under(imported, module)
	target := path.Clean("./" + strings.TrimPrefix(imported, module))
	standard := !strings.Contains(top(imported), ".")
	switch {
	case imported == "C":
		return "the binary has no cgo"
	case test && under(target, "infra", "runtime/executor") && own, under(pkg, "e2e"), under(pkg, "examples") && test:
		return "" // tests run on real adapters
	case under(imported, "github.com/nats-io", "github.com/minio/minio-go", "github.com/aws") && !under(pkg, "infra"):
		return "only infra imports NATS or an S3 client"
	case under(imported, "github.com/spf13/cobra") && !under(pkg, "cmd/drover/internal"):
		return "the command line is in cmd/drover/internal"
	case under(imported, "github.com/bmatcuk/doublestar") && pkg != "blocks/files":
		return "only blocks/files matches patterns"
	case test && !own:
		return ""
	case under(pkg, embedded...) && !test && !standard && (!own || !under(target, embedded...)):
		return "the SDK and the executor need only each other and the standard library"
	case under(pkg, "coordinator/api", "coordinator/client") && !test && own && under(target, "coordinator/server"):
		return "the API's types and client are free of the server"
	case !own, under(pkg, "functions/mr/mrtest") && under(target, "runtime/executor"):
		return ""
	case under(pkg, "examples"):
		if !under(target, "functions") {
			return "an example uses only the SDK"
		}
	case !test && under(pkg, "blocks", "runtime", "coordinator", "infra") && under(target, "functions") && !under(target, "functions/mr", "functions/suggest", "functions/table"):
		if pkg != "infra/engine" || target != "functions/builtin" {
			return "built-in functions are known only through the registry, which the engine fills"
		}
	case layer(pkg) < 0:
		return "the package is in no layer"
	case layer(target) > layer(pkg):
		return "a package imports only its own layer and lower ones"
	}
	return ""
}

// sources returns the project's Go files, by their paths within it.
func sources(t *testing.T) map[string]*ast.File {
	const root = "../.."
	all := map[string]*ast.File{}
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == root {
			return err
		}
		if entry.IsDir() && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")) {
			return filepath.SkipDir
		}
		if filepath.Ext(name) == ".go" {
			all[strings.TrimPrefix(name, root+"/")], err = parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("read %d files: %v", len(all), err)
	}
	return all
}

func TestImports(t *testing.T) {
	for file, source := range sources(t) {
		if path.Dir(file) == "runtime" {
			t.Errorf("%s: runtime holds only subpackages", file)
		}
		for _, spec := range source.Imports {
			if rule := violation(file, strings.Trim(spec.Path.Value, `"`)); rule != "" {
				t.Errorf("%s imports %s: %s", file, spec.Path.Value, rule)
			}
		}
	}
}

func TestRulesCatchViolations(t *testing.T) {
	for _, c := range [][2]string{
		{"blocks/a.go", module + "/runtime/task"},
		{"blocks/a.go", module + "/infra/testenv"},
		{"blocks/a_test.go", module + "/coordinator"},
		{"coordinator/a.go", "github.com/nats-io/nats.go"},
		{"coordinator/client/a.go", module + "/coordinator/server"},
		{"coordinator/spec/a.go", module + "/functions/builtin"},
		{"runtime/worker/a.go", module + "/functions/hadoop"},
		{"infra/engine/a.go", module + "/functions/hadoop"},
		{"examples/x/a.go", module + "/blocks"},
		{"functions/internal/grep/a.go", module + "/runtime/executor"},
		{"functions/mr/a.go", "github.com/zeebo/xxh3"},
		{"infra/a.go", "C"},
		{"infra/cli/a.go", "github.com/spf13/cobra"},
		{"blocks/dfs/a.go", "github.com/bmatcuk/doublestar/v4"},
		{"runtime/executor/a.go", module + "/runtime/task"},
		{"util/a.go", module + "/blocks"},
	} {
		if violation(c[0], c[1]) == "" {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}

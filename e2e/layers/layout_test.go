package layers

import (
	"go/ast"
	"path"
	"slices"
	"strings"
	"testing"
)

// public are the packages that stay importable whoever uses them: those that are
// promised, that users' generated programs import, and the parts of the query engine.
var public = []string{
	"functions/mr", "functions/mr/mrtest", "coordinator/api", "coordinator/client", "coordinator/transfer",
	"runtime/child/guest", "functions/sql", "functions/table", "functions/table/column", "functions/table/format",
}

func top(pkg string) string {
	folder, _, _ := strings.Cut(pkg, "/")
	return folder
}

func TestWhatOneFolderUsesIsInternal(t *testing.T) {
	all, shared := sources(t), map[string]bool{}
	for file, source := range all {
		for _, spec := range source.Imports {
			if pkg, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/"); own && top(pkg) != top(file) {
				shared[pkg] = true
			}
		}
	}
	for file, source := range all {
		switch pkg := path.Dir(file); {
		case shared[pkg], slices.Contains(public, pkg), slices.Contains(strings.Split(pkg, "/"), "internal"):
		case strings.HasSuffix(file, "_test.go"), source.Name.Name == "main", pkg == ".", under(pkg, "examples"):
		default:
			shared[pkg] = true // to say so once
			t.Errorf("no other folder uses %s: move it under %s/internal", pkg, top(pkg))
		}
	}
}

// ownWalks are the files that walk or glob without blocks/files, and what they look at instead of data.
var ownWalks = map[string]string{
	"cmd/drover/internal/hadoopcmd/put.go": "the links and inodes that a move deletes",
	"functions/internal/pipe/script.go":    "a task's folder",
	"functions/mr/proc/os_linux.go":        "/proc",
	"infra/engine/account.go":              "the data folder",
	"infra/gofunc/create.go":               "Go source",
	"infra/gofunc/gofunc.go":               "Go source",
	"infra/gofunc/sdk.go":                  "Go source",
	"infra/source/source.go":               "Go source",
	"infra/testenv/postgres.go":            "installed programs",
	"runtime/worker/scratch.go":            "a worker's scratch space",
}

func TestOneLayerWalksUsersFiles(t *testing.T) {
	walks := []string{"filepath.Walk", "filepath.WalkDir", "filepath.Glob", "filepath.Match", "fs.WalkDir", "fs.Glob", "path.Match"}
	for file, source := range sources(t) {
		tests := slices.ContainsFunc(source.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"testing"` })
		if tests || ownWalks[file] != "" || strings.HasSuffix(file, "_test.go") || under(file, "blocks/files", "e2e") {
			continue
		}
		for node := range ast.Preorder(source) {
			if s, ok := node.(*ast.SelectorExpr); ok {
				if pkg, ok := s.X.(*ast.Ident); ok && slices.Contains(walks, pkg.Name+"."+s.Sel.Name) {
					t.Errorf("%s calls %s.%s: list files with blocks/files", file, pkg.Name, s.Sel.Name)
				}
			}
		}
	}
}

package gofunc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// sourceFiles has go list print, for each package outside the standard library, a
// line with its import path, its folder and the files that any platform builds.
const sourceFiles = `{{if not .Standard}}{{.ImportPath}}	{{.Dir}}` +
	`{{range .GoFiles}}	{{.}}{{end}}{{range .IgnoredGoFiles}}	{{.}}{{end}}{{range .SFiles}}	{{.}}{{end}}{{range .EmbedFiles}}	{{.}}{{end}}{{end}}`

// source returns a hash of the package and all that it imports, but for Go's
// library and the SDK. Unlike an executable, it is the same in any folder and release.
func (p *Program) source(ctx context.Context) (string, error) {
	unlock, err := p.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	flags, err := p.prepare()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", append(append([]string{"list", "-deps", "-f", sourceFiles}, flags...), ".")...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS=linux", "GOARCH=amd64")
	listed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("listing the source of %s: %w", p.name, err)
	}
	var sums []byte
	for line := range strings.Lines(string(listed)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) < 2 || fields[1] != p.dir && strings.HasPrefix(fields[0], Module+"/") {
			continue
		}
		for _, name := range fields[2:] {
			data, err := os.ReadFile(filepath.Join(fields[1], name))
			if err != nil {
				return "", err
			}
			sums = fmt.Appendf(sums, "%q %s\n", name, digest(data))
		}
	}
	return digest(sums), nil
}

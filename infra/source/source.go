// Package source names the source that the running program was built from. It
// reads the source itself, since a version or a VCS stamp may be missing, and
// says nothing of uncommitted changes.
package source

import (
	"crypto/rand"
	"fmt"
	"go/version"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/mod/modfile"

	"example.com/drover"
)

// Build returns a name, such as 3f9a1c0e7b2d4a65-go1.26, that is equal for
// programs of the same source, libraries and major release of Go, whatever their
// platform and however they were built.
var Build = sync.OnceValue(func() string {
	var linked []*debug.Module
	if info, ok := debug.ReadBuildInfo(); ok {
		linked = info.Deps
	}
	sum, err := digest(drover.Source, linked)
	if err != nil { // a program that cannot read itself is like no other
		return strings.ToLower(rand.Text()[:16])
	}
	release, _, _ := strings.Cut(runtime.Version(), " ") // experiments follow
	return fmt.Sprintf("%016x-%s", sum, version.Lang(release))
})

func digest(files fs.FS, linked []*debug.Module) (uint64, error) {
	hash, buffer := xxh3.New(), make([]byte, 32<<10)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !counts(name) {
			return err
		}
		f, err := files.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		size, err := io.CopyBuffer(hash, f, buffer)
		_, _ = fmt.Fprintln(hash, name, size)
		return err
	})
	if err == nil {
		err = writeDepartures(hash, files, linked)
	}
	return hash.Sum64(), err
}

// counts leaves out what only tests use, which a build's context need not have.
func counts(name string) bool {
	return !strings.HasSuffix(name, "_test.go") && !slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "testdata" || part == "testenv" || part[0] == '.' || part[0] == '_'
	})
}

// writeDepartures describes the linked libraries that are not those of go.mod,
// as under go.work or -modfile. The whole list differs between platforms.
func writeDepartures(w io.Writer, files fs.FS, linked []*debug.Module) error {
	data, err := fs.ReadFile(files, "go.mod")
	if err != nil {
		return err
	}
	mod, err := modfile.Parse("go.mod", data, nil)
	if err != nil {
		return err
	}
	stated := map[string]string{}
	for _, r := range mod.Require {
		stated[r.Mod.Path] = r.Mod.String()
	}
	for _, r := range mod.Replace {
		stated[r.Old.Path] = r.New.String()
	}
	for _, m := range linked {
		want, ours := stated[m.Path]
		if m.Replace != nil {
			m = m.Replace
		}
		switch got := m.Path + "@" + m.Version; {
		case !ours || got == want:
		case m.Version == "" || m.Version == "(devel)": // a folder, which may hold anything
			return writeProgram(w)
		default:
			_, _ = fmt.Fprintln(w, got)
		}
	}
	return nil
}

// writeProgram writes the running program's first pages, which hold the Go
// linker's hash of all the rest.
func writeProgram(w io.Writer) error {
	name := "/proc/self/exe" // still this program when an upgrade has replaced its file
	if runtime.GOOS != "linux" {
		name, _ = os.Executable()
	}
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	_, err = io.CopyN(w, f, 64<<10)
	return err
}

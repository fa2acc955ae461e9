// Package ship pins the files and code that a job ships, and brings them to its tasks.
package ship

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

const (
	maxShippedFiles = 100_000  // of --file; an archive counts as one
	inlineBytes     = 32 << 10 // of a shipment
)

// A Cargo names what to ship to each task.
type Cargo struct {
	Job       string
	Files     []string // LOCATION or LOCATION#NAME; for Stage.Code, LOCATION#GOOS-GOARCH
	Archives  []string // LOCATION or LOCATION#DIR
	Originals files.Originals

	// Results has the locations that earlier steps write, and says of each name in
	// such a folder whether it is part of the result.
	Results map[string]func(name string) bool
}

// A shipment is the content of Stage.Files or Stage.Code.
type shipment struct {
	Identity string   `cbor:"1,keyasint"`
	Parcels  []parcel `cbor:"2,keyasint"`
}

// A parcel is one file, folder or archive.
type parcel struct {
	Name    string       `cbor:"1,keyasint"` // in a task's folder
	Folder  bool         `cbor:"2,keyasint,omitempty"`
	Archive bool         `cbor:"3,keyasint,omitempty"`
	Files   []files.File `cbor:"4,keyasint,omitempty"`

	at    files.Location
	takes func(name string) bool // nil for every file of a folder
}

// Check is the quick test at submission, when results are yet to be written.
func Check(ctx context.Context, a *files.Access, c Cargo) error {
	parcels, err := c.parcels(ctx, a.View(), true)
	for _, p := range parcels {
		if err == nil && p.Archive && len(p.Files) > 0 {
			err = checkArchive(ctx, a, p.Files[0])
		}
	}
	return err
}

// parcels finds what a cargo names, without listing folders.
func (c Cargo) parcels(ctx context.Context, view *files.View, early bool) (parcels []parcel, err error) {
	for i, arg := range append(c.Files[:len(c.Files):len(c.Files)], c.Archives...) {
		p, err := c.result(arg)
		if p.takes == nil {
			p, err = c.findParcel(ctx, view, arg)
		} else if err == nil && !early {
			err = p.findResult(ctx, view)
		}
		if err != nil {
			return nil, err
		}
		if p.Archive = i >= len(c.Files); p.Archive && p.Folder {
			return nil, files.Refusef("%s", notAnArchive(p.at))
		}
		if !filepath.IsLocal(p.Name) || filepath.Clean(p.Name) == "." {
			return nil, files.Refusef("%s: %q is not a name within a task's folder", arg, p.Name)
		}
		p.Name = filepath.Clean(p.Name)
		for _, other := range parcels {
			if strings.HasPrefix(p.Name+"/", other.Name+"/") || strings.HasPrefix(other.Name, p.Name+"/") {
				return nil, files.Refusef("%v and %v would both be shipped as %s: give one another name with #NAME", other.at, p.at, min(p.Name, other.Name))
			}
		}
		parcels = append(parcels, p)
	}
	return parcels, nil
}

// result returns the parcel of an argument that an earlier step writes, or else none.
func (c Cargo) result(arg string) (p parcel, err error) {
	if i := strings.LastIndexByte(arg, '#'); i >= 0 {
		arg, p.Name = arg[:i], arg[i+1:]
	}
	if p.takes = c.Results[arg]; p.takes != nil {
		if p.at, err = c.Originals.Parse(arg); p.Name == "" {
			_, p.Name = p.at.Split()
		}
	}
	return p, err
}

func (p *parcel) findResult(ctx context.Context, view *files.View) error {
	file, kind, err := view.Stat(ctx, p.at)
	if err == nil && kind == files.Missing {
		return files.Refusef("the earlier step has not written %v", p.at)
	}
	if p.Folder = kind == files.Folder; !p.Folder {
		p.Files = []files.File{file}
	}
	return err
}

// findParcel takes a "#" as part of a name that exists.
func (c Cargo) findParcel(ctx context.Context, view *files.View, arg string) (p parcel, err error) {
	for {
		if p.at, err = c.Originals.Parse(arg); err != nil {
			return p, err
		}
		file, kind, err := view.Stat(ctx, p.at)
		i := strings.LastIndexByte(arg, '#')
		last := i <= 0 || p.Name != ""
		if err != nil && (last || !files.IsHidden(err)) {
			return p, err
		}
		if kind != files.Missing {
			if p.Name == "" {
				_, p.Name = p.at.Split()
			}
			if p.Folder = kind == files.Folder; !p.Folder {
				p.Files = []files.File{file}
			}
			return p, nil
		}
		if last {
			return p, files.Refusef("%v does not exist", p.at)
		}
		arg, p.Name = arg[:i], arg[i+1:]
	}
}

// Pin pins a cargo. It returns a blob for Stage.Files or Stage.Code, zero if
// there is nothing to ship, and the identity of the content.
func Pin(ctx context.Context, a *files.Access, c Cargo) (b task.Blob, identity string, err error) {
	parcels, err := c.parcels(ctx, a.View(), false)
	if err != nil || len(parcels) == 0 {
		return b, "", err
	}
	var locations []files.Location
	for _, p := range parcels {
		locations = append(locations, p.at)
	}
	view, err := a.Pin(ctx, c.Job, locations)
	if err == nil {
		parcels, err = c.parcels(ctx, view, false)
	}
	count, hash := 0, xxh3.New()
	for i := 0; err == nil && i < len(parcels); i++ {
		p := &parcels[i]
		if p.Folder {
			wants := func(name string, _ bool) bool { return p.takes == nil || p.takes(name) }
			err = view.Walk(ctx, p.at, files.Visitor{Wants: wants, File: func(f files.File) error {
				if count++; count > maxShippedFiles {
					return files.Refusef("%v: more than %d files to ship: use --archive", p.at, maxShippedFiles)
				}
				p.Files = append(p.Files, f)
				return nil
			}})
		}
		if err == nil {
			err = p.identify(ctx, a, hash)
		}
	}
	if err != nil {
		return b, "", err
	}
	identity = fmt.Sprintf("%x", hash.Sum128().Bytes())
	b, err = blob.Put(ctx, a, blob.WorkPrefix(c.Job), versioned.Encode(shipment{identity, parcels}), inlineBytes)
	return b, identity, err
}

func (p *parcel) identify(ctx context.Context, a *files.Access, hash *xxh3.Hasher) error {
	_, _ = fmt.Fprintf(hash, "%q %t %t %d\n", p.Name, p.Folder, p.Archive, len(p.Files))
	for _, f := range p.Files {
		if p.Folder {
			_, _ = fmt.Fprintf(hash, "%q ", f.Name)
		}
		content, err := Identify(ctx, &a.System, f)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(hash, "%d %q\n", f.Size, content)
	}
	return nil
}

// Identify returns a name for a file's content, which is the same here and on dfs://.
func Identify(ctx context.Context, a *files.System, f files.File) (string, error) {
	switch f.At.Kind {
	case files.S3: // a version means something only with its key
		return f.Identity() + " " + f.At.String(), nil
	case files.Local:
		sum := xxh3.New()
		err := a.Copy(ctx, sum, f)
		return blocks.Sum(sum.Sum128().Bytes()).String(), err
	}
	return f.Identity(), nil
}

// Package files names, lists, reads and copies files in the three places where users
// keep them: local folders, dfs:// and s3://.
package files

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/functions/mr"
)

// A Kind is one of the places where files are kept.
type Kind uint8

// The kinds of location.
const (
	Local Kind = iota
	DFS
	S3
	Table // a keyed table, which only jobs read and write
)

// A Location is a file, a folder or a glob.
type Location struct {
	Kind   Kind   `json:"kind,omitempty"`
	Bucket string `json:"bucket,omitempty"`
	Path   string `json:"path"` // begins with a slash, and ends with none unless it is the root

	Origin Origin `json:"origin,omitzero"`
}

// A Refusal is an error that the user must mend before a job can start: a
// missing input, say, or an output that exists.
type Refusal struct {
	Message  string
	Conflict bool // the output exists, or another job is writing it
	hidden   bool // see IsHidden
}

func (r *Refusal) Error() string { return r.Message }

// Refusef returns a Refusal that is no conflict.
func Refusef(format string, args ...any) error {
	return &Refusal{Message: fmt.Sprintf(format, args...)}
}

// IsRefusal reports whether err is or wraps a Refusal.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// Parse reads a location as users write it. Nothing in it is an escape: "%20"
// and "?" are part of the name, except in a table's. A local path is made absolute.
func Parse(s string) (Location, error) {
	if s == "" || strings.ContainsRune(s, 0) {
		return Location{}, Refusef("%q is not a location", s)
	}
	if name, ok := strings.CutPrefix(s, mr.TableScheme); ok {
		return parseTable(name)
	}
	scheme, rest, ok := strings.Cut(s, "://")
	if !ok || strings.ContainsAny(scheme, "/ ") {
		return parseLocal(s)
	}
	host, name, _ := strings.Cut(rest, "/")
	switch scheme = strings.ToLower(scheme); {
	case scheme != "s3" && scheme != "dfs" && scheme != "file" && strings.ContainsAny(rest, "@="), strings.Contains(host, ":") && strings.Contains(host, "@"): // it may hold a password
		return Location{}, Refusef("%s://... is not a local path, dfs:///PATH, s3://BUCKET/PREFIX or table://NAME; import and export take a database as --from or --to", scheme)
	case scheme == "s3" && host == "":
		return Location{}, Refusef("%s names no bucket: write s3://BUCKET/PREFIX", s)
	case scheme == "s3":
		return Location{Kind: S3, Bucket: host, Path: "/" + strings.TrimRight(name, "/")}, nil
	case scheme != "dfs" && scheme != "file":
		return Location{}, Refusef("%s is not a local path, dfs:///PATH, s3://BUCKET/PREFIX or table://NAME", s)
	case host != "":
		return Location{}, Refusef("%s needs three slashes: %s:///%s", s, scheme, rest)
	case scheme == "dfs":
		return Location{Kind: DFS, Path: path.Clean("/" + name)}, nil
	}
	return parseLocal("/" + name)
}

func parseLocal(name string) (Location, error) {
	var base string
	var err error
	if rest, ok := strings.CutPrefix(name, "~/"); ok { // no shell has seen a path in a spec or in quotes
		base, err = os.UserHomeDir()
		name = rest
	} else if !filepath.IsAbs(name) {
		base, err = os.Getwd()
	}
	if err != nil {
		return Location{}, Refusef("%s cannot be found: %v", name, err)
	}
	name = base + "/" + name + "/"
	// After a symbolic link, ".." is not the folder that the name suggests.
	if i := strings.LastIndex(name, "/../"); i >= 0 {
		named := Location{Path: path.Clean(name[:i+3])}
		if real, err := filepath.EvalSymlinks(name[:i+3]); err == nil && real != named.Real().Path {
			name = real + name[i+3:]
		}
	}
	return Location{Path: path.Clean(name)}, nil
}

// String returns the name by which users know the location. For a copy of a client's
// file that is its path on the client, which must never be opened here.
func (l Location) String() string {
	if o := l.Origin; o.Path != "" && len(l.Path) >= o.Cut {
		return path.Join(o.Path, l.Path[o.Cut:])
	}
	switch l.Kind {
	case DFS:
		return "dfs://" + l.Path
	case S3:
		return "s3://" + l.Bucket + l.Path
	case Table:
		return mr.TableScheme + l.Path[1:]
	}
	return l.Path
}

// Join returns the location of a relative name within l.
func (l Location) Join(name string) Location {
	if name != "" {
		l.Path = l.prefix() + name
	}
	return l
}

// Split returns the folder that holds l, and l's name in it.
func (l Location) Split() (Location, string) {
	i := strings.LastIndexByte(l.Path, '/')
	name := l.Path[i+1:]
	l.Path = l.Path[:max(i, 1)]
	return l, name
}

// Key is the object key of an S3 location.
func (l Location) Key() string { return l.Path[1:] }

// prefix is what the paths within l begin with.
func (l Location) prefix() string { return strings.TrimSuffix(l.Path, "/") + "/" }

// Holds reports whether other is l or lies within it, going by their names alone.
func (l Location) Holds(other Location) bool {
	return l.Kind == other.Kind && l.Bucket == other.Bucket && strings.HasPrefix(other.prefix(), l.prefix())
}

// IsInternal reports whether l is in the trash of dfs:// or in Drover's own folder there.
func (l Location) IsInternal() bool {
	return l.Kind == DFS && (tree.Within(l.Path, namespace.Trash) || tree.Within(l.Path, "/"+OwnName))
}

// Real returns l with the symbolic links in its existing part resolved.
func (l Location) Real() Location {
	if l.Kind != Local || l.Path == "/" {
		return l
	}
	if real, err := filepath.EvalSymlinks(l.Path); err == nil {
		return Location{Path: real}
	}
	dir, name := l.Split()
	return dir.Real().Join(name)
}

// Overlap reports whether a job that reads in, which may be a glob, could meet
// files in the folder out, or the other way round. It sees through symbolic links.
func Overlap(in, out Location) bool {
	in, out = in.Real(), out.Real()
	if in.Holds(out) || out.Holds(in) {
		return !in.shelters(out)
	}
	root, pattern := in.glob(0, true)
	if pattern == nil || !root.Holds(out) || root.shelters(out) {
		return false
	}
	_, reaches := pattern.selects(strings.TrimPrefix(out.Path, root.prefix()))
	return reaches
}

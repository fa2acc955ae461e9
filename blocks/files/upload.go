package files

import (
	"path"
	"slices"
	"strings"
)

// The folders of dfs:// through which a client's own files pass when its job runs
// on a server. The first has a folder for each job, and the second for each output.
const (
	UploadsFolder = "/" + OwnName + "/uploads"
	ResultsFolder = "/" + OwnName + "/results"
)

// OwnName is that of folders that only Drover writes to. Jobs never read them
// unless they name them.
const OwnName = ".drover"

// Stdout is the output that prints a job's result.
const Stdout = "-"

// An Origin says that a location is, or lies in, a copy of a client's folder.
type Origin struct {
	Path string `json:"path"` // of that folder
	Cut  int    `json:"cut"`  // the length of its copy's path
}

// CopyOf returns l under the name of a client's folder, unless that is "".
func (l Location) CopyOf(folder string) Location {
	if folder != "" {
		l.Origin = Origin{folder, len(l.Path)}
	}
	return l
}

// An Original is a client's folder, of which a job has a copy.
type Original struct {
	Path    string `json:"path"`
	Skipped int64  `json:"skipped,omitempty"` // files that the job would skip, and that were not sent
}

// Originals are a client's folders, by the paths of their copies on dfs://.
type Originals map[string]Original

// Parse is [Parse], and gives a location in one of the copies its origin.
func (o Originals) Parse(s string) (Location, error) {
	l, err := Parse(s)
	for dir := l.Path; l.Kind == DFS && len(o) > 0 && dir != "/"; dir = path.Dir(dir) {
		if original, ok := o[dir]; ok {
			l.Origin = Origin{original.Path, len(dir)}
			break
		}
	}
	return l.recalled(), err
}

// recalled gives its origin to a copy that release 0.1.0 made, at KEY/N/PATH among the uploads.
func (l Location) recalled() Location {
	if rest, ok := strings.CutPrefix(l.Path, UploadsFolder+"/"); ok && l.Kind == DFS && l.Origin.Path == "" {
		const maxDigits = 9 // today's folders have longer names
		if parts := strings.SplitN(rest, "/", 3); len(parts) == 3 && len(parts[1]) <= maxDigits && strings.Trim(parts[1], "0123456789") == "" {
			l.Origin = Origin{"/", len(l.Path) - len(parts[2])}
		}
	}
	return l
}

// Within returns the child of a dfs:// folder that l is or lies in.
func (l Location) Within(folder string) (path string, ok bool) {
	rest, ok := strings.CutPrefix(l.Path, folder+"/")
	key, _, _ := strings.Cut(rest, "/")
	return folder + "/" + key, ok && l.Kind == DFS
}

// shelters reports whether a folder of Drover's own lies between l and inner.
func (l Location) shelters(inner Location) bool {
	return l.Holds(inner) && slices.Contains(strings.Split(strings.TrimPrefix(inner.prefix(), l.prefix()), "/"), OwnName)
}

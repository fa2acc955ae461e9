package location

import (
	"slices"
	"strings"
)

// The folders of dfs:// through which a client's own files pass when its job
// runs on a server. Each has a folder for each job's files, or for each output.
const (
	// UploadsFolder holds KEY/N/PATH, a copy of the client's absolute PATH.
	UploadsFolder = "/" + OwnName + "/uploads"
	// ResultsFolder holds KEY/PATH, an output that the client will fetch to its
	// absolute PATH, or just KEY, one that it will print.
	ResultsFolder = "/" + OwnName + "/results"
)

// OwnName is that of folders that only Drover writes to. Jobs never read them
// unless they name them.
const OwnName = ".drover"

// Shown returns the name by which users know a location: for an upload, its
// path on the client. It is only for showing, and must never be opened.
func (l Location) Shown() Location {
	if rest, ok := strings.CutPrefix(l.Path, UploadsFolder+"/"); ok && l.Kind == DFS {
		if parts := strings.SplitN(rest, "/", 3); len(parts) == 3 {
			return Location{Path: "/" + parts[2]}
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

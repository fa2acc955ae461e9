package files

import (
	"cmp"
	"path"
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

// Stdout is the output that prints a job's result.
const Stdout = "-"

// Ticket returns the key under which a client awaits an output of a job, if any
// does, and the name by which users know the output.
func Ticket(output string) (key, shown string) {
	at, _ := Parse(output)
	if folder, ok := at.Within(ResultsFolder); ok {
		return path.Base(folder), cmp.Or(strings.TrimPrefix(at.Path, folder), Stdout)
	}
	if key := path.Base(at.Path); at.Kind == Local && strings.HasSuffix(at.Path, path.Join("/", key, OwnName, key)) {
		return key, Stdout
	}
	return "", output
}

// shelters reports whether a folder of Drover's own lies between l and inner.
func (l Location) shelters(inner Location) bool {
	return l.Holds(inner) && slices.Contains(strings.Split(strings.TrimPrefix(inner.prefix(), l.prefix()), "/"), OwnName)
}

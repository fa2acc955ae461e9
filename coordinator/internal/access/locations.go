package access

import (
	"slices"
	"strings"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
	"example.com/drover/coordinator/api"
)

const (
	dfsScheme   = "dfs://"
	tableScheme = "table://"
	globMarks   = `*?[{\`
)

// Prefix returns the one spelling of a prefix: a folder or file of dfs:// or s3://,
// table://NAME, or table:// for every table.
func Prefix(given string) (string, error) {
	refuse := func(why string) (string, error) { return "", api.Errorf(api.Invalid, "", "%q %s", given, why) }
	if strings.ContainsAny(given, globMarks) {
		return refuse("is a pattern: name a folder, which grants all that is in it")
	}
	if name, ok := strings.CutPrefix(given, tableScheme); ok && !strings.Contains(name, "/") {
		return given, nil
	}
	at, err := files.Parse(given)
	switch {
	case err != nil || at.Kind != files.DFS && at.Kind != files.S3:
		return refuse("is not dfs:///FOLDER, s3://BUCKET/PREFIX or table://NAME")
	case at.IsInternal():
		return refuse("is Drover's own; a token reaches its part of the trash without a grant")
	case climbs(at.Path):
		return refuse("has . or .. in it")
	}
	return at.String(), nil
}

// climbs reports whether a path has a part that some S3 servers and proxies resolve.
func climbs(p string) bool {
	parts := strings.FieldsFunc(p, func(r rune) bool { return r == '/' || r == '\\' })
	return slices.Contains(parts, "..") || slices.Contains(parts, ".")
}

// MayRead refuses a location unless the caller may read all that it can name. It may be
// a glob or table://NAME. What a token may write, it may read.
func (c *Caller) MayRead(location string) error {
	return c.may("read", location, c.Kind == Reader && !private(location), c.Read, c.Write)
}

// MayWrite refuses a location unless the caller may write it, and all that is in it.
func (c *Caller) MayWrite(location string) error { return c.may("write", location, false, c.Write) }

func (c *Caller) may(verb, location string, anyway bool, grants ...[]string) error {
	if c.Kind == Admin || anyway || c.Kind == Scoped && c.reaches(location, slices.Concat(grants...)) {
		return nil
	}
	return api.Errorf(api.Forbidden, "", "the token %s may not %s %s", c.Name, verb, location)
}

func private(location string) bool {
	at, _ := files.Parse(location)
	return at.Kind == files.DFS && tree.Within(Untrashed(at.Path), dfs.System)
}

func (c *Caller) reaches(location string, prefixes []string) bool {
	if strings.HasPrefix(location, tableScheme) {
		return slices.Contains(prefixes, location) || slices.Contains(prefixes, tableScheme)
	}
	at, err := files.Parse(location)
	switch {
	case err != nil || at.Kind == files.Local || climbs(at.Path):
		return false
	case at.Kind == files.DFS:
		return c.covers(prefixes, at.Path)
	}
	return under(prefixes, at.String())
}

// under reports whether a location is one of some prefixes, or lies in one. They hold
// no marks of a glob, so that is then true of whatever it matches.
func under(prefixes []string, location string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return location == prefix || strings.HasPrefix(location, strings.TrimSuffix(prefix, "/")+"/")
	})
}

// covers is reaches for a clean path of dfs://. No prefix covers Drover's own folder.
func (c *Caller) covers(prefixes []string, p string) bool {
	was := Untrashed(p)
	if tree.Within(was, dfs.System) {
		own := "/" + TransferPrefix(c.Name)
		return strings.HasPrefix(was, files.UploadsFolder+own) || strings.HasPrefix(was, files.ResultsFolder+own)
	}
	return (was == p || was != "/") && under(prefixes, dfsScheme+was)
}

// Untrashed returns the path that a clean path in the trash had, and any other as it is.
// The trash and its bins stand for the root.
func Untrashed(p string) string {
	if !tree.Within(p, namespace.Trash) {
		return p
	}
	_, p, _ = strings.Cut(strings.TrimPrefix(p[len(namespace.Trash):], "/"), "/") // after the bin
	return "/" + p
}

// Ways returns the prefixes of a scoped token that lie under a clean path of dfs://, as paths
// in the same tree or bin. It may see the folders on the way to those, and nothing else in them.
func (c *Caller) Ways(p string) (ways []string) {
	was := Untrashed(p)
	for _, prefix := range slices.Concat(c.Read, c.Write) {
		if to, ok := strings.CutPrefix(prefix, dfsScheme); ok && tree.Within(to, was) {
			ways = append(ways, tree.Clean(p+"/"+to[len(was):]))
		}
	}
	return ways
}

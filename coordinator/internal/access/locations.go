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
	case at.Kind == files.S3 && climbs(at.Path):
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
func (c *Caller) MayRead(location string) error { return c.may("read", location, c.Read, c.Write) }

// MayWrite refuses a location unless the caller may write it, and all that is in it.
func (c *Caller) MayWrite(location string) error { return c.may("write", location, c.Write) }

func (c *Caller) may(verb, location string, grants ...[]string) error {
	if c.Kind == Admin {
		return nil
	}
	prefixes, allowed := slices.Concat(grants...), false
	at, err := files.Parse(location)
	switch {
	case c.Kind == Reader:
		allowed = verb == "read" && (at.Kind != files.DFS || c.Reads(at.Path))
	case strings.HasPrefix(location, tableScheme):
		allowed = at.Kind == files.Table && slices.Contains(prefixes, tableScheme+at.Table()) || slices.Contains(prefixes, tableScheme)
	case err != nil:
		return api.Errorf(api.Invalid, "", "%v", err)
	case at.Kind == files.DFS: // to write the root itself is to write Drover's own folder
		allowed = c.covers(prefixes, at.Path) && (verb == "read" || at.Path != "/")
	case at.Kind == files.S3:
		allowed = !climbs(at.Path) && under(prefixes, at.String())
	}
	if allowed {
		return nil
	}
	return api.Errorf(api.Forbidden, "", "the token %s may not %s %s", c.Name, verb, location)
}

// Reads reports whether the caller may read a clean path of dfs://. Unless that
// is the root, or stands for it, it may then read all that is under it.
func (c *Caller) Reads(p string) bool {
	switch c.Kind {
	case Admin:
		return true
	case Reader:
		return !tree.Within(Untrashed(p), dfs.System)
	}
	return c.covers(c.Read, p) || c.covers(c.Write, p)
}

// under reports whether a location is one of some prefixes, or lies in one. They hold
// no marks of a glob, so that is then true of whatever it matches.
func under(prefixes []string, location string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return location == prefix || strings.HasPrefix(location, strings.TrimSuffix(prefix, "/")+"/")
	})
}

// covers is under for a clean path of dfs://. No prefix covers Drover's own folder,
// nor a whole bin, nor a pattern for bins, which could match at any depth.
func (c *Caller) covers(prefixes []string, p string) bool {
	was := Untrashed(p)
	switch {
	case c.Kind != Scoped, was != p && (was == "/" || strings.ContainsAny(p[:len(p)-len(was)], globMarks)):
		return false
	case tree.Within(was, dfs.System):
		own := "/" + TransferPrefix(c.Name)
		return strings.HasPrefix(was, files.UploadsFolder+own) || strings.HasPrefix(was, files.ResultsFolder+own)
	}
	return under(prefixes, dfsScheme+was)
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

// Ways returns the outermost of a scoped token's prefixes that lie under a clean path of dfs://, as paths
// in the same tree or bin. It may see the folders on the way to those, and nothing else in them.
func (c *Caller) Ways(p string) (ways []string) {
	was, all := Untrashed(p), slices.Concat(c.Read, c.Write)
	slices.SortFunc(all, func(a, b string) int {
		return strings.Compare(strings.TrimSuffix(a, "/")+"/", strings.TrimSuffix(b, "/")+"/")
	})
	for _, prefix := range all {
		if to, ok := strings.CutPrefix(prefix, dfsScheme); ok && tree.Within(to, was) {
			if way := tree.Clean(p + "/" + to[len(was):]); len(ways) == 0 || !tree.Within(way, ways[len(ways)-1]) {
				ways = append(ways, way)
			}
		}
	}
	return ways
}

// LeadsToWrite reports whether a clean path of dfs:// is a folder that the caller's writes could make as a parent.
func (c *Caller) LeadsToWrite(p string) bool {
	return slices.ContainsFunc(c.Write, func(prefix string) bool { return prefix != dfsScheme+p && under([]string{dfsScheme + p}, prefix) })
}

package hadoopcmd

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path"
	"strings"

	"example.com/drover/runtime/location"
)

// A place is a path as it was given to Hadoop, and what it means.
type place struct {
	location.Location
	asked  string
	origin string // such as "hdfs://host:9000", if that was written
	home   string // if asked is relative to it
}

func userName() string {
	name := cmp.Or(os.Getenv("HADOOP_USER_NAME"), os.Getenv("USER"))
	if name == "" {
		if u, err := user.Current(); err == nil {
			name = u.Username
		}
	}
	return cmp.Or(name, "drover")
}

func homeFolder() string { return "/user/" + userName() }

// remotePlace reads a path that is in HDFS unless it has another scheme.
func remotePlace(asked string) (p place, err error) {
	p.asked = asked
	scheme, rest, ok := strings.Cut(asked, ":/")
	if !ok || strings.Contains(scheme, "/") {
		if asked == "" {
			return p, fmt.Errorf("a path is empty")
		}
		if !path.IsAbs(asked) {
			p.home = homeFolder()
		}
		p.Location, err = location.Parse("dfs://" + path.Join(p.home, asked))
		return p, err
	}
	host := ""
	if after, ok := strings.CutPrefix(rest, "/"); ok {
		host, rest, _ = strings.Cut(after, "/")
		p.origin = scheme + "://" + host
	} else {
		p.origin = scheme + ":"
	}
	switch strings.ToLower(scheme) {
	case "hdfs", "dfs":
		p.Location, err = location.Parse("dfs:///" + rest)
	case "file":
		p.Location, err = location.Parse("file://" + host + "/" + rest)
	case "s3", "s3a", "s3n":
		p.Location, err = location.Parse("s3://" + host + "/" + rest)
	default:
		err = fmt.Errorf("`%s': the scheme %s is not supported; there are hdfs, file and s3a", asked, scheme)
	}
	return p, err
}

// localPlace reads a path that is the caller's own unless it has a scheme.
func localPlace(asked string) (place, error) {
	if scheme, _, ok := strings.Cut(asked, ":/"); ok && !strings.Contains(scheme, "/") {
		return remotePlace(asked)
	}
	l, err := location.Parse(asked)
	return place{Location: l, asked: asked}, err
}

// spell writes a path that was found from p in the way that p was written.
func (p place) spell(found string) string {
	if p.home == "" {
		return p.origin + found
	}
	if found == p.home {
		return "."
	}
	return strings.TrimPrefix(found, p.home+"/")
}

// splitList cuts a list of paths at the commas that are not in a glob's braces.
func splitList(list string) []string {
	var items []string
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth = max(depth-1, 0)
		case c == ',' && (depth == 0 || i == len(list)):
			if i > start {
				items = append(items, list[start:i])
			}
			start = i + 1
		}
	}
	return items
}

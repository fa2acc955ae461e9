package hadoopcmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path"
	"regexp"
	"strings"

	"example.com/drover/blocks/files"
)

// An address is a path as it was given to Hadoop, and what it means.
type address struct {
	files.Location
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

// A resolver reads the paths of one command. There is one HDFS, which is dfs://,
// so it refuses a path that can be told to be in another.
type resolver struct {
	defaultFS string // as a URI, or "" if none is set
	host      string // by which dfs:// is known, from core-site.xml or an earlier path
}

// newResolver takes the default file system of the installation, and the one
// that a command asks for. Either may be empty.
func newResolver(site, asked string) (*resolver, error) {
	site, asked = fileSystemURI(site), fileSystemURI(asked)
	r := &resolver{defaultFS: cmp.Or(asked, site), host: hdfsHost(site)}
	if host := hdfsHost(asked); host != "" && !sameHost(host, r.host) {
		return nil, fmt.Errorf("the default file system %s may be another cluster, and Drover has only its own; "+
			"leave the option out or, if that is this cluster's name, make it fs.defaultFS in $HADOOP_CONF_DIR/core-site.xml", asked)
	}
	return r, nil
}

// fileSystemURI spells out the old ways to name a file system.
func fileSystemURI(name string) string {
	switch name = strings.TrimSpace(name); {
	case name == "local":
		return "file:///"
	case name != "" && !strings.Contains(name, "/"):
		return "hdfs://" + name
	}
	return name
}

// splitURI returns no scheme for a plain path.
func splitURI(uri string) (scheme, host, rest string) {
	scheme, rest, ok := strings.Cut(uri, ":/")
	if !ok || strings.Contains(scheme, "/") {
		return "", "", uri
	}
	if after, ok := strings.CutPrefix(rest, "/"); ok {
		host, rest, _ = strings.Cut(after, "/")
	}
	return strings.ToLower(scheme), host, "/" + rest
}

func hdfsHost(uri string) string {
	if scheme, host, _ := splitURI(uri); scheme == "hdfs" {
		return host
	}
	return ""
}

func sameHost(a, b string) bool {
	const usualPort = ":8020"
	return strings.EqualFold(strings.TrimSuffix(a, usualPort), strings.TrimSuffix(b, usualPort))
}

// checkHost refuses a path in a second HDFS.
func (r *resolver) checkHost(asked string) error {
	host := hdfsHost(asked)
	if r.host = cmp.Or(r.host, host); host != "" && !sameHost(host, r.host) {
		return pathError(asked, fmt.Errorf("is not in hdfs://%s, and Drover has only one HDFS", r.host))
	}
	return nil
}

// remote reads a path that is in the default file system unless it has a scheme.
func (r *resolver) remote(asked string) (p address, err error) {
	if asked == "" {
		return p, errors.New("a path is empty")
	}
	p.asked = asked
	scheme, host, rest := splitURI(asked)
	switch {
	case scheme != "":
		p.origin = asked[:len(scheme)+1]
		if strings.HasPrefix(asked, p.origin+"//") {
			p.origin += "//" + host
		}
		err = r.checkHost(asked)
	case r.defaultFS != "":
		scheme, host, _ = splitURI(r.defaultFS)
	default:
		scheme = "hdfs"
	}
	if !path.IsAbs(rest) {
		if p.home = homeFolder(); scheme == "file" {
			p.home, err = os.Getwd()
		}
		rest = path.Join(p.home, rest)
	}
	if err != nil {
		return p, err
	}
	switch scheme {
	case "hdfs", "dfs":
		p.Location, err = files.Parse("dfs://" + rest)
	case "file":
		p.Location, err = files.Parse("file://" + host + rest)
	case "s3", "s3a", "s3n":
		p.Location, err = files.Parse("s3://" + host + rest)
	default:
		if p.origin == "" {
			return p, pathError(asked, fmt.Errorf("the default file system %s is not supported; there are hdfs, file and s3a", r.defaultFS))
		}
		err = fmt.Errorf("`%s': the scheme %s is not supported; there are hdfs, file and s3a", asked, scheme)
	}
	return p, err
}

// oneLevel keeps ** from crossing folders: to Hadoop it is *.
func oneLevel(pattern string) string { return stars.ReplaceAllString(pattern, "*") }

var stars = regexp.MustCompile(`\*\*+`)

// local reads a path that is the caller's own unless it has a scheme.
func (r *resolver) local(asked string) (address, error) {
	if scheme, _, _ := splitURI(asked); scheme != "" {
		return r.remote(asked)
	}
	l, err := files.Parse(asked)
	p := address{Location: l, asked: asked}
	if !path.IsAbs(asked) {
		p.home, _ = os.Getwd() // only for messages
	}
	return p, err
}

// spell writes a path that was found from p in the way that p was written.
func (p address) spell(found string) string {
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

package hadoopcmd

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"example.com/drover/functions/hadoop"
	"example.com/drover/infra/taskfs"
)

// generic holds the options that every command of Hadoop takes.
type generic struct {
	conf, fs, defined hadoop.Properties // from -conf, -fs and -D; the later wins
}

func newGeneric() generic {
	return generic{hadoop.Properties{}, hadoop.Properties{}, hadoop.Properties{}}
}

// set takes -conf, -fs, -D and -jt, and reports whether flag is one of them.
func (g generic) set(flag, value string) (known bool, err error) {
	switch flag {
	case "conf":
		err = readConf(g.conf, value, 0)
	case "fs":
		g.fs[hadoop.DefaultFS] = value
	case "D":
		err = g.defined.Set(value)
	default:
		return flag == "jt", nil
	}
	return true, err
}

func (g generic) properties() hadoop.Properties {
	all := maps.Clone(g.conf)
	maps.Copy(all, g.fs)
	maps.Copy(all, g.defined)
	return all
}

// A confElement is a configuration, or a property or an inclusion within one.
type confElement struct {
	XMLName   xml.Name
	Name      string        `xml:"name"`
	Value     string        `xml:"value"`
	NameAttr  string        `xml:"name,attr"`
	ValueAttr string        `xml:"value,attr"`
	Href      string        `xml:"href,attr"`
	Children  []confElement `xml:",any"`
}

const maxIncludes = 8 // within one another

// readConf adds the properties of one of Hadoop's XML files.
func readConf(p hadoop.Properties, name string, depth int) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = func(charset string, r io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(charset)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(r), nil
	}
	var root confElement
	if err = decoder.Decode(&root); err == nil {
		err = root.addTo(p, filepath.Dir(name), depth)
	}
	if err != nil { // not wrapped: a missing inclusion is not a missing file
		return fmt.Errorf("%s cannot be read as Hadoop's configuration: %v", name, err)
	}
	return nil
}

func (e confElement) addTo(p hadoop.Properties, dir string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		if value := cmp.Or(e.Value, e.ValueAttr); value != "" {
			return p.Set(strings.TrimSpace(cmp.Or(e.Name, e.NameAttr)) + "=" + value)
		}
		return nil
	case "include":
		if depth == maxIncludes {
			return errors.New("its inclusions go too deep")
		}
		if !filepath.IsAbs(e.Href) {
			e.Href = filepath.Join(dir, e.Href)
		}
		if err := readConf(p, e.Href, depth+1); !errors.Is(err, fs.ErrNotExist) || len(e.Children) == 0 {
			return err
		}
	case "configuration", "fallback":
	default:
		return fmt.Errorf("it has an element <%s>", e.XMLName.Local)
	}
	for _, child := range e.Children {
		if err := child.addTo(p, dir, depth); err != nil {
			return err
		}
	}
	return nil
}

// siteFS returns the default file system of this installation, or in a task that
// of its job, or "". The folder is that of --config, if any.
func siteFS(dir string) (string, error) {
	if taskfs.InTask() != nil {
		return os.Getenv("fs_defaultFS"), nil
	}
	dir = cmp.Or(dir, os.Getenv("HADOOP_CONF_DIR"))
	if home := os.Getenv("HADOOP_HOME"); dir == "" && home != "" {
		dir = filepath.Join(home, "etc", "hadoop")
	}
	p := hadoop.Properties{}
	if dir != "" {
		if err := readConf(p, filepath.Join(dir, "core-site.xml"), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return p[hadoop.DefaultFS], nil
}

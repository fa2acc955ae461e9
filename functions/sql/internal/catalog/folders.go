package catalog

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// NullFolder is the value that stands for NULL in a folder's name.
const NullFolder = "__HIVE_DEFAULT_PARTITION__"

// folders returns the keys and values of a file's folders that are named
// key=value, as Hive escapes them. It leaves out a value that stands for NULL.
func folders(file string) (keys []string, values map[string]string) {
	unescape := func(s string) string {
		if plain, err := url.PathUnescape(s); err == nil {
			return plain
		}
		return s
	}
	values = map[string]string{}
	for name := range strings.SplitSeq(path.Dir(file), "/") {
		if key, value, ok := strings.Cut(name, "="); ok && key != "" {
			if keys = append(keys, unescape(key)); value != NullFolder && value != "NULL" {
				values[strings.ToLower(unescape(key))] = unescape(value)
			}
		}
	}
	return keys, values
}

// filename names an option, and the column of each row's file that it adds.
const filename = "filename"

func (t *Table) addFilename() error {
	if format.Find(t.Names(), filename) >= 0 {
		return fmt.Errorf("%s has a column named %s, so the option cannot add one", t.Name, filename)
	}
	c := format.Column{Name: filename}
	c.Type, c.Distinct = column.Text.Type(), int64(len(t.Files))
	t.Columns, t.Folders = append(t.Columns, c), t.Folders+1
	return nil
}

// FolderValue returns what a file's path says of a column that comes from it, in a table with some options.
func FolderValue(file string, field column.Field, options mr.Options) column.Value {
	if field.Name == filename && options.Bool(filename) {
		return column.Value{Text: file}
	}
	_, values := folders(file)
	text, ok := values[strings.ToLower(field.Name)]
	if !ok {
		return column.NullValue
	}
	value, _ := parseFolder(text, field.Type)
	return value
}

// parseFolder takes only text that the value would give back.
func parseFolder(text string, t column.Type) (v column.Value, ok bool) {
	switch t.Kind {
	case column.Int:
		v.Int, _ = strconv.ParseInt(text, 10, 64)
	case column.Date:
		m, _ := column.ParseMoment(text)
		v.Int = m.Days
	default:
		v.Text = text
	}
	return v, column.String(t, v) == text
}

// preferFolders drops a column that some files leave to their folders, so that it is taken from those for all.
func (t *Table) preferFolders(files []*format.File) error {
	names := t.Names()
	has := func(f *format.File, name string) bool {
		return slices.ContainsFunc(f.Columns, func(c format.Column) bool { return format.Fold(c.Name) == format.Fold(name) })
	}
	for _, f := range files {
		keys, _ := folders(f.Path)
		for _, key := range keys {
			at := format.Find(names, key)
			if at < 0 || len(f.Columns) == 0 || has(f, key) {
				continue
			}
			for _, other := range files {
				if own, _ := folders(other.Path); has(other, key) && !slices.ContainsFunc(own, func(k string) bool { return strings.EqualFold(k, key) }) {
					return fmt.Errorf("%q is a column of %s, and a folder of %s: read them as two tables", key, other.Path, f.Path)
				}
			}
			t.Notes = append(t.Notes, fmt.Sprintf("the column %q is taken from the folders' names, since %s lacks it", key, f.Path))
			t.Columns, names = slices.Delete(t.Columns, at, at+1), slices.Delete(names, at, at+1)
		}
	}
	return nil
}

// addFolders adds a column for each key that no file has as a column.
func (t *Table) addFolders() {
	texts := map[string]map[string]bool{}
	for _, f := range t.Files {
		keys, values := folders(f.Path)
		for _, key := range keys {
			folded := strings.ToLower(key)
			if _, seen := texts[folded]; !seen {
				if texts[folded] = map[string]bool{}; format.Find(t.Names(), key) < 0 {
					t.Columns, t.Folders = append(t.Columns, format.Column{Name: key}), t.Folders+1
				}
			}
			if text, ok := values[folded]; ok {
				texts[folded][text] = true
			}
		}
	}
	for i := len(t.Columns) - t.Folders; i < len(t.Columns); i++ {
		c := &t.Columns[i]
		kinds := []column.Kind{column.Int, column.Date, column.Text}
		for text := range texts[strings.ToLower(c.Name)] {
			c.Distinct++
			kinds = slices.DeleteFunc(kinds, func(k column.Kind) bool {
				_, ok := parseFolder(text, k.Type())
				return !ok
			})
		}
		c.Type = kinds[0].Type()
	}
}

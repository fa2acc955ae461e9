package sql

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/suggest"
)

// givenInput names the table of the inputs that were given to the step.
const givenInput = "input"

// wholeInput is the query of steps whose users have written none.
const wholeInput = "FROM " + givenInput

func isInput(s syntax.Source) bool { return strings.EqualFold(s.Name, givenInput) }

// inputs returns where each table of the query is. The table input comes last,
// unless it is the inputs that were given, which follow.
func inputs(o mr.Options, scope mr.Scope) (locations []string, err error) {
	defer func() { err = locate(o.String("query"), err) }()
	q, err := parse(o)
	if err != nil {
		return nil, err
	}
	d := directory{Scope: scope, folder: o.String("tables")}
	if d.tables, err = pairs(o, "table"); err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(slices.Clone(q.named), isInput)
	switch i := slices.IndexFunc(q.named, isInput); {
	case scope.Given == 0 && i >= 0:
		named = append(named, q.named[i])
	case scope.Given > 0 && i < 0:
		return nil, errors.New("the inputs that are given are the table input, which the query does not use")
	case scope.Given > 0 && len(alike(givenInput, slices.Collect(maps.Keys(d.tables)))) > 0:
		return nil, errors.New("the inputs that are given are the table input, so --table cannot take that name")
	}
	for _, s := range named {
		location := s.Location
		if location == "" {
			if location, err = d.find(s.Name); err != nil {
				return nil, &logical.Error{At: s.At, Err: err}
			}
		}
		locations = append(locations, location)
	}
	return locations, nil
}

// A directory finds tables by name: in --table, among the earlier steps, and then in --tables.
type directory struct {
	mr.Scope
	tables map[string]string
	folder string

	members map[string][]string // of the folder, by their tables' names, once it is listed
	seen    bool
}

func (d *directory) find(name string) (location string, err error) {
	known := slices.Sorted(maps.Keys(d.tables))
	if found := alike(name, known); len(found) > 0 {
		return d.tables[found[0]], only(name, found)
	}
	if found := alike(name, d.Steps); len(found) > 0 {
		return found[0], only(name, found)
	}
	if d.folder != "" {
		prefix := strings.TrimSuffix(d.folder, "/") + "/"
		if d.list(); !d.seen {
			return prefix + name, nil // whoever can see the folder will know better
		}
		members := slices.Sorted(maps.Keys(d.members))
		var found []string
		for _, member := range alike(name, members) {
			found = append(found, d.members[member]...)
		}
		if tables := slices.DeleteFunc(slices.Clone(found), isNoTable); len(tables) > 0 {
			found = tables
		}
		if len(found) > 0 {
			return prefix + found[0], only(name, found)
		}
		known = append(known, members...)
	}
	if known = append(known, d.Steps...); d.Given > 0 {
		known = append(known, givenInput)
	}
	if len(known) == 0 {
		return "", fmt.Errorf("there is no table %q; write a file's name in single quotes, or give --table NAME=LOCATION or --tables FOLDER", name)
	}
	return "", fmt.Errorf("there is no table %q%s", name, suggest.Nearest(name, known))
}

func (d *directory) list() {
	if d.members != nil {
		return
	}
	var names []string
	names, d.seen = d.List(d.folder)
	d.members = map[string][]string{}
	for _, name := range names {
		stem, _ := splitName(name)
		if d.members[stem] = append(d.members[stem], name); stem != name && isNoTable(name) { // a folder such as v1.2
			d.members[name] = append(d.members[name], name)
		}
	}
}

// splitName returns a file's name without its extension, and that, leaving out any of a compression.
func splitName(name string) (stem, ext string) {
	if slices.Contains([]string{".gz", ".zst", ".bz2", ".xz", ".lz4", ".zip"}, strings.ToLower(path.Ext(name))) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.TrimSuffix(name, path.Ext(name)), strings.ToLower(path.Ext(name))
}

// isNoTable reports whether a name has an extension that is not a table's, as notes beside one have.
func isNoTable(name string) bool {
	_, ext := splitName(name)
	return !slices.Contains([]string{"", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".avro", ".xlsx"}, ext)
}

// alike returns a name if it is known, and otherwise those that differ from it only in letter case.
func alike(name string, known []string) []string {
	if slices.Contains(known, name) {
		return []string{name}
	}
	return slices.DeleteFunc(slices.Clone(known), func(k string) bool { return !strings.EqualFold(k, name) })
}

func only(name string, found []string) error {
	if len(found) > 1 {
		return fmt.Errorf("the table %q may be %q or %q; say which with --table", name, found[0], found[1])
	}
	return nil
}

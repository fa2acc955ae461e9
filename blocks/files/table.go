package files

import (
	"context"
	"strings"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/cells"
)

// TablesFolder has a folder for each keyed table.
const TablesFolder = "/" + OwnName + "/tables"

// TableFolder returns the path on dfs:// of a keyed table's folder.
func TableFolder(name string) string { return TablesFolder + "/" + name }

// IsTable reports whether a location, as users write it, is a keyed table's.
func IsTable(location string) bool { return strings.HasPrefix(location, mr.TableScheme) }

// CheckTable refuses what no keyed table may be named.
func CheckTable(name string) error {
	const letters, maxLength = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", 128
	if name == "" || len(name) > maxLength || strings.Trim(name, letters+"-.") != "" || !strings.Contains(letters, name[:1]) {
		return Refusef("%.200q is not a table's name, which has up to %d letters, digits and _, and after the first also - and .", name, maxLength)
	}
	return nil
}

func parseTable(rest string) (Location, error) {
	name, _, _ := strings.Cut(rest, "?")
	l := Location{Kind: Table, Path: "/" + name + strings.ReplaceAll(rest[len(name):], "/", "%2F")} // it is in no folder
	if _, err := cells.RangeOf(l.String()); err != nil {
		return l, Refusef("%v", err)
	}
	return l, CheckTable(l.Table())
}

// Table returns the name of the keyed table at a location, without what selects its keys.
func (l Location) Table() string {
	name, _, _ := strings.Cut(l.Path[1:], "?")
	return name
}

// Tables are the keyed tables, as a coordinator reaches them for its jobs.
type Tables interface {
	// Flush returns once a snapshot has every acknowledged write and staged load of a table.
	// A missing one gives fs.ErrNotExist.
	Flush(ctx context.Context, name string) error
	// Columns returns the names of a table's columns, as of its last flush.
	Columns(ctx context.Context, name string) ([]string, error)
	// File returns a table as one file that holds all of it, or nil if there is no such table.
	File(ctx context.Context, snapshot tree.Snapshot, name string) (*blocks.File, error)
}

// A tableTree shows each keyed table as a file, whose rows are lines of JSON.
type tableTree struct {
	tables   Tables
	snapshot tree.Snapshot
}

func (t tableTree) Stat(ctx context.Context, l Location) (File, Type, error) {
	f, err := t.tables.File(ctx, t.snapshot, l.Table())
	if f == nil {
		return File{}, Missing, err
	}
	return File{At: l, Name: l.Path[1:], Size: f.Size, Blocks: f, Format: mr.JSONLines}, Regular, nil
}

func (tableTree) Walk(context.Context, Location, Visitor) error { return nil }

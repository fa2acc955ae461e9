package files

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"example.com/drover/functions/mr"
)

// formatPrefix begins the name of the marker that tells a result's format. The
// marker is an empty dot file, so that programs which read the folder pass over
// it or find nothing in it, and a listing is enough to know the format.
const formatPrefix = ".format-"

// FormatName returns the name of the marker of a format other than [mr.Plain].
func FormatName(f mr.Format) string { return formatPrefix + string(f) }

// IsFormatName reports whether a name within a folder is that of a format's marker.
func IsFormatName(name string) bool { return markedFormat(name) != mr.Plain }

func markedFormat(name string) mr.Format {
	if rest, ok := strings.CutPrefix(name, formatPrefix); ok && mr.Format(rest).Known() {
		return mr.Format(rest)
	}
	return mr.Plain
}

// Formats holds, by folder, what the markers seen in a walk have said. In the
// order of names, a marker comes before its parts.
type Formats map[string]mr.Format

// Note reports whether a file of the walk is a format's marker.
func (m Formats) Note(name string) bool {
	folder, base := path.Split(name)
	f := markedFormat(base)
	if f != mr.Plain {
		m[folder] = f
	}
	return f != mr.Plain
}

// Of returns the format of a file of the walk.
func (m Formats) Of(name string) mr.Format {
	folder, base := path.Split(name)
	if !IsPartName(base) {
		return mr.Plain
	}
	// A partitioned table has one marker, at its top, and its parts say the same.
	for named, _ := NamedFormat(base); named != mr.Plain && m[folder] == mr.Plain && IsPartition(path.Base(folder)); {
		if folder, _ = path.Split(strings.TrimSuffix(folder, "/")); m[folder] != mr.Plain && m[folder] != named {
			return mr.Plain
		}
	}
	return m[folder]
}

// IsPartition reports whether a folder's name is of the form key=value.
func IsPartition(name string) bool { return strings.IndexByte(name, '=') > 0 }

// NamedFormat returns the format of tables, and the compression, that a name ends in.
// The format is [mr.Plain] for any other name, and not always one that results may have.
func NamedFormat(name string) (f mr.Format, compression string) {
	name = strings.ToLower(name)
	compressions := map[string]string{".gz": "gzip", ".zst": "zstd", ".bz2": "bzip2", ".xz": "xz", ".lz4": "lz4", ".zip": "zip"}
	if compression = compressions[path.Ext(name)]; compression != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	switch ext := path.Ext(name); ext {
	case ".json", ".ndjson":
		return mr.JSONLines, compression
	case ".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".avro":
		return mr.Format(ext[1:]), compression
	}
	return mr.Plain, compression
}

// IsPartName reports whether a marker beside a file of this name tells its format.
func IsPartName(name string) bool { return strings.HasPrefix(name, "part-") }

// formatBeside looks for the marker of a part that was named, or found by a narrow listing.
func (v *View) formatBeside(ctx context.Context, part Location) (_ mr.Format, err error) {
	found := Formats{}
	folder, name := part.Split()
	for more := IsPartName(name); more && err == nil; more = IsPartition(name) {
		found[folder.prefix()], err = v.marker(ctx, folder)
		folder, name = folder.Split()
	}
	return found.Of(part.Path), err
}

// marker returns what a folder's marker says. One that may not be listed has none.
func (v *View) marker(ctx context.Context, folder Location) (format mr.Format, err error) {
	if known, ok := v.formats.Load(folder); ok {
		return known.(mr.Format), nil
	}
	_, markers := Location{Path: "/" + formatPrefix + "*"}.glob(0, true)
	err = v.Walk(ctx, folder, Visitor{
		glob: markers, Shallow: true,
		Wants: func(name string, folder bool) bool { return !folder && IsFormatName(name) },
		File:  func(f File) error { format = markedFormat(f.Name); return nil },
	})
	if err != nil && !IsRefusal(err) && !errors.Is(err, fs.ErrPermission) {
		return mr.Plain, err
	}
	v.formats.Store(folder, format)
	return format, nil
}

package files

import (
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
	if folder, base := path.Split(name); strings.HasPrefix(base, "part-") {
		return m[folder]
	}
	return mr.Plain
}

// Package grouping has the options by which a per-file function makes one output of many files.
package grouping

import (
	"errors"

	"example.com/drover/functions/mr"
)

// The options.
var (
	Group = mr.Option{Name: "group", Type: mr.String, Default: "file", Choices: []string{"file", "folder"}, Selects: true,
		Help: "make one output of each file, or of each folder"}
	Manifest = mr.Option{Name: "manifest", Type: mr.Location, Selects: true,
		Help: "a CSV or JSON Lines table with a row for each input file, in order: document, file, title, date, identifier"}
)

// Apply has documents gathered as the options say.
func Apply(o mr.Options, d *mr.Documents) error {
	if d.ByFolder, d.Manifest = o.String(Group.Name) == "folder", o.String(Manifest.Name); d.ByFolder && d.Manifest != "" {
		return errors.New("--group folder and --manifest both say which files make an output; give one of them")
	}
	return nil
}

package input

import (
	"context"
	"slices"

	"example.com/drover/blocks/files"
)

// pinned returns the inputs, with the place of a trigger's files for the last.
func (r Request) pinned(inputs []files.Location) []files.Location {
	if kept, err := files.Parse(r.Arrivals); err == nil {
		return append(slices.Clone(inputs[:len(inputs)-1]), kept)
	}
	return inputs
}

// arrived is Select for the files that a trigger has noticed. Those of dfs:// are as they were
// then. An object that has since been replaced or removed is left out, as a later run has its successor.
func (r Request) arrived(ctx context.Context, view *files.View, in files.Location, visit func(files.File) error) (files.Selection, error) {
	kept, err := files.Parse(r.Arrivals)
	if err != nil {
		return files.Selection{}, err
	}
	f, kind, err := view.Stat(ctx, kept)
	switch {
	case err != nil:
		return files.Selection{}, err
	case kind == files.Folder && in.Kind == files.DFS:
		return view.Within(f).Select(ctx, in, files.Visitor{File: visit})
	case kind == files.Missing || in.Kind != files.S3:
		return files.Selection{}, files.Refusef("the files that arrived in %v for that run are no longer kept; run the function with an INPUT", in)
	}
	versions, err := view.ReadVersions(ctx, kept)
	if err != nil {
		return files.Selection{}, err
	}
	s, err := view.Select(ctx, in, files.Visitor{File: func(f files.File) error {
		if !versions.Has(f.VersionHash()) {
			return nil
		}
		return visit(f)
	}})
	if files.IsRefusal(err) && view.SelectPresent(ctx, in, func(files.File) error { return errEnough }) == nil { // all have gone
		err = nil
	}
	return s, err
}

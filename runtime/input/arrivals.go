package input

import (
	"context"
	"path"
	"slices"

	"example.com/drover/blocks/files"
)

// gathers reports whether the step makes one output of several files, which need not arrive together.
func (r Request) gathers() bool {
	return r.Documents != nil && (r.Documents.ByFolder || r.Documents.Manifest != "")
}

// pinned returns the inputs, with the place of a trigger's files for the last, or beside it if older files are read too.
func (r Request) pinned(inputs []files.Location) []files.Location {
	kept, err := files.Parse(r.Arrivals)
	if err != nil {
		return inputs
	} else if !r.gathers() {
		inputs = inputs[:len(inputs)-1]
	}
	return append(slices.Clone(inputs), kept)
}

// triggered is Select for a trigger's run. A document is never made of its new files alone: a step gets
// all the present files of each folder in which one has arrived or, with a manifest, of its whole input.
func (r Request) triggered(ctx context.Context, view *files.View, in files.Location, visit func(files.File) error) (files.Selection, error) {
	if !r.gathers() {
		return r.arrived(ctx, view, in, visit)
	}
	wanted := map[string]bool{} // by a folder's path, whether its own files are; those above are entered
	_, err := r.arrived(ctx, view, in, func(f files.File) error {
		if !r.Documents.Takes(f.Name) {
			return nil
		}
		folder := path.Dir(f.At.Path)
		for wanted[folder] = true; folder != "/"; {
			folder = path.Dir(folder)
			if _, known := wanted[folder]; known {
				break
			}
			wanted[folder] = false
		}
		return nil
	})
	if err != nil {
		return files.Selection{}, err
	}
	return selectLeft(ctx, view, in, files.Visitor{File: visit, Only: func(at files.Location, folder bool) bool {
		_, entered := wanted[path.Clean(at.Path)]
		return !r.Documents.ByFolder || folder && entered || !folder && wanted[path.Dir(at.Path)]
	}})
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
	return selectLeft(ctx, view, in, files.Visitor{File: func(f files.File) error {
		if !versions.Has(f.VersionHash()) {
			return nil
		}
		return visit(f)
	}})
}

// selectLeft is Select for an input that may have gone since its files arrived.
func selectLeft(ctx context.Context, view *files.View, in files.Location, visitor files.Visitor) (files.Selection, error) {
	s, err := view.Select(ctx, in, visitor)
	if files.IsRefusal(err) && view.SelectPresent(ctx, in, func(files.File) error { return errEnough }) == nil {
		err = nil
	}
	return s, err
}

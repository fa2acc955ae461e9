// Package input lists a step's input, and cuts it into splits.
package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/blob"
	"example.com/drover/runtime/internal/text"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

// A Request names a step's input.
type Request struct {
	Job    string   // also names the lease that holds dfs:// snapshots
	Inputs []string // locations; "" holds the place of an earlier step
	// Formats, if set, has the format of each input that is the output of an earlier step.
	Formats    []mr.Format
	Output     string // if set, a location that no input may overlap
	Originals  files.Originals
	AllowEmpty bool
	Documents  *mr.Documents // of a per-file step; Check wants some file that it takes
	// See, if set, is shown by Check the files of each input, for as long as it asks for more.
	See    func(input int, f files.File) (more bool)
	Update bool // the step need not read the files that it has converted before
}

// mustRead reports whether the step is sure to read a file of its input.
func (r Request) mustRead(f files.File) bool {
	return r.Documents == nil || !r.Update && r.Documents.Manifest == "" && r.Documents.Takes(f.Name)
}

// probe refuses an S3 object that cannot be read.
func probe(ctx context.Context, a *files.System, f files.File) error {
	body, err := a.Open(ctx, f, 0, min(f.Size, 1))
	if err != nil {
		return files.S3Error(err)
	}
	return body.Close()
}

// A Listing is a step's input, pinned. It is small, and meant for the journal:
// the files are in blobs under the job's work prefix.
type Listing struct {
	Inputs []Listed `json:"inputs"`
}

// Listed describes one INPUT argument.
type Listed struct {
	Files      int64 `json:"files,omitempty"`
	Bytes      int64 `json:"bytes,omitempty"`
	Skipped    int64 `json:"skipped,omitempty"`
	Compressed bool  `json:"compressed,omitempty"` // some file is named so, or Look has found one

	Formats []mr.Format `json:"formats,omitempty"` // each that its files have

	Root  files.Location `json:"root,omitzero"`
	Pages []Page         `json:"pages,omitempty"`
}

// A Page holds consecutive files of one input.
type Page struct {
	First string    `json:"first"` // the name of the first
	Files task.Blob `json:"files"`
}

const (
	// PageEntries is how many files and extents a page holds.
	PageEntries = 1024

	inlineBytes = 32 << 10 // of a whole listing
	maxBytes    = 64 << 50 // of one input; sparse files could make its sum overflow
)

var errEnough = errors.New("enough")

// Check is the quick test at submission: every input exists, can be reached,
// has a file and does not overlap the output. What the user must mend is a
// *files.Refusal.
func Check(ctx context.Context, a *files.System, r Request) error {
	inputs, output, err := r.parse()
	view := a.View()
	taken := r.Documents == nil || r.Documents.Manifest != "" || r.AllowEmpty || slices.Contains(r.Inputs, "")
	for i := 0; err == nil && i < len(inputs); i++ {
		opened := false
		_, err = r.walk(ctx, view, inputs[i], output, func(f files.File) error {
			more := r.See != nil && r.See(i, f)
			if taken = taken || r.Documents.Takes(f.Name); !taken {
				return nil
			}
			// Credentials that may list need not be able to read.
			if !opened && f.At.Kind == files.S3 && (!f.Cold || r.mustRead(f)) {
				if err := probe(ctx, a, f); err != nil {
					return err
				}
			}
			if opened = true; more {
				return nil
			}
			return errEnough
		})
		if errors.Is(err, errEnough) {
			err = nil
		}
	}
	if err == nil && !taken {
		return files.Refusef("no input file ends in %s; --allow-empty runs the job all the same", strings.Join(r.Documents.Match, " or "))
	}
	return err
}

// List lists and pins the input. It refuses all that Check does, and archived objects.
func List(ctx context.Context, a *files.Access, r Request) (*Listing, error) {
	inputs, output, err := r.parse()
	if err != nil {
		return nil, err
	}
	view, err := a.Pin(ctx, r.Job, inputs)
	if err != nil {
		return nil, err
	}
	l := &Listing{Inputs: make([]Listed, len(inputs))}
	packer := blob.NewPacker(a, blob.WorkPrefix(r.Job), inlineBytes)
	for i := range inputs {
		w := pageWriter{Listed: &l.Inputs[i], packer: packer}
		s, err := r.walk(ctx, view, inputs[i], output, func(f files.File) error {
			if f.Cold && r.mustRead(f) {
				if err := probe(ctx, &a.System, f); err != nil {
					return err
				}
			}
			if r.Formats != nil {
				f.Format = cmp.Or(r.Formats[i], f.Format)
			}
			return w.add(ctx, f)
		})
		if err == nil {
			err = w.flush(ctx)
		}
		if err != nil {
			return nil, err
		}
		w.Root, w.Skipped = s.Root, s.Skipped+r.Originals[inputs[i].Path].Skipped
	}
	blobs, err := packer.Finish(ctx)
	if err != nil {
		return nil, err
	}
	for _, in := range l.Inputs {
		for i := range in.Pages {
			in.Pages[i].Files, blobs = blobs[0], blobs[1:]
		}
	}
	return l, nil
}

// parse gives the zero Location for an earlier step, and for no output.
func (r Request) parse() (inputs []files.Location, output files.Location, err error) {
	inputs = make([]files.Location, len(r.Inputs))
	if r.Output != "" {
		output, err = files.Parse(r.Output)
	}
	for i := 0; err == nil && i < len(inputs); i++ {
		if r.Inputs[i] != "" {
			inputs[i], err = r.Originals.Parse(r.Inputs[i])
		}
	}
	return inputs, output, err
}

func (r Request) walk(ctx context.Context, view *files.View, in, out files.Location, visit func(files.File) error) (s files.Selection, err error) {
	if in.Path == "" {
		return s, nil
	}
	apart := func(l files.Location) error {
		if out.Path != "" && files.Overlap(l, out) {
			return files.Refusef("the output %v overlaps the input %v", out, l)
		}
		return nil
	}
	if err := apart(in); err != nil {
		return s, err
	}
	found := false
	s, err = view.Select(ctx, in, files.Visitor{Link: apart, File: func(f files.File) error {
		found = true
		return visit(f)
	}})
	switch {
	case err != nil || found || r.AllowEmpty:
		return s, err
	case s.Skipped > 0:
		return s, files.Refusef("%v has no files but dot files and job markers; --allow-empty runs the job all the same", in)
	case s.Root != in:
		return s, files.Refusef("%v matches no files; --allow-empty runs the job all the same", in)
	}
	return s, files.Refusef("%v has no files; --allow-empty runs the job all the same", in)
}

type pageWriter struct {
	*Listed
	packer  *blob.Packer
	files   []files.File
	entries int
}

func (w *pageWriter) add(ctx context.Context, f files.File) error {
	w.Files++
	if w.Bytes += min(f.Size, maxBytes+1); w.Bytes > maxBytes {
		return files.Refusef("with %v the input has over 64 PiB", f.At)
	}
	w.Compressed = w.Compressed || namedCompressed(f)
	if !slices.Contains(w.Formats, f.Format) {
		w.Formats = append(w.Formats, f.Format)
	}
	f.At = files.Location{} // the root and the name give it
	w.files = append(w.files, f)
	if w.entries += max(len(extents(f)), 1); w.entries < PageEntries {
		return nil
	}
	return w.flush(ctx)
}

func (w *pageWriter) flush(ctx context.Context) error {
	if len(w.files) == 0 {
		return nil
	}
	w.Pages = append(w.Pages, Page{First: w.files[0].Name})
	data := versioned.Encode(w.files)
	w.files, w.entries = w.files[:0], 0
	return w.packer.Add(ctx, data)
}

// Page returns the files of one page, in the order of their names.
func (in *Listed) Page(ctx context.Context, a *files.Access, i int) ([]files.File, error) {
	files, err := versioned.Load[[]files.File](ctx, a, in.Pages[i].Files)
	for i := range files {
		files[i].At = in.Root.Join(files[i].Name)
	}
	return files, err
}

// CheckText refuses an unknown --encoding.
func CheckText(t task.Text) error { return text.Check(t) }

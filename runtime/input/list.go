// Package input lists a step's input, and cuts it into splits.
package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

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
	// Arrivals, if set, is where a trigger keeps those files of the last input that the step is to read.
	Arrivals  string
	Documents *mr.Documents // of a per-file step; Check wants some file that it takes
	// See, if set, is shown by Check the files of each input, for as long as it asks for more.
	See    func(input int, f files.File) (more bool)
	Update bool // the step need not read the files that it has converted before
	// AtMost, if set, is how many files of one input List goes through before it leaves the listing partial.
	AtMost  int64
	Untried bool // Check need not try whether objects may be read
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
	// Partial says that it has no pages, and that its totals are guesses. See [Follow].
	Partial bool `json:"partial,omitempty"`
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

	next func() ([]files.File, error, bool) // the next page, while it is being listed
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
	ctx, view := files.WithMemo(ctx, files.MemoOf(ctx)), a.View()
	var early, probes errgroup.Group
	early.SetLimit(looksAtOnce)
	probes.SetLimit(looksAtOnce)
	for _, in := range inputs {
		if in.Kind == files.S3 && len(inputs) > 1 { // the memo keeps the answers for their turn
			early.Go(func() error { _, _, err := view.Stat(ctx, in); return err })
		}
	}
	_ = early.Wait()
	taken := r.Documents == nil || r.Documents.Manifest != "" || r.AllowEmpty || r.Arrivals != "" || slices.Contains(r.Inputs, "")
	for i := 0; err == nil && i < len(inputs); i++ {
		opened := false
		_, err = r.walk(ctx, view, i, inputs[i], output, func(f files.File) error {
			more := r.See != nil && r.See(i, f)
			if taken = taken || r.Documents.Takes(f.Name); !taken {
				return nil
			}
			// Credentials that may list need not be able to read.
			if !opened && f.At.Kind == files.S3 && (f.Cold && r.mustRead(f) || !f.Cold && !r.Untried) {
				probes.Go(func() error { return probe(ctx, a, f) })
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
	if err = cmp.Or(probes.Wait(), err); err == nil && !taken {
		return files.Refusef("no input file ends in %s; --allow-empty runs the job all the same", strings.Join(r.Documents.Match, " or "))
	}
	return err
}

// List lists and pins the input. It refuses all that Check does, and archived objects.
func List(ctx context.Context, a *files.Access, r Request) (*Listing, error) {
	l, err := newLister(ctx, a, r)
	for i := 0; err == nil && i < len(l.Inputs); i++ {
		if err = l.list(ctx, i, nil); errors.Is(err, errEnough) {
			l.Partial, err = true, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if !l.Partial {
		return l.finish(ctx)
	}
	for i := range l.Inputs {
		in := &l.Inputs[i]
		if in.Pages = nil; in.Root.Kind == files.DFS && in.Root == l.from[i] && r.Arrivals == "" { // a folder that knows its totals
			if folder, _, err := l.view.Stat(ctx, in.Root); err == nil && folder.Entry != nil {
				in.Files, in.Bytes = folder.Entry.Files(), folder.Entry.Size()
			}
		}
	}
	return l.Listing, nil
}

// A lister makes a listing. It may go through several inputs by turns.
type lister struct {
	*Listing
	request Request
	access  *files.Access
	view    *files.View
	from    []files.Location
	output  files.Location
	packer  *blob.Packer
	owners  []int // the input of each page
}

func newLister(ctx context.Context, a *files.Access, r Request) (l *lister, err error) {
	l = &lister{Listing: &Listing{Inputs: make([]Listed, len(r.Inputs))}, request: r, access: a, packer: blob.NewPacker(a, blob.WorkPrefix(r.Job), inlineBytes)}
	if l.from, l.output, err = r.parse(); err == nil {
		l.view, err = a.Pin(ctx, r.Job, r.pinned(l.from))
	}
	return l, err
}

// list lists one input. Show, if set, gets each page until it returns false.
func (l *lister) list(ctx context.Context, i int, show func([]files.File) bool) error {
	r := &l.request
	w := pageWriter{Listed: &l.Inputs[i], show: show, store: func(page []byte) error {
		l.owners = append(l.owners, i)
		return l.packer.Add(ctx, page)
	}}
	if l.Partial {
		w.store = nil
	}
	s, err := r.walk(ctx, l.view, i, l.from[i], l.output, func(f files.File) error {
		if r.AtMost > 0 && w.Files == r.AtMost {
			return errEnough
		}
		if f.Cold && r.mustRead(f) {
			if err := probe(ctx, &l.access.System, f); err != nil {
				return err
			}
		}
		if r.Formats != nil {
			f.Format = cmp.Or(r.Formats[i], f.Format)
		}
		return w.add(f)
	})
	if w.Root, w.Skipped = s.Root, s.Skipped+r.Originals[l.from[i].Path].Skipped; err != nil {
		return err
	}
	return w.flush()
}

func (l *lister) finish(ctx context.Context) (*Listing, error) {
	blobs, err := l.packer.Finish(ctx)
	pages := make([]int, len(l.Inputs))
	for k, b := range blobs {
		i := l.owners[k]
		l.Inputs[i].Pages[pages[i]].Files = b
		pages[i]++
	}
	return l.Listing, err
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

func (r Request) walk(ctx context.Context, view *files.View, i int, in, out files.Location, visit func(files.File) error) (s files.Selection, err error) {
	if in.Path == "" {
		return s, nil
	}
	apart := func(l files.Location) error {
		if out.Path != "" && out.Kind != files.Table && files.Overlap(l, out) { // a table is read at a snapshot
			return files.Refusef("the output %v overlaps the input %v", out, l)
		}
		return nil
	}
	if err := apart(in); err != nil {
		return s, err
	}
	if r.Arrivals != "" && i == len(r.Inputs)-1 {
		return r.triggered(ctx, view, in, visit)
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
	store   func([]byte) error
	show    func([]files.File) bool
	files   []files.File
	entries int
}

func (w *pageWriter) add(f files.File) error {
	w.Files++
	if w.Bytes += min(f.Size, maxBytes+1); w.Bytes > maxBytes {
		return files.Refusef("with %v the input has over 64 PiB", f.At)
	}
	w.Compressed = w.Compressed || namedCompressed(f)
	if !slices.Contains(w.Formats, f.Format) {
		w.Formats = append(w.Formats, f.Format)
	}
	w.files = append(w.files, f)
	if w.entries += max(len(extents(f)), 1); w.entries < PageEntries {
		return nil
	}
	return w.flush()
}

func (w *pageWriter) flush() error {
	if len(w.files) == 0 {
		return nil
	}
	if w.show != nil && !w.show(w.files) {
		return errEnough
	}
	if w.store == nil {
		w.files, w.entries = w.files[:0], 0
		return nil
	}
	w.Pages = append(w.Pages, Page{First: w.files[0].Name})
	for i := range w.files {
		w.files[i].At = files.Location{} // the root and the name give it
	}
	data := versioned.Encode(w.files)
	w.files, w.entries = w.files[:0], 0
	return w.store(data)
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

package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/scratch"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

// Unchanged counts the files that tasks skip under --update, once they have read them.
const Unchanged = mr.Internal + "input_unchanged"

// Pages counts the pages of the documents that have been made.
const Pages = "pages"

// An Env is what a Converter needs of the attempt that it serves.
type Env struct {
	Access   *files.Access
	Task     *task.Task
	Progress func()
	// Advance, if set, is told how far the documents have come.
	Advance func(task.Headway)

	// Staging takes the outputs of documents, and Folder returns an empty folder
	// for their files. Only a per-file stage needs them.
	Staging *output.Staging
	Folder  func() (string, error)
}

// A Result is what documents add to an attempt's report.
type Result struct {
	Counters          map[string]int64
	Rejects, Manifest []byte
	Rejected          int64
}

// A Converter is the part of an attempt's executor.Input that deals in documents.
type Converter struct {
	Env
	ctx       context.Context
	documents []input.Document
	ahead     *readAhead
	doc       docState
	result    Result
	passed    int64 // the bytes of the documents before the current one

	mu  sync.Mutex
	err error
}

// NewConverter returns the converter of a split's documents, which the caller must close.
func NewConverter(ctx context.Context, a Env, documents []input.Document) *Converter {
	return &Converter{
		Env: a, ctx: ctx, documents: documents, ahead: newReadAhead(ctx, a.Access, documents),
		doc: docState{index: -1}, result: Result{Counters: map[string]int64{}},
	}
}

// Close removes the copies of an unfinished document.
func (c *Converter) Close() {
	c.ahead.cancel()
	c.doc.close()
}

// Result returns what was converted, or the first fault that the converter met,
// which stands whatever the function has made of it.
func (c *Converter) Result() (Result, error) { return c.result, c.fail(nil) }

// fail notes a fault, and returns the first.
func (c *Converter) fail(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, files.NoEOF(err))
	return c.err
}

// check shows progress, and returns the reason to stop, if there is one.
func (c *Converter) check() error {
	c.Progress()
	return c.fail(c.ctx.Err())
}

var errNoDocument = errors.New("the function writes before it has taken a document")

// docState is the document that a Converter is at.
type docState struct {
	index   int
	open    bool
	sums    []string // of its files, where known
	copies  []string // of its remote files and then of its earlier output, where made
	written *sums
	folder  string // for copies

	current    bool              // its own output stays
	companions []input.Companion // to be made
}

func (d *docState) close() {
	for _, name := range d.copies {
		if name != "" {
			_ = os.RemoveAll(filepath.Dir(name)) // the worker removes what stays
		}
	}
	d.open, d.copies = false, nil
}

// NextDocument implements executor.Input.
func (c *Converter) NextDocument() (info mr.DocumentInfo, err error) {
	if c.doc.open {
		return info, c.fail(errors.New("the function has left a document unfinished"))
	}
	for c.doc.index+1 < len(c.documents) {
		if err := c.check(); err != nil {
			return info, err
		}
		if c.doc.index >= 0 {
			c.passed += sizeOf(&c.documents[c.doc.index])
		}
		c.doc.index++
		c.AdvanceDocument(0, 0)
		d := &c.documents[c.doc.index]
		c.doc.sums, c.doc.copies = make([]string, len(d.Files)+1), make([]string, len(d.Files)+1)
		if c.doc.current, err = c.restamp(d); err != nil {
			return info, c.fail(err)
		}
		if c.doc.companions = d.Companions; c.doc.current {
			if c.doc.companions = missing(d); len(c.doc.companions) == 0 && d.Reason == "" {
				c.result.Counters[Unchanged] += int64(len(d.Files))
				continue
			}
		}
		clear(c.doc.sums) // to be read again afterwards, which shows that the function saw this version
		info = mr.DocumentInfo{Name: d.Name, Fields: d.Fields, Current: c.doc.current, HadOCR: d.HadOCR}
		for _, companion := range c.doc.companions {
			info.Companions = append(info.Companions, companion.Ext)
		}
		for _, f := range d.Files {
			info.Files = append(info.Files, mr.FileInfo{Name: f.Name, Path: f.String(), Size: f.Size})
			c.result.Counters["input_files"]++
			c.result.Counters["input_bytes"] += f.Size
		}
		if d.Reason != "" {
			c.rejectDocument(d, d.Blame, d.Reason)
			continue
		}
		if c.doc.open, c.doc.written = true, newSums(); c.doc.current {
			return info, nil
		}
		return info, c.fail(c.Staging.Create(d.Name, d.Replace))
	}
	return mr.DocumentInfo{}, io.EOF
}

// restamp reports whether a document's output was made of just what the document
// holds now, and if so lists its new stamp.
func (c *Converter) restamp(d *input.Document) (bool, error) {
	if d.Current || d.Source == 0 {
		return d.Current, nil
	}
	entry, err := c.entry(d)
	if files.IsRefusal(err) { // it will be rejected
		return false, nil
	} else if err != nil || entry.Source() != d.Source {
		return false, err
	}
	c.result.Manifest = entry.AppendRestamp(c.result.Manifest)
	return true, nil
}

// entry returns what the manifest says of the making of a document's output.
func (c *Converter) entry(d *input.Document) (entry output.Entry, err error) {
	entry = output.Entry{Output: d.Name, Fields: d.Fields, Stamp: stamp(d), Recipe: c.Task.Stage.Output.Recipe}
	for i, f := range d.Files {
		if c.doc.sums[i] == "" { // which also shows a local file to be unchanged
			sum, err := c.sum(f, io.Discard)
			if err != nil {
				return entry, err
			}
			c.doc.sums[i] = sum
		}
		entry.Inputs = append(entry.Inputs, output.EntryInput{File: f.Name, Bytes: f.Size, SHA256: c.doc.sums[i]})
	}
	return entry, nil
}

func (c *Converter) rejectDocument(d *input.Document, file, reason string) {
	name := d.Name
	if c.doc.current { // so that it is not marked stale
		name = ""
	} else if d.Replace {
		reason += "; the output that was made earlier is kept, and marked stale"
	}
	c.result.Rejected++
	c.result.Rejects = output.Reject{File: file, Output: name, Reason: reason}.Append(c.result.Rejects)
}

// DocumentFile implements executor.Input.
func (c *Converter) DocumentFile(i int) (string, error) {
	if c.doc.open && i == driver.Earlier {
		return c.earlier()
	}
	if !c.doc.open || i < 0 || i >= len(c.documents[c.doc.index].Files) {
		return "", fmt.Errorf("the document has no file %d", i)
	}
	f := c.documents[c.doc.index].Files[i]
	if f.At.Kind == files.Local {
		return f.At.Path, c.fail(f.Verify())
	}
	if c.doc.copies[i] == "" {
		if err := c.download(i, f); err != nil {
			return "", c.fail(err)
		}
	}
	return c.doc.copies[i], nil
}

// download copies a file under its own name, which programs may go by.
func (c *Converter) download(i int, f files.File) (err error) {
	if c.doc.folder == "" {
		if c.doc.folder, err = c.Folder(); err != nil {
			return err
		}
	}
	name := path.Base(f.Name)
	if len(name) > maxNameBytes || name == "." || name == ".." {
		name = "input"
	}
	name = filepath.Join(c.doc.folder, strconv.Itoa(i), name)
	c.doc.copies[i] = name
	return scratch.WriteFile(name, 0o600, func(w io.Writer) (err error) {
		c.doc.sums[i], err = c.sum(f, w)
		return err
	})
}

// sum returns the SHA-256 of a file, and copies it to w.
func (c *Converter) sum(f files.File, w io.Writer) (string, error) {
	h := sha256.New()
	err := c.ahead.copy(c.doc.index, io.MultiWriter(h, w, scratch.Progress(c.Progress)), f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// WriteDocument implements executor.Input.
func (c *Converter) WriteDocument(p []byte) (int, error) {
	if !c.doc.open {
		return 0, errNoDocument
	}
	if c.Progress(); c.doc.current {
		return len(p), nil
	}
	_, _ = c.doc.written.Write(p)
	n, err := c.Staging.Write(p)
	return n, c.fail(err)
}

// AdvanceDocument implements executor.Input.
func (c *Converter) AdvanceDocument(pages int, share float64) {
	if c.Progress(); c.Advance == nil || c.doc.index < 0 {
		return
	}
	if !(share > 0) { // or is not a number
		share = 0
	}
	within := min(share, 1) * float64(sizeOf(&c.documents[c.doc.index]))
	c.Advance(task.Headway{Pages: c.result.Counters[Pages] + int64(max(pages, 0)), Bytes: c.passed + int64(within)})
}

func sizeOf(d *input.Document) (bytes int64) {
	for _, f := range d.Files {
		bytes += f.Size
	}
	return bytes
}

// FinishDocument implements executor.Input.
func (c *Converter) FinishDocument(o driver.Outcome) error {
	if !c.doc.open {
		return errNoDocument
	}
	defer c.doc.close()
	defer c.Staging.Drop()
	if err := c.check(); err != nil { // a store or a disk was at fault, not the document
		return err
	}
	d := &c.documents[c.doc.index]
	if o.Reason == "" {
		var err error
		if o.Reason, err = c.keep(d, o); err != nil || o.Reason == "" {
			return c.fail(err)
		}
	}
	blamed := d.Files[min(max(o.File, 0), len(d.Files)-1)]
	if blamed.At.Kind == files.Local {
		if err := blamed.Verify(); err != nil {
			return c.fail(err)
		}
	}
	c.rejectDocument(d, blamed.String(), o.Reason)
	return nil
}

// keep stages and lists a document's outputs, or none of them and gives a reason to reject it.
func (c *Converter) keep(d *input.Document, o driver.Outcome) (reason string, err error) {
	entry, err := c.entry(d)
	if files.IsRefusal(err) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	entries, reason, err := c.listCompanions(&entry, o.Companions)
	if reason != "" || err != nil {
		return reason, err
	}
	if !c.doc.current {
		entry.Pages, entry.Repairs, entry.OCR = o.Pages, o.Repairs, o.OCR
		c.doc.written.describe(&entry)
		if reason, err = c.obstacle(&d.Unlisted, &entry); reason != "" || err != nil {
			return reason, err
		}
		if entries = slices.Insert(entries, 0, entry); d.Unlisted != nil {
			c.Staging.Drop()
		} else if err := c.Staging.Keep(); err != nil {
			return "", err
		}
	}
	for _, e := range entries {
		c.result.Manifest = e.Append(c.result.Manifest)
		c.result.Counters["output_bytes"] += e.Bytes
	}
	if c.result.Counters["documents"]++; o.Pages > 0 {
		c.result.Counters[Pages] += int64(o.Pages)
	}
	return "", c.stageCompanions(o.Companions)
}

// obstacle says why an output cannot be listed, if there is an unlisted file of its name
// that differs. It forgets one that is a stray, whose place the output takes.
func (c *Converter) obstacle(unlisted **files.File, e *output.Entry) (reason string, err error) {
	f := *unlisted
	if f == nil {
		return "", nil
	}
	var sum string
	if !output.IsKept(*f) {
		sum, err = c.sum(*f, io.Discard)
	}
	if err != nil || sum == e.SHA256 {
		return "", err
	}
	if stray, err := c.Staging.IsStray(*f); stray || err != nil {
		*unlisted = nil
		return "", err
	}
	return fmt.Sprintf("the output has a %s that %s does not list; remove it to have it made", e.Output, files.ManifestName), nil
}

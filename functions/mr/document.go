package mr

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"example.com/drover/functions/mr/driver"
)

// DocumentInfo describes the input of one output file.
type DocumentInfo struct {
	Name   string            // the output's path within the output folder
	Files  []FileInfo        // in order
	Fields map[string]string // a manifest's other columns, such as "title"

	// Companions has the extensions of those that are to be made.
	Companions []string
	// Current says that --update needs only those. What is written to the document is dropped.
	Current bool
	// HadOCR says that --update has found an output for which _manifest.jsonl lists OCR.
	HadOCR bool
}

// FileInfo describes one input file of a document.
type FileInfo struct {
	Name string // relative to its INPUT argument
	Path string // its location, as users would write it
	Size int64
}

// PageOCR is what _manifest.jsonl says of the text that was recognised on a page.
type PageOCR = driver.PageOCR

// A Document is one output file of a per-file stage, in the making. Writing to
// it appends to that file.
type Document struct {
	DocumentInfo
	Pages   int       // for _manifest.jsonl
	Repairs []string  // for _manifest.jsonl
	OCR     []PageOCR // for _manifest.jsonl

	task       *Task
	current    int
	companions map[string]*companionFile
	fault      error // of the worker's disk
}

// Local returns the path of a local file, not to be changed, that holds file i.
// The file last asked for is blamed if the document fails.
func (d *Document) Local(i int) (string, error) {
	d.current = i
	if i < 0 {
		return "", fmt.Errorf("the document has no file %d", i)
	}
	return d.task.input.DocumentFile(i)
}

// Earlier is Local for the output that --update has found, which may be out of date
// or damaged. It returns "" if there is none.
func (d *Document) Earlier() (string, error) { return d.task.input.DocumentFile(driver.Earlier) }

func (d *Document) Write(p []byte) (int, error) { return d.task.input.WriteDocument(p) }

// Advance tells the job's status how many of the document's pages are done, and
// what share of its work that is, from 0 to 1.
func (d *Document) Advance(pages int, share float64) { d.task.input.AdvanceDocument(pages, share) }

// Companion returns the unbuffered writer of the companion with an extension, or
// nil if that is not to be made. One that is never written to is an empty file.
func (d *Document) Companion(ext string) io.Writer {
	if !slices.Contains(d.Companions, ext) {
		return nil
	}
	return d.companions[ext]
}

// A companionFile holds a companion until its document is finished.
type companionFile struct {
	file *os.File
	of   *Document
}

func (c *companionFile) Write(p []byte) (int, error) {
	n, err := c.file.Write(p)
	c.of.fault = cmp.Or(c.of.fault, err)
	return n, err
}

// Documents calls fn for each document of the task's split. An error from fn
// rejects that document and leaves no output for it; the task goes on, unless
// a store or disk was at fault or the attempt has been cancelled.
func (t *Task) Documents(fn func(*Document) error) error {
	return drain(t.input.NextDocument, func(info DocumentInfo) error {
		d := &Document{DocumentInfo: info, task: t}
		defer d.removeCompanions()
		paths, err := d.createCompanions()
		if err != nil {
			return err
		}
		err = fn(d)
		if cause := cmp.Or(t.ctx.Err(), d.fault); cause != nil {
			return cause
		}
		if err != nil {
			return t.input.FinishDocument(driver.Outcome{Reason: err.Error(), File: d.current})
		}
		return t.input.FinishDocument(driver.Outcome{Pages: d.Pages, Repairs: d.Repairs, OCR: d.OCR, Companions: paths})
	})
}

func (d *Document) createCompanions() (paths []string, _ error) {
	d.companions = map[string]*companionFile{}
	for _, ext := range d.Companions {
		dir, err := d.task.TempDir()
		if err != nil {
			return nil, err
		}
		file, err := os.CreateTemp(dir, "companion-")
		if err != nil {
			return nil, err
		}
		d.companions[ext], paths = &companionFile{file, d}, append(paths, file.Name())
	}
	return paths, nil
}

func (d *Document) removeCompanions() {
	for _, c := range d.companions {
		_ = c.file.Close()
		_ = os.Remove(c.file.Name()) // the worker removes what stays
	}
}

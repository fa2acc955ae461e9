package mr

import "example.com/drover/functions/mr/driver"

// DocumentInfo describes the input of one output file.
type DocumentInfo struct {
	Name   string            // the output's path within the output folder
	Files  []FileInfo        // in order
	Fields map[string]string // a manifest's other columns, such as "title"
}

// FileInfo describes one input file of a document.
type FileInfo struct {
	Name string // relative to its INPUT argument
	Path string // its location, as users would write it
	Size int64
}

// A Document is one output file of a per-file stage, in the making. Writing to
// it appends to that file.
type Document struct {
	DocumentInfo
	Pages   int      // for _manifest.jsonl
	Repairs []string // for _manifest.jsonl

	input   input
	current int
}

// Local returns the path of a local file, not to be changed, that holds file i.
// The file last asked for is blamed if the document fails.
func (d *Document) Local(i int) (string, error) {
	d.current = i
	return d.input.DocumentFile(i)
}

func (d *Document) Write(p []byte) (int, error) { return d.input.WriteDocument(p) }

// Documents calls fn for each document of the task's split. An error from fn
// rejects that document and leaves no output for it; the task goes on, unless
// a store or disk was at fault or the attempt has been cancelled.
func (t *Task) Documents(fn func(*Document) error) error {
	return drain(t.input.NextDocument, func(info DocumentInfo) error {
		d := &Document{DocumentInfo: info, input: t.input}
		err := fn(d)
		if cause := t.ctx.Err(); cause != nil {
			return cause
		}
		if err != nil {
			return t.input.FinishDocument(driver.Outcome{Reason: err.Error(), File: d.current})
		}
		return t.input.FinishDocument(driver.Outcome{Pages: d.Pages, Repairs: d.Repairs})
	})
}

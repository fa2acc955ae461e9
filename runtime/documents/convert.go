package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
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

// An Env is what a Converter needs of the attempt that it serves.
type Env struct {
	Access   *files.Access
	Task     *task.Task
	Progress func()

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
	doc       docState
	result    Result

	mu  sync.Mutex
	err error
}

// NewConverter returns the converter of a split's documents, which the caller must close.
func NewConverter(ctx context.Context, a Env, documents []input.Document) *Converter {
	return &Converter{Env: a, ctx: ctx, documents: documents, doc: docState{index: -1}, result: Result{Counters: map[string]int64{}}}
}

// Close removes the copies of an unfinished document.
func (c *Converter) Close() { c.doc.close() }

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
	copies  []string // of its remote files, where made
	hash    hash.Hash
	quick   xxh3.Hasher
	written int64
	folder  string // for copies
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
		c.doc.index++
		d := &c.documents[c.doc.index]
		c.doc.sums, c.doc.copies = make([]string, len(d.Files)), make([]string, len(d.Files))
		if same, err := c.restamp(d); err != nil {
			return info, c.fail(err)
		} else if same {
			continue
		}
		clear(c.doc.sums) // to be read again afterwards, which shows that the function saw this version
		info = mr.DocumentInfo{Name: d.Name, Fields: d.Fields}
		for _, f := range d.Files {
			info.Files = append(info.Files, mr.FileInfo{Name: f.Name, Path: f.String(), Size: f.Size})
			c.result.Counters["input_files"]++
			c.result.Counters["input_bytes"] += f.Size
		}
		if d.Reason != "" {
			c.rejectDocument(d, d.Blame, d.Reason)
			continue
		}
		c.doc.open, c.doc.hash, c.doc.written = true, sha256.New(), 0
		c.doc.quick.Reset()
		return info, c.fail(c.Staging.Create(d.Name, d.Replace))
	}
	return mr.DocumentInfo{}, io.EOF
}

// restamp reports whether a document's output was made of just what the document
// holds now, and if so lists its new stamp.
func (c *Converter) restamp(d *input.Document) (bool, error) {
	if d.Source == 0 {
		return false, nil
	}
	entry, err := c.entry(d)
	if files.IsRefusal(err) { // it will be rejected
		return false, nil
	} else if err != nil || entry.Source() != d.Source {
		return false, err
	}
	c.result.Manifest = entry.AppendRestamp(c.result.Manifest)
	c.result.Counters[Unchanged] += int64(len(d.Files))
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
	if d.Replace {
		reason += "; the output that was made earlier is kept, and marked stale"
	}
	c.result.Rejected++
	c.result.Rejects = output.Reject{File: file, Output: d.Name, Reason: reason}.Append(c.result.Rejects)
}

// DocumentFile implements executor.Input.
func (c *Converter) DocumentFile(i int) (string, error) {
	if !c.doc.open || i < 0 || i >= len(c.doc.copies) {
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
	err := c.Access.Copy(c.ctx, io.MultiWriter(h, w, scratch.Progress(c.Progress)), f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// WriteDocument implements executor.Input.
func (c *Converter) WriteDocument(p []byte) (int, error) {
	if !c.doc.open {
		return 0, errNoDocument
	}
	c.Progress()
	c.doc.hash.Write(p)
	_, _ = c.doc.quick.Write(p)
	c.doc.written += int64(len(p))
	n, err := c.Staging.Write(p)
	return n, c.fail(err)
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

// keep stages and lists a document's output, or gives a reason to reject it.
func (c *Converter) keep(d *input.Document, o driver.Outcome) (reason string, err error) {
	entry, err := c.entry(d)
	if files.IsRefusal(err) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	entry.Bytes, entry.Pages, entry.Repairs = c.doc.written, o.Pages, o.Repairs
	entry.SHA256, entry.XXH128 = hex.EncodeToString(c.doc.hash.Sum(nil)), blocks.Sum(c.doc.quick.Sum128().Bytes()).String()
	if d.Unlisted == nil {
		err = c.Staging.Keep()
	} else {
		var sum string
		if !output.IsKept(*d.Unlisted) {
			sum, err = c.sum(*d.Unlisted, io.Discard)
		}
		if err == nil && sum != entry.SHA256 {
			return fmt.Sprintf("the output has a %s that %s does not list; remove it to have it made", d.Name, files.ManifestName), nil
		}
	}
	c.result.Manifest = entry.Append(c.result.Manifest)
	c.result.Counters["documents"]++
	c.result.Counters["output_bytes"] += entry.Bytes
	return "", err
}

package input

import (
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

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/output"
)

// Unchanged counts the files that tasks skip under --update, once they have read them.
const Unchanged = mr.Internal + "input_unchanged"

// docState is the document that a Reader is at.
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

// NextDocument implements mr.Input.
func (r *Reader) NextDocument() (info mr.DocumentInfo, err error) {
	if r.doc.open {
		return info, r.fail(errors.New("the function has left a document unfinished"))
	}
	for r.doc.index+1 < len(r.Documents) {
		if err := r.check(); err != nil {
			return info, err
		}
		r.doc.index++
		d := &r.Documents[r.doc.index]
		r.doc.sums, r.doc.copies = make([]string, len(d.Files)), make([]string, len(d.Files))
		if same, err := r.restamp(d); err != nil {
			return info, r.fail(err)
		} else if same {
			continue
		}
		clear(r.doc.sums) // to be read again afterwards, which shows that the function saw this version
		info = mr.DocumentInfo{Name: d.Name, Fields: d.Fields}
		for _, f := range d.Files {
			info.Files = append(info.Files, mr.FileInfo{Name: f.Name, Path: f.String(), Size: f.Size})
			r.count("input_files", 1)
			r.count("input_bytes", f.Size)
		}
		if d.Reason != "" {
			r.rejectDocument(d, d.Blame, d.Reason)
			continue
		}
		r.doc.open, r.doc.hash, r.doc.written = true, sha256.New(), 0
		r.doc.quick.Reset()
		return info, r.fail(r.Staging.Create(d.Name, d.Replace))
	}
	return mr.DocumentInfo{}, io.EOF
}

// restamp reports whether a document's output was made of just what the document
// holds now, and if so lists its new stamp.
func (r *Reader) restamp(d *document) (bool, error) {
	if d.Source == 0 {
		return false, nil
	}
	entry, err := r.entry(d)
	if location.IsRefusal(err) { // it will be rejected
		return false, nil
	} else if err != nil || entry.Source() != d.Source {
		return false, err
	}
	r.result.Manifest = entry.AppendRestamp(r.result.Manifest)
	r.count(Unchanged, int64(len(d.Files)))
	return true, nil
}

// entry returns what the manifest says of the making of a document's output.
func (r *Reader) entry(d *document) (entry output.Entry, err error) {
	entry = output.Entry{Output: d.Name, Fields: d.Fields, Stamp: d.stamp(), Recipe: r.Task.Stage.Output.Recipe}
	for i, f := range d.Files {
		if r.doc.sums[i] == "" { // which also shows a local file to be unchanged
			sum, err := r.sum(f, io.Discard)
			if err != nil {
				return entry, err
			}
			r.doc.sums[i] = sum
		}
		entry.Inputs = append(entry.Inputs, output.EntryInput{File: f.Name, Bytes: f.Size, SHA256: r.doc.sums[i]})
	}
	return entry, nil
}

func (r *Reader) rejectDocument(d *document, file, reason string) {
	if d.Replace {
		reason += "; the output that was made earlier is kept, and marked stale"
	}
	r.list(output.Reject{File: file, Output: d.Name, Reason: reason})
}

// DocumentFile implements mr.Input.
func (r *Reader) DocumentFile(i int) (string, error) {
	if !r.doc.open || i < 0 || i >= len(r.doc.copies) {
		return "", fmt.Errorf("the document has no file %d", i)
	}
	f := r.Documents[r.doc.index].Files[i]
	if f.At.Kind == location.Local {
		return f.At.Path, r.fail(f.Verify())
	}
	if r.doc.copies[i] == "" {
		if err := r.download(i, f); err != nil {
			return "", r.fail(err)
		}
	}
	return r.doc.copies[i], nil
}

// download copies a file under its own name, which programs may go by.
func (r *Reader) download(i int, f location.File) (err error) {
	if r.doc.folder == "" {
		if r.doc.folder, err = r.Folder(); err != nil {
			return err
		}
	}
	name := path.Base(f.Name)
	if len(name) > maxNameBytes || name == "." || name == ".." {
		name = "input"
	}
	name = filepath.Join(r.doc.folder, strconv.Itoa(i), name)
	r.doc.copies[i] = name
	return writeFile(name, 0o600, func(w io.Writer) (err error) {
		r.doc.sums[i], err = r.sum(f, w)
		return err
	})
}

// sum returns the SHA-256 of a file, and copies it to w.
func (r *Reader) sum(f location.File, w io.Writer) (string, error) {
	h := sha256.New()
	err := r.Access.Copy(r.ctx, io.MultiWriter(h, w, progressWriter(r.Progress)), f)
	return hex.EncodeToString(h.Sum(nil)), err
}

type progressWriter func()

func (w progressWriter) Write(p []byte) (int, error) {
	w()
	return len(p), nil
}

// WriteDocument implements mr.Input.
func (r *Reader) WriteDocument(p []byte) (int, error) {
	if !r.doc.open {
		return 0, errNoPiece
	}
	r.Progress()
	r.doc.hash.Write(p)
	_, _ = r.doc.quick.Write(p)
	r.doc.written += int64(len(p))
	n, err := r.Staging.Write(p)
	return n, r.fail(err)
}

// FinishDocument implements mr.Input.
func (r *Reader) FinishDocument(o mr.Outcome) error {
	if !r.doc.open {
		return errNoPiece
	}
	defer r.doc.close()
	defer r.Staging.Drop()
	if err := r.check(); err != nil { // a store or a disk was at fault, not the document
		return err
	}
	d := &r.Documents[r.doc.index]
	if o.Reason == "" {
		var err error
		if o.Reason, err = r.keep(d, o); err != nil || o.Reason == "" {
			return r.fail(err)
		}
	}
	blamed := d.Files[min(max(o.File, 0), len(d.Files)-1)]
	if blamed.At.Kind == location.Local {
		if err := blamed.Verify(); err != nil {
			return r.fail(err)
		}
	}
	r.rejectDocument(d, blamed.String(), o.Reason)
	return nil
}

// keep stages and lists a document's output, or gives a reason to reject it.
func (r *Reader) keep(d *document, o mr.Outcome) (reason string, err error) {
	entry, err := r.entry(d)
	if location.IsRefusal(err) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	entry.Bytes, entry.Pages, entry.Repairs = r.doc.written, o.Pages, o.Repairs
	entry.SHA256, entry.XXH128 = hex.EncodeToString(r.doc.hash.Sum(nil)), blocks.Sum(r.doc.quick.Sum128().Bytes()).String()
	if d.Unlisted == nil {
		err = r.Staging.Keep()
	} else {
		var sum string
		if sum, err = r.sum(*d.Unlisted, io.Discard); err == nil && sum != entry.SHA256 {
			return fmt.Sprintf("the output has a %s that %s does not list; remove it to have it made", d.Name, location.ManifestName), nil
		}
	}
	r.result.Manifest = entry.Append(r.result.Manifest)
	r.count("documents", 1)
	r.count("output_bytes", entry.Bytes)
	return "", err
}

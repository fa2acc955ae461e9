package tree

import (
	"io/fs"
	"path"
	"strings"
	"time"

	"example.com/drover/blocks"
)

// MaxPath is the most bytes in the path of a new file.
const MaxPath = 4096

// An Error is a refusal that concerns one path. Its Kind is fs.ErrNotExist,
// fs.ErrExist or fs.ErrInvalid.
type Error struct {
	Kind   error
	Path   string
	Reason string
}

func (e *Error) Error() string { return URL(e.Path) + ": " + e.Reason }

func (e *Error) Unwrap() error { return e.Kind }

// NotFound returns the error for a missing path.
func NotFound(p string) error { return &Error{fs.ErrNotExist, p, "no such file or folder"} }

// Invalid returns the error for a request that makes no sense at a path.
func Invalid(p, reason string) error { return &Error{fs.ErrInvalid, p, reason} }

// Exists returns the error for a path that is in the way.
func Exists(p, reason string) error { return &Error{fs.ErrExist, p, reason} }

// Clean returns the one spelling of a path, which begins with a slash.
func Clean(p string) string {
	if !strings.HasPrefix(p, "/") {
		p = "/" + p
	}
	return path.Clean(p)
}

// URL returns a path as users write it.
func URL(p string) string { return "dfs://" + Clean(p) }

// Within reports whether the clean path p is dir or lies under it.
func Within(p, dir string) bool { return p == dir || dir == "/" || strings.HasPrefix(p, dir+"/") }

func split(p string) []string {
	if p = Clean(p); p == "/" {
		return nil
	}
	return strings.Split(p[1:], "/")
}

func validName(name string) bool {
	return name != "" && name != "." && name != ".." && strings.IndexByte(name, '/') < 0 && strings.IndexByte(name, 0) < 0
}

// An Entry is a file or a folder as it was at one moment.
type Entry struct {
	Path     string      `cbor:"1,keyasint,omitempty"` // clean
	Modified time.Time   `cbor:"2,keyasint"`
	File     blocks.File `cbor:"3,keyasint,omitzero"`
	Folder   *Link       `cbor:"4,keyasint,omitempty"` // nil for a file
	Pass     string      `cbor:"-"`                    // names the entry's snapshot to a Guide
}

// IsDir reports whether the entry is a folder.
func (e Entry) IsDir() bool { return e.Folder != nil }

// Name returns the last part of the path.
func (e Entry) Name() string { return path.Base(e.Path) }

// Hidden reports whether plain listings leave the entry out.
func (e Entry) Hidden() bool { return strings.HasPrefix(e.Name(), ".") }

// Size returns the bytes of a file, or of all the files under a folder.
func (e Entry) Size() int64 {
	if e.IsDir() {
		return e.Folder.Bytes
	}
	return e.File.Size
}

// Files returns 1 for a file, or how many files are under a folder.
func (e Entry) Files() int64 {
	if e.IsDir() {
		return e.Folder.Files
	}
	return 1
}

func (it *item) entry(p string) Entry {
	return Entry{Path: p, Modified: time.UnixMilli(it.modified).UTC(), File: it.file, Folder: it.link}
}

func (e Entry) item() *item {
	return &item{modified: e.Modified.UnixMilli(), file: e.File, link: e.Folder}
}

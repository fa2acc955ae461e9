package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/tree"
	"example.com/drover/functions/mr"
)

// ErrChanged means that a file is no longer the version that was listed.
var ErrChanged = errors.New("has changed or vanished since the job began")

// A File is one version of a file or, where a listing says so, a folder.
type File struct {
	At   Location `cbor:"1,keyasint,omitzero"`
	Name string   `cbor:"2,keyasint,omitempty"` // relative to the folder that was listed
	Size int64    `cbor:"3,keyasint,omitempty"` // negative for a pipe or a device, which only a Source reads

	Modified int64        `cbor:"4,keyasint,omitempty"` // local, in Unix nanoseconds
	Inode    uint64       `cbor:"5,keyasint,omitempty"` // local
	Version  string       `cbor:"6,keyasint,omitempty"` // S3
	Blocks   *blocks.File `cbor:"7,keyasint,omitempty"` // dfs

	// Changed is when a local file's inode or an S3 object last changed, in Unix
	// nanoseconds. No program can set it back, but a chmod or a rename moves it too.
	Changed int64 `cbor:"8,keyasint,omitempty"`

	// Format is known of the parts of a result, when they are selected.
	Format mr.Format `cbor:"20,keyasint,omitempty"`

	// The rest is known only to the process that listed the file.
	Entry  *tree.Entry `cbor:"-"` // dfs
	Folder bool        `cbor:"-"`
	Cold   bool        `cbor:"-"` // S3, in a walk: it may be archived
}

// Time returns when a listed file was last written. A bucket's folders have no time.
func (f File) Time() time.Time {
	if f.Entry != nil {
		return f.Entry.Modified
	}
	if f.At.Kind == Local {
		return time.Unix(0, f.Modified).UTC()
	}
	if f.Folder {
		return time.Time{}
	}
	return time.Unix(0, f.Changed).UTC()
}

// Identity is equal only for equal content. It is empty for a local file.
func (f File) Identity() string {
	if f.Blocks != nil {
		return f.Blocks.Sum.String()
	}
	return f.Version
}

// Stamp is Identity or, for a local file, its size and times.
func (f File) Stamp() string {
	if f.At.Kind != Local {
		return f.Identity()
	}
	return strconv.FormatInt(f.Size, 10) + "@" + strconv.FormatInt(f.Modified, 10) + "@" + strconv.FormatInt(f.Changed, 10)
}

// String returns the name by which users know the file.
func (f File) String() string { return f.At.recalled().String() }

func (f File) changed() error { return fmt.Errorf("%v %w", f.At, ErrChanged) }

// Verify fails with ErrChanged unless a local file is still the same.
func (f File) Verify() error { return f.compare(os.Stat(f.At.Path)) }

func (f File) compare(info fs.FileInfo, err error) error {
	if absent(err) {
		return f.changed()
	}
	if err != nil {
		return err
	}
	return f.match(localFile(f.At, f.Name, info))
}

func (f File) match(now File) error {
	if now.Size != f.Size || now.Modified != f.Modified || now.Inode != f.Inode || now.Version != f.Version {
		return f.changed()
	}
	return nil
}

// Recheck fails with ErrChanged unless a local file or an S3 object is still the
// version that was listed. Touched says that a local one may differ all the same.
func (s *System) Recheck(ctx context.Context, f File) (touched bool, err error) {
	if f.At.Kind == DFS || f.At.Kind == Table {
		return false, nil
	}
	now, kind, err := s.View().Stat(ctx, f.At)
	if err != nil {
		return false, err
	} else if kind != Regular {
		return false, f.changed()
	}
	return f.At.Kind == Local && f.Changed != 0 && now.Changed != f.Changed, f.match(now)
}

package ingest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

// These names begin with a dot, so that jobs and triggers pass over them.
const (
	positionPrefix = ".ingest-"
	asideFolder    = ".aside"
)

const (
	positionVersion = 1
	maxPosition     = 16 << 20
)

// A position is what the folder's files hold of one source.
type position struct {
	Version int    `json:"version"`
	ID      string `json:"id,omitempty"`
	// File begins the names of the files of this commit, so no two commits write the same position.
	File       string         `json:"file"`
	Partitions map[int32]mark `json:"partitions"`
}

func (p position) encode() []byte {
	data, _ := json.Marshal(p) // it holds nothing that could fail
	return append(data, '\n')
}

// errOvertaken means that the position is not the one from which the records were read.
var errOvertaken = errors.New("another copy has moved the position")

// A folder commits files, each time together with the position of their source.
type folder struct {
	client *dfs.Client
	path   string
	source string     // its name, or "" if it has no position
	known  blocks.Sum // of the position that was last read or written
	stem   string     // the last that was used
}

func (f *folder) positionPath() string { return path.Join(f.path, positionPrefix+f.source) }

const stemTime = "20060102T150405.000Z"

// nextStem returns a beginning for names that sorts after the last, whatever the clock has done.
func (f *folder) nextStem(now time.Time) string {
	stamp, _, _ := strings.Cut(f.stem, "-")
	if last, err := time.Parse(stemTime, stamp); err == nil && now.Before(last.Add(time.Millisecond)) {
		now = last.Add(time.Millisecond)
	}
	f.stem = now.UTC().Format(stemTime) + "-" + strings.ToLower(rand.Text()[:8])
	return f.stem
}

// stat returns the file of the position, or nil if there is none.
func (f *folder) stat(ctx context.Context) (*tree.Entry, error) {
	e, err := f.client.Stat(ctx, f.positionPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &e, err
}

// load reads the position.
func (f *folder) load(ctx context.Context) (p position, err error) {
	if f.source == "" {
		return p, nil
	}
	e, err := f.stat(ctx)
	if e == nil || err != nil {
		return p, err
	}
	r := f.client.Open(ctx, *e, 0, min(e.File.Size, maxPosition))
	data, err := io.ReadAll(r)
	if err = errors.Join(err, r.Close()); err != nil {
		return p, err
	}
	if err := json.Unmarshal(data, &p); p.Version > positionVersion {
		return p, tree.Invalid(e.Path, fmt.Sprintf("has version %d, which needs a newer Drover", p.Version))
	} else if err != nil || p.Version != positionVersion {
		return p, tree.Invalid(e.Path, "is not the position of an ingest")
	}
	f.known, f.stem = e.File.Sum, p.File
	return p, nil
}

// commit adds files and stores the position that they reach. It may be repeated
// after any error, even one that hides a success.
func (f *folder) commit(ctx context.Context, contents []dfs.Content, p position) error {
	if f.source == "" {
		return f.client.Publish(ctx, p.File, contents)
	}
	data := p.encode()
	sum := blocks.Sum(xxh3.Hash128(data).Bytes())
	contents = append(contents, dfs.Content{Path: f.positionPath(), Data: data, Replace: true})
	var tried *blocks.File
	for refusal := error(nil); ; {
		// Positions are compared by content, since the collector may move their blocks.
		// One that has been removed meanwhile is written again, so that nothing is read twice.
		e, err := f.stat(ctx)
		var old *blocks.File
		if e != nil {
			old = &e.File
		}
		switch {
		case err != nil:
			return err
		case old != nil && old.Sum == sum:
			f.known = sum
			return nil
		case old != nil && old.Sum != f.known:
			return errOvertaken
		case refusal != nil && (old == tried || old != nil && tried != nil && namespace.SameFile(*old, *tried)):
			return refusal
		}
		if refusal = f.client.Publish(ctx, p.File, contents, namespace.Expect(f.positionPath(), old)); refusal == nil {
			f.known = sum
		}
		if tried = old; !errors.Is(refusal, fs.ErrExist) {
			return refusal
		}
	}
}

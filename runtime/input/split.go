package input

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/internal/versioned"
	"example.com/drover/runtime/task"
)

// A Split is the content of Task.Split: pieces, or documents.
type Split struct {
	Pieces    []Piece    `cbor:"1,keyasint,omitempty"`
	Documents []Document `cbor:"2,keyasint,omitempty"`
	Scan      bool       `cbor:"3,keyasint,omitempty"`
	Sample    bool       `cbor:"4,keyasint,omitempty"`
	Binary    bool       `cbor:"5,keyasint,omitempty"`
	// Lines, if set, says that the task runs no function, but [Split.Measure].
	Lines int `cbor:"6,keyasint,omitempty"`

	Digest bool `cbor:"20,keyasint,omitempty"`
}

// A Piece is the lines that start in one range of a file.
type Piece struct {
	File   files.File `cbor:"1,keyasint"`
	Input  int        `cbor:"2,keyasint,omitempty"`
	Offset int64      `cbor:"3,keyasint,omitempty"`
	Length int64      `cbor:"4,keyasint,omitempty"`
	// Blocks, if set, holds the file's blocks.File, of which File has only the
	// extents near the piece.
	Blocks task.Blob `cbor:"5,keyasint,omitzero"`
}

// Followed reports whether another piece of the file comes after p.
func (p Piece) Followed() bool { return p.Offset+p.Length < p.File.Size }

// A Cut says how to divide a listing into splits.
type Cut struct {
	Job  string
	Read mr.Read
	Size int64     // of a split, in bytes
	Text task.Text // for LinesPerSplit and a manifest
	// Scanned says that a scan finds where rows start, so that a table may be cut.
	Scanned bool

	// Measure is the Lines of each split, in the stage before one with Read.LinesPerSplit.
	// Measured is what that stage has found; without it, the files are read here.
	Measure  int
	Measured *Measured
}

// ByLines reports whether the cut needs to know where lines start.
func (c Cut) ByLines() bool {
	return c.Read.LinesPerSplit > 0 && !c.Read.Binary && !c.Read.Sample && c.Read.Documents == nil
}

// A Planned split is what the coordinator knows of one task's input.
type Planned struct {
	Split    []byte // for Task.Split
	Label    string // for messages: "a.txt", or "a.txt and 12 more files"
	Bytes    int64
	Hosts    []string // that hold most of it
	Identity string   // of its content, paths and ranges; empty if any is unknown

	// Continues says of each piece whether it continues the piece before it,
	// which may be the last of the previous split.
	Continues []bool
	// Scan says that some piece is followed by another of the same file. A scan
	// stage needs a task only for such splits; Report.Transitions is nil for
	// the other pieces.
	Scan bool
}

// A planner is one call of Splits.
type planner struct {
	Cut
	*Choice
	yield func(Planned) error

	next   Split
	weight int64 // of next
}

// Splits calls yield for each split, in order. Cuts that differ only in
// Read.Scan give the same pieces. It returns how many files were skipped in
// all, for the counter input_skipped.
func (l *Listing) Splits(ctx context.Context, a *files.Access, c Cut, yield func(Planned) error) (skipped int64, err error) {
	c.Size = max(c.Size, 1)
	p := &planner{Cut: c, Choice: l.Choose(ctx, a, c.Read), yield: yield}
	switch {
	case c.Read.Sample:
		err = p.sample()
	case c.ByLines():
		err = p.eachFile(p.cutByLines)
	default:
		err = p.eachKnown(p.cutByBytes)
	}
	if err == nil {
		err = p.flush()
	}
	return p.Skipped, err
}

// flush yields the split that is being filled, if it has anything.
func (p *planner) flush() error {
	s := p.next
	if len(s.Pieces) == 0 {
		return nil
	}
	s.Scan, s.Sample, s.Binary, s.Lines = p.Read.Scan, p.Read.Sample, p.Read.Binary, p.Measure
	s.Digest = p.Read.Digest
	p.next, p.weight = Split{Pieces: s.Pieces[:0]}, 0
	return cmp.Or(p.ctx.Err(), p.yield(s.Plan(p.access)))
}

// Plan encodes and describes the split.
func (s Split) Plan(a *files.Access) Planned {
	out := Planned{Split: versioned.Encode(s.packed()), Identity: s.identity()}
	pieces := s.Pieces
	for _, piece := range pieces {
		out.Continues = append(out.Continues, piece.Offset > 0 && !s.Sample)
		out.Scan = out.Scan || piece.Followed() && !s.Sample
	}
	pieces = slices.Grow(slices.Clip(pieces), len(s.Documents))
	for _, d := range s.Documents {
		out.Label = cmp.Or(out.Label, d.Blame)
		for _, f := range d.Files {
			pieces = append(pieces, Piece{File: f, Length: f.Size})
		}
	}
	files := 0
	for i, piece := range pieces {
		out.Bytes += piece.Length
		if i == 0 || piece.File.At != pieces[i-1].File.At {
			files++
		}
	}
	if files > 0 {
		out.Label = pieces[0].File.String()
	}
	if files == 2 {
		out.Label += " and 1 more file"
	} else if files > 2 {
		out.Label += fmt.Sprintf(" and %d more files", files-1)
	}
	out.Hosts = hosts(a, pieces)
	return out
}

func (s Split) identity() string {
	if len(s.Pieces) == 0 {
		return ""
	}
	text := fmt.Appendln(nil, s.Scan, s.Sample)
	for _, p := range s.Pieces {
		content := p.File.Identity()
		if content == "" {
			return ""
		}
		text = fmt.Appendf(text, "%q %q %q %d %d %d %d\n", p.File, content, p.File.Format, p.File.Size, p.Input, p.Offset, p.Length)
	}
	return fmt.Sprintf("%x", xxh3.Hash128(text).Bytes())
}

func extents(f files.File) []blocks.Extent {
	if f.Blocks == nil {
		return nil
	}
	return f.Blocks.Extents
}

// hosts returns those that hold at least half as much of the pieces as the best does.
func hosts(a *files.Access, pieces []Piece) []string {
	held, most := map[string]int64{}, int64(0)
	var last *blocks.Block // which small files share
	var holders []string
	for i := range pieces {
		piece := &pieces[i]
		if piece.File.Blocks == nil {
			continue
		}
		for _, e := range piece.File.Blocks.Slice(piece.Offset, piece.Length).Extents {
			if e.Block != last {
				last, holders = e.Block, a.Stores.Hosts(e.Block)
			}
			for _, host := range holders {
				held[host] += min(e.At+e.Length, piece.Offset+piece.Length) - max(e.At, piece.Offset)
			}
		}
	}
	for _, n := range held {
		most = max(most, n)
	}
	maps.DeleteFunc(held, func(_ string, n int64) bool { return 2*n < most })
	return slices.Sorted(maps.Keys(held))
}

// A Document is the input of one output file.
type Document struct {
	Name   string            `cbor:"1,keyasint"`
	Files  []files.File      `cbor:"2,keyasint,omitempty"`
	Fields map[string]string `cbor:"3,keyasint,omitempty"`

	// Replace says that an output of that name is an earlier job's. Unlisted is
	// one that no manifest vouches for: it stays, and had better be the same.
	Replace  bool        `cbor:"4,keyasint,omitempty"`
	Unlisted *files.File `cbor:"5,keyasint,omitempty"`

	// Reason, if set, rejects the document, and Blame is where the fault lies.
	Reason string `cbor:"6,keyasint,omitempty"`
	Blame  string `cbor:"7,keyasint,omitempty"`

	// Source, if set, is the [output.Entry.Source] of a sound output. If the document
	// still has it, only its stamp has changed.
	Source uint64 `cbor:"8,keyasint,omitempty"`

	// Current says that the output is up to date, and only companions are missing.
	Current    bool        `cbor:"9,keyasint,omitempty"`
	Companions []Companion `cbor:"10,keyasint,omitempty"`
	HadOCR     bool        `cbor:"11,keyasint,omitempty"` // as in [mr.DocumentInfo]
}

// A Companion is a further output of a document. Its fields are those of
// [mr.Companion] and [Document].
type Companion struct {
	Name     string      `cbor:"1,keyasint"`
	Ext      string      `cbor:"2,keyasint,omitempty"`
	Recipe   string      `cbor:"3,keyasint,omitempty"`
	Replace  bool        `cbor:"4,keyasint,omitempty"`
	Unlisted *files.File `cbor:"5,keyasint,omitempty"`
	// Matches says that it is sound, and may stay if the document's own output does.
	Matches bool `cbor:"6,keyasint,omitempty"`
}

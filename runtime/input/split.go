package input

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/location"
	"example.com/drover/runtime/task"
)

// A split is the content of Task.Split: pieces, or documents.
type split struct {
	Pieces    []piece    `cbor:"1,keyasint,omitempty"`
	Documents []document `cbor:"2,keyasint,omitempty"`
	Scan      bool       `cbor:"3,keyasint,omitempty"`
	Sample    bool       `cbor:"4,keyasint,omitempty"`
}

// A piece is the lines that start in one range of a file.
type piece struct {
	File   location.File `cbor:"1,keyasint"`
	Input  int           `cbor:"2,keyasint,omitempty"`
	Offset int64         `cbor:"3,keyasint,omitempty"`
	Length int64         `cbor:"4,keyasint,omitempty"`
	// Blocks, if set, holds the file's blocks.File, of which File has only the
	// extents near the piece.
	Blocks task.Blob `cbor:"5,keyasint,omitzero"`
}

// followed reports whether another piece of the file comes after p.
func (p piece) followed() bool { return p.Offset+p.Length < p.File.Size }

// A Cut says how to divide a listing into splits.
type Cut struct {
	Job  string
	Read mr.Read
	Size int64     // of a split, in bytes
	Text task.Text // for LinesPerSplit and a manifest
	// Scanned says that a scan finds where rows start, so that a table may be cut.
	Scanned bool
	Output  *task.Output // of a per-file step
	// Account, if set, is told what a per-file step leaves out or replaces.
	Account *Account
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
	ctx     context.Context
	access  *location.Access
	listing *Listing
	yield   func(Planned) error

	next    split
	weight  int64 // of next
	skipped int64
}

// Splits calls yield for each split, in order. Cuts that differ only in
// Read.Scan give the same pieces. It returns how many files were skipped in
// all, for the counter input_skipped; under --update, unchanged ones are too.
func (l *Listing) Splits(ctx context.Context, a *location.Access, c Cut, yield func(Planned) error) (skipped int64, err error) {
	c.Size = max(c.Size, 1)
	p := &planner{Cut: c, ctx: ctx, access: a, listing: l, yield: yield}
	for _, i := range p.inputs() {
		p.skipped += l.Inputs[i].Skipped
	}
	switch {
	case c.Read.Documents != nil:
		err = p.documents()
	case c.Read.Sample:
		err = p.sample()
	case c.Read.LinesPerSplit > 0:
		err = p.eachFile(p.cutByLines)
	default:
		err = p.eachKnown(p.cutByBytes)
	}
	if err == nil {
		err = p.flush()
	}
	return p.skipped, err
}

// inputs returns the positions of the INPUT arguments that the stage reads.
func (p *planner) inputs() (chosen []int) {
	if len(p.Read.Inputs) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(p.Read.Inputs)))
	}
	for i := range p.listing.Inputs {
		chosen = append(chosen, i)
	}
	return chosen
}

func (p *planner) totals() (files, bytes int64) {
	for _, i := range p.inputs() {
		files, bytes = files+p.listing.Inputs[i].Files, bytes+p.listing.Inputs[i].Bytes
	}
	return files, bytes
}

// A cursor reads the files of one input, a page at a time.
type cursor struct {
	input int
	pages int             // that have been read
	files []location.File // the rest of the last of them
}

// advance drops the cursor's first file, and reports whether there is another.
func (p *planner) advance(c *cursor) (ok bool, err error) {
	in := &p.listing.Inputs[c.input]
	for {
		switch {
		case len(c.files) > 1:
			c.files = c.files[1:]
		case c.pages == len(in.Pages):
			return false, nil
		default:
			if c.files, err = in.page(p.ctx, p.access, c.pages); err != nil {
				return false, err
			}
			c.pages++
		}
		if !p.Read.SkipUnderscore || !strings.Contains("/"+c.files[0].Name, "/_") {
			return true, nil
		}
		p.skipped++
	}
}

// eachFile calls fn with a piece that is the whole of each file.
func (p *planner) eachFile(fn func(piece) error) error {
	for _, i := range p.inputs() {
		for c := (cursor{input: i}); ; {
			ok, err := p.advance(&c)
			if ok {
				f := c.files[0]
				f.Format = p.Read.FormatOf(f.Format)
				err = fn(piece{File: f, Input: i, Length: f.Size})
			}
			if err != nil {
				return err
			}
			if !ok {
				break
			}
		}
	}
	return nil
}

// flush yields the split that is being filled, if it has anything.
func (p *planner) flush() error {
	s := p.next
	if len(s.Pieces)+len(s.Documents) == 0 {
		return nil
	}
	s.Scan, s.Sample = p.Read.Scan, p.Read.Sample
	out := Planned{Split: encode(s), Identity: s.identity()}
	pieces := s.Pieces
	for _, piece := range pieces {
		out.Continues = append(out.Continues, piece.Offset > 0 && !s.Sample)
		out.Scan = out.Scan || piece.followed() && !s.Sample
	}
	for _, d := range s.Documents {
		out.Label = cmp.Or(out.Label, d.Blame)
		for _, f := range d.Files {
			pieces = append(pieces, piece{File: f, Length: f.Size})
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
	out.Hosts = p.hosts(pieces)
	p.next, p.weight = split{Pieces: s.Pieces[:0], Documents: s.Documents[:0]}, 0
	return cmp.Or(p.ctx.Err(), p.yield(out))
}

func (s split) identity() string {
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

func extents(f location.File) []blocks.Extent {
	if f.Blocks == nil {
		return nil
	}
	return f.Blocks.Extents
}

// hosts returns those that hold at least half as much of the pieces as the best does.
func (p *planner) hosts(pieces []piece) []string {
	held, most := map[string]int64{}, int64(0)
	for _, piece := range pieces {
		if piece.File.Blocks == nil {
			continue
		}
		for _, e := range piece.File.Blocks.Slice(piece.Offset, piece.Length).Extents {
			for _, host := range p.access.Stores.Hosts(e.Block) {
				held[host] += min(e.At+e.Length, piece.Offset+piece.Length) - max(e.At, piece.Offset)
				most = max(most, held[host])
			}
		}
	}
	maps.DeleteFunc(held, func(_ string, n int64) bool { return 2*n < most })
	return slices.Sorted(maps.Keys(held))
}

package input

import (
	"context"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
)

// A Choice is the files of a listing that a stage reads.
type Choice struct {
	// Inputs has the positions of the INPUT arguments that the stage reads.
	Inputs []int
	// Skipped counts the files that the listing, and the cursors so far, have left out.
	Skipped int64

	ctx     context.Context
	access  *files.Access
	listing *Listing
	read    mr.Read
	files   map[string]bool // read.Files
}

// Choose returns what a stage takes of the listing.
func (l *Listing) Choose(ctx context.Context, a *files.Access, read mr.Read) *Choice {
	c := &Choice{ctx: ctx, access: a, listing: l, read: read, files: map[string]bool{}}
	for _, path := range read.Files {
		c.files[path] = true
	}
	for i, in := range l.Inputs {
		if len(read.Inputs) == 0 || slices.Contains(read.Inputs, i) {
			c.Inputs, c.Skipped = append(c.Inputs, i), c.Skipped+in.Skipped
		}
	}
	return c
}

// Totals returns how much the chosen inputs hold, with the files that the stage leaves out.
func (c *Choice) Totals() (files, bytes int64) {
	for _, i := range c.Inputs {
		files, bytes = files+c.listing.Inputs[i].Files, bytes+c.listing.Inputs[i].Bytes
	}
	return files, bytes
}

// A Cursor reads the files of one input, a page at a time. It starts before the first.
type Cursor struct {
	Input int
	pages int          // that have been read
	files []files.File // the rest of the last of them
}

// File returns the file that the cursor is at.
func (c *Cursor) File() files.File { return c.files[0] }

// Advance moves a cursor to the next chosen file, and reports whether there is one.
func (c *Choice) Advance(at *Cursor) (ok bool, err error) {
	in := &c.listing.Inputs[at.Input]
	for {
		switch {
		case len(at.files) > 1:
			at.files = at.files[1:]
		case in.next != nil:
			if at.files, err = c.follow(in); len(at.files) == 0 {
				return false, err
			}
		case at.pages == len(in.Pages):
			return false, nil
		default:
			if at.files, err = in.Page(c.ctx, c.access, at.pages); err != nil {
				return false, err
			}
			at.pages++
		}
		if c.read.Files != nil && !c.files[at.File().String()] {
			continue
		}
		if !c.read.SkipUnderscore || !strings.Contains("/"+at.File().Name, "/_") {
			return true, nil
		}
		c.Skipped++
	}
}

// eachFile calls fn with a piece that is the whole of each file.
func (c *Choice) eachFile(fn func(Piece) error) error {
	for _, i := range c.Inputs {
		for at := (Cursor{Input: i}); ; {
			ok, err := c.Advance(&at)
			if ok {
				f := at.File()
				f.Format = c.read.FormatOf(f.Format)
				err = fn(Piece{File: f, Input: i, Length: f.Size})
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

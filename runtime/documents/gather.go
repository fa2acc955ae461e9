// Package documents serves per-file steps: it gathers the input's files into
// documents, and stages and lists the output of each.
package documents

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
	"example.com/drover/runtime/task"
)

// stamp changes when the document's input may have.
func stamp(d *input.Document) string {
	text := make([]byte, 0, 256)
	line := func(name string, between byte, value string) {
		text = append(strconv.AppendQuote(append(strconv.AppendQuote(text, name), between), value), '\n')
	}
	for i := range d.Files {
		line(d.Files[i].Name, ' ', d.Files[i].Stamp())
	}
	if len(d.Fields) > 0 {
		for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
			line(name, '=', d.Fields[name])
		}
	}
	return hex.EncodeToString(binary.BigEndian.AppendUint64(make([]byte, 0, 8), xxh3.Hash(text)))
}

const maxNameBytes = 255 // of one part of a path

// A Cut says how to divide a listing into splits of documents.
type Cut struct {
	input.Cut
	Output    *task.Output
	Originals files.Originals
	// Account, if set, is told what the step leaves out or replaces.
	Account *Account
	// Before has the splits of an earlier cut that did not end. Their documents are left out.
	Before []task.Blob
	// Resize, if set, gives the Size for the bytes that have been listed so far.
	Resize func(listed int64) int64
	// Expected is about the least number of files that a listing which goes on will have.
	Expected int64
}

// A gatherer batches documents.
type gatherer struct {
	Cut
	*input.Choice
	ctx     context.Context
	access  *files.Access // nil while a manifest is only checked
	system  *files.System
	listing *input.Listing
	yield   func(input.Planned) error

	next   []input.Document
	weight int64            // of next
	last   []input.Document // slow ones, which may turn out to be the last

	ext      string
	previous *output.Previous
	toS3     bool
	folders  map[string]bool // of outputs; only those that an output file could be named
	taken    map[string]bool // names of outputs; only those that a companion could have
	expected int64           // how many documents there will be, if that is known
	emitted  int64
	before   map[uint64]bool // the names of the documents of Before, as hashes
}

// Splits is [input.Listing.Splits] for a per-file step. Under --update, unchanged
// files count as skipped.
func Splits(ctx context.Context, a *files.Access, l *input.Listing, c Cut, yield func(input.Planned) error) (skipped int64, err error) {
	c.Size = max(c.Size, 1)
	g := &gatherer{
		Cut: c, Choice: l.Choose(ctx, a, c.Read), ctx: ctx, access: a, system: &a.System, listing: l, yield: yield,
		ext: c.Read.Documents.Ext, folders: map[string]bool{}, taken: map[string]bool{},
	}
	if err = g.gather(); err == nil {
		err = g.finish()
	}
	return g.Skipped, err
}

func (g *gatherer) gather() (err error) {
	if g.before, err = namesIn(g.ctx, g.access, g.Before); err != nil {
		return err
	}
	if g.previous, err = output.ReadPrevious(g.ctx, g.system, g.Output); err != nil {
		return err
	}
	if g.Account != nil {
		g.Account.Settled = g.previous.Settled
	}
	if g.Output != nil {
		at, _ := files.Parse(g.Output.Location) // Reserve has checked it
		g.toS3 = at.Kind == files.S3
	}
	switch {
	case g.Read.Documents.Manifest != "":
		return g.byManifest()
	case g.Read.Documents.ByFolder:
		return g.byFolder()
	}
	if !g.updating() {
		g.expected, _ = g.Totals()
		g.expected = max(g.expected, g.Expected)
	}
	return g.byFile()
}

func (g *gatherer) updating() bool { return g.Output != nil && g.Output.Update }

// noteFolders must see an output's name before a file that is named as one of
// its folders is emitted.
func (g *gatherer) noteFolders(name string) {
	for i := range len(name) {
		if name[i] == '/' && (strings.HasSuffix(name[:i], g.ext) || g.endsAsCompanion(name[:i])) {
			g.folders[name[:i]] = true
		}
	}
}

// unfit says why a name cannot be that of an output.
func (g *gatherer) unfit(name string) string {
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == "" || part == "." || part == ".." || strings.ContainsRune(part, 0):
			return "is not a path within the output folder"
		case files.IsMarker(part):
			return "is a job marker's"
		case len(part) > maxNameBytes:
			return fmt.Sprintf("has a part of more than %d bytes", maxNameBytes)
		}
	}
	switch {
	case g.toS3 && !utf8.ValidString(name):
		return "is not UTF-8, as S3 demands"
	case g.folders[name]:
		return "is also that of a folder of other outputs"
	}
	return ""
}

func (g *gatherer) emit(d input.Document) error {
	if _, cut := g.before[xxh3.HashString(d.Name)]; cut {
		return nil
	}
	if why := g.unfit(d.Name); why != "" && d.Reason == "" {
		d.Reason = fmt.Sprintf("the output's name %q %s", d.Name, why)
	}
	var found output.Finding
	if g.updating() {
		found = g.previous.Find(d.Name, g.Output.Recipe, stamp(&d))
	}
	if found.Companion && d.Reason == "" {
		d.Reason = fmt.Sprintf("the output's name %q is that of a file that was made beside another output; remove it to have it made", d.Name)
	} else {
		d.Replace, d.HadOCR = found.Listed, found.HadOCR
	}
	if g.accompany(&d, found); d.Reason == "" {
		if d.Current = found.Current; d.Current && len(missing(&d)) == 0 {
			g.Skipped += int64(len(d.Files))
			return nil
		}
		if d.Unlisted, d.Source = found.Unlisted, found.Source; found.Changed && g.Account != nil {
			g.Account.Changed.Add(d.Name)
		}
	}
	return g.batch(d)
}

package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"example.com/drover/runtime/location"
	"example.com/drover/runtime/output"
)

// A document is the input of one output file.
type document struct {
	Name   string            `cbor:"1,keyasint"`
	Files  []location.File   `cbor:"2,keyasint,omitempty"`
	Fields map[string]string `cbor:"3,keyasint,omitempty"`

	// Replace says that an output of that name is an earlier job's. Unlisted is
	// one that no manifest vouches for: it stays, and had better be the same.
	Replace  bool           `cbor:"4,keyasint,omitempty"`
	Unlisted *location.File `cbor:"5,keyasint,omitempty"`

	// Reason, if set, rejects the document, and Blame is where the fault lies.
	Reason string `cbor:"6,keyasint,omitempty"`
	Blame  string `cbor:"7,keyasint,omitempty"`

	// Source, if set, is the [output.Entry.Source] of a sound output. If the document
	// still has it, only its stamp has changed.
	Source uint64 `cbor:"8,keyasint,omitempty"`
}

// stamp changes when the document's input may have.
func (d *document) stamp() string {
	var text []byte
	for _, f := range d.Files {
		text = fmt.Appendf(text, "%q %q\n", f.Name, f.Stamp())
	}
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		text = fmt.Appendf(text, "%q=%q\n", name, d.Fields[name])
	}
	return fmt.Sprintf("%016x", xxh3.Hash(text))
}

const (
	maxBatchDocuments = 256
	maxNameBytes      = 255 // of one part of a path
)

// A gatherer batches documents.
type gatherer struct {
	*planner
	ext      string
	previous *output.Previous
	toS3     bool
	folders  map[string]bool // of outputs; only those that an output file could be named
	expected int64           // how many documents there will be, if that is known
	emitted  int64
}

func (p *planner) documents() (err error) {
	g := &gatherer{planner: p, ext: p.Read.Documents.Ext, folders: map[string]bool{}}
	if g.previous, err = output.ReadPrevious(p.ctx, p.access, p.Output); err != nil {
		return err
	}
	if p.Output != nil {
		at, _ := location.Parse(p.Output.Location) // Reserve has checked it
		g.toS3 = at.Kind == location.S3
	}
	switch {
	case p.Read.Documents.Manifest != "":
		return g.byManifest()
	case p.Read.Documents.ByFolder:
		return g.byFolder()
	}
	if !g.updating() {
		g.expected, _ = p.totals()
	}
	return g.byFile()
}

func (g *gatherer) updating() bool { return g.Output != nil && g.Output.Update }

// noteFolders must see an output's name before a file that is named as one of
// its folders is emitted.
func (g *gatherer) noteFolders(name string) {
	for i := range len(name) {
		if name[i] == '/' && strings.HasSuffix(name[:i], g.ext) {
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
		case location.IsMarker(part):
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

func (g *gatherer) emit(d document) error {
	if why := g.unfit(d.Name); why != "" && d.Reason == "" {
		d.Reason = fmt.Sprintf("the output's name %q %s", d.Name, why)
	}
	var size int64
	var found output.Finding
	if g.updating() {
		found = g.previous.Find(d.Name, g.Output.Recipe, d.stamp())
	}
	if d.Replace = found.Listed; d.Reason == "" {
		if found.Current {
			g.skipped += int64(len(d.Files))
			return nil
		}
		if d.Unlisted, d.Source = found.Unlisted, found.Source; found.Changed && g.Account != nil {
			g.Account.Changed.Add(d.Name)
		}
		for _, f := range d.Files {
			size += f.Size
		}
	}
	// A few slow documents should not all fall to one task.
	g.emitted++
	limit := min(max(max(g.expected, g.emitted)/16, 1), maxBatchDocuments)
	if g.weight+size > g.Size || int64(len(g.next.Documents)) >= limit {
		if err := g.flush(); err != nil {
			return err
		}
	}
	g.next.Documents = append(g.next.Documents, d)
	g.weight += size
	return nil
}

package documents

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/output"
)

// endsAsCompanion reports whether a name could be that of some document's companion.
func (g *gatherer) endsAsCompanion(name string) bool {
	return slices.ContainsFunc(g.Read.Documents.Companions, func(c mr.Companion) bool { return strings.HasSuffix(name, c.Ext) })
}

// noteOutput must see a document's name before one that might have a companion of
// that name is emitted. In the order of names, "b.access.tif" comes before "b/".
func (g *gatherer) noteOutput(name string) {
	if g.endsAsCompanion(name) {
		g.taken[name] = true
	}
}

// accompany adds a document's companions, given what was found of its own output.
// One that cannot be made rejects the document.
func (g *gatherer) accompany(d *input.Document, own output.Finding) {
	for _, c := range g.Read.Documents.Companions {
		name := g.Read.Documents.CompanionName(d.Name, c.Ext)
		found := g.previous.Find(name, c.Recipe, output.StampOf(own.Source))
		why := g.unfit(name)
		switch {
		case why != "":
		case g.taken[name]:
			why = "is also that of another document's output"
		case !found.MayBeCompanionOf(d.Name):
			why = "is that of an output that was made of other files; remove it to have it made"
		}
		if why != "" && d.Reason == "" {
			d.Reason, d.Current = fmt.Sprintf("the name %q %s", name, why), own.Current
		}
		if d.Reason != "" {
			return
		}
		if found.Changed && g.Account != nil {
			g.Account.Changed.Add(name)
		}
		d.Companions = append(d.Companions, input.Companion{
			Name: name, Ext: c.Ext, Recipe: c.Recipe, Replace: found.Listed, Unlisted: found.Unlisted, Matches: found.Current,
		})
	}
}

// missing returns the companions to make if the document's own output stays.
func missing(d *input.Document) []input.Companion {
	return slices.DeleteFunc(slices.Clone(d.Companions), func(c input.Companion) bool { return c.Matches })
}

// listCompanions returns the entries of the companions that are in some local files,
// or a reason to reject their document.
func (c *Converter) listCompanions(own *output.Entry, paths []string) (entries []output.Entry, reason string, err error) {
	if len(paths) != len(c.doc.companions) {
		return nil, "", fmt.Errorf("the function has made %d of %d companions", len(paths), len(c.doc.companions))
	}
	for i, companion := range c.doc.companions {
		entry := output.Entry{Output: companion.Name, Of: own.Output, Inputs: []output.EntryInput{}, Stamp: output.StampOf(own.Source()), Recipe: companion.Recipe}
		sums := newSums()
		if err := pour(sums, paths[i]); err != nil {
			return nil, "", err
		}
		sums.describe(&entry)
		if reason, err = c.obstacle(&c.doc.companions[i].Unlisted, &entry); reason != "" || err != nil {
			return nil, reason, err
		}
		entries = append(entries, entry)
	}
	return entries, "", nil
}

func (c *Converter) stageCompanions(paths []string) error {
	for i, companion := range c.doc.companions {
		if companion.Unlisted != nil { // which is the same
			continue
		}
		c.Progress()
		err := c.Staging.Create(companion.Name, companion.Replace)
		if err == nil {
			err = pour(c.Staging, paths[i])
		}
		if err == nil {
			err = c.Staging.Keep()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func pour(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// earlier returns the path of a local file that holds the output which the current
// document had before, or "". Another attempt at the task may replace that at any time.
func (c *Converter) earlier() (string, error) {
	d := &c.documents[c.doc.index]
	if !d.Replace {
		return "", nil
	}
	at, _ := files.Parse(c.Task.Stage.Output.Location) // Reserve has checked it
	f, kind, err := c.Access.View().Stat(c.ctx, at.Join(d.Name))
	switch {
	case err != nil || kind != files.Regular:
	case at.Kind == files.Local:
		return f.At.Path, nil
	default:
		i := len(d.Files)
		if err = c.download(i, f); err == nil {
			return c.doc.copies[i], nil
		}
	}
	if files.IsRefusal(err) || files.IsDamage(err) || errors.Is(err, files.ErrChanged) {
		return "", nil
	}
	return "", c.fail(err)
}

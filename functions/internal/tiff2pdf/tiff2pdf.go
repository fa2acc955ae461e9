// Package tiff2pdf is the built-in function that converts scans from TIFF to
// PDF/A-2b without loss.
package tiff2pdf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/drover/functions/mr"
)

// Function is tiff2pdf.
var Function = &mr.Function{
	Name:    "tiff2pdf",
	Summary: "Convert TIFF scans to PDF/A without loss",
	Options: []mr.Option{
		{Name: "dpi", Type: mr.Float, Default: "300", Help: "the resolution of scans that state none, or one that cannot be true"},
		{Name: "group", Type: mr.String, Default: "file", Choices: []string{"file", "folder"}, Selects: true,
			Help: "make one PDF of each file, or of each folder"},
		{Name: "manifest", Type: mr.Location, Selects: true,
			Help: "a CSV or JSON Lines table with a row for each scan, in order: document, file, title, date, identifier"},
		{Name: "layout", Type: mr.String, Default: "pages", Choices: []string{"pages", "columns"},
			Help: "give each scan a page, or set the scans in columns on shared pages"},
	},
	Plan: plan,
}

func plan(s mr.Setup) (*mr.Plan, error) {
	dpi, columns := s.Options.Float("dpi"), s.Options.String("layout") == "columns"
	if !within(dpi, minDPI, maxDPI) {
		return nil, fmt.Errorf("--dpi must be from %d to %d", minDPI, maxDPI)
	}
	documents := &mr.Documents{
		Match:    []string{".tif", ".tiff", ".btf", ".tf8"},
		Ext:      ".pdf",
		ByFolder: s.Options.String("group") == "folder",
		Manifest: s.Options.String("manifest"),
	}
	if documents.ByFolder && documents.Manifest != "" {
		return nil, errors.New("--group folder and --manifest both say which scans make a PDF; give one of them")
	}
	run := func(t *mr.Task) error {
		c := &converter{dpi: dpi, columns: columns}
		return t.Documents(func(d *mr.Document) error { return c.document(t.Context(), d) })
	}
	return &mr.Plan{Stages: []mr.Stage{{Name: "convert", Read: &mr.Read{Documents: documents}, Run: run}}}, nil
}

func (c *converter) document(ctx context.Context, d *mr.Document) (err error) {
	c.start(cancellable{ctx, d})
	for i, file := range d.Files {
		path, err := d.Local(i)
		if err != nil {
			return err
		}
		label := ""
		if len(d.Files) > 1 {
			label = file.Name + ": "
		}
		if err := c.addFile(path, label); err != nil {
			return err
		}
	}
	d.Pages, err = c.finish(d.Fields)
	d.Repairs = c.repairs
	return err
}

// smallFile is the size up to which one read costs less than one for each strip.
const smallFile = 1 << 20

func (c *converter) addFile(path, label string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() > smallFile {
		return c.add(f, info.Size(), label)
	}
	c.file = append(c.file[:0], make([]byte, info.Size())...)
	if _, err := io.ReadFull(f, c.file); err != nil {
		return err
	}
	return c.add(bytes.NewReader(c.file), info.Size(), label)
}

// cancellable stops a long conversion at its next write.
type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}

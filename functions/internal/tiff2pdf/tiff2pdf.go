// Package tiff2pdf is the built-in function that converts scans from TIFF to
// PDF/A-2b without loss, and makes them searchable.
package tiff2pdf

import (
	"cmp"
	"errors"

	"example.com/drover/functions/internal/grouping"
	"example.com/drover/functions/mr"
)

// Function is tiff2pdf.
var Function = &mr.Function{
	Name:    "tiff2pdf",
	Summary: "Convert TIFF scans to PDF/A without loss",
	Options: []mr.Option{
		{Name: "dpi", Type: mr.Float, Default: "300", Help: "the resolution of scans that state none, or one that cannot be true"},
		grouping.Group,
		grouping.Manifest,
		{Name: "layout", Type: mr.String, Default: "pages", Choices: []string{"pages", "columns"},
			Help: "give each scan a page, or set the scans in columns on shared pages"},
		{Name: "ocr", Type: mr.List, Help: "add an invisible text layer, read by Tesseract in these languages, such as eng or deu+fra"},
		{Name: "sidecar", Type: mr.List, Selects: true, Help: "also write the text beside each PDF: txt, alto or both"},
		{Name: "thumbnail", Type: mr.Int, Selects: true, Help: "also write a JPEG of each PDF's first page, with this many pixels on its longer side"},
		{Name: "access-dpi", Type: mr.Int, Selects: true, Help: "also write a small copy of each PDF, at this resolution"},
	},
	Plan: plan,
}

func plan(s mr.Setup) (*mr.Plan, error) {
	settings, err := readSettings(s.Options)
	if err != nil {
		return nil, err
	}
	documents := &mr.Documents{
		Match:      []string{".tif", ".tiff", ".btf", ".tf8"},
		Ext:        ".pdf",
		Companions: settings.companions,
		Slow:       settings.languages != "" || settings.accessDPI > 0,
		Reuses:     settings.languages != "",
	}
	if err := grouping.Apply(s.Options, documents); err != nil {
		return nil, err
	}
	return &mr.Plan{Stages: []mr.Stage{{Name: "convert", Read: &mr.Read{Documents: documents}, Run: settings.run}}}, nil
}

// A workerError is no document's fault, and so fails the task.
type workerError struct{ error }

func (s settings) run(t *mr.Task) error {
	c := &converter{settings: s, task: t}
	var fault workerError
	err := t.Documents(func(d *mr.Document) error {
		if fault.error != nil {
			return fault
		}
		err := c.document(d)
		errors.As(err, &fault)
		return err
	})
	return cmp.Or(err, fault.error)
}

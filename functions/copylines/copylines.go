// Package copylines is the built-in function copy.
package copylines

import "example.com/drover/functions/mr"

// Function writes its input's lines unchanged, in input order.
var Function = &mr.Function{
	Name:    "copy",
	Summary: "Copy lines into parts: merge small files, or change compression or encoding",
	Plan: func(mr.Setup) (*mr.Plan, error) {
		// Pure in truth, but a cached copy would cost more than it saves.
		return &mr.Plan{Stages: []mr.Stage{{Name: "copy", Read: &mr.Read{}, Run: run}}}, nil
	},
}

func run(t *mr.Task) error {
	return t.Pieces(func(p *mr.Piece) error {
		return p.Chunks(func(c mr.Chunk) error {
			_, err := t.Write(c.Data)
			return err
		})
	})
}

// Package copylines is the built-in function copy.
package copylines

import (
	"example.com/drover/functions/internal/relay"
	"example.com/drover/functions/mr"
)

// Function writes its input's lines unchanged, in input order.
var Function = &mr.Function{
	Name:    "copy",
	Summary: "Copy lines into parts: merge small files, or change compression or encoding",
	Options: []mr.Option{relay.Option},
	Copies:  true,
	Plan:    plan,
}

func plan(s mr.Setup) (*mr.Plan, error) {
	in, err := relay.New(s)
	if err != nil {
		return nil, err
	}
	// Pure in truth, but a cached copy would cost more than it saves.
	return in.Plan(false, mr.Stage{Name: "copy", Read: in.Read(), Run: run}), nil
}

func run(t *mr.Task) error {
	begun := false
	return t.Pieces(func(p *mr.Piece) error {
		return p.Chunks(func(c mr.Chunk) error {
			if !begun {
				relay.Began(t, p, true)
				begun = true
			}
			_, err := t.Write(c.Data)
			return err
		})
	})
}

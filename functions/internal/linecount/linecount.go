// Package linecount counts lines.
package linecount

import (
	"bytes"
	"fmt"

	"example.com/drover/functions/mr"
)

// Function prints one line: the number of lines, or of a table's rows.
var Function = &mr.Function{Name: "linecount", Summary: "Count the lines", Plan: plan}

func plan(mr.Setup) (*mr.Plan, error) {
	return &mr.Plan{Pure: true, Stages: []mr.Stage{
		{Name: "map", Read: &mr.Read{}, Run: count},
		{Name: "reduce", From: []string{"map"}, Tasks: 1, Run: total},
	}}, nil
}

func count(t *mr.Task) error {
	lines := 0
	err := t.Pieces(func(p *mr.Piece) error {
		if p.Format.HasHeader() {
			return p.Lines(func([]byte) error {
				lines++
				return nil
			})
		}
		return p.Chunks(func(c mr.Chunk) error {
			lines += bytes.Count(c.Data, []byte("\n"))
			return nil
		})
	})
	t.EmitInt(nil, int64(lines))
	return err
}

func total(t *mr.Task) error {
	var lines int64
	err := t.Groups(func(g *mr.Group) error {
		lines = g.Sum()
		return nil
	})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(t, lines)
	return err
}

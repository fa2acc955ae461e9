// Package backlinks reverses a link graph.
package backlinks

import (
	"bytes"

	"example.com/drover/functions/internal/links"
	"example.com/drover/functions/mr"
)

// Function prints "to TAB from,from,...", each source once and in byte order.
var Function = &mr.Function{Name: "backlinks", Summary: "List the pages that link to each page", Plan: plan, Options: links.Options()}

// flushSize is how much of a line is gathered, however many sources it has.
const flushSize = 32 << 10

func plan(s mr.Setup) (*mr.Plan, error) {
	in, err := links.New(s.Options, false)
	if err != nil {
		return nil, err
	}
	return &mr.Plan{Pure: true, Stages: []mr.Stage{
		{Name: "map", Read: &mr.Read{}, Run: func(t *mr.Task) error { return reverse(t, in) }, Group: target},
		{Name: "reduce", From: []string{"map"}, Run: list},
	}}, nil
}

// reverse emits the key "to TAB from", so that the shuffle sorts the sources.
func reverse(t *mr.Task, in *links.Reader) error {
	var key []byte
	return in.Read(t, func(from, to []byte, _ float64) {
		key = append(append(append(key[:0], to...), '\t'), from...)
		t.Emit(key, nil)
	})
}

func target(key []byte) []byte { return key[:bytes.IndexByte(key, '\t')+1] }

func list(t *mr.Task) error {
	var line, last []byte
	var repeated int64
	err := t.Groups(func(g *mr.Group) error {
		line, last = append(line[:0], g.Key...), last[:0]
		for key := range g.Records() {
			from := key[len(g.Key):]
			if bytes.Equal(from, last) {
				repeated++
				continue
			}
			if len(line) >= flushSize {
				if _, err := t.Write(line); err != nil {
					return err
				}
				line = line[:0]
			}
			line, last = append(append(line, from...), ','), append(last[:0], from...)
		}
		line[len(line)-1] = '\n'
		_, err := t.Write(line)
		return err
	})
	t.Count("repeated_links", repeated)
	return err
}

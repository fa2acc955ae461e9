// Package wordcount counts words.
package wordcount

import "example.com/drover/functions/mr"

// Function prints "word TAB count" for each distinct word.
var Function = &mr.Function{Name: "wordcount", Summary: "Count each word", Plan: plan}

func plan(mr.Setup) (*mr.Plan, error) {
	return &mr.Plan{Pure: true, Stages: []mr.Stage{
		{Name: "map", Read: &mr.Read{}, Run: count, Fold: mr.Sum},
		{Name: "reduce", From: []string{"map"}, Run: mr.EachGroup(mr.WriteSum)},
	}}, nil
}

func count(t *mr.Task) error {
	return t.Chunks(func(c mr.Chunk) error {
		for word := range mr.Words(c.Data) {
			t.EmitInt(word, 1)
		}
		return nil
	})
}

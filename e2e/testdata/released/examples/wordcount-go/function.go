// Package wordcount is a Drover function. Run it with:
//
//	drover run ./THIS-FOLDER INPUT -o OUTPUT
package wordcount

import "example.com/drover/functions/mr"

// Function is what Drover runs.
var Function = &mr.Function{
	Summary: "Count each word",
	Options: []mr.Option{
		{Name: "min-count", Type: mr.Int, Default: "1", Help: "leave out rarer words"},
	},
	Plan: mr.MapReduce{
		Map:    countWords,
		Fold:   mr.Sum, // the combiner: adds up a word's counts before the shuffle
		Reduce: writeTotal,
	}.Plan,
}

// countWords is called for each line. To reject one, return mr.Bad("why").
func countWords(t *mr.Task, line []byte) error {
	for word := range mr.Words(line) {
		t.EmitInt(word, 1)
	}
	return nil
}

// writeTotal is called for each word, in byte order.
func writeTotal(t *mr.Task, word *mr.Group) error {
	if total := word.Sum(); total >= int64(t.Options.Int("min-count")) {
		t.EmitInt(word.Key, total)
	} else {
		t.Count("rare_words", 1)
	}
	return nil
}

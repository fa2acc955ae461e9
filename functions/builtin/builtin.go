// Package builtin lists the functions that come with Drover.
package builtin

import (
	"example.com/drover/functions/hadoop"
	"example.com/drover/functions/internal/backlinks"
	"example.com/drover/functions/internal/compact"
	"example.com/drover/functions/internal/copylines"
	"example.com/drover/functions/internal/dbimport"
	"example.com/drover/functions/internal/each"
	"example.com/drover/functions/internal/grep"
	"example.com/drover/functions/internal/linecount"
	"example.com/drover/functions/internal/pagerank"
	"example.com/drover/functions/internal/sort"
	"example.com/drover/functions/internal/stream"
	"example.com/drover/functions/internal/tiff2pdf"
	"example.com/drover/functions/internal/wordcount"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/sql"
	"example.com/drover/functions/verify"
)

// All returns the built-in functions, in the order that help lists them.
func All() []*mr.Function {
	return []*mr.Function{
		linecount.Function,
		wordcount.Function,
		grep.Function,
		sort.Function,
		sql.Function,
		sql.Aggregate,
		sql.Join,
		dbimport.Function,
		sql.Export,
		backlinks.Function,
		pagerank.Function,
		copylines.Function,
		stream.Function,
		each.Function,
		tiff2pdf.Function,
		verify.Function,
		hadoop.Function,
		compact.Function,
	}
}

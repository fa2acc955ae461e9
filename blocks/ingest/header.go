package ingest

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/table"
)

const maxAbove = 250 // lines above a header

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	// names may follow the unnamed index that pandas and R write. They have no colon, unlike most lines of logs.
	names  = pattern(`^((""|)[,;\t])?( *"?[\pL_#][\pL\pN\p{Sc}\p{So}_ .()\[\]%#/?'&+-]*"?([,;\t]|\r?$)){2,}$`)
	number = pattern(`(^|[,;\t]) *"?[-+]?\d[\d.:/ TZ+-]*"?([,;\t\r\n]|$)`)
)

func (o *Options) leavesHeaderOpen() bool {
	return !o.Header && !o.NoHeader && !o.Envelope && o.Columns == ""
}

// findHeader keeps a table's later files from losing its header, whose place their first rows would take in a query.
func (t *Text) findHeader() error {
	o := t.options
	if !o.leavesHeaderOpen() || t.ended && int64(len(t.buffer)) <= o.RollSize {
		return nil
	}
	switch may, sure := hasHeadings(t.buffer); {
	case sure:
		o.Say("the first line is a table's header, and begins each file; --header=false stores it once")
		t.split, t.looking, t.record.heading = new(rowEnds), atNothing, true
	case may:
		return files.Refusef("the first line of standard input may be a table's header: give --header to begin each file with it, or --header=false")
	}
	return nil
}

// awaitsRow reports whether all that has come is names, which only the next row can show to be a header.
func (t *Text) awaitsRow() bool {
	first, rest := firstLine(bytes.TrimPrefix(t.buffer, []byte("\ufeff")))
	return t.options.leavesHeaderOpen() && names().Match(first) && !isProse(first) && new(rowEnds).next(rest) == 0
}

// hasHeadings reports whether a text begins with several names, above as many cells. It is sure if one of those is a number or a date.
func hasHeadings(text []byte) (may, sure bool) {
	first, rest := firstLine(text)
	second := rest[:cmp.Or(new(rowEnds).next(rest), len(rest))]
	may = names().Match(first) && slices.ContainsFunc([]string{",", ";", "\t"}, func(separator string) bool {
		n := bytes.Count(first, []byte(separator))
		return n > 0 && bytes.Count(second, []byte(separator)) >= n
	})
	sure = may && number().Match(second)
	return sure || may && !isProse(first), sure
}

func isProse(line []byte) bool {
	return bytes.Contains(line, []byte(", ")) || bytes.Contains(line, []byte("; "))
}

// firstLine returns the line that a query would take for the header, and the rows that follow it.
func firstLine(text []byte) (line, rest []byte) {
	for i := 0; i < maxAbove && len(text) > 0 && aboveHeader(text); i++ {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	line, rest, _ = bytes.Cut(text, []byte("\n"))
	return line, bytes.TrimLeft(rest, "\r\n")
}

// aboveHeader reports whether a query would pass over the first line of a text, on its way to the header.
func aboveHeader(text []byte) bool {
	rest := bytes.TrimLeft(text, " \t")
	return len(rest) == 0 || rest[0] == '\r' || rest[0] == '\n' || bytes.HasPrefix(text, []byte("sep=")) || table.HasTitle(text)
}

// Package links reads lists of links, for backlinks and pagerank.
package links

import (
	"bytes"

	"example.com/drover/functions/mr"
)

// Read calls fn for each line "from to" of a task's input. It skips blank lines
// and comments, which start with #, and rejects all others. Pages' names hold no
// blanks.
func Read(t *mr.Task, fn func(from, to []byte)) error {
	var links int64
	err := t.Lines(func(line []byte) error {
		var pages [2][]byte
		n := 0
		for word := range mr.Words(line) {
			if n < len(pages) {
				pages[n] = word
			}
			n++
		}
		from := pages[0]
		switch {
		case n == 0 || from[0] == '#':
			return nil
		case n == 1 && bytes.ContainsAny(from, ",;|"), from[len(from)-1] == ',', from[len(from)-1] == ';':
			return mr.Bad("a link is two pages with only spaces or tabs between them, not a comma or other mark")
		case n != 2:
			return mr.Bad("a link is two pages, from and to, but this line has %d", n)
		}
		links++
		fn(from, pages[1])
		return nil
	})
	t.Count("links", links)
	return err
}

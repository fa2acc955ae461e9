// Package links reads lists of links, for backlinks and pagerank.
package links

import (
	"bytes"
	"slices"

	"example.com/drover/functions/mr"
)

// Read calls fn for each line "from to" of a task's input. It skips blank lines
// and comments, which start with #, and rejects all others. Pages' names hold no
// blanks; double quotes around one are not part of it.
func Read(t *mr.Task, fn func(from, to []byte)) error {
	var links int64
	err := t.Pieces(func(p *mr.Piece) error {
		head, err := p.Head(headBytes)
		if err != nil {
			return err
		}
		titles := titles(head)
		return p.Lines(func(line []byte) error {
			from, to, err := parse(line)
			switch {
			case err != nil || from == nil:
				return err
			case slices.ContainsFunc(titles, func(title string) bool { return title == string(line) }):
				return mr.Bad("this looks like a title or a header: put # before it or, if it is a link, move it to the file's end")
			}
			links++
			fn(from, to)
			return nil
		})
	})
	t.Count("links", links)
	return err
}

// parse returns nil pages for a line to skip.
func parse(line []byte) (from, to []byte, err error) {
	n := 0
	for word := range mr.Words(line) {
		if n++; n == 1 {
			from = word
		}
		to = word
	}
	switch {
	case n == 0 || from[0] == '#':
		return nil, nil, nil
	case n == 1 && bytes.ContainsAny(from, ",;|"), from[len(from)-1] == ',', from[len(from)-1] == ';':
		return nil, nil, mr.Bad("a link is two pages with only spaces or tabs between them, not a comma or other mark")
	case n != 2:
		return nil, nil, mr.Bad("a link is two pages, from and to, with no blanks in their names, but this line has %d", n)
	}
	if from, to = unquote(from), unquote(to); len(from) == 0 || len(to) == 0 {
		return nil, nil, mr.Bad("a quoted name is empty, holds a blank or is not closed")
	}
	return from, to, nil
}

// unquote returns nil for a quote that is not closed.
func unquote(name []byte) []byte {
	switch {
	case name[0] != '"':
		return name
	case len(name) < 2 || name[len(name)-1] != '"':
		return nil
	}
	return name[1 : len(name)-1]
}

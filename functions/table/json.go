package table

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"example.com/drover/functions/mr"
)

// A jsonLayout says how to read a file of JSON Lines, whose columns are the
// keys of its objects.
type jsonLayout struct {
	parser objectParser
	head   []byte
	twins  twins
	index  map[string][]int

	known map[string]*key // keys as they are spelled, up to MaxColumns of them
	last  []*key          // the keys of the last row, which the next is likely to have
}

// A key knows its positions among the query's columns.
type key struct {
	name    string
	columns []int
}

func openJSON(q Query, head []byte) (*jsonLayout, error) {
	var union Union
	var fault error
	var parser objectParser
	var previous []string
	n := 0
	for line := range bytes.Lines(head) {
		if n++; n > sampleRows {
			break
		}
		members, err := parser.parse(line)
		if err != nil && fault == nil && !blankLine(line) {
			fault = fmt.Errorf("line %d: %w", n, err)
		}
		if !slices.EqualFunc(members, previous, func(m member, name string) bool { return string(m.key) == name }) {
			previous = previous[:0]
			for _, m := range members {
				previous = append(previous, string(m.key))
			}
			if _, err := union.Add(previous); err != nil {
				return nil, err
			}
		}
	}
	l := &jsonLayout{head: head, twins: twins{}, known: map[string]*key{}}
	maps.Copy(l.twins, union.twins)
	q.addTwins(l.twins)
	l.index = l.twins.index(q.Columns)
	present := l.twins.index(union.names)
	for _, name := range q.required() {
		switch {
		case present[l.twins.identity(name)] != nil:
		case len(present) == 0 && fault != nil:
			return nil, fault
		default:
			return nil, fmt.Errorf("%w (if only the first rows lack it, give --allow-missing)", unknownColumn(name, union.names))
		}
	}
	return l, nil
}

func blankLine(line []byte) bool { return len(bytes.TrimLeft(line, " \t\r\n")) == 0 }

func (l *jsonLayout) lookup(name []byte) *key {
	k := l.known[string(name)]
	if k == nil {
		k = &key{name: string(name)}
		if k.columns = l.index[l.twins.identity(k.name)]; len(l.known) < MaxColumns {
			l.known[k.name] = k
		}
	}
	return k
}

// fill sets cells from a row's members.
func (l *jsonLayout) fill(cells [][]byte, members []member) error {
	clear(cells)
	for len(l.last) < len(members) {
		l.last = append(l.last, l.lookup(nil))
	}
	for i := range members {
		m, k := &members[i], l.last[i]
		if k.name != string(m.key) {
			k = l.lookup(m.key)
			l.last[i] = k
		}
		for _, column := range k.columns {
			if cells[column] != nil {
				return fmt.Errorf("the row has two keys for the column %.60q", k.name)
			}
			cells[column] = m.value
		}
	}
	return nil
}

func (l *jsonLayout) read(out *sink) error {
	return out.src.Chunks(func(c mr.Chunk) error {
		for data, n := c.Data, c.Line; len(data) > 0; n++ {
			end := bytes.IndexByte(data, '\n')
			members, err := l.parser.parse(data[:end+1])
			if err == nil {
				err = l.fill(out.row.Cells, members)
			}
			switch {
			case err == nil:
				err = out.deliver(n, data[:end])
			case blankLine(data[:end]):
				err = nil
			default:
				err = out.src.Reject(n, data[:end], err)
			}
			if err != nil {
				return err
			}
			data = data[end+1:]
		}
		return nil
	})
}

func (l *jsonLayout) sampleColumn(column int, fn func([]byte)) {
	var parser objectParser
	for line := range bytes.Lines(l.head) {
		members, _ := parser.parse(line)
		for _, m := range members {
			if slices.Contains(l.lookup(m.key).columns, column) {
				fn(bytes.Clone(m.value))
			}
		}
	}
}

// eachKeys calls fn with the keys of each row. Reading rejects the malformed ones.
func eachKeys(p *mr.Piece, fn func([][]byte) error) error {
	var parser objectParser
	var names [][]byte
	return p.Chunks(func(c mr.Chunk) error {
		for line := range bytes.Lines(c.Data) {
			members, _ := parser.parse(line)
			names = names[:0]
			for _, m := range members {
				names = append(names, m.key)
			}
			if err := fn(names); err != nil {
				return err
			}
		}
		return nil
	})
}

// Package links reads lists of links, for backlinks and pagerank.
package links

import (
	"errors"
	"math"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
	"example.com/drover/functions/table/column"
)

// Options returns a function's own options followed by those of [New].
func Options(own ...mr.Option) []mr.Option {
	return append(own,
		mr.Option{Name: "from", Type: mr.String, Help: "the column of the page that links (default: from, source or src; with no header, the first)"},
		mr.Option{Name: "to", Type: mr.String, Help: "the column of the page that is linked to (default: to, target, destination, dest or dst; or the second)"},
		mr.Option{Name: "separator", Type: mr.String, Help: "the character between cells, or tab or space (default: found from each file)"},
	)
}

// WeightOptions are for a function that reads weights.
var WeightOptions = []mr.Option{
	{Name: "weight", Type: mr.String, Help: "the column of a link's weight (default: weight; with no header, the third)"},
	{Name: "unweighted", Type: mr.Bool, Help: "give every link the weight 1"},
	{Name: "decimal", Type: mr.String, Choices: []string{"point", "comma"}, Help: "the decimal mark of weights (default: found from each file)"},
}

// The columns of a link.
const from, to, weight = 0, 1, 2

// maxWeight keeps the sum of a page's weights finite.
const maxWeight = 1e200

// A Reader reads the links of a step's input.
type Reader struct {
	list    table.List
	weighed bool
}

// New returns a reader. Unless it is weighed, every link has the weight 1.
func New(o mr.Options, weighed bool) (*Reader, error) {
	list, err := table.NewList([][]string{{"from", "source", "src"}, {"to", "target", "destination", "dest", "dst"}, {"weight"}}, o)
	r := &Reader{weighed: weighed && !o.Bool("unweighted"), list: list}
	r.list.Optional = 1
	for i, option := range []string{"from", "to", "weight"} {
		if o.Has(option) {
			r.list.Columns[i], r.list.Named = o.List(option), true
		}
	}
	if o.Has("weight") {
		if r.list.Optional = 0; !r.weighed {
			return nil, errors.New("--weight cannot go with --unweighted")
		}
	}
	return r, err
}

// Read calls fn for each link of a task's input, and rejects other rows. No name
// is empty, or holds a tab or a line end, or a space and then a control character.
func (r *Reader) Read(t *mr.Task, fn func(from, to []byte, weight float64)) error {
	var links, weighted int64
	err := t.Pieces(func(p *mr.Piece) error {
		return table.ReadList(p, r.list, func(row *table.ListRow) (err error) {
			if len(row.Cells[from]) == 0 || len(row.Cells[to]) == 0 {
				return mr.Bad("a link is two pages, from and to, but one is empty")
			}
			if !row.Words && (!isName(row.Cells[from]) || !isName(row.Cells[to])) {
				return mr.Bad("a page's name holds a tab, a line end or another control character")
			}
			w := 1.0
			if cell := row.Cells[weight]; len(cell) > 0 && r.weighed {
				if w, err = weightOf(row); err != nil {
					return err
				}
				weighted++
			} else if len(cell) > 0 && !row.HasHeader && !table.IsNumber(cell) {
				return notAWeight(cell)
			}
			links++
			fn(column.Lend(row.Cells[from]), column.Lend(row.Cells[to]), w)
			return nil
		})
	})
	if t.Count("links", links); weighted > 0 {
		t.Count("weighted_links", weighted)
	}
	return err
}

func isName(name string) bool {
	for i, c := range []byte(name) {
		if c < ' ' && (c == '\t' || c == '\n' || strings.IndexByte(name[:i], ' ') >= 0) {
			return false
		}
	}
	return true
}

func notAWeight(cell string) error { return mr.Bad("the weight %.60q is not a number", cell) }

func weightOf(row *table.ListRow) (float64, error) {
	w, err := row.Conventions[weight].Float(row.Cells[weight])
	if err != nil && !table.IsNumber(row.Cells[weight]) {
		return 0, notAWeight(row.Cells[weight])
	} else if err != nil {
		return 0, err
	}
	if w < 0 || w > maxWeight || math.IsNaN(w) {
		return 0, mr.Bad("the weight %.60q is not from 0 to %g: give --unweighted to count each link as 1", row.Cells[weight], maxWeight)
	}
	return w, nil
}

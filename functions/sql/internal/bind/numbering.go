package bind

import (
	"encoding/binary"
	"math"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

// A numbering gives one number to expressions that are written alike, so that
// finding one among thousands takes no search.
type numbering struct {
	known  map[*expr]int
	shapes map[shape]int
}

type shape struct {
	form             logical.Form
	column           logical.ID
	value            column.Value
	name, kind, args string
	query            *node
}

func newNumbering() numbering { return numbering{map[*expr]int{}, map[shape]int{}} }

// number returns that of an expression, or 0 for nil.
func (n *numbering) number(e *expr) int {
	if number, ok := n.known[e]; ok || e == nil {
		return number
	}
	s := shape{form: e.Form, column: e.Column}
	if e.Form != logical.Ref {
		s.name, s.kind, s.args, s.query = e.Name, e.Type.String(), n.numbers(e.Args...), e.Query
	}
	if e.Form == logical.Literal {
		s.value = *e.Value
		s.value.Int, s.value.Float = s.value.Int^int64(math.Float64bits(s.value.Float)), 0 // as NaN is unlike itself
	}
	if n.shapes[s] == 0 {
		n.shapes[s] = len(n.shapes) + 1
	}
	n.known[e] = n.shapes[s]
	return n.known[e]
}

// numbers returns a key that is equal for like lists.
func (n *numbering) numbers(exprs ...*expr) string {
	var key []byte
	for _, e := range exprs {
		key = binary.AppendUvarint(key, uint64(n.number(e)))
	}
	return string(key)
}

package bind

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/suggest"
)

func (b *binder) join(outer *scope, t *syntax.Table) *relation {
	j := t.Join
	left := b.table(outer, j.Left)
	right := b.table(&scope{outer: outer, from: left, clause: "FROM"}, j.Right)
	if j.Mirrored || j.Kind == logical.Full {
		own := setOf(left.node.Columns)
		b.spend(t.At, b.measureNode(right.node).size)
		if slices.ContainsFunc(right.node.Outer(), func(c logical.Column) bool { return own[c.ID] }) {
			logical.Fail(j.Right.At, "the right side of a RIGHT or FULL JOIN cannot use the columns of its left")
		}
	}

	n := &node{Op: logical.Join, Kind: j.Kind, Inputs: []*node{left.node, right.node}}
	if j.Mirrored {
		slices.Reverse(n.Inputs)
	}
	n.Columns = slices.Concat(n.Inputs[0].Columns, n.Inputs[1].Columns)
	both := &relation{node: n, fields: slices.Concat(left.fields, right.fields)}
	switch {
	case j.On != nil:
		n.Conditions = conjuncts(b.condition(&scope{outer: outer, from: both, clause: "ON"}, j.On))
	case j.Natural:
		b.using(t, sharedNames(t.At, left, right), left, right, both)
	case j.Using != nil:
		b.using(t, j.Using, left, right, both)
	}
	if j.Kind == logical.Semi || j.Kind == logical.Anti {
		n.Columns, both = slices.Clone(left.node.Columns), &relation{node: n, fields: left.fields}
	}
	b.finish(t.At, n)
	return both
}

func sharedNames(at int, left, right *relation) (shared []syntax.Name) {
	for _, f := range left.visible() {
		if name := (syntax.Name{Text: f.name, At: at}); right.find("", name) >= 0 {
			shared = append(shared, name)
		}
	}
	if shared == nil {
		logical.Fail(at, "the sides of this NATURAL JOIN have no column's name in common")
	}
	return shared
}

// using joins on columns of the same names. Each pair then shows as one column, in the left one's place.
func (b *binder) using(t *syntax.Table, names []syntax.Name, left, right, both *relation) {
	find := func(r *relation, side string, name syntax.Name) int {
		i := r.find("", name)
		if i < 0 {
			logical.Fail(name.At, "the %s side of the join has no column %q%s", side, name.Text, suggest.Nearest(name.Text, fieldNames(r.visible())))
		}
		return i
	}
	merged := map[int]*expr{}
	for _, name := range names {
		i, j := find(left, "left", name), find(right, "right", name)
		l, r := b.field(left.fields[i], name.At), b.field(right.fields[j], name.At)
		both.node.Conditions = append(both.node.Conditions, b.call(name.At, logical.Equal, l, r))
		both.fields[len(left.fields)+j].hidden = true
		if t.Join.Mirrored {
			merged[i] = r
		} else if t.Join.Kind == logical.Full {
			merged[i] = b.call(name.At, logical.Coalesce, l, r)
		}
	}
	var fields []field
	for i, f := range both.fields {
		if value := merged[i]; value != nil {
			fields, f.hidden = append(fields, field{name: f.name, value: value}), true
		}
		fields = append(fields, f)
	}
	both.fields = fields
}

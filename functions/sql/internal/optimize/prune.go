package optimize

import (
	"slices"

	"example.com/drover/functions/sql/internal/logical"
)

// prune drops the columns that nothing uses, and the common tables.
func (o *optimizer) prune() {
	p := &pruner{readers: map[int][]*node{}}
	o.Root = p.exactly(o.Root, o.Root.Columns)
	common := make([]*node, len(o.Common))
	for _, i := range slices.Backward(o.commonOrder()) {
		var kept []logical.Column
		for _, reader := range p.readers[i] {
			for j, field := range reader.Fields {
				c := o.Common[i].Columns[field]
				if logical.Position(kept, c.ID) < 0 {
					kept = append(kept, c)
				}
				reader.Fields[j] = logical.Position(kept, c.ID)
			}
		}
		common[i] = p.exactly(o.Common[i], kept)
	}
	o.Common = common
}

type pruner struct{ readers map[int][]*node }

// exactly returns a tree with these columns of n, in this order.
func (p *pruner) exactly(n *node, columns []logical.Column) *node {
	columns = slices.Clone(columns)
	return only(p.keep(n, setOf(columns)), columns)
}

// pick returns the items at the positions of the columns that are needed.
func pick[T any](items []T, columns []logical.Column, needed set) (kept []T) {
	for i, item := range items {
		if needed[columns[i].ID] {
			kept = append(kept, item)
		}
	}
	return kept
}

// keep returns a tree with the columns of n that are needed, and perhaps others.
func (p *pruner) keep(n *node, needed set) *node {
	kept := pick(n.Columns, n.Columns, needed)
	made := n.Columns[len(n.Columns)-len(n.Calls):]
	switch n.Op {
	case logical.Scan:
		hidden := set{}
		for _, id := range logical.Refs(n.Conditions...) {
			hidden[id] = !needed[id]
		}
		n.Hidden = pick(n.Columns, n.Columns, hidden)
		n.Fields, n.Columns = append(pick(n.Fields, n.Columns, needed), pick(n.Fields, n.Columns, hidden)...), kept
		return n
	case logical.Reuse, logical.Previous:
		if n.Fields, n.Columns = pick(n.Fields, n.Columns, needed), kept; n.Op == logical.Reuse {
			p.readers[n.Table] = append(p.readers[n.Table], n)
		}
		return n
	case logical.Values:
		for i, row := range n.Rows {
			n.Rows[i] = pick(row, n.Columns, needed)
		}
		n.Columns = kept
		return n
	case logical.Recurse: // a later round may need any column
		needed, kept = setOf(n.Columns), n.Columns
		fallthrough
	case logical.Union:
		for i, input := range n.Inputs {
			n.Inputs[i] = p.exactly(input, pick(input.Columns, n.Columns, needed))
		}
		n.Columns = kept
		return n
	case logical.Project:
		n.Exprs, n.Columns = pick(n.Exprs, n.Columns, needed), kept
	case logical.Filter, logical.Join:
		n.Columns = kept
	case logical.Group, logical.Window:
		if len(pick(n.Calls, made, needed)) == 0 && n.Op == logical.Window {
			return p.keep(n.Inputs[0], needed)
		}
		n.Columns = slices.Concat(n.Columns[:len(n.Columns)-len(n.Calls)], pick(made, made, needed))
		n.Calls = pick(n.Calls, made, needed)
	}
	p.keepInputs(n, needed)
	if n.Op == logical.Project && !slices.ContainsFunc(n.Columns, func(c logical.Column) bool { return n.Makes(logical.Position(n.Columns, c.ID)) }) {
		return n.Inputs[0]
	}
	return n
}

func (p *pruner) keepInputs(n *node, needed set) {
	used := set{}
	for _, c := range n.Columns {
		used[c.ID] = needed[c.ID]
	}
	n.EachID(func(id *logical.ID) { used[*id] = true })
	for _, id := range logical.Refs(slices.Concat(n.Conditions, n.Exprs)...) {
		used[id] = true
	}
	for i, input := range n.Inputs {
		// Inputs may be sorted or sent, so they carry nothing spare.
		input = p.keep(input, used)
		if n.Inputs[i] = input; n.Op != logical.Project && n.Op != logical.Filter && (n.Op != logical.Limit || input.Op != logical.Sort) {
			n.Inputs[i] = only(input, pick(input.Columns, input.Columns, used))
		}
	}
	if n.Op == logical.Window || n.Op == logical.Unnest || n.Op == logical.Sort || n.Op == logical.Limit {
		over(n, n.Inputs[0], nil)
	}
}

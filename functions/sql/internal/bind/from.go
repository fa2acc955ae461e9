package bind

import (
	"slices"
	"strconv"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
)

// from binds FROM, which may be nil.
func (b *binder) from(outer *scope, t *syntax.Table, at int) *relation {
	if t == nil {
		return &relation{node: b.oneRow(at)}
	}
	return b.table(outer, t)
}

func (b *binder) table(outer *scope, t *syntax.Table) *relation {
	b.descend(t.At)
	defer b.ascend()
	var r *relation
	switch {
	case t.Source != nil:
		r = b.scan(t.Source)
	case t.Common != nil:
		r = b.common(t).relation()
	case t.Query != nil:
		r = b.query(outer, t.Query).relation()
	case t.Function != nil:
		r = b.tableFunction(outer, t).relation()
	default:
		if r = b.join(outer, t); t.Alias.Text == "" {
			return r
		}
	}
	fields := r.visible()
	for i, name := range distinctNames(renamed(fieldNames(fields), t.Columns)) {
		fields[i].table, fields[i].name = t.Alias.Text, name
	}
	return &relation{node: r.node, fields: fields}
}

func (r result) relation() *relation {
	fields := make([]field, len(r.names))
	for i, name := range r.names {
		fields[i] = field{name: name, value: r.node.Columns[i].Expr()}
	}
	return &relation{node: r.node, fields: fields}
}

// renamed gives new names to the first columns.
func renamed(names []string, to []syntax.Name) []string {
	if len(to) > len(names) {
		logical.Fail(to[len(names)].At, "there are %d names for %s", len(to), count(len(names), "column"))
	}
	return slices.Concat(each(to, func(n syntax.Name) string { return n.Text }), names[len(to):])
}

// distinctNames adds _1, _2 and so on to names that repeat.
func distinctNames(names []string) []string {
	next := make(map[string]int, len(names)) // the suffix to try
	return each(names, func(name string) string {
		free := name
		for next[free] > 0 {
			free = name + "_" + strconv.Itoa(next[name])
			next[name]++
		}
		next[free] = 1
		return free
	})
}

func (b *binder) scan(source *syntax.Source) *relation {
	index, columns, err := b.catalog.Table(*source)
	b.must(source.At, err)
	n := &node{Op: logical.Scan, Table: index, Fields: positions(len(columns))}
	r := &relation{node: n}
	for _, c := range columns {
		made := b.out.NewColumn(c.Name, c.Type)
		if c.Because != "" {
			b.because[made.ID] = c.Because
		}
		n.Columns, r.fields = append(n.Columns, made), append(r.fields, field{name: c.Name, value: made.Expr(), doubt: c.Doubt})
	}
	b.finish(source.At, n)
	return r
}

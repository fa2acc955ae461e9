package logical

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/drover/functions/table/column"
)

var (
	opNames = [...]string{
		"scan", "values", "filter", "project", "join", "group", "window", "sort", "limit", "union", "unnest", "series", "reuse", "recurse", "previous",
	}
	joinNames = [...]string{"inner", "left", "full", "semi", "anti", "single", "mark"}
)

func (op Op) String() string      { return opNames[op] }
func (k JoinKind) String() string { return joinNames[k] }

// Explain returns a query as an indented tree, with the IDs of its columns.
func Explain(q *Query) string {
	p := printer{ids: true}
	for i, common := range q.Common {
		if common != nil {
			fmt.Fprintf(&p.out, "common %d\n", i)
			p.tree(common, 1)
		}
	}
	p.tree(q.Root, 0)
	return p.out.String()
}

// String describes what the operator itself does, on one line.
func (n *Node) String() string { return new(printer).node(n) }

func (e *Expr) String() string { return new(printer).expr(e) }

type printer struct {
	out     strings.Builder
	ids     bool
	queries []*Node // the subqueries of the line being made
}

func (p *printer) tree(n *Node, depth int) {
	p.queries = nil
	fmt.Fprintf(&p.out, "%s%s\n", strings.Repeat("  ", depth), p.node(n))
	for _, below := range slices.Concat(n.Inputs, p.queries) {
		p.tree(below, depth+1)
	}
}

func list[T any](items []T, separator string, show func(T) string) string {
	const most = 20
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, show(item))
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("%d more", len(items)-most))
	}
	return strings.Join(texts, separator)
}

func (p *printer) column(c Column) string {
	if p.ids || c.Name == "" {
		return fmt.Sprintf("%s#%d", c.Name, c.ID)
	}
	return c.Name
}

func (p *printer) node(n *Node) string {
	name := func(id ID) string {
		for _, input := range n.Inputs {
			if input.Has(id) {
				return p.column(input.Column(id))
			}
		}
		return p.column(Column{ID: id})
	}
	order := func(keys []SortKey) string {
		return list(keys, ", ", func(k SortKey) string {
			return name(k.Column) + when(k.Descending, " desc") + when(k.NullsFirst, " nulls first")
		})
	}
	text := n.Op.String()
	clause := func(lead, body string) { text += when(body != "", lead+body) }
	switch n.Op {
	case Scan, Reuse, Previous, Recurse:
		clause(" ", when(p.ids, fmt.Sprint(n.Table)))
		clause(" ", list(n.Columns, ", ", p.column))
	case Values:
		clause(" ", list(n.Rows, ", ", func(row []*Expr) string { return "(" + list(row, ", ", p.expr) + ")" }))
	case Join:
		text = n.Kind.String() + " " + text
		clause(" on ", list(n.Pairs, " and ", func(k Pair) string {
			return name(k.Left) + " " + cmp.Or(when(k.NullsMatch, Same), Equal) + " " + name(k.Right)
		}))
	case Limit:
		clause(" ", when(n.Count >= 0, fmt.Sprint(n.Count)))
		clause(" offset ", when(n.Offset > 0, fmt.Sprint(n.Offset)))
	}
	at := 0
	clause(" ", list(n.Exprs, ", ", func(e *Expr) string {
		at++
		if n.Op != Project || e.Form == Ref && e.Column == n.Columns[at-1].ID {
			return p.expr(e)
		}
		return p.expr(e) + when(p.ids, " as "+p.column(n.Columns[at-1]))
	}))
	clause(" ", list(n.Calls, ", ", func(c Aggregate) string {
		return c.Name + "(" + when(c.Distinct, "distinct ") + list(c.Args, ", ", name) + when(len(c.Constants) > 0, ", ") +
			list(c.Constants, ", ", p.expr) + when(len(c.Order) > 0, " order by "+order(c.Order)) + ")" + when(c.Filter != 0, " if "+name(c.Filter))
	}))
	clause(" by ", list(n.Keys, ", ", name))
	clause(" in sets ", list(n.Sets, " ", func(set []int) string { return fmt.Sprint(set) }))
	clause(when(n.Op != Sort, " in order")+" by ", order(n.Order))
	clause(" where ", list(n.Conditions, " and ", p.expr))
	return text
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (p *printer) expr(e *Expr) string {
	switch {
	case e.Form == Ref:
		return p.column(Column{ID: e.Column, Name: e.Name})
	case e.Form == Literal && (e.Value.Null || e.Type.IsNumber() || e.Type.Kind == column.Bool):
		return column.String(e.Type, *e.Value)
	case e.Form == Literal:
		return "'" + strings.ReplaceAll(column.String(e.Type, *e.Value), "'", "''") + "'"
	case e.Query != nil:
		p.queries = append(p.queries, e.Query)
		return strings.TrimSpace(list(e.Args, "", p.expr) + " " + e.Name + " " + [...]string{Scalar: "scalar", Exists: "exists", Any: "any"}[e.Form] + "(...)")
	case e.Is(Cast), e.Is(TryCast):
		return e.Name + "(" + p.expr(e.Args[0]) + " as " + e.Type.String() + ")"
	case e.Is(IsNull):
		return "(" + p.expr(e.Args[0]) + " is null)"
	case e.Is(In):
		return "(" + p.expr(e.Args[0]) + " in (" + list(e.Args[1:], ", ", p.expr) + "))"
	case len(e.Args) > 1 && (e.Is(And) || e.Is(Or) || e.Is(Same) || e.Is(Like) || !unicode.IsLetter(rune(e.Name[0]))):
		return "(" + list(e.Args, " "+e.Name+" ", p.expr) + ")"
	}
	return e.Name + "(" + list(e.Args, ", ", p.expr) + ")"
}

package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// atQuery reports whether a query starts here, other than with a parenthesis.
func (p *parser) atQuery() bool {
	return p.is("select") || p.is("from") || p.is("with") || p.is("table") || p.is("values", "(")
}

// atQueryTail reports whether what comes next continues a whole query.
func (p *parser) atQueryTail() bool {
	switch p.peek(0).word {
	case "union", "intersect", "except", "order", "limit", "offset", "fetch":
		return true
	}
	return false
}

func (p *parser) query() *Query {
	p.descend()
	defer p.ascend()
	var with []*Common
	if p.accept("with") {
		recursive := p.accept("recursive")
		names := map[string]bool{}
		with = list(p, func() *Common { return p.common(recursive, names) })
	}
	q := p.queryAfter(p.operand())
	for _, c := range with {
		key := strings.ToLower(c.Name.Text)
		p.commons[key] = p.commons[key][:len(p.commons[key])-1]
	}
	q.With = append(q.With, with...)
	return q
}

// common reads a part of WITH and brings it in reach. Names holds those of the other parts.
func (p *parser) common(recursive bool, names map[string]bool) *Common {
	c := &Common{Name: p.name()}
	key := strings.ToLower(c.Name.Text)
	if names[key] {
		logical.Fail(c.Name.At, "WITH defines %q twice", c.Name.Text)
	}
	names[key] = true
	if p.is("(") {
		c.Columns = enclosed(p, p.label)
	}
	p.refuseAny("using key")
	p.expect("as")
	_ = p.accept("materialized") || p.accept("not", "materialized")
	if !recursive {
		c.Query = p.enclosedQuery()
	}
	p.commons[key] = append(p.commons[key], c)
	if recursive {
		c.Query = p.enclosedQuery()
	}
	return c
}

func (p *parser) enclosedQuery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

// queryAfter reads the rest of a query whose first operand has been read.
func (p *parser) queryAfter(first *Query) *Query {
	q := p.intersections(first)
	for p.is("union") || p.is("except") {
		set := p.setOperator()
		q = combine(q, set, p.intersections(p.operand()))
	}
	if !p.atQueryTail() {
		return q
	}
	if q.Limit != nil || q.Offset != nil || q.Order != nil && p.is("order") {
		q = selectAll(&Table{At: q.At, Query: q})
	}
	if p.is("order") {
		q.Order = p.orderBy()
	}
	p.limits(q)
	return q
}

func (p *parser) intersections(q *Query) *Query {
	for p.is("intersect") {
		set := p.setOperator()
		q = combine(q, set, p.operand())
	}
	return q
}

func (p *parser) setOperator() *Set {
	set := &Set{At: p.at(), Op: strings.ToUpper(p.next().word)}
	if set.All = p.accept("all"); !set.All {
		p.accept("distinct")
	}
	if set.ByName = p.accept("by", "name"); set.ByName && set.Op != "UNION" {
		logical.Fail(set.At, "%s BY NAME is not supported", set.Op)
	}
	return set
}

// combine applies a set operation, and keeps a run of like unions flat.
func combine(left *Query, set *Set, right *Query) *Query {
	if s := left.Set; s != nil && s.Op == "UNION" && set.Op == s.Op && set.All == s.All && set.ByName == s.ByName &&
		left.Order == nil && left.Limit == nil && left.Offset == nil {
		s.Inputs = append(s.Inputs, right)
		return left
	}
	set.Inputs = []*Query{left, right}
	return &Query{At: left.At, Set: set}
}

func (p *parser) operand() *Query {
	at := p.at()
	switch {
	case p.is("("):
		return p.enclosedQuery()
	case p.accept("values"):
		return &Query{At: at, Rows: list(p, func() []*Expr { return enclosed(p, p.expr) })}
	case p.accept("table"):
		return selectAll(p.table())
	case !p.is("select") && !p.is("from"):
		p.refuseStatement()
		p.expected("SELECT")
	}
	return &Query{At: at, Block: p.block()}
}

func allColumns(at int) []Item { return []Item{{Expr: &Expr{Form: Star, At: at}}} }

func selectAll(t *Table) *Query {
	return &Query{At: t.At, Block: &Block{Items: allColumns(t.At), From: t}}
}

func (p *parser) block() *Block {
	b := &Block{Items: allColumns(p.at())}
	if p.accept("from") {
		b.From = p.from()
	}
	if p.accept("select") {
		p.selectList(b)
	}
	p.refuseAny("into")
	if b.From == nil && p.accept("from") {
		b.From = p.from()
	}
	b.Where = p.exprAfter("where")
	if p.accept("group") {
		p.expect("by")
		if b.GroupAll = p.accept("all") || p.accept("*"); !b.GroupAll {
			b.Group = &Grouping{At: p.at(), Parts: list(p, p.grouping)}
		}
		p.refuseAny("with rollup", "with cube")
	}
	b.Having = p.exprAfter("having")
	b.Qualify = p.exprAfter("qualify")
	if p.accept("window") {
		b.Windows = list(p, p.namedWindow)
	}
	if b.Qualify == nil {
		b.Qualify = p.exprAfter("qualify")
	}
	p.refuseAny("using sample", "for update")
	return b
}

func (p *parser) selectList(b *Block) {
	switch {
	case p.accept("distinct", "on"):
		b.DistinctOn = enclosed(p, p.expr)
	case p.accept("distinct"):
		b.Distinct = true
	default:
		p.accept("all")
	}
	if p.is("top") && p.peek(1).kind == numberToken {
		logical.Fail(p.at(), "TOP is not supported; end the query with LIMIT")
	}
	b.Items = list(p, p.item)
}

func (p *parser) item() Item {
	if p.peek(0).isName() && p.peek(1).word == ":" {
		alias := p.name()
		p.next()
		return Item{p.expr(), alias}
	}
	item := Item{Expr: p.expr()}
	if p.accept("as") || p.peek(0).isName() {
		item.Alias = p.label()
	}
	return item
}

func (p *parser) grouping() *Grouping {
	p.descend()
	defer p.ascend()
	g := &Grouping{At: p.at()}
	switch {
	case p.accept("(", ")"):
		return g
	case p.is("rollup", "("):
		g.Kind = Rollup
	case p.is("cube", "("):
		g.Kind = Cube
	case p.is("grouping", "sets"):
		g.Kind = Sets
		p.next()
	default:
		if g.Key = p.expr(); g.Key.Form == Row {
			for _, key := range g.Key.Args {
				g.Parts = append(g.Parts, &Grouping{At: key.At, Key: key})
			}
			g.Key = nil
		}
		return g
	}
	p.next()
	g.Parts = enclosed(p, p.grouping)
	return g
}

// orderBy reads ORDER BY, if it comes next.
func (p *parser) orderBy() []Order {
	if !p.accept("order") {
		return nil
	}
	p.expect("by")
	if at := p.at(); p.accept("all") {
		return []Order{p.direction(&Expr{Form: Star, At: at})}
	}
	return list(p, func() Order { return p.direction(p.expr()) })
}

func (p *parser) direction(key *Expr) Order {
	o := Order{Expr: key, Descending: !p.accept("asc") && p.accept("desc")}
	if p.accept("nulls") {
		if o.NullsFirst = p.accept("first"); !o.NullsFirst && !p.accept("last") {
			p.expected("FIRST or LAST")
		}
	}
	return o
}

// limits reads LIMIT or FETCH, and OFFSET, in either order.
func (p *parser) limits(q *Query) {
	rows := func() bool { return p.accept("rows") || p.accept("row") }
	for {
		switch at := p.at(); {
		case q.Offset == nil && p.accept("offset"):
			q.Offset = p.expr()
			rows()
		case q.Limit != nil:
			return
		case p.accept("limit", "all"):
			q.Limit = &Expr{Form: Null, At: at}
		case p.accept("limit"):
			if p.peek(1).word == "percent" || p.peek(1).word == "%" && p.peek(2).kind != numberToken {
				p.refuse("LIMIT with a percentage")
			}
			if q.Limit = p.expr(); p.is(",") {
				logical.Fail(at, "LIMIT with a comma is not supported; write LIMIT count OFFSET skipped")
			}
		case p.accept("fetch", "first"), p.accept("fetch", "next"):
			if q.Limit = (&Expr{Form: Number, At: at, Name: "1"}); !rows() {
				if q.Limit = p.expr(); !rows() {
					p.expected("ROWS")
				}
			}
			p.refuseAny("with ties")
			p.expect("only")
		default:
			return
		}
	}
}

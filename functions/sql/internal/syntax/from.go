package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

func (p *parser) from() *Table {
	tables := list(p, func() *Table { return p.joins(p.table()) })
	left := tables[0]
	for _, right := range tables[1:] {
		left = &Table{At: right.At, Join: &Join{Left: left, Right: right}}
	}
	return left
}

// joins reads the joins that follow a table.
func (p *parser) joins(left *Table) *Table {
	for p.atJoin() {
		at := p.at()
		j := &Join{Left: left, Natural: p.accept("natural")}
		cross := !j.Natural && p.accept("cross")
		if !cross {
			p.joinKind(j)
		}
		p.expect("join")
		if j.Right = p.table(); !cross && !j.Natural {
			p.joinCondition(j)
		}
		left = &Table{At: at, Join: j}
	}
	return left
}

func (p *parser) atJoin() bool {
	switch p.peek(0).word {
	case "join", "natural", "cross", "inner", "left", "right", "full":
		return true
	case "semi", "anti", "asof", "positional":
		next := p.peek(1).word
		return next == "join" || p.is("asof") && (next == "left" || next == "right" || next == "full" || next == "inner")
	}
	return false
}

func (p *parser) joinKind(j *Join) {
	if p.is("asof") || p.is("positional") {
		p.refuse(strings.ToUpper(p.peek(0).word) + " JOIN")
	}
	switch {
	case p.accept("semi"), p.accept("left", "semi"):
		j.Kind = logical.Semi
	case p.accept("anti"), p.accept("left", "anti"):
		j.Kind = logical.Anti
	case p.is("left"), p.is("right"):
		j.Kind, j.Mirrored = logical.Left, p.next().word == "right"
		p.accept("outer")
	case p.accept("full"):
		j.Kind = logical.Full
		p.accept("outer")
	default:
		p.accept("inner")
	}
}

func (p *parser) joinCondition(j *Join) {
	p.descend()
	defer p.ascend()
	switch j.Right = p.joins(j.Right); {
	case p.accept("on"):
		j.On = p.expr()
	case p.accept("using"):
		j.Using = enclosed(p, p.label)
	default:
		p.expected("ON or USING")
	}
}

// table reads one table and its alias.
func (p *parser) table() *Table {
	p.descend()
	defer p.ascend()
	p.accept("lateral") // any table may use those before it
	var t *Table
	switch at := p.at(); {
	case p.is("values", "("):
		t = &Table{At: at, Query: p.operand()}
	case p.is("("):
		t = p.enclosedTable()
	case p.peek(0).kind == stringToken:
		t = p.located(Source{Location: p.next().value, At: at})
	case p.peek(0).kind == paramToken:
		p.refuse("a parameter as a table")
	case !p.peek(0).isName():
		p.refuseStatement()
		p.expectedName("a table")
	case p.peek(1).word == "(":
		t = p.tableFunction()
	default:
		t = p.namedTable()
	}
	if p.accept("as") || p.peek(0).isName() && !p.atJoin() {
		if t.Alias = p.label(); p.is("(") {
			t.Columns = enclosed(p, p.label)
		}
	}
	p.refuseAny("pivot", "unpivot", "tablesample")
	return t
}

// enclosedTable reads a query or joins in parentheses. Which it is shows only
// after any inner parentheses have closed.
func (p *parser) enclosedTable() *Table {
	t := &Table{At: p.at()}
	if p.next(); p.atQuery() {
		t.Query = p.query()
	} else if t = p.table(); t.Query != nil && t.Alias.Text == "" && p.atQueryTail() {
		t.Query = p.queryAfter(t.Query)
	} else {
		t = p.joins(t)
	}
	p.expect(")")
	return t
}

func (p *parser) namedTable() *Table {
	name := p.name()
	if p.is(".") || p.is("/") || p.is(":") || p.is("-") {
		logical.Fail(name.At, "a table's name is one word, and a location needs single quotes, as in FROM 'sales.csv'")
	}
	if reach := p.commons[strings.ToLower(name.Text)]; len(reach) > 0 {
		c := reach[len(reach)-1]
		c.Recursive = c.Recursive || c.Query == nil
		return &Table{At: name.At, Common: c, Alias: name}
	}
	if looksLikeLocation(name.Text) {
		return p.located(Source{Location: name.Text, At: name.At})
	}
	return &Table{At: name.At, Source: p.source(Source{Name: name.Text, At: name.At}), Alias: name}
}

func (p *parser) tableFunction() *Table {
	name := p.name()
	function := strings.ToLower(name.Text)
	if kind := readerFormat(function); kind != "" {
		return p.reader(name, kind)
	}
	switch function {
	case "range", "generate_series", "unnest":
	default:
		logical.Fail(name.At, "no table function %q%s", name.Text, suggestTableFunction(function))
	}
	call := &Expr{Form: Function, At: name.At, Name: function, Args: enclosed(p, p.argument)}
	return &Table{At: name.At, Function: call, Ordinality: p.accept("with", "ordinality"), Alias: name}
}

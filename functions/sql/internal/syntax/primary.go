package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// primary reads an operand.
func (p *parser) primary() *Expr {
	t, at := p.peek(0), p.at()
	switch t.kind {
	case numberToken:
		return &Expr{Form: Number, At: at, Name: p.next().value}
	case stringToken:
		return text(at, p.next().value)
	case paramToken:
		return &Expr{Form: Param, At: at, Name: p.next().value}
	}
	if e := p.keywordOperand(); e != nil {
		return e
	}
	switch {
	case p.peek(1).word == "(" && (t.isName() || t.word == "left" || t.word == "right"):
		return p.call()
	case !t.isName():
		p.expectedName("an expression")
	case p.atTypedLiteral():
		to := p.typeName()
		if p.peek(0).kind != stringToken && p.peek(0).kind != paramToken {
			p.expected("text in single quotes")
		}
		return &Expr{Form: Cast, At: at, Name: logical.Cast, Type: to, Args: []*Expr{p.primary()}}
	}
	path := p.path()
	if p.accept(".", "*") {
		return p.star(at, path)
	}
	return &Expr{Form: Column, At: at, Path: path}
}

// keywordOperand reads an operand that starts with a keyword or a symbol, if one comes next.
func (p *parser) keywordOperand() *Expr {
	switch at := p.at(); {
	case p.is("("):
		return p.parenthesis()
	case p.accept("*"):
		return p.star(at, nil)
	case p.accept("null"):
		return &Expr{Form: Null, At: at}
	case p.is("true"), p.is("false"):
		return &Expr{Form: Boolean, At: at, Name: p.next().word}
	case p.accept("case"):
		return p.caseExpr(at)
	case p.is("cast", "("), p.is("try_cast", "("):
		return p.cast()
	case p.is("exists", "("):
		p.next()
		return &Expr{Form: Exists, At: at, Query: p.enclosedQuery()}
	case p.is("row", "("):
		p.next()
		return &Expr{Form: Row, At: at, Args: enclosed(p, p.expr)}
	case p.accept("["), p.accept("array", "["):
		return p.listLiteral(at)
	case p.accept("{"):
		return p.structLiteral(at)
	case p.is("interval") && (p.peek(1).isValue() || p.peek(1).word == "(" || p.peek(1).word == "-" && p.peek(2).isValue() && unit(p.peek(3).word) != ""):
		return p.interval()
	case p.is("array", "("):
		logical.Fail(at, "ARRAY of a subquery is not supported; select list(...) in the subquery")
	case p.is("map", "{"):
		p.refuse("a MAP literal")
	case p.is("columns", "("):
		p.refuse("COLUMNS(...)")
	case p.is("lambda") && p.peek(1).isName() && (p.peek(2).word == ":" || p.peek(2).word == ","):
		p.refuse("a lambda")
	case p.is("?"):
		logical.Fail(at, "? as a parameter is not supported; write $name, and give --param name=VALUE")
	case p.is("#"):
		p.refuse("a column's position with #")
	}
	return nil
}

func (t *token) isValue() bool {
	return t.kind == numberToken || t.kind == stringToken || t.kind == paramToken
}

func (p *parser) atTypedLiteral() bool {
	next := p.peek(1)
	if next.kind == stringToken || next.kind == paramToken {
		return p.peek(0).kind == wordToken
	}
	return (p.is("timestamp") || p.is("time")) && (next.word == "with" || next.word == "without") && p.peek(2).word == "time" ||
		p.is("double", "precision")
}

// parenthesis reads a subquery, a row, or an expression in parentheses.
func (p *parser) parenthesis() *Expr {
	at := p.at()
	items := p.enclosedExprs()
	if len(items) > 1 {
		return &Expr{Form: Row, At: at, Args: items}
	}
	return items[0]
}

// enclosedExprs reads expressions or a query in parentheses. Which it is shows
// only after any inner parentheses have closed.
func (p *parser) enclosedExprs() (items []*Expr) {
	at := p.at()
	if p.expect("("); p.atQuery() {
		items = []*Expr{{Form: Subquery, At: at, Query: p.query()}}
	} else if items = list(p, p.expr); len(items) == 1 && items[0].Form == Subquery && p.atQueryTail() {
		items[0].Query = p.queryAfter(items[0].Query)
	}
	p.expect(")")
	return items
}

func (p *parser) star(at int, path []Name) *Expr {
	c := &Changes{}
	if p.accept("exclude") {
		c.Exclude = oneOrEnclosed(p, p.path)
	} else if p.is("except", "(") && p.peek(2).isName() && p.peek(3).word != "(" {
		p.next()
		c.Exclude = enclosed(p, p.path)
	}
	named := func(e *Expr) Item {
		p.expect("as")
		return Item{e, p.label()}
	}
	if p.accept("replace") {
		c.Replace = oneOrEnclosed(p, func() Item { return named(p.expr()) })
	}
	if p.accept("rename") {
		c.Rename = oneOrEnclosed(p, func() Item { return named(&Expr{Form: Column, At: p.at(), Path: p.path()}) })
	}
	e := &Expr{Form: Star, At: at, Path: path}
	if c.Exclude != nil || c.Replace != nil || c.Rename != nil {
		e.Changes = c
	}
	return e
}

func (p *parser) caseExpr(at int) *Expr {
	e := &Expr{Form: Case, At: at, Args: []*Expr{nil}}
	if !p.is("when") {
		e.Args[0] = p.expr()
	}
	for p.expect("when"); ; {
		when := p.expr()
		p.expect("then")
		if e.Args = append(e.Args, when, p.expr()); !p.accept("when") {
			break
		}
	}
	otherwise := p.exprAfter("else")
	if otherwise == nil {
		otherwise = &Expr{Form: Null, At: p.at()}
	}
	p.expect("end")
	e.Args = append(e.Args, otherwise)
	return e
}

func (p *parser) cast() *Expr {
	e := &Expr{Form: Cast, At: p.at(), Name: p.next().word}
	p.expect("(")
	e.Args = []*Expr{p.expr()}
	p.expect("as")
	e.Type = p.typeName()
	p.expect(")")
	return e
}

func (p *parser) listLiteral(at int) *Expr {
	e := operator(at, ListValue)
	if !p.is("]") {
		e.Args = list(p, p.expr)
	}
	if p.is("for") {
		p.refuse("a list comprehension")
	}
	p.expect("]")
	return e
}

func (p *parser) structLiteral(at int) *Expr {
	e := p.members(at, ":")
	p.expect("}")
	return e
}

// members reads the names and values of a struct, with a symbol between each two.
func (p *parser) members(at int, symbol string) *Expr {
	e := operator(at, StructPack)
	list(p, func() Name {
		name := p.label()
		p.expect(symbol)
		e.Args = append(e.Args, text(name.At, name.Text), p.expr())
		return name
	})
	return e
}

func (p *parser) interval() *Expr {
	at := p.at()
	p.next()
	var amount *Expr
	if p.accept("-") {
		amount = operator(at, "-", p.primary())
	} else {
		amount = p.primary()
	}
	name := unit(p.peek(0).word)
	if name == "" {
		if amount.Form == Number {
			p.expected("a unit, such as DAY")
		}
		return &Expr{Form: Cast, At: at, Name: logical.Cast, Args: []*Expr{amount}, Type: &Type{At: at, Name: "interval"}}
	}
	if p.next(); p.is("to") {
		p.refuse("an interval with TO")
	}
	return &Expr{Form: Interval, At: at, Name: name, Args: []*Expr{amount}}
}

// unit returns the unit of time that a word names, in the singular, or nothing.
func unit(word string) string {
	switch word = strings.TrimSuffix(word, "s"); word {
	case "microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year", "decade", "century", "millennium":
		return word
	case "centurie":
		return "century"
	case "millennia":
		return "millennium"
	}
	return ""
}

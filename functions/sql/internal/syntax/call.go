package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// call reads a function's name, its arguments and what follows them. In x.f(y), x comes first.
func (p *parser) call(first ...*Expr) *Expr {
	e := &Expr{Form: Function, At: p.at(), Name: strings.ToLower(p.next().value), Args: first, Call: &Call{}}
	p.expect("(")
	if first == nil && p.keywordArguments(e) {
		p.expect(")")
		return e
	}
	c := e.Call
	if c.Distinct = p.accept("distinct"); !c.Distinct {
		p.accept("all")
	}
	if !p.is(")") && !p.is("order") {
		e.Args = append(e.Args, list(p, p.argument)...)
	}
	p.nullTreatment(c)
	c.Order = p.orderBy()
	p.nullTreatment(c)
	p.expect(")")

	if c.Order == nil && p.accept("within", "group") {
		if p.expect("("); !p.is("order") {
			p.expected("ORDER BY")
		}
		c.Order, c.Within = p.orderBy(), true
		p.expect(")")
	}
	if p.accept("filter", "(") {
		p.accept("where")
		c.Filter = p.expr()
		p.expect(")")
	}
	if p.peek(2).word == "over" { // otherwise it belongs to a call around this one
		p.nullTreatment(c)
	}
	if p.accept("over") {
		if p.is("(") {
			c.Over = p.window()
		} else {
			c.Over = &Window{Base: p.name()}
		}
	}
	return e
}

func (p *parser) argument() *Expr {
	if next := p.peek(1).word; next == ":=" || next == "=>" {
		p.refuse("an argument by name")
	}
	if p.is("select") {
		logical.Fail(p.at(), "a subquery needs parentheses of its own")
	}
	return p.expr()
}

func (p *parser) nullTreatment(c *Call) {
	if !p.accept("respect", "nulls") && p.accept("ignore", "nulls") {
		c.IgnoreNulls = true
	}
}

// keywordArguments reads the arguments of a function that SQL gives a syntax of
// its own, and reports whether e is one.
func (p *parser) keywordArguments(e *Expr) bool {
	switch e.Name {
	case "extract":
		part := p.label()
		p.expect("from")
		e.Name, e.Args = "date_part", []*Expr{text(part.At, strings.ToLower(part.Text)), p.expr()}
	case "position":
		needle := p.above(matchLevel)
		p.expect("in")
		e.Name, e.Args = "strpos", []*Expr{p.expr(), needle}
	case "substring":
		e.Args = list(p, p.expr)
		from, length := p.exprAfter("from"), p.exprAfter("for")
		if from == nil {
			from = p.exprAfter("from")
		}
		if from == nil && length != nil {
			from = &Expr{Form: Number, At: e.At, Name: "1"}
		}
		for _, arg := range []*Expr{from, length} {
			if arg != nil {
				e.Args = append(e.Args, arg)
			}
		}
	case "trim":
		p.trimArguments(e)
	case StructPack:
		*e = *p.members(e.At, ":=")
	default:
		return false
	}
	return true
}

func (p *parser) trimArguments(e *Expr) {
	switch {
	case p.accept("leading"):
		e.Name = "ltrim"
	case p.accept("trailing"):
		e.Name = "rtrim"
	default:
		p.accept("both")
	}
	if !p.is("from") {
		e.Args = list(p, p.expr)
	}
	if p.accept("from") {
		e.Args = append(list(p, p.expr), e.Args...)
	}
}

package syntax

import (
	"strings"

	"example.com/drover/functions/sql/internal/logical"
)

// The operators that are written as brackets.
const (
	ListValue  = "list_value"
	StructPack = "struct_pack" // names and values, in turn
	Subscript  = "[]"
	Slice      = "[:]"
)

// A level says how tightly an operator binds.
type level uint8

const (
	noLevel level = iota
	orLevel
	andLevel
	notLevel
	isLevel
	compareLevel
	matchLevel // BETWEEN, IN and LIKE
	otherLevel
	addLevel
	multiplyLevel
	powerLevel
	zoneLevel
	signLevel
)

// level returns that of the operator that comes next, between two operands or after one.
func (p *parser) level() level {
	switch p.peek(0).word {
	case "or":
		return orLevel
	case "and":
		return andLevel
	case "is", "isnull", "notnull":
		return isLevel
	case "=", "==", "<>", "!=", "<", "<=", ">", ">=":
		return compareLevel
	case "not":
		if p.is("not", "null") {
			return isLevel
		}
		return matchLevel
	case "between", "in", "like", "ilike", "similar":
		return matchLevel
	case "glob", "regexp", "rlike":
		if p.peek(1).kind == stringToken {
			return matchLevel
		}
	case "||", "->", "->>", "&", "|", "<<", ">>", "^@", "@>", "<@", "&&", "~", "!~", "~*", "!~*", "~~", "!~~", "~~*", "!~~*":
		return otherLevel
	case "+", "-":
		return addLevel
	case "*", "/", "//", "%":
		return multiplyLevel
	case "^", "**":
		return powerLevel
	case "at":
		if p.is("at", "time", "zone") {
			return zoneLevel
		}
	case "collate":
		p.refuse("COLLATE")
	}
	return noLevel
}

func operator(at int, name string, args ...*Expr) *Expr {
	return &Expr{Form: Operator, At: at, Name: name, Args: args}
}

func text(at int, value string) *Expr { return &Expr{Form: String, At: at, Name: value} }

// negated returns e, or its opposite.
func negated(not bool, e *Expr) *Expr {
	if not {
		return operator(e.At, logical.Not, e)
	}
	return e
}

// written gives e the text from an offset up to here.
func (p *parser) written(start int, e *Expr) *Expr {
	e.Text = p.text[start:p.tokens[p.pos-1].end]
	return e
}

func (p *parser) expr() *Expr { return p.above(noLevel) }

// exprAfter reads a word and an expression, if that word comes next.
func (p *parser) exprAfter(word string) *Expr {
	if !p.accept(word) {
		return nil
	}
	return p.expr()
}

// above reads an expression whose operators bind more tightly than a level.
func (p *parser) above(floor level) *Expr {
	p.descend()
	defer p.ascend()
	start := p.peek(0).start
	e := p.written(start, p.prefixed())
	for l := p.level(); l > floor; l = p.level() {
		e = p.written(start, p.infix(e, l))
		if l == compareLevel && p.level() == l {
			logical.Fail(p.at(), "comparisons cannot be chained; join them with AND")
		}
	}
	return e
}

func (p *parser) prefixed() *Expr {
	switch at := p.at(); {
	case p.accept("not"):
		return operator(at, logical.Not, p.above(notLevel))
	case p.accept("~"):
		return operator(at, "~", p.above(otherLevel))
	case p.accept("@"):
		return operator(at, "abs", p.above(otherLevel))
	case p.accept("+"):
		return operator(at, "+", p.above(signLevel))
	case p.accept("-"):
		e := p.above(signLevel)
		if e.Form == Number && e.Name[0] != '-' {
			return &Expr{Form: Number, At: at, Name: "-" + e.Name}
		}
		return operator(at, "-", e)
	}
	return p.postfixed()
}

func (p *parser) infix(left *Expr, l level) *Expr {
	at, word := p.at(), p.peek(0).word
	switch l {
	case orLevel, andLevel:
		e := operator(at, word, left)
		for p.accept(word) {
			e.Args = append(e.Args, p.above(l))
		}
		return e
	case isLevel:
		return p.isTest(left)
	case compareLevel:
		return p.comparison(left)
	case matchLevel:
		return negated(p.accept("not"), p.match(left))
	case zoneLevel:
		p.accept("at", "time", "zone")
		return operator(at, "timezone", p.above(l), left)
	}
	p.next()
	e := operator(at, strings.TrimPrefix(word, "!"), left, p.above(l))
	switch e.Name {
	case "~~":
		e.Name = logical.Like
	case "~~*":
		e.Name = "ilike"
	case "~":
		e.Name = "regexp_full_match"
	case "~*":
		e.Name, e.Args = "regexp_full_match", append(e.Args, text(at, "i"))
	}
	return negated(word[0] == '!', e)
}

func (p *parser) isTest(left *Expr) *Expr {
	at := p.at()
	if not := p.accept("notnull") || p.accept("not", "null"); not || p.accept("isnull") {
		return negated(not, operator(at, logical.IsNull, left))
	}
	p.next()
	not := p.accept("not")
	switch {
	case p.accept("null"), p.accept("unknown"):
		return negated(not, operator(at, logical.IsNull, left))
	case p.accept("distinct", "from"):
		return negated(!not, operator(at, logical.Same, left, p.above(isLevel)))
	case !p.is("true") && !p.is("false"):
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	truth := &Expr{Form: Cast, At: at, Name: logical.Cast, Args: []*Expr{left}, Type: &Type{At: at, Name: "boolean"}}
	return negated(not, operator(at, logical.Same, truth, p.primary()))
}

func (p *parser) comparison(left *Expr) *Expr {
	e := operator(p.at(), p.next().word, left)
	switch e.Name {
	case "==":
		e.Name = logical.Equal
	case "!=":
		e.Name = logical.Unequal
	}
	if !p.atQuantifier() {
		e.Args = append(e.Args, p.above(compareLevel))
		return e
	}
	// All compare one way if none compares the other way.
	all := p.next().word == "all"
	if e.Form = Any; all {
		e.Name = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}[e.Name]
	}
	if right := p.parenthesis(); right.Form == Subquery {
		e.Query = right.Query
	} else {
		e.Args = append(e.Args, right)
	}
	return negated(all, e)
}

func (p *parser) atQuantifier() bool {
	return p.is("any", "(") || p.is("some", "(") || p.is("all", "(")
}

func (p *parser) match(left *Expr) *Expr {
	at, word := p.at(), p.peek(0).word
	switch {
	case p.accept("between"):
		p.refuseAny("symmetric")
		low := p.above(matchLevel)
		p.expect("and")
		return &Expr{Form: Between, At: at, Args: []*Expr{left, low, p.above(matchLevel)}}
	case p.is("in", "("):
		p.next()
		items := p.enclosedExprs()
		if len(items) == 1 && items[0].Form == Subquery {
			return &Expr{Form: Any, At: at, Name: logical.Equal, Args: []*Expr{left}, Query: items[0].Query}
		}
		return operator(at, logical.In, append([]*Expr{left}, items...)...)
	case p.accept("in"):
		return operator(at, "contains", p.above(matchLevel), left)
	case p.accept("similar", "to"):
		return operator(at, "regexp_full_match", left, p.above(matchLevel))
	case !p.accept("like") && !p.accept("ilike"):
		p.refuseAny("glob", "regexp", "rlike")
		p.expected("BETWEEN, IN, LIKE, ILIKE or SIMILAR TO")
	case p.atQuantifier():
		p.refuse(strings.ToUpper(word + " " + p.peek(0).word))
	}
	e := operator(at, word, left, p.above(matchLevel))
	if p.accept("escape") {
		e.Args = append(e.Args, p.above(matchLevel))
	}
	return e
}

// postfixed reads an operand with its casts, subscripts and members.
func (p *parser) postfixed() *Expr {
	start := p.peek(0).start
	for e := p.primary(); ; {
		switch at := p.at(); {
		case p.written(start, e).Form == Star:
			return e
		case p.accept("::"):
			e = &Expr{Form: Cast, At: at, Name: logical.Cast, Args: []*Expr{e}, Type: p.typeName()}
		case p.is("["):
			e = p.subscript(e)
		case !p.accept("."):
			return e
		case p.peek(0).isLabel() && p.peek(1).word == "(":
			e = p.call(e)
		default:
			e = &Expr{Form: Field, At: at, Args: []*Expr{e}, Path: []Name{p.label()}}
		}
	}
}

func (p *parser) subscript(of *Expr) *Expr {
	at := p.at()
	p.next()
	e := operator(at, Subscript, of, &Expr{Form: Number, At: at, Name: "1"})
	if !p.is(":") {
		e.Args[1] = p.expr()
	}
	if p.accept(":") {
		e.Name, e.Args = Slice, append(e.Args, &Expr{Form: Number, At: at, Name: "-1"})
		if !p.is("]") && !p.is(":") {
			e.Args[2] = p.expr()
		}
	}
	if p.is(":") {
		p.refuse("a slice with a step")
	}
	p.expect("]")
	return e
}

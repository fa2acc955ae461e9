package syntax

import "example.com/drover/functions/sql/internal/logical"

func (p *parser) namedWindow() *Window {
	name := p.name()
	p.expect("as")
	w := p.window()
	w.Name = name
	return w
}

func (p *parser) window() *Window {
	p.expect("(")
	w := &Window{}
	if p.peek(0).isName() && !p.is("partition") && !p.atFrame() {
		w.Base = p.name()
	}
	if p.accept("partition") {
		p.expect("by")
		w.Partition = list(p, p.expr)
	}
	if w.Order = p.orderBy(); p.atFrame() {
		w.Frame = p.frame()
	}
	p.expect(")")
	return w
}

func (p *parser) atFrame() bool { return p.is("rows") || p.is("range") || p.is("groups") }

func (p *parser) frame() *Frame {
	at := p.at()
	f := &Frame{End: Bound{Edge: logical.Current}}
	switch p.next().word {
	case "rows":
		f.Unit = logical.ByRows
	case "groups":
		f.Unit = logical.ByGroups
	}
	between := p.accept("between")
	if f.Start = p.bound("preceding"); between {
		p.expect("and")
		f.End = p.bound("following")
	}
	if start, end := f.Start.Edge, f.End.Edge; start == logical.Following && end == logical.Current ||
		(start == logical.Following || start == logical.Current) && end == logical.Preceding {
		logical.Fail(at, "this frame ends before it starts")
	}
	switch {
	case !p.accept("exclude"), p.accept("no", "others"):
	case p.accept("current", "row"):
		f.Exclude = logical.ExcludeCurrent
	case p.accept("group"):
		f.Exclude = logical.ExcludeGroup
	case p.accept("ties"):
		f.Exclude = logical.ExcludeTies
	default:
		p.expected("CURRENT ROW, GROUP, TIES or NO OTHERS")
	}
	return f
}

// bound reads an end of a frame, which may be unbounded only in one direction.
func (p *parser) bound(direction string) Bound {
	switch {
	case p.accept("unbounded"):
		p.expect(direction)
		return Bound{Edge: logical.Unbounded}
	case p.accept("current", "row"):
		return Bound{Edge: logical.Current}
	}
	b := Bound{Edge: logical.Preceding, Offset: p.above(andLevel)}
	if p.accept("following") {
		b.Edge = logical.Following
	} else if !p.accept("preceding") {
		p.expected("PRECEDING or FOLLOWING")
	}
	return b
}

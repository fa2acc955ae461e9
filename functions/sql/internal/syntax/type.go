package syntax

import (
	"strconv"
	"strings"
)

func (p *parser) typeName() *Type {
	p.descend()
	defer p.ascend()
	if !p.peek(0).isName() {
		p.expected("a type")
	}
	t := &Type{At: p.at(), Name: strings.ToLower(p.next().value)}
	switch t.Name {
	case "double":
		p.accept("precision")
	case "character", "char":
		p.accept("varying")
	}
	switch {
	case !p.is("("):
	case t.Name == "struct", t.Name == "row":
		t.Name, t.Parts = "struct", enclosed(p, func() *Type {
			t.Members = append(t.Members, p.label())
			return p.typeName()
		})
	case t.Name == "map":
		t.Parts = enclosed(p, p.typeName)
	case t.Name == "enum":
		p.refuse("ENUM")
	default:
		t.Sizes = enclosed(p, p.size)
	}
	if !p.accept("without", "time", "zone") && p.accept("with", "time", "zone") {
		t.Name += "tz"
	}
	for p.accept("[", "]") || p.accept("array") {
		t = &Type{At: t.At, Name: "list", Parts: []*Type{t}}
	}
	if p.is("[") {
		p.refuse("an array of a fixed size")
	}
	return t
}

func (p *parser) size() int {
	n, err := strconv.Atoi(p.peek(0).value)
	if err != nil || p.peek(0).kind != numberToken {
		p.expected("a whole number")
	}
	p.next()
	return n
}

package parquet

import (
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// maxDepth is the most levels of a schema, of which a list takes two.
const maxDepth = 128

// A schema is a file's columns, and the leaves in which they are stored.
type schema struct {
	names   []string
	columns []*node
	leaves  []*leaf
}

// A node is a column, or a part of a nested one.
type node struct {
	typ      column.Type
	parts    []*node // a struct's members, or a list's element
	from, to int     // its leaves

	// defined is the least definition level at which it is not NULL. A list has
	// elements from the next on, and all but its first have the repetition level repeats.
	defined, repeats int32

	doubt string // why it cannot be read
}

// An element is a schema's entry with those under it.
type element struct {
	*spec.SchemaElement
	children []element
}

func (e element) repeated() bool { return e.RepetitionType.V == spec.Repeated }

// tree takes one element off a schema, which lists them depth first.
func tree(list []spec.SchemaElement, depth int) (e element, rest []spec.SchemaElement, err error) {
	if len(list) == 0 {
		return e, nil, damaged("its schema is cut short")
	}
	if depth > maxDepth {
		return e, nil, fmt.Errorf("its schema is nested more than %d deep", maxDepth)
	}
	e, rest = element{SchemaElement: &list[0]}, list[1:]
	for range e.NumChildren.V {
		var child element
		if child, rest, err = tree(rest, depth+1); err != nil {
			return e, nil, err
		}
		e.children = append(e.children, child)
	}
	return e, rest, nil
}

// A nesting is where an element is in a schema.
type nesting struct {
	path             string
	defined, repeats int32
}

func (at nesting) inList() nesting { return nesting{at.path, at.defined + 1, at.repeats + 1} }

func (s *schema) build(list []spec.SchemaElement) error {
	root, rest, err := tree(list, 0)
	switch {
	case err != nil:
		return err
	case len(rest) > 0:
		return damaged("its schema has entries left over")
	case len(root.children) == 0:
		return nil
	}
	n, err := s.members(root, nesting{})
	if err == nil {
		s.names, s.columns = format.Names(n.typ.Fields), n.parts
	}
	return err
}

// field heeds an element's repetition, and value does not.
func (s *schema) field(e element, at nesting) (*node, error) {
	at.path = strings.TrimPrefix(at.path+"."+e.Name, ".")
	if e.repeated() {
		item, err := s.value(e, at.inList())
		return listOf(item, at), err
	}
	if e.RepetitionType.V == spec.Optional {
		at.defined++
	}
	return s.value(e, at)
}

func (s *schema) value(e element, at nesting) (*node, error) {
	if len(e.children) == 0 {
		l, err := newLeaf(e.SchemaElement, at)
		if err != nil {
			return nil, err
		}
		s.leaves = append(s.leaves, l)
		return &node{typ: l.typ, from: len(s.leaves) - 1, to: len(s.leaves), defined: at.defined}, nil
	}
	inner := e.children[0]
	collection := len(e.children) == 1 && inner.repeated()
	switch annotation(e.SchemaElement).(type) {
	case *spec.MapType:
		if collection && len(inner.children) == 2 {
			return s.entries(inner, at)
		}
	case *spec.ListType:
	case *spec.VariantType:
		n, err := s.members(e, at)
		if err == nil {
			n.doubt = "Parquet's VARIANT is not supported; write the column as JSON"
		}
		return n, err
	default:
		collection = false
	}
	if !collection {
		return s.members(e, at)
	}
	// Older writers repeat the element itself, and not a group that holds it.
	read := s.value
	if len(inner.children) == 1 && !inner.children[0].repeated() && inner.Name != "array" && inner.Name != e.Name+"_tuple" {
		read, inner = s.field, inner.children[0]
	}
	item, err := read(inner, at.inList())
	return listOf(item, at), err
}

func (s *schema) members(e element, at nesting) (*node, error) {
	n := &node{typ: column.StructOf(), from: len(s.leaves), defined: at.defined}
	names := make([]string, len(e.children))
	for i, child := range e.children {
		names[i] = child.Name
	}
	for i, name := range format.Distinct(names) {
		part, err := s.field(e.children[i], at)
		if err != nil {
			return nil, err
		}
		if part.doubt != "" {
			n.doubt = part.doubt
		}
		n.parts, n.typ.Fields = append(n.parts, part), append(n.typ.Fields, column.Field{Name: name, Type: part.typ})
	}
	n.to = len(s.leaves)
	return n, nil
}

func (s *schema) entries(e element, at nesting) (*node, error) {
	entry, err := s.members(e, at.inList())
	if err != nil {
		return nil, err
	}
	n := listOf(entry, at)
	n.typ = column.MapOf(entry.parts[0].typ, entry.parts[1].typ)
	return n, nil
}

// listOf returns nil for nil.
func listOf(item *node, at nesting) *node {
	if item == nil {
		return nil
	}
	return &node{column.ListOf(item.typ), []*node{item}, item.from, item.to, at.defined, at.repeats + 1, item.doubt}
}

// intervalType stands for the one converted type that has no logical type.
type intervalType struct{}

// annotation returns an element's logical type, or that of its older converted type, or nil.
func annotation(e *spec.SchemaElement) any {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := spec.TimeUnit{Value: &spec.MilliSeconds{}}, spec.TimeUnit{Value: &spec.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return &spec.StringType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &spec.MapType{}
	case deprecated.List:
		return &spec.ListType{}
	case deprecated.Decimal:
		return &spec.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return &spec.DateType{}
	case deprecated.TimeMillis:
		return &spec.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &spec.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &spec.TimestampType{Unit: millis}
	case deprecated.TimestampMicros:
		return &spec.TimestampType{Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &spec.IntType{}
	case deprecated.Json:
		return &spec.JsonType{}
	case deprecated.Interval:
		return intervalType{}
	}
	return nil
}

package jsonl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/settings"
)

// Values that nest deeper than maxNesting, and objects with more keys among them than maxMembers, stay JSON.
const maxNesting, maxMembers = 16, 200

// A sort is a set of the kinds of JSON's values.
type sort uint8

const (
	truths sort = 1 << iota
	numbers
	texts
	arrays
	records
	unshaped // a container that is kept as JSON
)

func sortOf(raw string) sort {
	switch raw[0] {
	case 'n':
		return 0
	case 't', 'f':
		return truths
	case '"':
		return texts
	case '[':
		return arrays
	case '{':
		return records
	}
	return numbers
}

// A shape finds the type of the values at one place in the rows.
type shape struct {
	name    string
	sorts   sort
	tally   cell.Tally
	words   bool          // some text is no date
	because func() string // names the first value of a second sort
	sample  []string

	element *shape
	members []*shape
	byKey   map[string]*shape // by any spelling
	parts   []member
}

func newShape(name string, s *settings.Settings) *shape {
	return &shape{name: name, tally: cell.Tally{Convention: cell.Of(s, name).InJSON()}}
}

var noSettings settings.Settings

// member returns the shape of a key among some members. Keys that differ only as
// [format.Fold] allows are one, until they come side by side.
func (s *shape) member(key string, among []member, options *settings.Settings) *shape {
	m := s.byKey[key]
	if m != nil && m.name == key[1:len(key)-1] {
		return m
	}
	name := textOf(key)
	if m == nil {
		m = s.byKey[format.Fold(name)+"\x00"]
	}
	if m == nil || m.name != name && slices.ContainsFunc(among, func(other member) bool { return other.key != key && textOf(other.key) == m.name }) {
		m = newShape(strings.Clone(name), options)
		if s.members = append(s.members, m); s.byKey == nil {
			s.byKey = map[string]*shape{}
		}
		s.byKey[format.Fold(name)+"\x00"] = cmp.Or(s.byKey[format.Fold(name)+"\x00"], m)
	}
	if s.byKey[key] != m {
		s.byKey[strings.Clone(key)] = m
	}
	return m
}

func (s *shape) add(raw string, at cell.Origin, depth int) {
	kind := sortOf(raw)
	if kind == 0 {
		return
	}
	if s.tally.Role != cell.Inferred {
		s.tally.Add(textOf(raw), at)
		return
	}
	if s.sorts&^kind != 0 {
		if s.sorts |= kind; s.because == nil && s.sorts&unshaped == 0 {
			text := fmt.Sprintf("%.60s", raw)
			s.because = func() string { return fmt.Sprintf("%s has %s", at.Position(at.Line), text) }
		}
		return
	}
	switch s.sorts |= kind; {
	case kind == texts && !s.words:
		text := textOf(raw)
		if _, ok := column.ParseMoment(text); ok {
			s.tally.Add(text, at)
		} else {
			s.words = true
		}
	case kind == numbers:
		s.tally.Add(raw, at)
	case kind < arrays:
	case depth >= maxNesting || len(s.members) > maxMembers:
		s.sorts |= unshaped
	default:
		s.parts = parts(s.parts[:0], raw)
		for _, part := range s.parts {
			if kind == records {
				s.member(part.key, s.parts, &noSettings).add(part.value, at, depth+1)
				continue
			}
			if s.element == nil {
				s.element = newShape("", &noSettings)
			}
			s.element.add(part.value, at, depth+1)
		}
	}
}

func (s *shape) column() format.Column {
	c := format.Column{Name: s.name, Type: column.JSON.Type()}
	switch {
	case s.tally.Role != cell.Inferred, s.sorts == 0, s.sorts == texts && !s.words:
		return s.tally.Column(s.name)
	case s.sorts == numbers:
		if c = s.tally.Column(s.name); c.Type.Kind == column.Text { // no type holds them exactly
			c.Type = column.JSON.Type()
		}
	case s.sorts == truths:
		c.Type = column.Bool.Type()
	case s.sorts == texts:
		c.Type = column.Text.Type()
	case s.sorts == arrays:
		if c.Type = column.ListOf(column.Type{}); s.element != nil {
			c.Type = column.ListOf(s.element.column().Type)
		}
	case s.sorts == records && len(s.members) > 0 && len(s.members) <= maxMembers:
		c.Type = column.StructOf()
		for _, m := range s.members {
			c.Type.Fields = append(c.Type.Fields, column.Field{Name: m.name, Type: m.column().Type})
		}
	case s.because != nil:
		c.Because = s.because()
	}
	return c
}

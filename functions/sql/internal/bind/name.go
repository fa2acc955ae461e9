package bind

import (
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/suggest"
	"example.com/drover/functions/table/column"
)

// path binds names with dots between them: perhaps a table, a column or an alias, and its members.
func (b *binder) path(s *scope, path []syntax.Name) *expr {
	e, members := b.head(s, path)
	for _, name := range members {
		e = b.member(e, name)
		b.check(name.At, b.measure(e))
	}
	return e
}

// head binds the start of a path, and returns the rest.
func (b *binder) head(s *scope, path []syntax.Name) (*expr, []syntax.Name) {
	name := path[0]
	for level := s; level != nil; level = level.outer {
		if len(path) > 1 {
			if i := level.from.find(name.Text, path[1]); i >= 0 {
				return b.field(level.from.fields[i], name.At), path[2:]
			}
		}
		if e := b.columnOrAlias(level, name); e != nil && (len(path) == 1 || hasMembers(e.Type) || s.table(name.Text) == nil) {
			return e, path[1:]
		}
	}
	fields := s.table(name.Text)
	switch function := strings.ToLower(name.Text); {
	case fields != nil && len(path) > 1:
		logical.Fail(path[1].At, "the table %s has no column %q%s", name.Text, path[1].Text, suggest.Nearest(path[1].Text, fieldNames(fields)))
	case fields != nil:
		var members []*expr
		for _, f := range fields {
			members = append(members, text(f.name), b.field(f, name.At))
		}
		return b.call(name.At, syntax.StructPack, members...), nil
	case len(path) > 1:
		unknownTable(s, name)
	case !name.Quoted && slices.Contains([]string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}, function):
		return b.call(name.At, function), nil
	}
	unknownColumn(s, name)
	return nil, nil
}

// columnOrAlias returns what a name means at one level, or nil.
func (b *binder) columnOrAlias(s *scope, name syntax.Name) *expr {
	var alias *item
	if s.allows&aliases != 0 {
		alias = s.block.alias(name.Text)
	}
	if i := s.from.find("", name); i >= 0 {
		f := s.from.fields[i]
		if alias == nil || s.allows&aliasesFirst == 0 || s.block.keyAt[b.number(f.value)] > 0 {
			return b.field(f, name.At)
		}
	}
	if alias == nil {
		return nil
	}
	if b.spend(name.At, b.measure(alias.value).size); scalar.Volatile(alias.value) {
		logical.Fail(name.At, "%q differs each time that it is worked out, so it cannot be reused; select it in a subquery", name.Text)
	}
	return alias.reuse(s, name.At)
}

// field returns a field's value, for a use at a place.
func (b *binder) field(f field, at int) *expr {
	if f.doubt != "" && !b.describing {
		logical.Fail(at, "%s", f.doubt)
	}
	e := new(*f.value)
	if e.At = at; e.Form == logical.Ref {
		e.Name = f.name
	}
	return e
}

func hasMembers(t column.Type) bool {
	return t.Kind == column.Struct || t.Kind == column.JSON || t.Kind == column.Map
}

func (b *binder) member(of *expr, name syntax.Name) *expr {
	switch of.Type.Kind {
	case column.Struct:
		nameOf := func(f column.Field) string { return f.Name }
		found := matching(of.Type.Fields, name.Text, nameOf)
		if found == nil {
			logical.Fail(name.At, "the struct has no member %q%s", name.Text, suggest.Nearest(name.Text, each(of.Type.Fields, nameOf)))
		}
		return b.call(name.At, "struct_extract", of, text(found[0].Name))
	case column.JSON:
		if strings.HasPrefix(name.Text, "$") || strings.HasPrefix(name.Text, "/") { // which would start a path
			return b.call(name.At, "->", of, text("/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(name.Text)))
		}
		return b.call(name.At, "->", of, text(name.Text))
	case column.Map:
		return b.call(name.At, syntax.Subscript, of, text(name.Text))
	}
	b.must(name.At, fmt.Errorf("a value of type %s has no member %q", of.Type, name.Text), of)
	return nil
}

func fieldNames(fields []field) []string { return each(fields, func(f field) string { return f.name }) }

func unknownTable(s *scope, name syntax.Name) {
	var known []string
	for ; s != nil; s = s.outer {
		for _, f := range s.from.fields {
			if f.table != "" {
				known = append(known, f.table)
			}
			if hasMembers(f.value.Type) {
				known = append(known, f.name)
			}
		}
	}
	logical.Fail(name.At, "no table or alias %q can be used here%s", name.Text, suggest.Nearest(name.Text, slices.Compact(known)))
}

func unknownColumn(s *scope, name syntax.Name) {
	var known []string
	for level := s; level != nil; level = level.outer {
		known = append(known, fieldNames(level.from.fields)...)
		if level.allows&aliases != 0 {
			for _, it := range level.block.items {
				if it.aliased {
					known = append(known, it.name)
				}
			}
		}
	}
	hint := suggest.Nearest(name.Text, known)
	switch {
	case s.block != nil && slices.ContainsFunc(s.block.Items, func(it syntax.Item) bool {
		return it.Alias.Text == name.Text && it.Alias.At < name.At && s.allows&aliases == 0
	}):
		hint = "; an alias of the select list cannot be used in " + s.clause
	case name.Quoted:
		hint += fmt.Sprintf("; text is written in single quotes, as '%s'", name.Text)
	}
	logical.Fail(name.At, "no column %q%s", name.Text, hint)
}

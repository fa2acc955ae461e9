package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/syntax"
	"example.com/drover/functions/suggest"
	"example.com/drover/functions/table/column"
)

// An item is a column of a select list.
type item struct {
	name    string
	aliased bool
	value   *expr
	used    features
	column  logical.Column // once it has been worked out
}

// reuse returns the item's value for another clause, or for a later item.
func (it *item) reuse(s *scope, at int) *expr {
	what := "unnest"
	if lacking := it.used &^ s.allows; lacking&windows != 0 {
		what = "a window function"
	} else if lacking&aggregates != 0 {
		what = "an aggregate"
	}
	s.use(at, it.used, fmt.Sprintf("%q, which has %s,", it.name, what))
	return it.value
}

// A selectList holds the items that have been bound so far.
type selectList struct {
	items  []*item
	byName map[string][]*item // in lower case
	byText map[string]*item

	// These have the last item with each alias.
	exact, folded map[string]*item
}

func newSelectList() selectList {
	return selectList{byName: map[string][]*item{}, byText: map[string]*item{}, exact: map[string]*item{}, folded: map[string]*item{}}
}

func (l *selectList) add(items ...*item) {
	for _, it := range items {
		key := strings.ToLower(it.name)
		l.items, l.byName[key] = append(l.items, it), append(l.byName[key], it)
		if it.aliased {
			l.exact[it.name], l.folded[key] = it, it
		}
	}
}

func (l *selectList) named(name string) []*item {
	return matching(l.byName[strings.ToLower(name)], name, func(it *item) string { return it.name })
}

// alias returns the last item that was given a name, or nil.
func (l *selectList) alias(name string) *item {
	return cmp.Or(l.exact[name], l.folded[strings.ToLower(name)])
}

// itemLike returns the item at a position or with the same text, or nil.
func (l *selectList) itemLike(s *scope, e *syntax.Expr) *item {
	if e.Form != syntax.Number || strings.ContainsAny(e.Name, ".eE") {
		return l.byText[e.Text]
	}
	position, err := strconv.Atoi(e.Name)
	if err != nil || position < 1 || position > len(l.items) {
		logical.Fail(e.At, "%s %s is not a position in the select list, which has %s", s.clause, e.Name, count(len(l.items), "column"))
	}
	return l.items[position-1]
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

func isName(e *syntax.Expr) bool { return e.Form == syntax.Column && len(e.Path) == 1 }

func (b *binder) selectItems(s *scope) {
	k := s.block
	for _, it := range k.Items {
		switch e := it.Expr; {
		case e.Form == syntax.Star && it.Alias.Text != "":
			logical.Fail(it.Alias.At, "* cannot have an alias")
		case e.Form == syntax.Star:
			k.add(b.star(s, e)...)
		case e.Form == syntax.Function && e.Name == "unnest" && e.Call.Over == nil:
			k.add(b.unnestItem(s, it)...)
		default:
			bound := b.item(s, it)
			if k.add(bound); e.Form != syntax.Column && e.Text != "" {
				k.byText[e.Text] = bound
			}
		}
		if len(k.items) > maxColumns {
			logical.Fail(it.Expr.At, "a query cannot select more than %d columns", maxColumns)
		}
	}
	if len(k.items) == 0 {
		logical.Fail(k.Items[0].Expr.At, "this leaves no column to select")
	}
}

func (b *binder) item(s *scope, it syntax.Item) *item {
	s.block.used = 0
	return s.block.newItem(it, b.expr(s, it.Expr))
}

// newItem names a value that has just been bound.
func (k *block) newItem(it syntax.Item, value *expr) *item {
	bound := &item{name: it.Alias.Text, aliased: it.Alias.Text != "", value: value, used: k.used}
	switch e := it.Expr; {
	case bound.aliased:
	case e.Form == syntax.Column || e.Form == syntax.Field:
		if bound.name = e.Path[len(e.Path)-1].Text; value.Form == logical.Ref && strings.EqualFold(bound.name, value.Name) {
			bound.name = value.Name
		}
	default:
		bound.name = e.Title()
	}
	return bound
}

// members returns those of a struct.
func (b *binder) members(at int, of *expr) []field {
	return each(of.Type.Fields, func(f column.Field) field {
		return field{name: f.Name, value: b.call(at, "struct_extract", of, text(f.Name))}
	})
}

// starFields returns what a star stands for, before its changes.
func (b *binder) starFields(s *scope, e *syntax.Expr) []field {
	if e.Path == nil {
		if s.block.From == nil && len(s.from.fields) == 0 {
			logical.Fail(e.At, "* needs FROM")
		}
		return s.from.visible()
	}
	if len(e.Path) == 1 {
		if fields := s.table(e.Path[0].Text); fields != nil {
			return fields
		} else if b.columnOrAlias(s, e.Path[0]) == nil {
			unknownTable(s, e.Path[0])
		}
	}
	of := b.path(s, e.Path)
	if of.Type.Kind != column.Struct {
		logical.Fail(e.At, ".* needs a table or a struct, and this is %s", of.Type)
	}
	return b.members(e.At, of)
}

func (b *binder) star(s *scope, e *syntax.Expr) (items []*item) {
	s.block.used = 0
	fields := b.starFields(s, e)
	b.spend(e.At, len(fields))
	used := s.block.used
	changed := map[int]*item{} // nil for one that is left out
	change := func(path []syntax.Name, to func(field) *item) {
		b.spend(e.At, len(fields)/nodeSize)
		for _, i := range pick(fields, path) {
			if _, again := changed[i]; again {
				logical.Fail(path[0].At, "EXCLUDE, REPLACE and RENAME name the column %q twice", fields[i].name)
			}
			changed[i] = to(fields[i])
		}
	}
	if c := e.Changes; c != nil {
		for _, path := range c.Exclude {
			change(path, func(field) *item { return nil })
		}
		for _, it := range c.Replace {
			change([]syntax.Name{it.Alias}, func(field) *item { return b.item(s, it) })
		}
		for _, it := range c.Rename {
			change(it.Expr.Path, func(f field) *item {
				return &item{name: it.Alias.Text, aliased: true, value: b.field(f, e.At), used: used}
			})
		}
	}
	for i, f := range fields {
		if it, ok := changed[i]; !ok {
			items = append(items, &item{name: f.name, value: b.field(f, e.At), used: used})
		} else if it != nil {
			items = append(items, it)
		}
	}
	return items
}

// pick returns the positions of the fields of a name, which may follow a table's. There is at least one.
func pick(fields []field, path []syntax.Name) []int {
	name, found := path[len(path)-1], positions(len(fields))
	if len(path) > 1 {
		table := strings.Join(each(path[:len(path)-1], func(n syntax.Name) string { return n.Text }), ".")
		found = slices.DeleteFunc(found, func(i int) bool { return !strings.EqualFold(fields[i].table, table) })
	}
	if found = matching(found, name.Text, func(i int) string { return fields[i].name }); found == nil {
		logical.Fail(name.At, "* has no column %q%s", name.Text, suggest.Nearest(name.Text, fieldNames(fields)))
	}
	return found
}

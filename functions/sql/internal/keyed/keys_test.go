package keyed

import (
	"fmt"
	"testing"

	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/table/column"
)

func TestRangesOfConditions(t *testing.T) {
	text := column.Text.Type()
	key, other := logical.Column{ID: 1, Type: text}.Expr(), logical.Column{ID: 2, Type: text}.Expr()
	of := func(s string) *logical.Expr { return logical.Constant(text, column.Value{Text: s}) }
	is := logical.Test
	for want, e := range map[string]*logical.Expr{
		`[{"a" "a\x00"}]`:               is(logical.Equal, of("a"), key),
		`[{"a" "a\x00"} {"c" "c\x00"}]`: is(logical.In, key, of("c"), of("a"), of("c")),
		`[{"b\x00" "d"}]`:               is(logical.And, is(logical.Less, of("b"), key), is(logical.Less, key, of("d")), is(logical.Equal, other, of("x"))),
		`[{"" "a\x00"} {"p" "q"}]`:      is(logical.Or, is(logical.Like, key, of("p_q%")), is(logical.AtMost, key, of("a"))),
		`[{"a" ""}]`:                    is(logical.Or, is(logical.AtLeast, key, of("a")), is("starts_with", key, of("b"))),
		`[]`:                            is(logical.And, is(logical.Equal, key, of("a")), is(logical.Equal, key, of("b"))),
	} {
		if got := rangesOf(e, 1); got == nil || fmt.Sprintf("%q", got) != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	for i, e := range []*logical.Expr{
		is(logical.Or, is(logical.Equal, key, of("a")), is(logical.Equal, other, of("a"))),
		is(logical.Like, of("a"), key), is(logical.Unequal, key, of("a")), is(logical.In, key, of("a"), other),
	} {
		if got := rangesOf(e, 1); got != nil {
			t.Errorf("condition %d gives %q", i, got)
		}
	}
}

package scalar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/table/column"
)

func addStructs(r registry) {
	r.add("struct_pack", of{tText, tAny, tAny}, tAny, nesting(1, 2)).repeated().bound(bindStruct)
	for _, by := range []column.Kind{tText, tInt} {
		r.add("struct_extract, []", of{tStruct, by}, tAny, prepared(prepareMember, 1).safe()).bound(func(call *expr) (*expr, error) {
			i, err := namedMember(call)
			if err != nil {
				return nil, err
			}
			return typed(call, call.Args[0].Type.Part(i))
		})
	}
}

// bindStruct takes names and values in turn.
func bindStruct(call *expr) (*expr, error) {
	var fields []column.Field
	for pair := range slices.Chunk(call.Args, 2) {
		if len(pair) < 2 || !isUntyped(pair[0]) {
			return nil, errors.New("each member of a struct needs a name, as in struct_pack(a := 1)")
		}
		fields = append(fields, column.Field{Name: pair[0].Value.Text, Type: pair[1].Type})
	}
	return structOf(call, fields)
}

// structOf gives a call the type of a struct, whose members' names must differ.
func structOf(call *expr, fields []column.Field) (*expr, error) {
	seen := map[string]bool{}
	for _, field := range fields {
		name := strings.ToLower(field.Name)
		if seen[name] {
			return nil, fmt.Errorf("the struct has two members named %q", field.Name)
		}
		seen[name] = true
	}
	return typed(call, column.StructOf(fields...))
}

func namedMember(call *expr) (int, error) {
	t, by := call.Args[0].Type, call.Args[1]
	if !isLiteral(by) {
		return 0, errors.New("a struct's member must be named by a constant")
	}
	i := by.Value.Int - 1
	if by.Type.Kind == tText {
		i = int64(member(t, by.Value.Text))
	}
	if i < 0 || i >= int64(len(t.Fields)) {
		return 0, fmt.Errorf("%s has no member %s", t, quoted(by.Type, *by.Value))
	}
	return int(i), nil
}

func prepareMember(call *expr) (body, error) {
	i, err := namedMember(call)
	fields := call.Args[0].Type.Fields
	var rests []string
	return batched(func(f *frame) {
		structs, nulls := cells[string](f, 0), f.args[0].Nulls
		rests = column.Resize(rests, f.n)
		for row, rest := range structs[:f.n] {
			if len(nulls) > 0 && nulls[row] {
				rest = ""
			}
			for before := 0; before < i && rest != ""; before++ {
				rest = column.Skip(rest, &fields[before].Type)
			}
			rests[row] = rest
		}
		f.own.UnpackAll(f.call.Type, rests, i == len(fields)-1)
	}), err
}

func addMaps(r registry) {
	r.add("map", of{tList, tList}, tAny, onList(makeMap).fallible()).bound(func(call *expr) (*expr, error) {
		return typed(call, column.MapOf(call.Args[0].Type.Element(), call.Args[1].Type.Element()))
	})
	r.add("cardinality", of{tMap}, tInt, onList(countElements))
	r.add("map_entries", of{tMap}, tAny, batched(relabel)).bound(func(call *expr) (*expr, error) {
		return typed(call, column.ListOf(call.Args[0].Type.Element()))
	})
	for side, name := range []string{"map_keys", "map_values"} {
		r.add(name, of{tMap}, tAny, onList(func(f *frame, entries, _ []value) value {
			for i, entry := range entries {
				entries[i] = keyAndValue(f, entry)[side]
			}
			return f.nest(entries)
		})).bound(func(call *expr) (*expr, error) { return typed(call, column.ListOf(entryPart(call, side))) })
	}

	// Each of these is given the key's value, as a list of one or none.
	lookup := func(names string, result func(column.Type) column.Type, give func(f *frame, found []value) value) {
		r.add(names, of{tMap, tAny}, tAny, onList(func(f *frame, entries, args []value) value {
			for _, entry := range entries {
				if pair := keyAndValue(f, entry); column.Compare(f.argType(1), pair[0], args[1]) == 0 {
					return give(f, pair[1:])
				}
			}
			return give(f, nil)
		})).bound(func(call *expr) (*expr, error) {
			key, err := castSought(call, entryPart(call, 0))
			if call.Type = result(entryPart(call, 1)); err == nil {
				call.Args[0], err = Cast(call.Args[0], column.MapOf(key, entryPart(call, 1)), false)
			}
			return call, err
		})
	}
	lookup("map_extract, element_at", column.ListOf, (*frame).nest)
	lookup("map_extract_value, []", func(t column.Type) column.Type { return t }, func(_ *frame, found []value) value {
		return append(found, column.NullValue)[0]
	})
	lookup("map_contains, contains", func(column.Type) column.Type { return tBool.Type() }, func(_ *frame, found []value) value {
		return column.BoolValue(found != nil)
	})
}

// entryPart returns the type of the keys (0) or values (1) of a call's first argument.
func entryPart(call *expr, side int) column.Type { return call.Args[0].Type.Element().Part(side) }

func keyAndValue(f *frame, entry value) (pair [2]value) {
	column.Parts(pair[:0], f.argType(0).Element(), entry)
	return pair
}

func makeMap(f *frame, keys, args []value) value {
	values := column.Parts(nil, f.argType(1), args[1])
	if len(keys) != len(values) || len(distinct(slices.Clone(keys))) != len(keys) {
		f.fail("a map needs one value for each key, and keys that differ and are not NULL")
		return value{}
	}
	for i, key := range keys {
		values[i] = column.Nest(f.call.Type.Element(), key, values[i])
	}
	return f.nest(values)
}

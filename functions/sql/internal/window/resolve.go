package window

import (
	"fmt"
	"maps"
	"slices"

	"example.com/drover/functions/sql/internal/group"
	"example.com/drover/functions/sql/internal/logical"
	"example.com/drover/functions/sql/internal/scalar"
	"example.com/drover/functions/table/column"
)

// signatures has the functions that exist only over windows, with their arguments.
var signatures = map[string]struct {
	least, most int
	takes       string
}{
	"row_number": {0, 0, "nothing"}, "rank": {0, 0, "nothing"}, "dense_rank": {0, 0, "nothing"},
	"percent_rank": {0, 0, "nothing"}, "cume_dist": {0, 0, "nothing"}, "ntile": {1, 1, "a number of tiles"},
	"lag": {1, 3, "a value, and perhaps an offset and a default"}, "lead": {1, 3, "a value, and perhaps an offset and a default"},
	"first_value": {1, 1, "one value"}, "last_value": {1, 1, "one value"}, "nth_value": {2, 2, "a value and a position"},
}

// Known reports whether a name in lower case is that of a function that exists only over windows.
func Known(name string) bool { return signatures[name].takes != "" }

// Names returns the [Known] names.
func Names() []string { return slices.Sorted(maps.Keys(signatures)) }

// Resolve is [group.Resolve] for a call over a window.
func Resolve(name string, args []*logical.Expr) (call logical.Aggregate, _ []*logical.Expr, err error) {
	if name == "first" || name == "last" {
		name += "_value"
	}
	signature, known := signatures[name]
	if !known {
		return group.Resolve(name, args)
	}
	if len(args) < signature.least || len(args) > signature.most {
		return call, nil, fmt.Errorf("%s takes %s", name, signature.takes)
	}
	call, args = logical.Aggregate{Name: name, Type: integer}, slices.Clone(args)
	switch name {
	case "percent_rank", "cume_dist":
		call.Type = column.Double.Type()
	case "ntile":
		args[0], err = scalar.Cast(args[0], integer, false)
	case "lag", "lead":
		args = append(args, []*logical.Expr{nil, logical.Constant(integer, column.Value{Int: 1}), logical.Constant(args[0].Type, column.NullValue)}[len(args):]...)
		if args[2], err = scalar.Cast(args[2], args[0].Type, false); err != nil {
			return call, nil, err
		}
		fallthrough
	case "nth_value":
		args[1], err = scalar.Cast(args[1], integer, false)
		fallthrough
	case "first_value", "last_value":
		call.Type = args[0].Type
	}
	return call, args, err
}

// Package column holds typed values, one at a time and in batches of columns.
// Every table format and every SQL operator works on these.
package column

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is a family of types.
type Kind uint8

// The kinds. The comments say how a value is held.
const (
	Null        Kind = iota // Int; only NULL has this type
	Bool                    // Int, 0 or 1
	Int                     // Int
	Decimal                 // the digits without the point, as Int or Wide
	Float                   // Float, rounded to 32 bits
	Double                  // Float
	Text                    // Text
	Bytes                   // Text
	JSON                    // Text
	Date                    // Int, days since 1970
	Time                    // Int, microseconds since midnight
	Timestamp               // Int, microseconds since 1970 on a wall clock
	TimestampNS             // Int, the same in nanoseconds
	TimestampTZ             // Int, microseconds since 1970 in UTC
	Interval                // Wide; see [Span]
	List                    // Text; see [Pack]
	Struct                  // Text; see [Pack]
	Map                     // as a List of Structs of a key and a value
)

var kindNames = [...]string{
	"NULL", "BOOLEAN", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE", "VARCHAR", "BLOB", "JSON", "DATE", "TIME",
	"TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP WITH TIME ZONE", "INTERVAL", "LIST", "STRUCT", "MAP",
}

func (k Kind) String() string { return kindNames[k] }

// Type returns the type of a kind that has no parameters.
func (k Kind) Type() Type { return Type{Kind: k} }

// The limits of decimals. One of up to NarrowDigits is always held as an Int.
const (
	MaxDigits    = 38
	NarrowDigits = 18
)

// A Type says what a column holds. Any value may be NULL.
type Type struct {
	Kind      Kind    `cbor:"1,keyasint,omitempty"`
	Precision uint8   `cbor:"2,keyasint,omitempty"` // a Decimal's digits
	Scale     uint8   `cbor:"3,keyasint,omitempty"` // how many of them follow the point
	Fields    []Field `cbor:"4,keyasint,omitempty"` // a Struct's, or one for the elements of a List or Map
}

// A Field is a named column, or a member of a struct.
type Field struct {
	Name string `cbor:"1,keyasint,omitempty"`
	Type Type   `cbor:"2,keyasint"`
}

// DecimalOf returns a decimal type. Digits beyond [MaxDigits] are left off.
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: uint8(min(precision, MaxDigits)), Scale: uint8(min(scale, MaxDigits))}
}

// ListOf returns the type of lists of an element.
func ListOf(element Type) Type { return Type{Kind: List, Fields: []Field{{Type: element}}} }

// StructOf returns the type of structs with some members.
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Fields: fields} }

// MapOf returns the type of maps.
func MapOf(key, value Type) Type {
	return Type{Kind: Map, Fields: []Field{{Type: StructOf(Field{"key", key}, Field{"value", value})}}}
}

// Element returns the type of a List's or Map's elements.
func (t Type) Element() Type { return t.Fields[0].Type }

// Equal reports whether two types are the same, members' names included.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// IsNumber reports whether the type is an integer, a decimal or floating.
func (t Type) IsNumber() bool { return t.Kind >= Int && t.Kind <= Double }

// IsNested reports whether the type's values are made of others.
func (t Type) IsNested() bool { return t.Kind >= List }

// MayBeWide reports whether a vector of the type may hold Wides.
func (t Type) MayBeWide() bool {
	return t.Kind == Interval || t.Kind == Decimal && t.Precision > NarrowDigits
}

// String returns the type as SQL writes it.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case List:
		return t.Element().String() + "[]"
	case Map:
		return fmt.Sprintf("MAP(%s, %s)", t.Element().Fields[0].Type, t.Element().Fields[1].Type)
	case Struct:
		members := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			members[i] = f.Name + " " + f.Type.String()
		}
		return "STRUCT(" + strings.Join(members, ", ") + ")"
	}
	return t.Kind.String()
}

// A Storage names the slice of a [Vector] that holds its values.
type Storage uint8

// The storages. Only a flat vector has Texts, and only a coded one has Codes.
const (
	Ints Storage = iota
	Floats
	Texts
	Wides
	Codes
)

// Storage returns the slice that can hold every value of the type.
func (t Type) Storage() Storage {
	switch {
	case t.Kind == Float, t.Kind == Double:
		return Floats
	case t.Kind == Text, t.Kind == Bytes, t.Kind == JSON, t.IsNested():
		return Texts
	case t.MayBeWide():
		return Wides
	}
	return Ints
}

package dbimport

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/xxh3"

	"example.com/drover/functions/table/column"
)

func TestVersion1Opens(t *testing.T) {
	var got mark
	err := cbor.Unmarshal([]byte("\xa6\x67version\x01\x66number\x07\x62of\x61t\x63key\x81\x62id\x65floor\x4242\x64rows\x500123456789abcdef"), &got)
	if want := (mark{1, 7, "t", []string{"id"}, []byte("42"), []byte("0123456789abcdef")}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	row := column.NewStore([]column.Type{column.DecimalOf(9, 3), column.Text.Type(), column.TimestampTZ.Type()})
	row.Add(column.Value{Int: 10_500}, column.NullValue, column.Value{Int: 1_500_000})
	if new(increment).hash(&row.Batch, 0, 0, 1, 2) != xxh3.HashString("10.5\x00\x00\x00\x04\x01"+"\x00"+"1970-01-01 00:00:01.5+00\x00\x00\x00\x18\x01") {
		t.Error("a row is hashed otherwise than in the marks that users have")
	}
}

func TestEqualRowsComeInTheirNumber(t *testing.T) {
	n := increment{taken: []trace{{1, 1}, {1, 2}, {1, 2}, {2, 0}}, met: make([]bool, 4)}
	var got []bool
	for _, p := range []trace{{1, 2}, {0, 0}, {1, 2}, {1, 2}, {2, 0}, {3, 0}, {1, 1}} {
		got = append(got, n.meet(p))
	}
	if fmt.Sprint(got) != "[true false true false true false true]" {
		t.Error(got)
	}
}

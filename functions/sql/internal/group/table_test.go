package group

import (
	"math/rand/v2"
	"testing"

	"example.com/drover/functions/table/column"
)

// Texts grow from batch to batch, so that a table changes its way of finding keys while it holds some.
func TestTableNumbersKeysAsAMapDoes(t *testing.T) {
	packedOnce := false
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		types := make([]column.Type, 1+r.IntN(4))
		for i := range types {
			types[i] = []column.Type{integer, column.Text.Type()}[r.IntN(2)]
		}
		table, want := newTable(types), map[string]int32{}
		for longest := r.IntN(8); longest < 20; longest += r.IntN(5) {
			const rows = 200
			keys := make([]*column.Vector, len(types))
			for i, of := range types {
				keys[i] = randomKeys(r, of, rows, longest)
			}
			for row, id := range table.assign(keys, rows) {
				var key []byte
				for _, v := range keys {
					key = column.Pack(key, v.Type, v.Value(row))
				}
				if want[string(key)] == 0 {
					want[string(key)] = id
				}
				if want[string(key)] != id {
					t.Fatalf("seed %d: %q is group %d and %d", seed, key, want[string(key)], id)
				}
			}
			if packedOnce = packedOnce || table.packer != nil; table.groups() != len(want) {
				t.Fatalf("seed %d: %d groups for %d keys", seed, table.groups(), len(want))
			}
			if r.IntN(8) == 0 {
				table.clear()
				clear(want)
			}
		}
	}
	if !packedOnce {
		t.Error("no keys were packed")
	}
}

// randomKeys returns values that differ in at most one byte from zeros.
func randomKeys(r *rand.Rand, of column.Type, rows, longest int) *column.Vector {
	v := new(column.Vector)
	v.Reset(of, of.Storage(), rows)
	for i := range rows {
		text := make([]byte, r.IntN(longest+1))
		if len(text) > 0 {
			text[r.IntN(len(text))] = byte(r.IntN(2)) * 0xff
		}
		v.Set(i, column.Value{Null: r.IntN(10) == 0, Int: int64(r.IntN(3)-1) << (r.IntN(2) * 40), Text: string(text)})
	}
	if v.Held == column.Texts && r.IntN(2) == 0 {
		v.Held, v.Dict, v.Codes = column.Codes, &column.Dict{Texts: v.Texts}, column.All(rows)
	}
	return v
}

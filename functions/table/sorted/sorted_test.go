package sorted

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/column"
)

var update = flag.Bool("update", false, "write the golden table anew")

// snapshot returns a table whose runs, newest first, each hold a value for every step'th key.
func snapshot(t *testing.T, rows int, steps ...int) []byte {
	m, data := &Manifest{ID: "id", Created: 1, Versions: 1, Log: "log", Position: 2, Clock: 3}, new(bytes.Buffer)
	for i, step := range steps {
		w := NewWriter(data, Column{Name: "v", Type: column.Int.Type()})
		for n := 0; n < rows; n += step {
			if err := w.Add(fmt.Sprintf("%06d", n), []cells.Cell{{Column: "v", Value: fmt.Sprint(step)}}); err != nil {
				t.Fatal(err)
			}
		}
		part, err := w.Close()
		if err != nil {
			t.Fatal(err)
		}
		m.Runs, m.Schema = append(m.Runs, Run{ID: fmt.Sprint(i), Time: int64(100 - i), Files: part.Files}), m.Schema.With(part.Schema)
	}
	return slices.Concat(Encode(m), data.Bytes())
}

// readInPieces checks that a table's rows come once each, however its file is cut.
func readInPieces(t *testing.T, file []byte, r *rand.Rand, rows int, steps ...int) {
	size := int64(len(file))
	s, err := OpenSnapshot(bytes.NewReader(file), size)
	next := 0
	for at, length := int64(0), int64(0); at < size && err == nil; at += length {
		length = min(1+r.Int64N(size/3), size-at)
		if keys, some := s.Keys(at, length); some {
			err = s.Stack(0, len(s.Runs)).Scan(context.Background(), keys, func(key string, row []cells.Cell) bool {
				newest := slices.IndexFunc(steps, func(step int) bool { return next%step == 0 })
				if want := (cells.Cell{Column: "v", Value: fmt.Sprint(steps[newest]), Time: int64(100 - newest)}); key != fmt.Sprintf("%06d", next) || row[0] != want {
					t.Fatalf("row %d is %s: %v", next, key, row)
				}
				next++
				return true
			})
		}
	}
	if err != nil || next != rows {
		t.Fatalf("%d rows: %v", next, err)
	}
}

func TestPiecesCoverEveryRowOnce(t *testing.T) {
	defer func(n int) { segmentBytes = n }(segmentBytes)
	for seed, size := range []int{100, 3000, 50_000, 1 << 20} {
		segmentBytes = size
		readInPieces(t, snapshot(t, 5000, 700, 7, 3, 1), rand.New(rand.NewPCG(uint64(seed), 0)), 5000, 700, 7, 3, 1)
	}
}

func TestVersion1StillOpens(t *testing.T) {
	const name = "testdata/version1.table"
	if *update {
		_ = os.WriteFile(name, snapshot(t, 20, 3, 1), 0o600)
	}
	golden, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	readInPieces(t, golden, rand.New(rand.NewPCG(0, 0)), 20, 3, 1)
	golden[7]++
	if _, err := Decode[Manifest](golden); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later version gives %v", err)
	}
}

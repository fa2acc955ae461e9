// Package join joins two tables on equal keys.
package join

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
)

// Function is "drover run join".
var Function = &mr.Function{
	Name:    "join",
	Summary: "Join two tables, LEFT and RIGHT, of CSV or JSON Lines",
	Options: table.Options(
		mr.Option{Name: "on", Type: mr.List, Required: true, Help: "the key's columns; LEFT=RIGHT where their names differ"},
		mr.Option{Name: "type", Type: mr.String, Default: "inner", Choices: []string{"inner", "left", "full"}, Help: "which rows without a match to keep: none, LEFT's or all"},
	),
	Table: mr.OnlyCSV,
	Plan:  plan,
}

// The sides are the INPUT arguments, and name the stages that read them.
const left, right = 0, 1

var sideNames = [2]string{"left", "right"}

const (
	// maxBroadcast is the largest side that every task loads whole.
	maxBroadcast = 8 << 20
	// broadcastGrowth is how many times its size a side of tiny rows takes in memory.
	broadcastGrowth = 12
)

type joiner struct {
	keys [2]table.Query
	keep [2]bool // rows of the side that have no match
}

func plan(s mr.Setup) (*mr.Plan, error) {
	if len(s.InputBytes) != 2 {
		return nil, fmt.Errorf("it takes two inputs, LEFT and RIGHT, and was given %d; a folder or a quoted pattern is one input", len(s.InputBytes))
	}
	j, err := parse(s.Options)
	if err != nil {
		return nil, err
	}
	read := func(side int, run func(*mr.Task) error) []mr.Stage {
		return []mr.Stage{
			j.keys[side].Scan("scan-"+sideNames[side], side),
			{Name: sideNames[side], Read: &mr.Read{Inputs: []int{side}}, Side: []string{columnsStage}, Run: run},
		}
	}
	stages := []mr.Stage{{Name: columnsStage, Read: &mr.Read{Aside: true}, Run: j.emitColumns}}
	if small, ok := j.smallSide(s); ok {
		large := read(1-small, func(t *mr.Task) error { return j.probe(t, small) })
		large[1].Side = append(large[1].Side, sideNames[small])
		large[1].Memory = broadcastGrowth * s.InputBytes[small]
		stages = slices.Concat(stages, read(small, j.emitRows(small)), large)
	} else {
		// Each key's right rows come first, as From orders them.
		merge := mr.Stage{Name: "join", From: []string{sideNames[right], sideNames[left]}, Side: []string{columnsStage}, Run: j.merge}
		if s.Shape.Whole {
			merge.Tasks = 1
		}
		stages = slices.Concat(stages, read(right, j.emitRows(right)), read(left, j.emitRows(left)), []mr.Stage{merge})
	}
	return &mr.Plan{Stages: stages, Pure: true, Format: mr.CSV}, nil
}

func parse(o mr.Options) (*joiner, error) {
	format, err := table.ParseFormat(o)
	if err != nil {
		return nil, err
	}
	j := &joiner{keys: [2]table.Query{{Format: format}, {Format: format}}}
	j.keep = [2]bool{o.String("type") != "inner", o.String("type") == "full"}
	for _, on := range o.List("on") {
		l, r, _ := strings.Cut(on, "=")
		if l == "" {
			return nil, fmt.Errorf("--on %q: write COLUMN or LEFT=RIGHT", on)
		}
		j.keys[left].Columns = append(j.keys[left].Columns, l)
		j.keys[right].Columns = append(j.keys[right].Columns, cmp.Or(r, l))
	}
	return j, nil
}

// smallSide returns a side to broadcast. No task could tell that a row of it
// has no match in any other task, so it must be one that keeps no such rows.
// Asking for reducers, or for one file, asks for a shuffle.
func (j *joiner) smallSide(s mr.Setup) (side int, ok bool) {
	size := s.InputBytes
	fits := func(side int) bool {
		return s.Reducers == 0 && !s.Shape.Whole && !j.keep[side] && size[side] >= 0 && size[side] <= maxBroadcast
	}
	if fits(left) && (!fits(right) || size[left] < size[right]) {
		return left, true
	}
	return right, fits(right)
}

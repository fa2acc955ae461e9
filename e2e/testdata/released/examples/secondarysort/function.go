// Package secondarysort lists each station's warmest days. The shuffle puts a
// station's readings in order, so the reduce holds none of them in memory.
//
//	drover run ./examples/secondarysort --top 2 examples/secondarysort/readings.txt -o -
package secondarysort

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"example.com/drover/functions/mr"
)

// Function reads lines "station day temperature".
var Function = &mr.Function{
	Summary: "List each station's warmest days",
	Options: []mr.Option{{Name: "top", Type: mr.Int, Default: "3", Help: "how many days to list"}},
	Plan: mr.MapReduce{
		Map:     emitReading,
		Group:   mr.FirstString, // the station; the rest of the key only orders its readings
		Ordered: true,
		Reduce:  writeWarmest,
		Pure:    true,
	}.Plan,
}

// emitReading makes the key (station, temperature descending, day).
func emitReading(t *mr.Task, line []byte) error {
	fields := bytes.Fields(line)
	if len(fields) == 0 {
		return nil
	}
	if len(fields) != 3 {
		return mr.Bad("want station, day and temperature, not %d fields", len(fields))
	}
	temperature, err := strconv.ParseFloat(string(fields[2]), 64)
	if err != nil || math.IsNaN(temperature) {
		return mr.Bad("%q is not a temperature", fields[2])
	}
	key := mr.AppendFloat(mr.AppendString(nil, fields[0]), temperature)
	mr.Reverse(key[len(key)-mr.IntSize:])
	t.Emit(append(key, fields[1]...), fields[2])
	return nil
}

func writeWarmest(t *mr.Task, g *mr.Group) error {
	station, _ := mr.CutString(g.Key)
	left := t.Options.Int("top")
	for key, temperature := range g.Records() {
		if left--; left < 0 {
			break
		}
		day := key[len(g.Key)+mr.IntSize:]
		t.Emit(station, fmt.Appendf(nil, "%s\t%s", day, temperature))
	}
	return nil
}

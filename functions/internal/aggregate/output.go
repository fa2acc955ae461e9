package aggregate

import (
	"fmt"
	"strconv"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
)

// appendRow appends a group's line of CSV.
func (a *aggregation) appendRow(line, key, value []byte) ([]byte, error) {
	for cell := range keyCells(key, a.keys) {
		line = append(a.query.AppendCell(line, cell), ',')
	}
	keySize := len(line)
	if a.count {
		line = append(strconv.AppendInt(line, mr.DecodeInt(value), 10), ',')
	}
	for _, r := range a.results {
		rest := value[mr.IntSize:]
		for range r.measure {
			rest = rest[len(firstPartial(rest)):]
		}
		switch p := firstPartial(rest); {
		case p.kind() == mixed:
			name := a.query.Columns[a.measures[r.measure].column]
			return nil, mr.Fatal(fmt.Errorf("%s: the group %.60q mixes numbers, dates or text: give --null for what stands for an empty cell, or --as-text %s", name, line[:max(keySize-1, 0)], name))
		case p.kind() == date:
			line = a.query.AppendCell(line, p.body()[dateKeySize:])
		case p.kind() == text:
			line = a.query.AppendCell(line, p.body())
		case p.isNumber() && r.mean:
			line = appendMean(line, p)
		case p.isNumber():
			line = appendNumber(line, p)
		}
		line = append(line, ',')
	}
	return table.EndRow(line[:len(line)-1]), nil
}

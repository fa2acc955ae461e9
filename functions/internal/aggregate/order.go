package aggregate

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"sync"
	"time"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table"
)

// An order is how --min and --max compare the cells of one file's column.
type order uint8

const (
	unknown order = iota
	asNumbers
	asDates
	asText
	unorderable // amounts or dates that would come out wrong as text
	byCell      // the file's first rows have nothing in the column
)

const dateKeySize = mr.IntSize + 4

var unorderableText = sync.OnceValue(func() *regexp.Regexp {
	const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
	return regexp.MustCompile(`^(\PL*\pN|[A-Z]{3} \d|(?i)([a-z]+,? (\d+ )?)?` + month + `[ /-]+\d)`)
})

func orderOf(cell []byte) order {
	if _, ok := parseDate(cell); ok {
		return asDates
	}
	switch {
	case table.IsNumber(cell):
		return asNumbers
	case unorderableText().Match(cell):
		return unorderable
	}
	return asText
}

// commonOrder returns the order of most cells.
func commonOrder(cells [][]byte) order {
	var votes [byCell + 1]int
	winner := byCell
	for _, cell := range cells {
		votes[orderOf(cell)]++
	}
	// A few words among numbers are likelier than a few numbers among words.
	votes[asText] /= 4
	if len(cells) > 0 {
		winner = asText
	}
	for _, o := range []order{unorderable, asDates, asNumbers} {
		if votes[o] > 0 && votes[o] >= votes[winner] {
			winner = o
		}
	}
	return winner
}

// appendOrdered appends the partial of one cell for --min or --max.
func (a *aggregation) appendOrdered(dst []byte, row *table.Row, column int, common *order) ([]byte, error) {
	if *common == unknown {
		if *common = asText; !a.asText[column] {
			*common = commonOrder(row.Sample(column))
		}
	}
	cell, name, o := row.Cells[column], a.query.Columns[column], *common
	if o == byCell {
		o = orderOf(cell)
	}
	switch o {
	case asNumbers:
		return appendCell(dst, row, column)
	case asDates:
		t, ok := parseDate(cell)
		if !ok {
			return dst, mr.Bad("%s: %.60q is not a date of the form 2024-01-31, as others are", name, cell)
		}
		cell = bytes.TrimSpace(cell)
		dst = appendHead(dst, uint64(dateKeySize+len(cell)), shape(date, 0))
		return append(binary.BigEndian.AppendUint32(mr.AppendInt(dst, t.Unix()), uint32(t.Nanosecond())), cell...), nil
	case unorderable:
		return dst, mr.Fatal(fmt.Errorf("%s: cannot tell the order of cells such as %.60q: write plain numbers or dates of the form 2024-01-31, or give --as-text %s", name, cell, name))
	}
	return append(appendHead(dst, uint64(len(cell)), shape(text, 0)), cell...), nil
}

// parseDate reads an ISO 8601 date, perhaps with a time and a zone. Without a
// zone it is taken as UTC.
func parseDate(cell []byte) (time.Time, bool) {
	const dateSize, minuteSize, secondSize = len("2006-01-02"), len("2006-01-02T15:04"), len("2006-01-02T15:04:05")
	if cell = bytes.TrimSpace(cell); len(cell) < dateSize || cell[4] != '-' {
		return time.Time{}, false
	}
	clock, zone := cell, []byte(nil)
	if i := bytes.IndexAny(cell[min(len(cell), minuteSize):], "Z+- "); i >= 0 {
		clock, zone = cell[:minuteSize+i], bytes.TrimSpace(cell[minuteSize+i:])
	}
	// Completed to RFC 3339, it takes the standard library's fast parser.
	var room [64]byte
	full := append(room[:0], clock...)
	if len(clock) == dateSize || len(clock) == minuteSize {
		full = append(full, "T00:00:00"[len(clock)-dateSize:]...)
	}
	if len(full) >= secondSize && full[dateSize] == ' ' {
		full[dateSize] = 'T'
	}
	switch {
	case len(zone) == 0 || string(zone) == "UTC":
		full = append(full, 'Z')
	case len(zone) == len("+02"):
		full = append(append(full, zone...), ":00"...)
	case len(zone) == len("+0200"):
		full = append(append(append(full, zone[:3]...), ':'), zone[3:]...)
	default:
		full = append(full, zone...)
	}
	var t time.Time
	err := t.UnmarshalText(full)
	return t, err == nil
}

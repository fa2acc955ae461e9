// Package cell gives the cells of text tables their meaning: it infers a
// column's type from them, and converts them to values that are never other than
// what was written. It knows nothing of how a file is cut into cells.
package cell

import (
	"strings"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/settings"
)

// A Class is what a cell looks like.
type Class uint8

// The classes.
const (
	Missing Class = iota // blank, or a mark such as NA
	Truth
	Number
	Date
	Clock
	Word
	classes
)

// A Role says what is known of a column before its cells are seen.
type Role uint8

// The roles. In all but the first, a cell of the wrong class is rejected.
const (
	Inferred Role = iota
	Declared      // --columns gives its type
	Summed        // it holds numbers
	Ordered       // it holds what most of its first cells are
)

// A Convention says how one file writes the cells of one column. It depends only
// on the file's first rows, so it is the same in every piece.
type Convention struct {
	Role     Role
	Declared column.Type

	mark    byte // the decimal mark, or 0 if it may be either
	assumed bool // nothing showed it
	amounts bool // what might be a code, such as +44 or (12), is a number
	order   Order
	layout  string
	json    bool // of dates, only those of ISO 8601 count
}

// Of returns the convention of a column of which no cell has been seen.
func Of(s *settings.Settings, name string) Convention {
	c := Convention{Declared: s.Declared(name), mark: s.Decimal, layout: s.DateLayout}
	switch {
	case c.Declared.Kind != column.Null:
		c.Role = Declared
	case settings.Among(s.AsNumber, name):
		c.Role = Summed
	case settings.Among(s.AsOrdered, name):
		c.Role = Ordered
	}
	c.amounts = c.Role != Inferred
	return c
}

// InJSON returns the convention for the values of JSON.
func (c Convention) InJSON() Convention {
	c.mark, c.assumed, c.amounts, c.json = '.', c.mark != '.', true, true
	return c
}

// Learn returns the convention that a column's first cells show. Where cells are
// separated by semicolons, a comma is the natural decimal mark, and none is assumed.
func (c Convention) Learn(cells []string, separator byte) Convention {
	var shown, unclear [2]int // by mark: the point, then the comma
	var orders [3]int
	var numbers, laidOut, words int
	dotted := false
	for _, text := range cells {
		if text = strings.TrimSpace(text); isMissing(text) {
			continue
		}
		if c.layout != "" {
			if _, ok := readLayout(c.layout, text); ok {
				laidOut++
			}
		}
		if s, ok := spell(text); ok {
			numbers++
			c.amounts = c.amounts || !s.codelike && (s.mark != 0 || s.negative || s.scientific)
			if s.ambiguous {
				unclear[markIndex(s.mark)]++
			} else if s.mark != 0 && (!s.codelike || c.Role != Inferred || separator == ';') {
				shown[markIndex(s.mark)]++
			}
		} else if d, ok := readDate(text, EitherFirst); ok {
			orders[d.shows]++
			dotted = dotted || d.dotted
		} else if words++; words > 50 && words > 4*numbers { // it is text
			break
		}
	}
	if numbers > 0 && laidOut < numbers { // a few of them only happen to fit
		c.layout = ""
	}
	if orders[MonthFirst] > orders[DayFirst] {
		c.order = MonthFirst
	} else if orders[DayFirst] > 0 || dotted {
		c.order = DayFirst
	}
	if c.mark == 0 {
		c.learnMark(shown, unclear, separator == ';')
	}
	c.amounts = c.amounts || c.mark == ','
	return c
}

func markIndex(mark byte) int { return strings.IndexByte(".,", mark) }

// learnMark lets no odd cell turn the decimals around it into thousands.
func (c *Convention) learnMark(shown, unclear [2]int, commaIsNatural bool) {
	natural := 0
	if commaIsNatural {
		natural = 1
	}
	switch odd := 1 - natural; {
	case shown[natural] > 0 && shown[odd] > 0:
	case shown[natural] > 0:
		c.mark = ".,"[natural]
	case shown[odd] > unclear[natural]:
		c.mark = ".,"[odd]
	case shown[odd] == 0 && !commaIsNatural:
		c.mark, c.assumed = '.', true
	case !commaIsNatural:
		c.mark = '.' // so the odd cells are no numbers
	}
}

// isMissing takes a cell without spaces around it.
func isMissing(text string) bool {
	switch text {
	case "", "-", "NA", "N/A", "n/a", "NULL", "null", "Null", "#N/A", `\N`, "<NA>":
		return true
	}
	return false
}

// A reading is a cell by a convention.
type reading struct {
	Class
	unclear bool // it has two meanings
	truth   bool
	number  spelling
	special bool // the number is float
	float   float64
	moment  column.Moment // of a Date or a Clock
}

// ClassOf returns the class of a cell by any convention.
func ClassOf(text string) Class {
	var r reading
	(&Convention{Role: Declared, amounts: true}).read(&r, text)
	return r.Class
}

func (c *Convention) read(r *reading, text string) {
	*r = reading{}
	if text = strings.TrimSpace(text); isMissing(text) {
		return
	}
	var ok bool
	if c.layout != "" {
		if r.moment, ok = readLayout(c.layout, text); ok {
			r.Class = Date
			return
		}
	}
	r.Class = Word
	if r.number, ok = spell(text); ok {
		c.readNumber(r)
	} else if r.float, r.special = special(text); r.special {
		r.Class = Number
	} else if r.truth = strings.EqualFold(text, "true"); r.truth || strings.EqualFold(text, "false") {
		r.Class = Truth
	} else if r.moment.Nanos, ok = column.ParseClock(text); ok {
		if len(text) >= len("00:00") && r.moment.Nanos%1000 == 0 && (len(text) > len("00:00") || c.Role != Inferred || text < "24") { // 1:30 may be a score
			r.Class = Clock
		}
	} else if c.json && c.Role == Inferred {
		if r.moment, ok = column.ParseMoment(text); ok {
			r.Class = Date
		}
	} else if d, ok := readDate(text, c.order); ok {
		r.Class, r.moment, r.unclear = Date, d.Moment, d.unclear
	}
}

func (c *Convention) readNumber(r *reading) {
	s := &r.number
	switch {
	case c.Role == Inferred && (s.codelike && !c.amounts || len(s.whole) > 1 && s.whole[0] == '0'):
		return
	case s.ambiguous && (c.mark == 0 || s.mark != c.mark && c.assumed):
		r.unclear = true
	case s.ambiguous && s.mark != c.mark:
		s.whole, s.fraction, s.mark = s.mantissa, "", 0
	case s.mark != 0 && c.mark != 0 && s.mark != c.mark:
		return
	}
	r.Class = Number
}

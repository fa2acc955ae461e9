package cell

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// An Origin is where a cell is. It is put in words only if need be, since that may take reading.
type Origin struct {
	Line     int64
	Position func(line int64) string
}

type example struct {
	text string
	Origin
}

func (e *example) note(text string, at Origin) {
	if e.Position == nil {
		*e = example{fmt.Sprintf("%.60s", text), at}
	}
}

// A Tally finds the type that fits the cells of a column.
type Tally struct {
	Convention

	counts  [classes]int
	first   [classes]example
	unclear [classes]example
	marks   [2]example // numbers with a point, and with a comma
	measure example    // a word with an order that is not that of its bytes
	marked  bool       // a missing cell was not blank

	measures     int
	whole, scale int
	scientific   bool
	huge         bool    // an integer is too large for an Int
	inexact      example // a number that no double is
	special      int

	time, zone, nanos, distant bool

	fixed Class // for an Ordered column, once its first rows have voted
}

var measureText = sync.OnceValue(func() *regexp.Regexp {
	const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
	return regexp.MustCompile(`^(\PL*\pN|[A-Z]{3} \d|(?i)([a-z]+,? (\d+ )?)?` + month + `[ /-]+\d)`)
})

// Add takes a cell's text.
func (t *Tally) Add(text string, at Origin) {
	if n, scale, ok := plainNumber(text); ok && t.counts[Number] > 0 && t.layout == "" && (scale == 0 || t.mark == '.') &&
		scale <= t.scale && len(text) <= safeDigits && max(n, -n) < powers[min(t.whole+scale, column.NarrowDigits)] {
		t.counts[Number]++ // it shows nothing new
		return
	}
	var r reading
	if t.read(&r, text); r.special && t.Role != Inferred {
		r.Class = Word
	}
	t.counts[r.Class]++
	if t.first[r.Class].note(text, at); r.unclear {
		t.unclear[r.Class].note(text, at)
		return
	}
	switch r.Class {
	case Missing:
		t.marked = t.marked || text != ""
	case Number:
		t.addNumber(&r, text, at)
	case Date:
		m := r.moment
		t.time, t.zone, t.nanos, t.distant = t.time || m.HasTime, t.zone || m.HasZone, t.nanos || m.Nanos%1000 != 0, t.distant || !fitsNanos(m)
	case Word:
		if t.Role == Ordered && t.fixed == Missing && measureText().MatchString(text) {
			t.measures++
			t.measure.note(text, at)
		}
	}
}

func (t *Tally) addNumber(r *reading, text string, at Origin) {
	if r.special {
		t.special++
		return
	}
	s := &r.number
	whole, scale := s.size()
	t.whole, t.scale, t.scientific = max(t.whole, whole), max(t.scale, scale), t.scientific || s.scientific
	if s.mark != 0 {
		t.marks[markIndex(s.mark)].note(text, at)
	}
	if whole > column.NarrowDigits {
		digits, ok := s.scaled(0)
		_, narrow := digits.Narrow()
		t.huge = t.huge || !ok || !narrow
	}
	if whole+scale > safeDigits && t.inexact.Position == nil {
		if _, same := s.double(); !same {
			t.inexact.note(text, at)
		}
	}
}

// EndSample says that the file's first rows have all been added.
func (t *Tally) EndSample() {
	if t.Role == Ordered {
		t.fixed = t.vote()
	}
}

// Done reports whether no further cell can change the type.
func (t *Tally) Done() bool {
	return t.Role == Declared || t.Role == Inferred && t.counts[Word] > 0 || t.fixed == Word
}

// vote returns the class of most cells.
func (t *Tally) vote() Class {
	words := t.counts[Word] + t.counts[Truth]
	// A few words among numbers are likelier than a few numbers among words.
	winner, most := Missing, max((words-t.measures)/4, t.measures, 1)
	if words > 0 {
		winner = Word
	}
	for _, class := range []Class{Clock, Date, Number} {
		if t.counts[class] >= most {
			winner, most = class, t.counts[class]
		}
	}
	return winner
}

// Column returns the type that fits, and what is to be said of it.
func (t *Tally) Column(name string) format.Column {
	c := format.Column{Name: name, Type: column.Text.Type()}
	say := func(e example, words string) string {
		return fmt.Sprintf("%s: %s: %s", e.Position(e.Line), name, words)
	}
	because := func(e example) format.Column {
		c.Type, c.Because = column.Text.Type(), fmt.Sprintf("%s has %q", e.Position(e.Line), e.text)
		return c
	}
	class := Truth + Class(slices.Index(t.counts[Truth:], slices.Max(t.counts[Truth:])))
	switch t.Role {
	case Declared:
		c.Type = t.Declared
		return c
	case Summed:
		class = Number
	case Ordered:
		if class = cmp.Or(t.fixed, t.vote()); class == Word && t.measures > 0 && t.measures >= (t.counts[Word]-t.measures)/4 {
			c.Doubt = say(t.measure, fmt.Sprintf("cannot tell the order of cells such as %q: write plain numbers or dates, or give --as-text %s", t.measure.text, name))
		}
	default:
		for other := Word; other > Missing && class != Word; other-- {
			if other != class && t.counts[other] > 0 {
				return because(t.first[other])
			}
		}
		if point, comma := t.marks[0], t.marks[1]; class == Number && point.text != "" && comma.text != "" && t.unclear[Number].text == "" {
			return because(comma)
		}
	}
	if e := t.unclear[class]; e.text != "" {
		c.Doubt = say(e, doubt(class, e.text))
		return c
	}
	switch {
	case class == Word:
	case class == Missing || t.counts[class] == 0:
		c.Type, c.Marked = column.Null.Type(), t.marked && t.Role == Inferred
	case class == Truth:
		c.Type = column.Bool.Type()
	case class == Clock:
		c.Type = column.Time.Type()
	case class == Date:
		c.Type = t.dateKind().Type()
	default:
		if c.Type = t.numberType(); c.Type.Kind == column.Text && t.inexact.text != "" {
			c = because(t.inexact)
		}
	}
	return c
}

func (t *Tally) dateKind() column.Kind {
	switch {
	case t.Role == Ordered:
		return column.TimestampTZ
	case t.nanos && (t.zone || t.distant):
		return column.Text
	case t.nanos:
		return column.TimestampNS
	case t.zone:
		return column.TimestampTZ
	case t.time:
		return column.Timestamp
	}
	return column.Date
}

// numberType leaves room for larger values than were seen.
func (t *Tally) numberType() column.Type {
	// A longer fraction comes from a double, and as a decimal it would soon overflow a product.
	const longestFraction = 9
	const longestSummand = 28 // it leaves room for the sum
	floating := t.Role == Inferred && (t.scientific || t.special > 0 || t.scale > longestFraction)
	switch digits := t.whole + t.scale; {
	case t.Role != Inferred && digits > longestSummand:
		return column.Bytes.Type()
	case t.Role != Inferred && digits > column.NarrowDigits && (t.scale > 0 || t.huge):
		return column.DecimalOf(longestSummand, t.scale)
	case floating && t.inexact.text == "":
		return column.Double.Type()
	case t.special > 0, digits > column.MaxDigits:
		return column.Text.Type()
	case t.scale == 0 && !t.huge:
		return column.Int.Type()
	case digits > column.NarrowDigits:
		return column.DecimalOf(column.MaxDigits, t.scale)
	}
	return column.DecimalOf(column.NarrowDigits, t.scale)
}

// Choice says how a column of some type is read, if that was not the plain way.
func (c *Convention) Choice(t column.Type) string {
	switch class := classOfType(t); {
	case class == Number && c.mark == ',':
		return "has a decimal comma"
	case class == Date && c.order == DayFirst && c.layout == "":
		return "has the day before the month"
	case class == Date && c.order == MonthFirst && c.layout == "":
		return "has the month before the day"
	}
	return ""
}

// Estimate sets a column's distinct values and width from its first cells, of so many rows.
func Estimate(c *format.Column, cells []string, rows int64) {
	seen := make(map[string]int, len(cells))
	bytes, runs, once := 0, 0, 0
	for i, text := range cells {
		if seen[text]++; i == 0 || text != cells[i-1] {
			runs++
		}
		bytes += len(text)
	}
	for _, n := range seen {
		if n == 1 {
			once++
		}
	}
	if len(cells) == 0 {
		return
	}
	n, all, distinct := float64(len(cells)), float64(max(rows, int64(len(cells)))), float64(len(seen))
	if runs == len(seen) && runs > 1 { // equal values are together, so the rest of the file has others
		distinct *= all / n
	} else {
		distinct *= n / (n - float64(once) + float64(once)*n/all) // the estimator of Haas and Stokes
	}
	if c.Distinct = int64(distinct + 0.5); c.Type.Storage() == column.Texts {
		c.Width = bytes/len(cells) + 1
	}
}

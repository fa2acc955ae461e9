package outline

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/drover/functions/table/internal/cell"
)

// EndingRows is how many of a file's last rows, not counting blank ones, may be totals and notes.
const EndingRows = 20

// An Ending is what a row would be, if no ordinary row came after it.
type Ending uint8

// The endings.
const (
	Ordinary Ending = iota
	Blank
	Lone   // it has only its first cell, and may be data or a note
	Note   // it has only its first cell, and is no data
	Totals // it may sum up the rows above
)

var (
	totalsLabel = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\W*((grand|sub|overall)[ -]?)?(totals?|totaal|totale|totalt|sum|summe|summa|somme|gesamt(summe|ergebnis)?|insgesamt|razem|итого|всего|合計|合计|总计)` +
			`( (general|général|generale|geral|result|all|for .*|of .*|\(.*\)))?[\s:*=.-]*$|^\pL+ Totals?:?$`)
	})
	noteStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*((sources?|notes?|footnotes?|quelle|fuente|fonte|totals?)\s*:|(generated|exported|created|printed|downloaded|last updated) (on|at|by|from)\b|©|copyright |\*+ ?\pL+ |\(\d+ rows?( affected)?\))`)
	})
)

// Ending judges a row by its cells.
func (o *Outline) Ending(cells []string) Ending {
	switch extent := Extent(cells); {
	case extent == 0:
		return Blank
	case len(o.Names) == 1:
		return Ordinary
	case extent == 1:
		if noteStart().MatchString(cells[0]) || o.typed(0) && classOf(cells[0]) == cell.Word {
			return Note
		}
		return Lone
	}
	// Totals have a label before their numbers, or nothing where every other row has its name.
	labelled, amounts := false, 0
	for i, text := range cells {
		switch class := classOf(text); {
		case class == cell.Missing:
		case class == cell.Number:
			amounts++
		case amounts == 0 && !labelled && mayBeLabel(text) && totalsLabel().MatchString(text):
			labelled = true
		case !labelled || !o.typed(i) && !strings.EqualFold(text, "all") && !totalsLabel().MatchString(text):
			return Ordinary
		}
	}
	if amounts > 0 && (labelled || IsBlank(cells[0]) && o.addsUp(cells)) {
		return Totals
	}
	return Ordinary
}

// mayBeLabel spares most files the making of a regular expression.
func mayBeLabel(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"tota", "sum", "somme", "gesamt", "razem", "го", "計", "计"}, func(part string) bool { return strings.Contains(text, part) })
}

// typed reports whether a column holds numbers or dates.
func (o *Outline) typed(column int) bool {
	if o.classes == nil {
		o.classes = classesOf(o.rows[o.First:], len(o.Names))
	}
	return column < len(o.classes) && isTyped(o.classes[column])
}

// addsUp reports whether every other row has its first cell, and a number in this one
// is the sum of theirs or, if they are only the first of many, more.
func (o *Outline) addsUp(cells []string) bool {
	const many = 200
	above := o.rows[o.First:]
	if at := slices.IndexFunc(above, func(r Row) bool { return IsBlank(r.Cells[0]) }); at >= 0 {
		if !slices.Equal(above[at].Cells, cells) {
			return false
		}
		above = above[:at]
	}
	for i, text := range cells {
		texts := make([]string, len(above))
		for n, row := range above {
			texts[n] = row.cell(i)
		}
		convention, sum := cell.Convention{Role: cell.Summed}.Learn(texts, ','), 0.0
		for _, other := range texts {
			x, _ := convention.Float(other)
			sum += x
		}
		total, err := convention.Float(text)
		if err == nil && len(above) > 1 && sum != 0 && (math.Abs(total/sum-1) < 1e-6 || len(above) >= many && total/sum > 1) {
			return true
		}
	}
	return false
}

// Refusal says what to do about an ending that is a note or totals, given how
// many lines that are not blank there are from it to the end.
func (e Ending) Refusal(lines string) string {
	what := "totals"
	if e == Note {
		what = "a note"
	}
	return "the row looks like " + what + " below the table: leave it out with --skip-footer " + lines + ", or keep it with --verbatim"
}

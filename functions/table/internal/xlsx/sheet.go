package xlsx

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"

	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/outline"
)

// A cell is "" if it is empty, and otherwise one of these and then its text.
const (
	textCell    = "t"
	typedCell   = "v" // a number, date, time, truth or error
	formulaCell = "f" // whose result was not saved
)

func textOf(cell string) string { return cell[min(len(cell), 1):] }

type row struct {
	line  int // from 0
	cells []string
}

func (r row) texts() []string {
	texts := make([]string, len(r.cells))
	for i, cell := range r.cells {
		texts[i] = textOf(cell)
	}
	return texts
}

// rows reads a sheet.
type rows struct {
	*book
	*part
	line  int // of the last row, from 1
	ended bool
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// read returns the next row that is not blank, or false.
func (r *rows) read() (row, bool, error) {
	for !r.ended {
		r.limit.N = maxHeld
		e, ok, err := r.next("worksheet")
		if err != nil {
			return row{}, false, err
		}
		if r.ended = !ok; r.ended {
			return row{}, false, r.end()
		}
		if e.Name.Local != "row" {
			continue
		}
		number, _ := strconv.Atoi(attribute(e, "r"))
		r.line = max(number, r.line+1)
		out, err := r.row()
		if err != nil || len(out.cells) > 0 {
			return out, err == nil, err
		}
	}
	return row{}, false, nil
}

// row returns no cells if all are blank.
func (r *rows) row() (row, error) {
	out, at, blank := row{line: r.line - 1}, -1, true
	err := r.each("row", func(e xml.StartElement) error {
		if e.Name.Local != "c" {
			return nil
		}
		if at++; attribute(e, "r") != "" {
			at = columnOf(attribute(e, "r"))
		}
		if at < len(out.cells) || at >= format.MaxColumns {
			return r.blame(fmt.Errorf("a cell of row %d is out of place", r.line))
		}
		cell, err := r.cell(e)
		if cell != "" {
			out.cells = append(append(out.cells, make([]string, at-len(out.cells))...), cell)
		}
		blank = blank && outline.IsBlank(textOf(cell))
		return err
	})
	if blank {
		out.cells = nil
	}
	return out, err
}

// columnOf returns the position of a reference such as AB12, from 0.
func columnOf(reference string) int {
	n := 0
	for _, c := range []byte(strings.ToUpper(reference)) {
		if c < 'A' || c > 'Z' || n > format.MaxColumns {
			break
		}
		n = n*26 + int(c-'A') + 1
	}
	return n - 1
}

// letters is the reverse of [columnOf].
func letters(at int) string {
	if at < 0 {
		return ""
	}
	return letters(at/26-1) + string(rune('A'+at%26))
}

func (r *rows) cell(e xml.StartElement) (string, error) {
	var value, formula string
	err := r.each("c", func(inner xml.StartElement) (err error) {
		switch inner.Name.Local {
		case "v":
			value, err = r.text()
		case "is":
			value, err = r.richText("is")
		case "f":
			formula, err = r.text()
			formula = "=" + formula
		}
		return err
	})
	switch kind := cmp.Or(attribute(e, "t"), "n"); {
	case err != nil:
		return "", err
	case kind == "inlineStr":
		return textCell + value, nil
	case kind == "str":
		return textCell + unescape(value), nil
	case value == "" && formula != "":
		return formulaCell + formula, nil
	case value == "":
		return "", nil
	case kind == "b":
		return typedCell + strconv.FormatBool(value != "0" && value != "false"), nil
	case kind == "s":
		if i, err := strconv.Atoi(value); err == nil && i >= 0 && i < len(r.shared) {
			return r.shared[i], nil
		}
	case kind == "n":
		s := plainStyle
		if i, _ := strconv.Atoi(attribute(e, "s")); i >= 0 && i < len(r.styles) {
			s = r.styles[i]
		}
		if text, ok := r.number(strings.TrimSpace(value), s); ok {
			return typedCell + text, nil
		}
	default:
		return typedCell + value, nil
	}
	return "", r.blame(fmt.Errorf("a cell of row %d holds %.40q", r.line, value))
}

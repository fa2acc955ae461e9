package queries

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Differ compares two answers, which are CSV with a header. It returns "" if they agree.
func (q Query) Differ(got, want string) string {
	a, b := q.rows(got), q.rows(want)
	for i := range max(len(a), len(b)) {
		if i >= min(len(a), len(b)) || a[i].exact != b[i].exact || !near(a[i].rough, b[i].rough) {
			return fmt.Sprintf("got %d rows and want %d; from row %d, got %v and want %v", len(a), len(b), i+1, a[i:min(i+3, len(a))], b[i:min(i+3, len(b))])
		}
	}
	return ""
}

type row struct {
	exact string
	rough float64
}

func near(a, b float64) bool {
	return cmp.Compare(a, b) == 0 || math.Abs(a-b) <= 1e-6*max(min(math.Abs(a), math.Abs(b)), 1)
}

func (q Query) rows(answer string) (rows []row) {
	_, answer, _ = strings.Cut(answer, "\n")
	for line := range strings.Lines(answer) {
		var r row
		for i, cell := range cells(strings.TrimSuffix(line, "\n")) {
			var k kind
			if i < len(q.kinds) {
				k = q.kinds[i]
			}
			if k == rough && cell != "" {
				r.rough, _ = strconv.ParseFloat(strings.Replace(cell, "-nan", "nan", 1), 64)
				cell = "~"
			} else if k == double && (cell == "-0.0" || cell == "-nan") { // either zero may stand for both
				cell = cell[1:]
			}
			r.exact += cell + "|"
		}
		rows = append(rows, r)
	}
	if !q.ordered {
		slices.SortFunc(rows, func(a, b row) int { return cmp.Or(strings.Compare(a.exact, b.exact), cmp.Compare(a.rough, b.rough)) })
	}
	return rows
}

// cells drops the quotes that are a writer's choice.
func cells(line string) (cells []string) {
	start, quoted := 0, false
	for i, c := range line + "," {
		if c == '"' {
			quoted = !quoted
		} else if c == ',' && !quoted {
			cell := line[start:i]
			if len(cell) > 2 && cell[0] == '"' {
				cell = cell[1 : len(cell)-1]
			}
			cells, start = append(cells, cell), i+1
		}
	}
	return cells
}

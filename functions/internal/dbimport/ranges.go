package dbimport

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"example.com/drover/functions/internal/database"
	"example.com/drover/functions/table/column"
)

// A selection is the rows of a source that meet some conditions.
type selection struct {
	*source
	conditions, args []string
	remembered       bool // by the mark of an increment
}

func (s *source) all() selection { return selection{source: s} }

func (s selection) where(condition string) selection {
	s.conditions = append(slices.Clip(s.conditions), condition)
	return s
}

func (s selection) notNull(c database.Column) selection {
	return s.where("NOT (" + s.conn.IsNull(s.conn.Quote(c.Name)) + ")")
}

// compare adds a condition, in which %[1]s is a column and %[2]s a value.
func (s selection) compare(c database.Column, pattern, value string) selection {
	s.args = append(slices.Clip(s.args), value)
	return s.where(fmt.Sprintf(pattern, s.conn.Quote(c.Name), s.conn.Param(len(s.args), c)))
}

// of returns a query for some expressions of the rows.
func (s selection) of(expressions string) string {
	text := "SELECT " + expressions + " FROM "
	if s.table != nil {
		text += s.table.Quoted
	} else {
		text += database.Subquery(s.statement)
	}
	if len(s.conditions) > 0 {
		text += " WHERE " + strings.Join(s.conditions, " AND ")
	}
	return text
}

// query leaves a user's own as it is where it can, since a subquery may lose its order.
func (s selection) query() string {
	if s.table == nil && len(s.conditions) == 0 {
		return s.statement
	}
	return s.of("*")
}

// rangesEach is how many ranges a connection gets where one costs no more than its rows. They may be uneven.
const rangesEach = 4

// divide returns selections of which each row of one meets just one.
func (s *source) divide(whole selection) (ranges []selection, err error) {
	ctx, n, by := s.task.Context(), len(s.readers), -1
	if s.task.Options.Has("split-by") {
		if by, err = s.column("split-by"); err != nil {
			return nil, err
		}
	} else if s.table != nil && n > 1 {
		n *= rangesEach
		extents, err := s.conn.Extents(ctx, s.table, n)
		for _, extent := range extents {
			ranges = append(ranges, whole.where(extent))
		}
		if err != nil || len(ranges) > 0 {
			return ranges, err
		}
		key, err := s.conn.Key(ctx, s.table)
		if err != nil {
			return nil, err
		}
		by = slices.IndexFunc(s.columns, func(c database.Column) bool { return len(key) > 0 && c.Name == key[0] && isWhole(c) })
	}
	if n == 1 || by < 0 {
		return []selection{whole}, nil
	}
	c := s.columns[by]
	bounds, err := whole.bounds(c, n)
	if err != nil || len(bounds) == 0 {
		return []selection{whole}, err
	}
	// Each range excludes all before it, so no row comes twice even if the server sorts otherwise than it compares.
	rest := whole
	for _, bound := range bounds {
		ranges, rest = append(ranges, rest.compare(c, "%s <= %s", bound)), rest.compare(c, "%s > %s", bound)
	}
	return append(ranges, rest, whole.where(s.conn.IsNull(s.conn.Quote(c.Name)))), nil
}

func isWhole(c database.Column) bool {
	return c.Type.Kind == column.Int || c.Type.Kind == column.Decimal && c.Type.Scale == 0
}

// bounds returns the last values of all but the last of up to n ranges: evenly spaced ones for
// whole numbers, and for anything else those that make ranges of equal size.
func (s selection) bounds(c database.Column, n int) (bounds []string, err error) {
	ctx, name := s.task.Context(), s.conn.Quote(c.Name)
	if !isWhole(c) {
		numbered := s.notNull(c).of(fmt.Sprintf("%s AS v, row_number() OVER (ORDER BY %[1]s) AS n, count(*) OVER () AS total", name))
		rows, err := s.conn.Ask(ctx, fmt.Sprintf("SELECT v FROM (%s) r WHERE mod(n * %d, total + 1) < %[2]d ORDER BY n", numbered, n), s.args...)
		for _, row := range rows {
			bounds = append(bounds, row[0])
		}
		return slices.Compact(bounds), err
	}
	rows, err := s.conn.Ask(ctx, s.of(fmt.Sprintf("min(%s), max(%[1]s)", name)), s.args...)
	if err != nil {
		return nil, err
	}
	least, some := new(big.Int).SetString(rows[0][0], 10)
	most, _ := new(big.Int).SetString(rows[0][1], 10)
	for i := 1; some && most != nil && i < n; i++ {
		step := new(big.Int).Sub(most, least)
		step.Div(step.Mul(step, big.NewInt(int64(i))), big.NewInt(int64(n)))
		bounds = append(bounds, step.Add(step, least).String())
	}
	return slices.Compact(bounds), nil
}

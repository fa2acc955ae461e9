package table_test

import (
	"cmp"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/drover/functions/table"
)

// numbers reads cells as one column, and returns their values as fractions.
func numbers(separator string, decimal byte, cells ...string) (values []string, err error) {
	text := "n" + separator + "x\n"
	for _, cell := range cells {
		text += `"` + cell + `"` + separator + "x\n"
	}
	q := table.Query{Columns: []string{"n"}, Format: table.Format{Decimal: decimal}}
	err = table.ReadAll(strings.NewReader(text), "a", q, func(r *table.Row) error {
		if table.IsBlank(r.Cells[0]) {
			return nil
		}
		n, err := r.Number(0)
		if err == nil {
			values = append(values, fraction(cmp.Or(n.Big, big.NewInt(n.Small)).String()+"e-"+strconv.Itoa(n.Scale)))
		}
		return err
	})
	return values, err
}

func fraction(decimal string) string {
	r, _ := new(big.Rat).SetString(decimal)
	return r.RatString()
}

func TestNumbers(t *testing.T) {
	const ambiguous, bad = "may have a decimal or a thousands separator", "is not a number"
	for _, c := range []struct {
		separator   string
		decimal     byte
		cells, want string
	}{
		{",", 0, "7|-7|+7|007|.5|5.|-0.25| 3 |1e3|2.5E-2|−4|(4)|4-", "7 -7 7 7 0.5 5 -0.25 3 1000 0.025 -4 -4 -4"},
		{",", 0, "9007199254740993|-123456789012345678901234567890.5", "9007199254740993 -123456789012345678901234567890.5"},
		{",", 0, "1.234", "1.234"},
		{",", 0, "1,234|2.5", "1234 2.5"},
		{",", 0, "1,234|1,234,567|12,34,567|1 234|1'234.5", "1234 1234567 1234567 1234 1234.5"},
		{",", '.', "1,234", "1234"},
		{",", ',', "1,234|1.234", "1.234 1234"},
		{";", 0, "1,234|1.234|2,5|1.234,5|1\u00A0234,5", "1.234 1234 2.5 1234.5 1234.5"},
		{";", 0, "1.234|2.5", "1.234 2.5"},
		{";", 0, "0,125|1234,567", "0.125 1234.567"},
		{"\t", 0, "1.234|2,5", "1234 2.5"},
		{",", 0, "1,5|1.5", "1.5 1.5"},
		{",", 0, "1|1,234", ambiguous},
		{";", 0, "1,234", ambiguous},
		{";", 0, "1.234", ambiguous},
		{",", 0, "1,5|1.5|1.234", ambiguous},
		{",", '.', "1,5", bad},
		{",", 0, "1e10000", "more than 10000 digits"},
	} {
		got, err := numbers(c.separator, c.decimal, strings.Split(c.cells, "|")...)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: %v", c.cells, err)
			}
			continue
		}
		var want []string
		for _, decimal := range strings.Fields(c.want) {
			if table.IsNumber([]byte(decimal)) {
				want = append(want, fraction(decimal))
			}
		}
		if strings.Join(got, " ") != strings.Join(want, " ") {
			t.Errorf("%s: got %v, want %s", c.cells, got, c.want)
		}
	}
	for _, cell := range []string{"x", "-", ".", "()", "--1", "1e", "e1", "1.2.3", "1,23,4", "01.02.2024", "1 2", "1,,234", "$5", "5%", "NaN", "0x10", "1_000", "1.5e1.5"} {
		if got, err := numbers(",", 0, "0.5", cell); err == nil || !strings.Contains(err.Error(), "a line 3: n: ") {
			t.Errorf("%q: got %v, %v", cell, got, err)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1.5", "-0.000000000000000000001", "999999999999999999", "1,234.5e-3", "(1 234)"} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^[-+]?(\d{1,99}\.?\d{0,99}|\.\d{1,99})([eE][-+]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, cell string) {
		// The second reading takes the fast path.
		got, err := numbers(",", '.', cell, "0.5", cell)
		if plain.MatchString(cell) && (err != nil || got[0] != fraction(cell)) || len(got) == 3 && got[0] != got[2] {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

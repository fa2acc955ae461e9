package cell_test

import (
	"math/big"
	"strings"
	"testing"

	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/settings"
	"example.com/drover/functions/table/internal/slack"
)

// numbers reads cells as one column that is summed, and returns their values as fractions.
func numbers(separator string, decimal byte, cells ...string) (values []string, err error) {
	c := cell.Of(&settings.Settings{Decimal: decimal, AsNumber: []string{"n"}}, "n").Learn(cells, separator[0])
	for _, text := range cells {
		v, err := c.Value(column.Bytes.Type(), text)
		if err != nil {
			return nil, err
		}
		if !v.Null {
			values = append(values, fraction(v.Text))
		}
	}
	return values, nil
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
		{"\t", 0, "1.234|2,5|3,5", "1234 2.5 3.5"},
		{",", 0, "1.250|2.125|1,5", bad},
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
			if cell.IsNumber(decimal) {
				want = append(want, fraction(decimal))
			}
		}
		if strings.Join(got, " ") != strings.Join(want, " ") {
			t.Errorf("%s: got %v, want %s", c.cells, got, c.want)
		}
	}
	for _, text := range []string{"x", ".", "()", "--1", "1e", "e1", "1.2.3", "1,23,4", "01.02.2024", "1 2", "1,,234", "$5", "5%", "NaN", "0x10", "1_000", "1.5e1.5"} {
		if got, err := numbers(",", 0, "0.5", text); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

// FuzzPlain checks that the fast paths agree with the slow one, and that an inferred type fits.
func FuzzPlain(f *testing.F) {
	for _, seed := range []string{"1.5", "-0.25", "0.05", "00.05", "12345.67", "12345678", "0", ".25", "1x.25", "1,25", "999999999999999999", "1,234.5e-3", "(1 234)", "007", "2024-02-29", "0001-01-01", "1900-02-29", "2024-01-02 03:04:05+01", "0.12345678901234567", "1e400", "-0", "9 Dec 2023", "1.", "nan"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tally := cell.Tally{Convention: cell.Of(new(settings.Settings), "n").Learn([]string{"0.5", text}, ',')}
		tally.Add(text, cell.Origin{Position: func(int64) string { return "" }})
		inferred := tally.Column("n")
		if _, err := tally.Value(inferred.Type, text); err != nil && !inferred.Marked {
			t.Fatalf("%s was inferred: %v", inferred.Type, err)
		}
		for _, typ := range []column.Type{column.Int.Type(), column.DecimalOf(18, 2), column.DecimalOf(5, 1), column.DecimalOf(38, 20), column.Double.Type(), column.Date.Type(), column.TimestampTZ.Type()} {
			slow := func(raw string) (column.Value, error) { return tally.Value(typ, raw) }
			want, wantErr := slow(text)
			field := cell.Field{Field: column.Field{Type: typ}, Convention: tally.Convention, Convert: slow, Bare: true, Slack: true, Cells: []string{column.Borrow(slack.Add([]byte(text)))}}
			b := cell.NewBatch([]cell.Field{field}, &format.Request{Provisional: true}, nil, nil)
			if v, err := b.Column(0, column.All(1)); (err == nil) != (wantErr == nil) || err == nil && column.Compare(typ, v.Value(0), want) != 0 {
				t.Fatalf("as %s: got %v, %v, want %v, %v", typ, v, err, want, wantErr)
			}
		}
	})
}

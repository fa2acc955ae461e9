package database

import (
	"math/big"
	"strings"
	"testing"

	"example.com/drover/functions/table/column"
)

func TestCutPassword(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://u@h/db":                            "postgres://u@h/db|",
		"postgresql://u:p%40w@h:5/db?sslmode=disable":  "postgres://u@h:5/db?sslmode=disable|p@w",
		"POSTGRES://u:a/b?c#d@e%zz@h/db":               "postgres://u@h/db|a/b?c#d@e%zz",
		"jdbc:mariadb://h:3/db?user=me@x&password=p+@": "mysql://h:3/db?user=me%40x|p+@",
		"mysql://me@azure:123@[::1]:3/db":              "mysql://me%40azure@[::1]:3/db|123",
		"postgres:///db?host=/run/postgresql":          "postgres:///db?host=%2Frun%2Fpostgresql|",
		"postgres://u:@h/db?PassWord=x":                "postgres://u@h/db|x",
		"host=h password=p":                            "|",
		"u:p@tcp(h)/db":                                "|",
		"postgres://u:pw/db":                           "|",
		"postgres://u@h/db?sslpassword=p":              "|",
		"mysql://h/db;user=u;password=p":               "|",
		"postgres://u:p?user=w@h/db":                   "|",
	} {
		rest, password, err := CutPassword(address)
		if got := rest + "|" + password; got != want || (err != nil) != (want == "|") {
			t.Errorf("%s: got %s, %v; want %s", address, got, err, want)
		}
	}
}

func FuzzCutPassword(f *testing.F) {
	f.Add("", "")
	f.Add("1/a?b=", "@x#")
	f.Fuzz(func(t *testing.T, before, after string) {
		const telltale = "TELLTALE"
		for _, address := range []string{"postgres://u:" + before + telltale + after + "@h/db", "mysql://u@h/db?password=" + telltale + after} {
			rest, _, err := CutPassword(address)
			if err != nil {
				rest = err.Error()
			} else if again, password, _ := CutPassword(rest); password != "" {
				t.Errorf("%q: %q still has a password, without which it is %q", address, rest, again)
			}
			// A password that spells a parameter is a URL with another meaning.
			if lower := strings.ToLower(before + after); strings.Contains(rest, telltale) && !strings.Contains(lower, "user=") && !strings.Contains(lower, "password=") && !strings.Contains(after, telltale) {
				t.Errorf("%q gives %q", address, rest)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0, 2, 0, 0, 0x40, 0, 0, 2, 0, 12, 0x13, 0x88}, uint8(2))
	f.Add([]byte{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 23, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 4, 0, 0, 0, 7}, uint8(0))
	f.Add([]byte("-00012345678901234567890.50"), uint8(2))
	f.Fuzz(func(t *testing.T, cell []byte, scale uint8) {
		scale %= column.MaxDigits + 1
		for oid := range postgresElements {
			c := postgresColumn(oid, 4+column.MaxDigits<<16+int32(scale))
			_, _ = decodePostgreSQL(&c.Type, c.oid, cell)
			element := c.Type.Element()
			_, _ = decodePostgreSQL(&element, c.oid, cell)
		}
		if w, fits := parseDecimal(string(cell), int(scale)); fits {
			if want, ok := new(big.Int).SetString(strings.Replace(string(cell), ".", "", 1), 10); ok && want.Cmp(w.Big()) != 0 {
				t.Errorf("%q is %v", cell, w.Big())
			}
		}
	})
}

func TestValuesAreNotRounded(t *testing.T) {
	text := column.Text.Type()
	for _, c := range []struct {
		Slot
		value, want string
	}{
		{Slot{class: number}, "12.000", "12"},
		{Slot{class: number}, "12.001", ""},
		{Slot{class: number, places: 2}, "-0.120", "-0.120"},
		{Slot{class: number, places: 2}, "1.2345e3", "1.2345e3"},
		{Slot{class: clock, places: 3}, "2024-01-01 10:00:00.1234+02", ""},
		{Slot{class: clock}, "10:00:00.000", "10:00:00.000"},
		{Slot{class: day}, "2024-01-01 00:00:00", "2024-01-01 00:00:00"},
		{Slot{class: day}, "2024-01-01T00:00:01Z", ""},
		{Slot{class: textual}, "1.50", "1.50"},
	} {
		if got, err := c.appendValue(nil, &text, column.Value{Text: c.value}); string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %s, %v", c.value, got, err)
		}
	}
}

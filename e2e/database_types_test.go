package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// A sample is a column's declared type, the type that it is imported as, and some values.
type sample struct {
	declared, imported string
	values             []string
}

var texts = []string{`''`, "'two\nlines\tand a tab'", `'\N'`, `'\.'`, `'NULL'`, `'a "b", ''c''; \ --'`, `'=1+1'`, `' ü€😀 '`, `'007'`}

var commonSamples = []sample{
	{"smallint", "BIGINT", []string{"-32768", "32767", "0"}},
	{"integer", "BIGINT", []string{"-2147483648", "2147483647"}},
	{"bigint", "BIGINT", []string{"-9223372036854775808", "9223372036854775807"}},
	{"decimal(30,10)", "DECIMAL(30,10)", []string{"12345678901234567890.1234567891", "-99999999999999999999.9999999999", "0.0000000001", "0", "10000"}},
	{"decimal(38,0)", "DECIMAL(38,0)", []string{strings.Repeat("9", 38), "-1" + strings.Repeat("0", 37)}},
	{"decimal(9,2)", "DECIMAL(9,2)", []string{"-0.05", "1234567.80"}},
	{"decimal(60,5)", "DECIMAL(38,5)", []string{"1.5", "-123456789012345678901234567890.00001"}},
	{"decimal(65,20)", "VARCHAR", []string{"1.5", strings.Repeat("8", 45) + ".00000000000000000001"}},
	{"double precision", "DOUBLE", []string{"0.1", "-1.7976931348623157e308", "4.9e-324", "0.30000000000000004", "1e22"}},
	{"text", "VARCHAR", texts},
	{"varchar(40)", "VARCHAR", texts},
	{"char(4)", "VARCHAR", []string{"'ab'", "''"}},
	{"date", "DATE", []string{"'1000-01-01'", "'1969-12-31'", "'9999-12-31'"}},
	{"time(6)", "TIME", []string{"'00:00:00'", "'23:59:59.999999'", "'24:00:00'"}},
	{"uuid", "VARCHAR", []string{"'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"}},
}

var postgresSamples = []sample{
	{"boolean", "BOOLEAN", []string{"true", "false"}},
	{"real", "FLOAT", []string{"0.1", "'NaN'", "'-Infinity'", "3.4028235e38", "'-0'", "16777216"}},
	{"numeric", "DECIMAL(38,3)", []string{"123456789012345678901234567890.125", "-0.001"}},
	{"numeric", "VARCHAR", []string{"1.5", "'NaN'", "1e-50"}},
	{"numeric(5,-2)", "DECIMAL(38,0)", []string{"1234500"}},
	{"bytea", "BLOB", []string{`'\x'`, `'\x00ff5c0a'`}},
	{"text", "VARCHAR", []string{`E'a\r\nb\r'`, "repeat('long ', 400000)"}},
	{"date", "DATE", []string{"'infinity'", "'-infinity'", "'0044-03-15 BC'", "'0001-01-01 BC'", "'12345-01-01'"}},
	{"timestamp", "TIMESTAMP", []string{"'2024-03-31 02:30:00.000001'", "'1900-01-01'", "'infinity'", "'-infinity'", "'0044-03-15 12:00 BC'"}},
	{"timestamptz", "TIMESTAMP WITH TIME ZONE", []string{"'2024-10-27 02:30:00.5+02'", "'2024-10-27 02:30:00.5+01'", "'1969-12-31 23:59:59.999999-09:30'", "'0044-03-15 12:00+00 BC'"}},
	{"timetz", "VARCHAR", []string{"'12:00:00+05:45'"}},
	{"interval", "INTERVAL", []string{"'1 year 2 months 3 days 04:05:06.789'", "'0'", "'100 hours'"}},
	{"interval", "VARCHAR", []string{"'-1 month 2 days -00:00:01'", "'0.000001 seconds'"}},
	{"json", "JSON", []string{`'{"b": 1,  "a": [null, "\n"]}'`, `'null'`, `'"text"'`}},
	{"jsonb", "JSON", []string{`'{"n": 12345678901234567890.10}'`, `'[]'`}},
	{"integer[]", "BIGINT[]", []string{"'{1,NULL,-3}'", "'{}'"}},
	{"integer[]", "VARCHAR", []string{"'{{1,2},{3,4}}'", "'[0:1]={5,6}'"}},
	{"text[]", "VARCHAR[]", []string{`ARRAY['', 'NULL', NULL, 'a"b\c,{}', E'x\ny']`}},
	{"numeric(30,2)[]", "DECIMAL(30,2)[]", []string{"'{1234567890123456789012345678.90}'"}},
	{"timestamptz[]", "TIMESTAMP WITH TIME ZONE[]", []string{`'{"2024-01-01 00:00+03",infinity}'`}},
	{"bytea[]", "BLOB[]", []string{`ARRAY['\x005c'::bytea]`}},
	{"jsonb[]", "JSON[]", []string{`ARRAY['{"a": "b"}'::jsonb]`}},
	{"uuid[]", "VARCHAR", []string{"'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'"}},
	{"mood", "VARCHAR", []string{"'glad'"}},
	{"price", "DECIMAL(8,2)", []string{"9.99"}},
	{"pair", "VARCHAR", []string{"ROW(1, 'a b')::pair", "ROW(NULL, NULL)::pair"}},
	{"inet", "VARCHAR", []string{"'192.0.2.1/24'"}},
	{"money", "VARCHAR", []string{"1234.56"}},
	{"bit varying(9)", "VARCHAR", []string{"B'00101'"}},
	{"int4range", "VARCHAR", []string{"'[1,5)'", "'empty'"}},
}

var mariadbSamples = []sample{
	{"boolean", "BIGINT", []string{"1", "0", "-7"}},
	{"bigint unsigned", "DECIMAL(20,0)", []string{"18446744073709551615", "5"}},
	{"int unsigned zerofill", "BIGINT", []string{"4294967295", "7"}},
	{"decimal(6,2) zerofill", "DECIMAL(6,2)", []string{"1.5"}},
	{"float", "FLOAT", []string{"0.1", "1.2345678", "16777216", "3.4e38"}},
	{"bit(64)", "DECIMAL(20,0)", []string{"0xFFFFFFFFFFFFFFFF", "0", "49"}},
	{"bit(1)", "DECIMAL(20,0)", []string{"1", "0"}},
	{"year", "BIGINT", []string{"1901", "0", "2155"}},
	{"longblob", "BLOB", []string{"x''", "x'00ff5c0a'", "repeat(x'ff', 2000000)"}},
	{"binary(3)", "BLOB", []string{"x'ff'"}},
	{"longtext", "VARCHAR", []string{"concat('a', char(13, 10, 0), 'b')"}},
	{"varchar(9) character set latin1", "VARCHAR", []string{"'café €'"}},
	{"varchar(9) collate utf8mb4_bin", "VARCHAR", []string{"'ü'"}},
	{"datetime(6)", "TIMESTAMP", []string{"'2024-03-31 02:30:00.000001'", "'1000-01-01'", "'9999-12-31 23:59:59.999999'"}},
	{"timestamp(3) null", "TIMESTAMP WITH TIME ZONE", []string{"'2024-10-27 02:30:00.5'", "'1970-01-01 05:30:01'"}},
	{"time", "VARCHAR", []string{"'-838:59:59'", "'100:00:00'", "'01:02:03'"}},
	{"json", "VARCHAR", []string{`'{"b": 1,  "a": [null, "\n"]}'`}},
	{"enum('2', '1', 'x')", "VARCHAR", []string{"'1'", "'x'"}},
	{"set('a', 'b')", "VARCHAR", []string{"'a,b'", "''"}},
	{"point", "BLOB", []string{"point(1, 2)"}},
}

// fillSamples makes the table samples, with an id and a column for each. Each has NULLs too.
func (d *database) fillSamples(copies int) []sample {
	samples := append(commonSamples[:len(commonSamples):len(commonSamples)], mariadbSamples...)
	if d.postgres {
		samples = append(samples[:len(commonSamples)], postgresSamples...)
		d.sql("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(8,2); CREATE TYPE pair AS (n int, s text)")
	}
	text := "CREATE TABLE samples (id integer PRIMARY KEY"
	for i, s := range samples {
		text += fmt.Sprintf(", c%d %s", i, s.declared)
	}
	text += ");"
	for row := range len(texts) + 1 {
		text += fmt.Sprint("INSERT INTO samples VALUES (", row)
		for _, s := range samples {
			text += ", " + append(s.values[min(row, len(s.values)):len(s.values):len(s.values)], "NULL")[0]
		}
		text += ");"
	}
	if copies > 0 {
		text += "INSERT INTO samples SELECT 100 + seq"
		for i := range samples {
			text += fmt.Sprint(", c", i)
		}
		text += " FROM " + d.series("1", fmt.Sprint(copies)) + " JOIN samples ON id = 0"
	}
	d.sql(text)
	return samples
}

// differences lists the columns in which some row of a table differs from that of samples, as the server itself spells them.
func (d *database) differences(table string, samples []sample) (differing []string) {
	d.t.Helper()
	query := "SELECT count(*) - (SELECT count(*) FROM samples), count(*) - (SELECT count(*) FROM " + table + ")"
	for i, s := range samples {
		same := d.either("a.c%[1]d::text IS NOT DISTINCT FROM b.c%[1]d::text", "BINARY a.c%[1]d <=> BINARY b.c%[1]d")
		if s.declared == "float" { // whose text has only six digits
			same = "a.c%[1]d <=> b.c%[1]d"
		}
		query += fmt.Sprintf(", count(CASE WHEN NOT ("+same+") THEN 1 END)", i)
	}
	for i, count := range strings.Split(d.sql(query+" FROM samples a JOIN "+table+" b ON a.id = b.id"), "|") {
		if count != "0" && i < 2 {
			differing = append(differing, "the number of rows")
		} else if count != "0" {
			differing = append(differing, fmt.Sprintf("c%d %s", i-2, samples[i-2].declared))
		}
	}
	return differing
}

func (d *database) like(table, other string) {
	d.sql(fmt.Sprintf(d.either("CREATE TABLE %s (LIKE %s INCLUDING ALL)", "CREATE TABLE %s LIKE %s"), table, other))
}

func TestEveryTypeMakesTheRoundTrip(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d *database) {
		u, samples := newUser(t).with("TZ=America/St_Johns"), d.fillSamples(0)
		u.exits(0, "imported 10 rows", "run", "import", "--from", d.url, "--table", "samples", "-o", "in")
		types := strings.Split(u.ok("sql", "--format", "tsv", "DESCRIBE FROM 'in'").stdout, "\n")[2:]
		for i, s := range samples {
			if got := strings.Split(types[i], "\t")[1]; got != s.imported {
				t.Errorf("c%d %s is imported as %s, want %s", i, s.declared, got, s.imported)
			}
		}
		d.like("back", "samples")
		u.exits(0, "exported 10 rows", "run", "export", "--to", d.url, "--table", "back", "in")
		if differing := d.differences("back", samples); differing != nil {
			t.Errorf("these differ: %q", differing)
		}

		// Both ends could be wrong alike, so the instant is checked by itself.
		zoned := d.either("SELECT timestamptz '2024-10-27 02:30:00.5+02' AS t", fmt.Sprintf("SELECT c%d AS t FROM samples WHERE id = 0", len(commonSamples)+14))
		same(t, u.ok("run", "import", "--from", d.url, "--query", zoned+";", "-o", "-").stdout, d.either("t\n2024-10-27 00:30:00.5+00\n", "t\n2024-10-26 21:00:00.5+00\n"))

		// A table that the export makes holds the same values.
		u.ok("run", "export", "--to", d.url, "--table", "made", "--key", "id", "in")
		u.ok("run", "import", "--from", d.url, "--table", "made", "-o", "again")
		d.like("twice", "samples")
		u.ok("run", "export", "--to", d.url, "--table", "twice", "again")
		want := d.either(fmt.Sprintf(`["c%d json"]`, len(commonSamples)+13), "[]") // which jsonb spaces its own way
		same(t, fmt.Sprintf("%q", d.differences("twice", samples)), want)
		same(t, d.leftovers(), "")
	})
}

// PostgreSQL gets rows in binary only if every column allows it, so here each goes by itself.
func TestEachTypeIsExportedAlone(t *testing.T) {
	t.Parallel()
	d := newPostgreSQL(t)
	u, samples := newUser(t), d.fillSamples(0)
	u.ok("run", "import", "--from", d.url, "--table", "samples", "-o", "in")
	d.like("back", "samples")
	export := func(table, columns string) []string {
		u.ok("sql", "--overwrite", "-o", "one.parquet", "SELECT "+columns+" FROM 'in' ORDER BY id")
		return []string{"run", "export", "--to", d.url, "--table", table, "--key", "id", "one.parquet"}
	}
	for i, s := range samples {
		if !strings.Contains(s.declared, "[]") {
			u.ok(export("back", fmt.Sprint("id, c", i))...)
		}
	}
	for _, name := range d.differences("back", samples) {
		if !strings.Contains(name, "[]") {
			t.Errorf("%s differs", name)
		}
	}

	d.sql("CREATE TABLE small (id int, a smallint, b int, c varchar(2), d numeric(4,1), e date)")
	u.ok(export("small", "id, id * -100 AS d")...)
	same(t, d.sql("SELECT min(d) FROM small"), "-900.0")
	for columns, want := range map[string]string{
		"id + 32767 AS a":                            "row 2, column a: 32768 is out of range for type smallint",
		"-2147483648 - id AS b":                      "row 2, column b: -2147483649 is out of range for type integer",
		"repeat('x', id) AS c":                       "row 4, column c: value too long",
		"id * 1000 AS d":                             "row 2, column d: numeric field overflow",
		"id * 0.05 AS d":                             "row 2, column d: it is numeric(4,1), and would round 0.05",
		"DATE '1970-01-01' - 3000000 * id::int AS e": "row 2, column e: date out of range",
	} {
		u.exits(1, want, export("small", "id, "+columns)...)
	}
}

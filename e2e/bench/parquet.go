package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A sampleColumn has values of one type, as DuckDB computes them from a row's number i.
type sampleColumn struct{ name, values string }

// commonTypes are those that Spark has too. Each has its edge values, and one row in seven is NULL.
var commonTypes = []sampleColumn{
	{"flag", "i % 3 = 0"},
	{"tiny", "(i % 256 - 128)::TINYINT"},
	{"small", "(i % 65536 - 32768)::SMALLINT"},
	{"medium", "(i * 48271 % 4294967296 - 2147483648)::INTEGER"},
	{"big", "if(i % 2 = 0, 9223372036854775807 - i // 2, -9223372036854775807 + i // 2 - 1)::BIGINT"},
	{"price", "((i - 5000) * 0.01)::DECIMAL(9,2)"},
	{"long_decimal", "((i - 5000) * 1234567.8901)::DECIMAL(18,4)"},
	{"wide_decimal", "(if(i % 2 = 0, '-', '') || '9999999999999999999999999999.' || (9999999999 - i))::DECIMAL(38,10)"},
	{"single", "((i - 5000) / 8)::FLOAT"},
	{"twice", "coalesce(['nan', 'inf', '-inf', '1e308', '5e-324'][i % 50]::DOUBLE, (i - 5000) / 7)"},
	{"repeated_text", `['', 'a,"b"', 'żółć 日本語 🐑', 'two' || chr(10) || 'lines', 'NULL'][i % 5 + 1]`},
	{"unique_text", "repeat(md5(i::VARCHAR), i % 3 + 1)"},
	{"bytes", "unhex(repeat(md5(i::VARCHAR), i % 2))"},
	{"on_day", "DATE '1901-01-01' + (i % 70000)::INTEGER"},
	{"wall_clock", "make_timestamp((i - 5000) * 12345678901)"},
	{"instant", "make_timestamp((i - 5000) * 12345678901)::TIMESTAMPTZ"},
	{"numbers", "[i, NULL, -i][:i % 4]"},
	{"pair", "{'n': nullif(i % 5, 0), 'word': 'w' || i}"},
	{"counts", "if(i % 4 = 0, MAP {}, MAP {'a': i, 'b' || i: NULL})"},
	{"nested", "[{'tags': ['x', NULL][:i % 3], 'price': 1.25}, NULL][:i % 5]"},
}

var otherTypes = []sampleColumn{
	{"unsigned", "18446744073709551615::UBIGINT - i::UBIGINT"},
	{"time_of_day", "TIME '00:00:00' + to_microseconds(i * 345677)"},
	{"nanoseconds", "make_timestamp_ns((i - 5000) * 12345678901234)"},
	{"span", "to_months((i % 30)::INTEGER) + to_days((i % 45)::INTEGER) + to_milliseconds(i)"},
	{"document", `('{"n":' || i || '}')::JSON`},
	{"identifier", "md5(i::VARCHAR)::UUID"},
}

// selectList applies a format to each column's name and values.
func selectList(columns []sampleColumn, format string) string {
	var items []string
	for _, c := range columns {
		items = append(items, fmt.Sprintf(format, c.name, c.values))
	}
	return "SELECT i, " + strings.Join(items, ", ") + " FROM "
}

// exchangeParquet passes a table from DuckDB to Drover, then to Spark, and back to Drover.
func exchangeParquet(b *bench) {
	all, u := slices.Concat(commonTypes, otherTypes), b.embedded()
	original, ours, common, sparks := b.path("duckdb.parquet"), b.path("all.parquet"), b.path("common.parquet"), b.path("spark")
	rows := b.number(130_000) // more than a row group of DuckDB's
	b.duckDB(copyTo(selectList(all, "if(i %% 7 = 6, NULL, %[2]s) AS %[1]s")+fmt.Sprintf("range(%d) t(i)", rows), original))

	// As text, so that a fault in reading cannot be undone by its like in writing.
	droverReads := func(columns []sampleColumn, file string) {
		query := selectList(columns, "'text ' || CAST(%[1]s AS VARCHAR)") + quote(file)
		if err := rowsDiffer(u.sql(query).csv, b.duckDB(query).csv); err != nil {
			b.Fatalf("Drover reads %s otherwise than DuckDB: %v", file, err)
		}
	}
	isOriginal := func(columns []sampleColumn, file string) {
		for _, c := range columns {
			query := fmt.Sprintf("SELECT count(*) FROM %s a FULL JOIN %s b USING (i) WHERE a.i IS NULL OR b.i IS NULL OR a.%[3]s IS DISTINCT FROM b.%[3]s",
				quote(original), quote(file), c.name)
			if wrong := sortedRows(b.duckDB(query).csv)[0][0]; wrong.number > 0 {
				b.Fatalf("%v values of %s differ in %s", wrong, c.name, file)
			}
		}
	}
	report := func(label string, columns []sampleColumn) {
		b.figure(label, fmt.Sprint(len(columns), " types equal"), "all", true)
	}

	droverReads(all, original)
	u.sql("SELECT * FROM "+quote(original), "-o", ours)
	isOriginal(all, ours)
	report("Parquet from and to DuckDB", all)

	u.sql(selectList(commonTypes, "%[1]s")+quote(original), "-o", common)
	b.askSpark("copy", common, sparks)
	sparks = filepath.Join(sparks, "*.parquet")
	isOriginal(commonTypes, sparks)
	droverReads(commonTypes, sparks)
	report("Parquet to and from Spark", commonTypes)
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/drover/coordinator/api"
)

var shapesGroup = group{
	name: "shapes", title: "SQL on tables of other shapes, every way in",
	columns: []string{"Table", "DuckDB", "local", "Ratio", "dfs", "s3", "serve, local", "serve, dfs", "HTTP", "cluster, dfs", "cluster, s3"},
	cases: []benchCase{
		shaped("wide-csv", "1,000 columns, CSV", 30_000, wideColumns(), "csv", "", "SELECT c1 % 10 AS k, sum(c500) a, max(c999) b FROM t GROUP BY ALL"),
		shaped("wide", "1,000 columns, all read", 100_000, wideColumns(), "parquet", "", "SELECT "+eachColumn("sum(c%[1]d) c%[1]d")+" FROM t"),
		shaped("long", "strings of 20 KB", 15_000, "i, repeat(md5(i::text) || ' ', 600) || md5((i + 1)::text) AS s", "parquet", "",
			"SELECT count(*) n, sum(length(s)) l, max(upper(right(s, 40))) m FROM t WHERE s LIKE '%a%bc%'"),
		shaped("groups", "a million groups of text", 10_000_000, "'customer-' || md5((hash(i) % 1000000)::text) AS k, i % 1000 AS v", "parquet", "",
			"SELECT n, count(*) c, sum(s) s FROM (SELECT k, count(*) n, sum(v) s FROM t GROUP BY k) GROUP BY n"),
		shaped("files", "3,000 Parquet files", 3_000_000, "i // 1000 AS day, i % 97 AS k, md5(i::text) AS s", "parquet", ", PARTITION_BY day",
			"SELECT k, count(*) n, max(s) m FROM t GROUP BY k"),
		shaped("json", "nested JSON", 1_500_000, "i AS id, {'name': 'user ' || i % 5000, 'place': {'city': 'c' || i % 300, 'zip': i % 90000}} AS who, [{'sku': 's' || i % 800, 'n': i % 7}, {'sku': 'x', 'n': 1}] AS items",
			"json", "", "SELECT city, count(*) c, sum(item.n) n FROM (SELECT who.place.city AS city, unnest(items) AS item FROM t) GROUP BY city"),
		shaped("small", "small, CSV", 1000, "i, i % 7 AS k", "csv", "", "SELECT k, sum(i) s FROM t GROUP BY k"),
	},
}

func wideColumns() string { return eachColumn("(hash(i, %[1]d) %% 100000)::int AS c%[1]d") }

func eachColumn(pattern string) string {
	items := make([]string, 1000)
	for i := range items {
		items[i] = fmt.Sprintf(pattern, i)
	}
	return strings.Join(items, ", ")
}

// shaped times a query of a table t, which has some expressions of the numbers i. Every answer must be DuckDB's.
func shaped(name, label string, full int, expressions, format, options, query string) benchCase {
	return benchCase{name, func(b *bench) {
		rows, w := b.number(full), b.ways()
		table := b.kept(fmt.Sprint("shape-", name, "-", rows), func(dir string) {
			target := dir
			if options == "" {
				b.must(os.Mkdir(dir, 0o777))
				target = filepath.Join(dir, "t."+format)
			}
			b.duckDB(fmt.Sprintf("COPY (SELECT %s FROM range(%d) r(i)) TO %s (FORMAT %s%s);", expressions, rows, quote(target), format, options))
		})
		var last answer
		time := func(ask func() answer) cost {
			return b.measure(func(int) cost { last = ask(); return last.cost })
		}
		theirs := time(func() answer {
			return b.duckDB("CREATE VIEW t AS FROM " + quote(table+"/**/*."+format) + ";" + query)
		})
		want := last.csv
		from := func(u user, location string) func() answer {
			return func() answer { return u.sql("--table", "t="+location, query) }
		}
		stored := w.serve.put(table)
		posted := func() answer {
			output := newOutput() + ".csv"
			c, _ := w.serve.post(api.Spec{NoCache: true, Step: api.Step{Function: "sql", Options: map[string]any{"query": query, "table": "t=" + stored}, Output: output}})
			_, csv := b.exec(w.serve.env, b.binary, "fs", "cat", output)
			return answer{c, csv}
		}
		cells := []string{label + ", " + count(rows) + " rows", seconds(theirs.Wall)}
		for i, way := range []func() answer{
			from(w.embedded, table), from(w.embedded, w.embedded.put(table)), from(w.embedded, w.s3.put(table)),
			from(w.serve, table), from(w.serve, stored), posted, from(w.cluster, w.cluster.put(table)), from(w.cluster, w.s3.put(table)),
		} {
			ours := time(way)
			b.must(rowsDiffer(last.csv, want))
			if cells = append(cells, seconds(ours.Wall)); i == 0 {
				cells = append(cells, fmt.Sprintf("%.2f×", theirs.Wall.Seconds()/ours.Wall.Seconds()))
			}
		}
		b.row(cells...)
	}}
}

package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"example.com/drover/infra/testenv"
)

var databaseGroup = group{name: "databases", title: "Import and export, on PostgreSQL", cases: []benchCase{{"import", importCase}, {"export", exportCase}}}

// jdbcDriver is where Debian's libpostgresql-jdbc-java puts it.
const jdbcDriver = "/usr/share/java/postgresql.jar"

// An orders is a server with a table of that name.
type orders struct {
	url  string
	rows int
}

func (b *bench) orders() orders {
	return shared(b.current, "orders", func(b *bench) orders {
		o := orders{testenv.PostgreSQL(b, "shared_buffers=3GB", "max_wal_size=16GB", "checkpoint_timeout=1h", "autovacuum=off").URL, b.number(5_000_000)}
		o.psql(b, fmt.Sprintf(`CREATE TABLE orders AS SELECT i::bigint AS id, (i::bigint * 48271 %% 100003)::int AS customer, (i::bigint * 7919 %% 1000000 / 100.0)::numeric(12,2) AS amount,
			sqrt(i) AS weight, (ARRAY['new', 'paid', 'sent', 'returned'])[i %% 4 + 1] AS status, CASE WHEN i %% 10 > 0 THEN left(md5(i::text), 8 + i %% 24) END AS note,
			date '2020-01-01' + i / 3000 AS day, timestamptz '2020-01-01 00:00+00' + i * interval '28.801 s' AS placed FROM generate_series(1, %d) i`, o.rows))
		o.psql(b, "VACUUM ANALYZE orders")
		return o
	})
}

func (o orders) psql(b *bench, command string) (cost, string) {
	return b.exec(nil, testenv.FindPostgreSQL("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", "-c", command, o.url)
}

func importCase(b *bench) {
	o, u, label := b.orders(), b.embedded(), "import of %s rows of 8 columns, to Parquet"
	var parquet, csv string
	ours := b.measure(func(int) cost {
		parquet = b.path("out")
		return u.run("run", "import", "--from", o.url, "--table", "orders", "-o", parquet)
	})
	theirs := b.measure(func(int) cost {
		csv = b.path("orders.csv")
		c, _ := o.psql(b, `\copy orders TO `+quote(csv)+" CSV HEADER")
		return c
	})
	agree := func(peer, table string) {
		sum := func(table string) string {
			return b.duckDB("SELECT count(*), sum(hash(id::bigint, customer::bigint, amount::decimal(12,2), weight, status, note, day, epoch_us(placed))) h FROM " + quote(table)).csv
		}
		if got, want := sum(parquet+"/*.parquet"), sum(table); got != want {
			b.Fatalf("Drover has %s, and %s %s", got, peer, want)
		}
	}
	agree("psql", csv)
	b.faster(fmt.Sprintf(label, count(o.rows)), ours.Wall, "`\\copy` to CSV", theirs.Wall, 1)
	c := b.cluster(shape{})
	onCluster := b.measure(func(int) cost { return c.run("run", "import", "--from", o.url, "--table", "orders", "-o", newOutput()) })
	b.faster("the same on a cluster, to `dfs://`", onCluster.Wall, "`\\copy` to CSV", theirs.Wall, noTarget)
	if _, err := os.Stat(jdbcDriver); err != nil {
		testenv.Missing(b, jdbcDriver)
	}
	// Spark gets the better of one connection for each core, and as many as Drover has.
	out, address := b.path("out"), strings.Replace(o.url, "postgres://postgres@", "jdbc:postgresql://", 1)
	read := func(connections int) []string {
		return []string{"jdbc", address, fmt.Sprint(o.rows), fmt.Sprint(connections), out}
	}
	b.faster("the same, embedded", ours.Wall, "warm Spark's JDBC reader", min(b.warmSpark(read(runtime.NumCPU())...), b.warmSpark(read(4)...)), 2)
	agree("Spark", out+"/*.parquet")
}

func exportCase(b *bench) {
	o, u, csv, parquet := b.orders(), b.embedded(), b.path("orders.csv"), b.path("orders.parquet")
	o.psql(b, `\copy orders TO `+quote(csv)+" CSV HEADER")
	u.run("run", "import", "--from", o.url, "--table", "orders", "-o", parquet)
	sum := func(table string) string {
		_, text := o.psql(b, "SELECT count(*), sum(hashtext(t::text)) FROM "+table+" t")
		return text
	}
	want := sum("orders")
	load := func(run func() cost) cost {
		c := b.measure(func(int) cost {
			o.psql(b, "DROP TABLE IF EXISTS target; CREATE TABLE target (LIKE orders); CHECKPOINT")
			return run()
		})
		if got := sum("target"); got != want {
			b.Fatalf("the table has %s, want %s", got, want)
		}
		return c
	}
	theirs := load(func() cost {
		c, _ := o.psql(b, `\copy target FROM `+quote(csv)+" CSV HEADER")
		return c
	})
	for _, input := range [][2]string{{"export of them from Parquet", parquet}, {"the same from CSV", csv}} {
		ours := load(func() cost { return u.run("run", "export", "--to", o.url, "--table", "target", input[1]) })
		b.within(input[0], ours.Wall, "`\\copy` from CSV", theirs.Wall, 1.3)
	}
}

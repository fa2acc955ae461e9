package e2e

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

func TestDatabases(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d *database) {
		for name, test := range map[string]func(*testing.T, *user, *database){
			"ranges": testRanges, "names": testNames, "upserts": testUpserts, "refusals": testExportRefusals,
			"since": testSince, "late rows": testLateRows, "pipelines": testDatabasePipelines, "passwords": testPasswords,
		} {
			t.Run(name, func(t *testing.T) {
				test(t, newUser(t), d.in(t))
				same(t, d.leftovers(), "")
			})
		}
	})
}

// answer returns the rows of a query's result.
func (u *user) answer(query string) string {
	u.t.Helper()
	_, rows, _ := strings.Cut(u.ok("sql", query).stdout, "\n")
	return strings.TrimSpace(rows)
}

func testRanges(t *testing.T, u *user, d *database) {
	d.sql(`CREATE TABLE ranged (id bigint PRIMARY KEY, n bigint, word varchar(9), day date, f double precision, nothing integer, pad text);
		INSERT INTO ranged SELECT seq, CASE WHEN seq % 7 = 0 THEN NULL WHEN seq % 2 = 0 THEN 9223372036854775807 - seq ELSE cast(seq AS decimal(20)) - 9223372036854775807 END,
		CASE WHEN seq % 5 > 0 THEN concat(substr('aAbB', seq % 4 + 1, 1), seq % 13) END, CASE WHEN seq % 3 > 0 THEN date '2020-01-01' END, seq / 7.0, NULL, repeat('x', 200)
		FROM ` + d.series("1", "20000"))
	d.sql("CREATE VIEW seen AS SELECT * FROM ranged")
	tap := d.tapped()
	for i, args := range [][]string{
		{"--table", "ranged"}, {"--table", "seen"}, {"--table", "ranged", "--split-by", "n"}, {"--table", "ranged", "--split-by", "WORD"},
		{"--table", "ranged", "--split-by", "day"}, {"--table", "ranged", "--split-by", "f"}, {"--table", "ranged", "--split-by", "nothing"},
		{"--query", "SELECT * FROM ranged WHERE word <> '?' OR word IS NULL -- all", "--split-by", "n"},
	} {
		out, reads := fmt.Sprint("out", i), new(atomic.Int32)
		tap.set(func(data []byte) bool {
			if strings.Contains(string(data), "SELECT * FROM") {
				reads.Add(1)
			}
			return true
		}, nil)
		u.ok(append([]string{"run", "import", "--from", tap.url, "-o", out}, args...)...)
		same(t, u.answer("SELECT count(*), count(DISTINCT id), count(n) FROM '"+out+"'"), "20000,20000,17143")
		// A view has no pages or key, a column of NULLs no bounds, and a query in MySQL no shared snapshot.
		if parallel := i != 1 && i != 6 && (i != 7 || d.postgres); parallel != (reads.Load() > 2) {
			t.Errorf("%q took %d queries", args, reads.Load())
		}
		eventually(t, "the connections end", func() bool {
			if tap.peak() > 4 {
				t.Fatalf("%q: %d connections", args, tap.peak())
			}
			tap.set(nil, nil)
			return tap.peak() == 0
		})
	}
	same(t, u.ok("run", "import", "--from", d.url, "--query", "SELECT id FROM ranged WHERE id < 4 ORDER BY id DESC", "-o", "-").stdout, "id\n3\n2\n1\n")
	u.ok("run", "import", "--from", d.url, "--query", "SELECT id, word FROM ranged WHERE id < 0", "-o", "none.csv")
	same(t, u.read("none.csv"), "id,word\n")
	for says, args := range map[string][]string{
		`no table ` + d.either("public", "test") + `.rangd`: {"--table", "rangd"},
		`no column "idd"; the nearest is "id"`:              {"--table", "ranged", "--split-by", "idd"},
		"either --table or --query":                         {},
		"takes no INPUT":                                    {"--table", "ranged", "none.csv"},
		d.either("two columns named", "Duplicate column"):   {"--query", "SELECT id, n AS id FROM ranged"},
		d.either("read-only", "syntax"):                     {"--query", "DELETE FROM ranged RETURNING id"},
		d.either("multiple commands", "error in your SQL"):  {"--query", "SELECT 1; DROP TABLE ranged"},
	} {
		if r := u.run(append([]string{"run", "import", "--from", d.url, "-o", "refused"}, args...)...); r.code == 0 || !strings.Contains(r.stderr, says) || u.exists("refused") {
			t.Errorf("%q: exit %d, want %q: %s", args, r.code, says, r.stderr)
		}
	}
	same(t, d.sql("SELECT count(*) FROM ranged"), "20000")
	if d.postgres {
		d.sql(`CREATE TABLE parted (id bigint, pad text) PARTITION BY RANGE (id); CREATE TABLE small PARTITION OF parted FOR VALUES FROM (0) TO (100);
			CREATE TABLE large PARTITION OF parted DEFAULT; INSERT INTO parted SELECT id, pad FROM ranged; CREATE TABLE nan (n numeric(5,2)); INSERT INTO nan VALUES ('NaN')`)
		u.exits(0, "imported 20,000 rows", "run", "import", "--from", d.url, "--table", "parted", "-o", "parted")
		u.exits(1, `the column "n" holds NaN`, "run", "import", "--from", d.url, "--table", "nan", "-o", "nan")
		return
	}
	d.sql("CREATE TABLE zeros (day date NOT NULL, e enum('z', 'a', 'm')); INSERT INTO zeros SELECT if(seq % 2, '0000-00-00', '2020-01-01') + INTERVAL 0 DAY, seq % 3 + 1 FROM seq_1_to_100")
	for _, by := range []string{"day", "e"} {
		u.exits(0, "were read as NULL: 50", "run", "import", "--from", d.url, "--table", "zeros", "--split-by", by, "-o", by)
		same(t, u.answer("SELECT count(*), count(day) FROM '"+by+"'"), "100,50")
	}
}

func testNames(t *testing.T, u *user, d *database) {
	const table = "a\"b`c'; DROP TABLE x; -- {} %s"
	u.write("odd.jsonl", `{"select": "'); DROP TABLE x; --", "a\"b`+"`"+` {}%d?": 1, "Ü x": "$1 ?"}`+"\n")
	for range 2 {
		u.ok("run", "export", "--to", d.url, "--table", table, "--key", "a\"b` {}%d?", "odd.jsonl")
	}
	u.ok("run", "import", "--from", d.url, "--table", table, "--split-by", "select", "-o", "back.jsonl")
	same(t, strings.ReplaceAll(u.read("back.jsonl"), " ", ""), strings.ReplaceAll(u.read("odd.jsonl"), " ", ""))
	for _, want := range []string{"imported 1 row", "imported 0 rows"} {
		u.exits(0, want, "run", "import", "--from", d.url, "--table", table, "--since", "a\"b` {}%d?", "-o", "since")
	}

	d.sql(`CREATE SCHEMA "Shop"; CREATE TABLE "Shop"."Order.Lines" (unit_price decimal(6,2), note text DEFAULT 'none', twice decimal(7,2) GENERATED ALWAYS AS (unit_price * 2) STORED)`)
	u.write("prices.csv", "Price list\r\n\r\nUnit Price;TWICE\r\n1,5;0\r\n2,25;0\r\n")
	u.ok("run", "export", "--to", d.url, "--table", `shop."order.lines"`, "prices.csv")
	same(t, d.sql(`SELECT * FROM "Shop"."Order.Lines" ORDER BY 1`), "1.50|none|3.00\n2.25|none|4.50")
	u.exits(1, `no schema "shopp"`, "run", "export", "--to", d.url, "--table", "shopp.lines", "prices.csv")
	u.exits(1, "1 to 63 bytes", "run", "export", "--to", d.url, "--table", strings.Repeat("n", 64), "prices.csv")
}

func testUpserts(t *testing.T, u *user, d *database) {
	d.sql("CREATE TABLE stock (shop text, id integer, n integer, kept text); INSERT INTO stock VALUES ('a', 1, 1, 'k'), ('b', 1, 2, 'k'), ('a', 2, 3, 'k')")
	rows := func() string {
		return d.sql("SELECT shop, id, coalesce(n, -1), coalesce(kept, '') FROM stock ORDER BY 1, 2, 3")
	}
	u.write("new.csv", "id,shop,n\n1,a,\n3,a,30.0\n")
	u.exits(0, "exported 2 rows, updated 1 row", "run", "export", "--to", d.url, "--table", "stock", "--key", "shop,id", "new.csv")
	same(t, rows(), "a|1|-1|k\na|2|3|k\na|3|30|\nb|1|2|k")
	u.write("keys.csv", "id,shop\n1,a\n4,a\n")
	u.ok("run", "export", "--to", d.url, "--table", "stock", "--key", "shop,id", "keys.csv")
	same(t, d.sql("SELECT count(*) FROM stock"), "5")
	u.ok("run", "export", "--to", d.url, "--table", "stock", "--replace", "new.csv")
	u.ok("run", "export", "--to", d.url, "--table", "stock", "new.csv")
	same(t, rows(), "a|1|-1|\na|1|-1|\na|3|30|\na|3|30|")
	u.write("none.csv", "id,shop\n")
	u.exits(0, "exported 0 rows", "run", "export", "--to", d.url, "--table", "stock", "--replace", "none.csv")
	same(t, rows(), "")

	if d.postgres {
		d.sql("CREATE TABLE lists (n bigint[], s text[])")
		u.write("lists.csv", `n,s`+"\n"+`"[9007199254740993, null]","[""a,\""b"", """"]"`+"\n{1},[]\n")
		u.ok("run", "export", "--to", d.url, "--table", "lists", "--escape", `"`, "lists.csv")
		same(t, d.sql("TABLE lists"), `{9007199254740993,NULL}|{"a,\"b",""}`+"\n{1}|{}")
	}
	u.ok("sql", "SELECT 1 AS id, {'a': [1, 2]} AS s, [[1], [2]] AS l, true AS b, NULL AS n, TIMESTAMP '2024-01-02 03:04:05' AS t", "-o", "nested.parquet")
	u.ok("run", "export", "--to", d.url, "--table", "nested", "nested.parquet")
	same(t, strings.ReplaceAll(d.sql("SELECT s, l FROM nested WHERE b AND n IS NULL AND t = '2024-01-02 03:04:05'"), " ", ""), `{"a":[1,2]}|[[1],[2]]`)
}

func testExportRefusals(t *testing.T, u *user, d *database) {
	d.sql(`CREATE TABLE strict (id integer PRIMARY KEY, price decimal(6,2), code varchar(3), day date, data ` + d.either("bytea", "blob") + `, needed integer NOT NULL DEFAULT 0);
		INSERT INTO strict (id) VALUES (0);
		CREATE TABLE child (id integer, FOREIGN KEY (id) REFERENCES strict (id) ON DELETE CASCADE); INSERT INTO child VALUES (0)`)
	var good strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&good, "%d,\n", i+1)
	}
	for _, c := range [][]string{
		{"id,price", "9001,1.234", "row 9001, column price: it is " + d.either("numeric", "decimal") + "(6,2), and would round 1.234"},
		{"id,price", "9001,123456", "row 9001"},
		{"id,price", "9001,cheap", "row 9001"},
		{"id,code", "9001,long", "row 9001"},
		{"id,code", "9001.5,a", "would round 9001.5"},
		{"id,day", "9001,2024-01-01 10:00:00", "would lose the time"},
		{"id,data", `9001,\xdead`, "--columns"},
		{"id,needed", "9001,1", "needed"},
		{"id,code", "0,a", d.either("Key (id)=(0) already exists", "Duplicate entry '0'")},
		{"id,prize", "9001,1", `no column "prize"; the nearest is "price"`},
		{"id,code", "7,a", "2 rows of the input have the key (id) = (7)", "--key", "id"},
		{"id,code", ",a", "key (id) is NULL", "--key", "id"},
		{"id,code", "9001,a", `--key: the input has no column "ID2"`, "--key", "ID2"},
		{"id,code", "9001,a", "rows of child", "--replace"},
	} {
		u.write("in.csv", c[0]+"\n"+good.String()+c[1]+"\n")
		if r := u.run(append([]string{"run", "export", "--to", d.url, "--table", "strict", "in.csv"}, c[3:]...)...); r.code == 0 || !strings.Contains(r.stderr, c[2]) || strings.Contains(r.stderr, "drover_export") {
			t.Errorf("%q: exit %d: %s", c, r.code, r.stderr)
		}
		same(t, d.sql("SELECT count(*) FROM strict")+d.leftovers(), "1")
	}
	u.exits(2, "takes no output", "run", "export", "--to", d.url, "--table", "strict", "in.csv", "-o", "out")
	if !d.postgres {
		d.sql("CREATE TABLE plain (id integer, code text) ENGINE = MyISAM")
		u.exits(1, "(MyISAM) cannot take all rows or none", "run", "export", "--to", d.url, "--table", "plain", "in.csv")
	}
}

func testSince(t *testing.T, u *user, d *database) {
	s3 := testenv.S3(t)
	server, _ := serve(t)
	places := []struct {
		*user
		out string
	}{{u, "added"}, {u, "dfs:///added"}, {u.with(s3.Env()...), "s3://" + testenv.Bucket + "/added"}, {server.user, "added"}}
	d.sql("CREATE TABLE events (id integer PRIMARY KEY, day date, note text); CREATE TABLE bare (id integer, day date, note text)")
	for _, step := range [][3]string{
		{"SELECT 1", "0 rows", "0,"},
		{"INSERT INTO @ VALUES (1, '2024-01-01', 'a'), (2, '2024-01-02', 'a'), (3, NULL, 'a')", "3 rows", "3,6"},
		{"INSERT INTO @ VALUES (4, '2024-01-02', 'a'), (5, NULL, 'a'), (6, '2024-01-03', 'a')", "3 rows", "6,21"},
		{"UPDATE @ SET note = 'changed'", "0 rows", "6,21"},
		{"INSERT INTO @ VALUES (7, '2023-01-01', 'late')", "1 row", "7,28"},
	} {
		for _, table := range []string{"events", "bare"} {
			d.sql(strings.ReplaceAll(step[0], "@", table))
			for _, p := range places[:map[string]int{"events": len(places), "bare": 1}[table]] {
				p.exits(0, "imported "+step[1], "run", "import", "--from", d.url, "--table", table, "--since", "day", "-o", p.out+table)
				same(t, p.answer("SELECT count(*), sum(id) FROM '"+p.out+table+"'"), step[2])
			}
		}
	}
	marks := func() []string {
		names, _ := filepath.Glob(u.path("addedevents/_since-*"))
		return names
	}
	args := []string{"run", "import", "--from", d.url, "--table", "events", "--since", "day", "-o", "addedevents"}
	// A crash between a part and its mark leaves the mark before.
	mark := marks()[0]
	before, err := os.ReadFile(mark)
	must(t, err)
	d.sql("INSERT INTO events VALUES (8, '2024-02-01', 'a')")
	u.ok(args...)
	must(t, os.Remove(marks()[0]))
	must(t, os.WriteFile(mark, before, 0o644))
	u.exits(0, "imported 1 row", args...)
	same(t, u.answer("SELECT count(*), sum(id) FROM 'addedevents'"), "8,36")

	u.exits(1, "the output holds", "run", "import", "--from", d.url, "--table", "bare", "--since", "day", "-o", "addedevents")
	u.exits(1, "since id", "run", "import", "--from", d.url, "--table", "events", "--since", "id", "-o", "addedevents")
	u.exits(2, "needs a folder", "run", "import", "--from", d.url, "--table", "events", "--since", "id", "-o", "one.parquet")
	u.exits(0, "imported 8 rows", append(args, "--overwrite")...)
	u.exits(0, "imported 0 rows", args...)
	same(t, u.answer("SELECT count(*) FROM 'addedevents'")+fmt.Sprint(" ", len(marks())), "8 1")
	u.ok("run", "import", "--from", d.url, "--table", "events", "-o", "addedevents", "--overwrite")
	u.exits(2, "exists and is not empty", args...)
}

// A transaction takes an id, and commits after an import has seen greater ones.
func testLateRows(t *testing.T, u *user, d *database) {
	d.sql("CREATE TABLE log (id integer PRIMARY KEY, n integer); INSERT INTO log SELECT seq, 1 FROM " + d.series("1", "150000"))
	slow := d.session()
	slow("BEGIN; INSERT INTO log VALUES (150001, 1)")
	d.sql("INSERT INTO log VALUES (150002, 1)")
	for i, source := range [][]string{{"--table", "log"}, {"--query", "SELECT * FROM log"}} {
		u.exits(0, "imported 150,001 rows", append([]string{"run", "import", "--from", d.url, "--since", "id", "-o", fmt.Sprint("log", i)}, source...)...)
	}
	slow("COMMIT")
	d.sql("UPDATE log SET n = 2 WHERE id % 1000 = 0; INSERT INTO log SELECT seq, 1 FROM " + d.series("150003", "300000"))
	for i, source := range [][]string{{"--table", "log"}, {"--query", "SELECT * FROM log"}} {
		args := append([]string{"run", "import", "--from", d.url, "--since", "id", "-o", fmt.Sprint("log", i)}, source...)
		u.ok(args...)
		u.exits(0, "imported 0 rows", args...)
		same(t, u.answer(fmt.Sprintf("SELECT count(*), count(DISTINCT id) FROM 'log%d'", i)), "300000,300000")
	}
	d.sql("TRUNCATE log; INSERT INTO log VALUES (1, 1)")
	u.exits(1, "begun anew", "run", "import", "--from", d.url, "--since", "id", "-o", "log0", "--table", "log")
}

func testDatabasePipelines(t *testing.T, _ *user, d *database) {
	d.sql("CREATE TABLE sales (id integer PRIMARY KEY, shop varchar(9), amount decimal(8,2)); INSERT INTO sales VALUES (1, 'a', 1.10), (2, 'b', 2), (3, 'a', 3.25)")
	s, _ := serve(t)
	s.write("job.yaml", fmt.Sprintf(`steps:
  - {name: sales, function: import, options: {from: %[1]q, table: sales}}
  - {name: sums, function: sql, options: {query: "SELECT shop, sum(amount) AS total FROM sales GROUP BY shop"}}
  - {name: first, function: export, input: [sums], options: {to: %[1]q, table: totals}}
  - {name: second, function: export, input: [sums], options: {to: %[1]q, table: totals}}
`, d.url))
	s.ok("run", "-f", "job.yaml")
	same(t, d.sql("SELECT * FROM totals ORDER BY 1"), "a|4.35\na|4.35\nb|2.00\nb|2.00")

	// What one function adds to a folder, a trigger hands to another.
	s.write("pull.yaml", fmt.Sprintf("function: import\noptions: {from: %q, table: sales, since: id}\noutput: dfs:///pulled\ntrigger: {schedule: \"0 0 1 1 *\"}\n", d.url))
	s.write("push.yaml", fmt.Sprintf("function: export\noptions: {to: %q, table: mirror}\ntrigger: {upload: \"dfs:///pulled/**\"}\n", d.url))
	for _, name := range []string{"push", "pull"} {
		if r := s.ok("deploy", name+".yaml", "--name", name); strings.Contains(r.stderr, "${run}") {
			t.Error(r.stderr)
		}
	}
	d.like("mirror", "sales")
	for _, count := range []string{"4", "5"} {
		d.sql("INSERT INTO sales VALUES (" + count + ", 'c', 1)")
		s.ok("run", "pull")
		eventually(t, "the mirror has "+count, func() bool { return d.sql("SELECT count(*) FROM mirror")+d.leftovers() == count })
	}

	s.ok("table", "create", "shops")
	s.ok("table", "put", "shops", "a", "city=Oslo")
	s.ok("run", "export", "--to", d.url, "--table", "shops", "table://shops")
	same(t, d.sql("SELECT * FROM shops"), "a|Oslo")

	plain := s.with("DROVER_TOKEN=" + strings.TrimSpace(s.ok("token", "create", "plain", "--read", "dfs:///pulled", "--write", "dfs:///mine").stdout))
	for _, args := range [][]string{{"import", "--from", d.url, "--table", "sales", "-o", "dfs:///mine/x"}, {"export", "--to", d.url, "--table", "stolen", "dfs:///pulled"}} {
		if r := plain.run(append([]string{"run"}, args...)...); r.code == 0 || !strings.Contains(r.stderr, "--code") {
			t.Errorf("a token without --code runs %s: %s", args[0], r.stderr)
		}
	}
}

func testPasswords(t *testing.T, u *user, d *database) {
	const password, telltale = "Zq7/x@y:#?%Wv9k", "Wv9k"
	d.sql("CREATE TABLE guarded (id integer); INSERT INTO guarded VALUES (1)")
	d.sql(d.either("CREATE ROLE keeper SUPERUSER LOGIN PASSWORD '"+password+"'", "DELETE FROM mysql.global_priv WHERE user = ''; FLUSH PRIVILEGES; GRANT ALL ON test.* TO keeper@'%' IDENTIFIED BY '"+password+"'"))
	address, _ := url.Parse(d.url)
	address.User = url.User("keeper")
	bare := address.String()
	escaped, typed := strings.Replace(bare, "keeper", url.UserPassword("keeper", password).String(), 1), strings.Replace(bare, "keeper", "keeper:"+password, 1)
	dataDir := t.TempDir()
	u = u.with("DROVER_DATA_DIR="+filepath.Join(dataDir, "embedded"), "DROVER_LOG_LEVEL=debug")
	s, process := serve(t, "DROVER_DATA_DIR="+filepath.Join(dataDir, "served"), "DROVER_LOG_LEVEL=debug")
	var shown string
	try := func(u *user, code int, says string, args ...string) {
		t.Helper()
		r := u.exits(code, says, args...)
		shown += r.stdout + r.stderr
		for _, what := range []string{"spec", "status", "logs"} {
			r = u.run("job", what)
			shown += r.stdout + r.stderr
		}
	}
	read := func(from string, more ...string) []string {
		return append([]string{"run", "import", "--from", from, "--table", "guarded", "-o", "out", "--overwrite"}, more...)
	}
	try(u, 0, "imported 1 row", read(escaped)...)
	try(u, 0, "imported 1 row", read(typed)...)
	try(u, 0, "exported 1 row", "run", "export", "--to", "jdbc:"+escaped, "--table", "guarded", "out")
	try(u, 1, "cannot connect", read(strings.Replace(escaped, "Zq7", "wrong", 1))...)
	try(u, 1, "--secret", read(bare)...)
	try(u, 2, "postgres://USER", read("host=localhost password="+password)...)
	try(u, 2, "", "run", "import", "--table", "guarded", "-o", "out", escaped)
	try(u, 2, "", "run", "export", "--table", "guarded", "--to", bare, typed)
	try(u, 2, "", "run", "sql", "--query", "SELECT 1", "-o", escaped)
	try(s.user, 2, "drover secret set", read(escaped)...)
	s.write("job.yaml", fmt.Sprintf("function: import\nparams: {n: null}\noptions: {from: %q, table: guarded, connections: \"${n}\"}\n", escaped))
	try(s.user, 2, "drover secret set", "deploy", "job.yaml", "--name", "leaky")
	spec := api.Spec{Step: api.Step{Function: "import", Output: "dfs:///x", Options: map[string]any{"from": escaped, "table": "guarded"}}}
	if _, err := s.api.Submit(t.Context(), spec, ""); api.KindOf(err) != api.Invalid {
		t.Errorf("the API takes a password: %v", err)
	} else {
		shown += err.Error()
	}
	_, err := s.api.SetSecret(t.Context(), "DB", password, nil)
	must(t, err)
	try(s.user, 0, "imported 2 rows", read(bare, "--secret", "DB")...)
	try(s.user, 0, "exported 2 rows", "run", "export", "--to", bare, "--secret", "DB", "--table", "guarded", "out")
	if at := strings.Index(shown+process.Log(), telltale); at >= 0 {
		t.Errorf("the password is shown: %s", (shown + process.Log())[max(at-300, 0):at])
	}
	must(t, filepath.WalkDir(dataDir, func(name string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(name); strings.Contains(string(data), telltale) {
			t.Errorf("the password is in %s", name)
		}
		return nil
	}))
}

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

// sql runs a query, and returns what it printed.
func (u *user) sql(query string, flags ...string) string {
	u.t.Helper()
	return u.ok(append([]string{"sql", query}, flags...)...).stdout
}

// halves is the numbers below 5000, from more than one task.
const halves = "(FROM range(2500) UNION ALL FROM range(2500, 5000))"

// everywhere runs a test without a server and with one. Both can reach a bucket, if it is asked for.
func everywhere(t *testing.T, s3 bool, test func(u *user, roots []string)) {
	t.Parallel()
	for _, way := range []string{"embedded", "served"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			var env []string
			roots := []string{"here/", "dfs:///there/"}
			if s3 {
				server := testenv.S3(t)
				server.NewBucket(t, "lake", false)
				env, roots = server.Env(), []string{"s3://lake/far/"}
			}
			u := newUser(t)
			if way == "served" {
				s, _ := serve(t, env...)
				u = s.user
			}
			test(u.with(env...), roots)
		})
	}
}

func TestSQLPrints(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		t := u.t
		u.write("a.csv", "k,n\nx,1\ny,2\n")
		u.write("b.csv", "n,k\n3,z\n")
		if r := u.ok("sql", "SELECT k, NULL AS none, '' AS blank FROM 'a.csv' WHERE n = $n", "--param", "n=2", "--no-cache"); r != (result{stdout: "k,none,blank\ny,,\"\"\n"}) {
			t.Errorf("a quick query gave %+v", r)
		}
		same(t, u.sql("FROM input ORDER BY n", "a.csv", "b.csv", "--format", "jsonl"), `{"k":"x","n":1}`+"\n"+`{"k":"y","n":2}`+"\n"+`{"k":"z","n":3}`+"\n")
		same(t, u.sql("-- a comment\nFROM T WHERE n > 5", "--table", "t=a.csv", "--format", "tsv"), "k\tn\n")
		same(t, u.ok("run", "sql", "--query", "SELECT sum(n) AS n FROM input", "*.csv", "-o", "-").stdout, "n\n6\n")
		if text := u.sql("FROM "+halves, "--reducers", "4"); strings.Count(text, "range") != 1 || strings.Count(text, "\n") != 5001 {
			t.Errorf("several parts were printed as %d lines", strings.Count(text, "\n"))
		}

		u.write("q.sql", "\ufeffSELECT count(*) AS n\nFROM input;\n")
		same(t, u.ok("sql", "-f", "q.sql", "a.csv").stdout, "n\n2\n")
		same(t, u.shell(`echo 'SELECT 7 AS n' | "$1" sql`, binary), "n\n7\n")
		u.write("piped", u.sql("FROM "+halves, "--format", "parquet", "--reducers", "4"))
		same(t, u.sql("SELECT count(*) AS n FROM 'piped'"), "n\n5000\n")

		same(t, u.exits(0, "behind an apostrophe", "sql", "SELECT '=1+1' AS f").stdout, "f\n'=1+1\n")

		u.write("bad.csv", "k,n\nx,1\ny,2,3,4\nz,3\n")
		if r := u.exits(0, "rejected 1 row", "sql", "SELECT k FROM 'bad.csv'", "--max-rejects", "1"); r.stdout != "k\nx\nz\n" {
			t.Errorf("with a reject: %q", r.stdout)
		}
	})
}

func TestSQLMistakes(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		u.write("t/orders.csv", "k,n\nx,1\ny,2,3,4\nz,3\n")
		for _, c := range []struct {
			code int
			says string
			args []string
		}{
			{1, "line 2, column 3: no column \"nn\"; the nearest is \"n\"\n    nn || 'x' FROM orders\n    ^\n", []string{"SELECT k,\n  nn || 'x' FROM orders", "--tables", "t"}},
			{2, "line 1, column 6: there is no table \"ordrs\"; the nearest is \"orders\"\n  FROM ordrs\n       ^\n", []string{"FROM ordrs", "--tables", "t", "--table", "other=t"}},
			{2, `there is no table "t"; write a file's name in single quotes`, []string{"FROM t"}},
			{2, "line 1, column 8: ", []string{"SELECT )"}},
			{2, "there is no folder", []string{"FROM orders", "--tables", "gone"}},
			{2, "which the query does not use", []string{"SELECT 1", "t"}},
			{2, "--param gives a twice", []string{"SELECT $a", "--param", "a=1", "--param", "a=2"}},
			{1, "orders.csv line 3", []string{"FROM 't'", "-o", "new/x.csv"}},
			{1, `the result has no column "b"`, []string{"SELECT 1 AS a", "--partition-by", "b", "-o", "new"}},
			{1, "leaves none for the files", []string{"SELECT 1 AS a", "--partition-by", "a", "-o", "new"}},
			{1, "that a folder's name may have", []string{"SELECT repeat('/', 90) AS a, 1", "--partition-by", "a", "-o", "new"}},
			{2, "partitions need a folder", []string{"SELECT 1 AS a, 2", "--partition-by", "a", "-o", "new.csv"}},
			{2, "partitions need a folder", []string{"SELECT 1 AS a, 2", "--partition-by", "a"}},
			{2, "compressed again", []string{"SELECT 1", "-o", "new.parquet.gz"}},
			{2, "compressed again", []string{"SELECT 1", "--format", "xlsx", "--compress", "zstd", "-o", "new"}},
			{2, "does not say gzip", []string{"SELECT 1", "--compress", "gzip", "-o", "new.csv"}},
			{2, "avro cannot be written", []string{"SELECT 1", "-o", "new.avro"}},
			{2, "--format says jsonl", []string{"SELECT 1", "--format", "jsonl", "-o", "new.csv"}},
			{2, "overlaps the input", []string{"FROM 't/orders.csv'", "-o", "t/orders.csv", "--overwrite"}},
		} {
			r := u.exits(c.code, c.says, append([]string{"sql"}, c.args...)...)
			if said := strings.ReplaceAll(r.stderr, u.dir, ""); r.stdout != "" || strings.Contains(said, "stage") || strings.Contains(said, "job") {
				u.t.Errorf("%q: %+v", c.args, r)
			}
		}
		if left, _ := os.ReadDir(u.dir); len(left) != 1 {
			u.t.Errorf("left behind: %v", left)
		}
		same(u.t, strings.TrimSpace(u.ok("job", "ls", "--json").stdout), "[]")
		eventually(u.t, "the server has freed the copies", func() bool { return u.carried() == "" })
	})
}

func TestSQLFindsTablesInFolders(t *testing.T) { everywhere(t, false, findTables) }
func TestSQLFindsTablesInABucket(t *testing.T) { everywhere(t, true, findTables) }

func findTables(u *user, roots []string) {
	for _, root := range roots {
		for name, n := range map[string]int{"Orders.csv.gz": 1, "items/": 2, "orders2.jsonl": 3, "twin.csv": 4, "twin.tsv": 5, "items.md/": 6} {
			u.sql(fmt.Sprintf("SELECT %d AS n", n), "-o", root+name)
		}
		if root == "here/" { // to list or send this would fail
			must(u.t, os.Symlink("nowhere", u.path("here/broken.csv")))
		}
		same(u.t, u.sql("SELECT a.n + b.n + c.n AS n FROM orders a, ITEMS b, orders2 c", "--tables", root), "n\n6\n")
		same(u.t, u.sql("FROM twin", "--tables", root, "--table", "twin="+root+"twin.tsv"), "n\n5\n")
		u.exits(2, `may be "twin.csv" or "twin.tsv"`, "sql", "FROM twin", "--tables", root)
		u.exits(2, `the nearest is "items"`, "sql", "FROM item", "--tables", root)
	}
}

func TestSQLOverHTTP(t *testing.T) {
	t.Parallel()
	s, _ := serve(t)
	s.sql("SELECT 4 AS n", "-o", "dfs:///tables/t.parquet")
	submit := func(query, tables string) (api.Job, error) {
		step := api.Step{Function: "sql", Output: "dfs:///out.csv", Options: map[string]any{"query": query, "tables": tables, "param": []string{"by=2"}}}
		job, err := s.api.Submit(t.Context(), api.Spec{Step: step}, "")
		if err != nil {
			return job, err
		}
		return api.Wait(t.Context(), s.api, job.ID)
	}
	if job, err := submit("SELECT m FROM t", "dfs:///tables"); err != nil || !job.Mistake || !strings.HasPrefix(job.Error, "line 1, column 8: ") {
		t.Errorf("a wrong column: %v, %+v", err, job)
	}
	s.write("own/secret.csv", "n\n1\n")
	if _, err := submit("FROM secrets", s.path("own")); api.KindOf(err) != api.Invalid || !strings.Contains(err.Error(), "does not use its own files") {
		t.Errorf("a folder of the server's machine: %v", err)
	}
	_, err := submit("SELECT n * $by AS n FROM t", "dfs:///tables")
	must(t, err)
	same(t, s.ok("fs", "cat", "/out.csv").stdout, "n\n8\n")
}

func TestSQLInPipelines(t *testing.T) {
	everywhere(t, false, func(u *user, _ []string) {
		t := u.t
		u.write("job.yaml", `steps:
- {name: made, function: sql, output: made.csv, options: {query: "SELECT '1' AS s, 1.50::DECIMAL(9,2) AS d, [1, NULL] AS l, 'NA' AS na, NULL::DATE AS day"}}
- {name: kept, function: sql, options: {query: FROM made}}
- {name: types, function: sql, output: types.csv, options: {query: "SELECT typeof(s) AS s, typeof(d) AS d, l[1] AS l, na, typeof(day) AS day FROM KEPT"}}
- {name: lines, function: grep, input: kept, output: lines, options: {pattern: NA}}
- {name: counted, function: aggregate, input: made, output: counted.jsonl, options: {by: s, count: true}}
- {name: shipped, function: stream, input: counted, files: ["made#m.csv"], output: shipped, options: {mapper: cat m.csv}}
- {name: parted, function: sql, output: parted, options: {query: "SELECT '2' AS k, 3 AS n", partition_by: k}}
- {name: after, function: sql, input: parted, output: after.csv, options: {query: "SELECT typeof(k) AS k, n FROM input"}}
- name: doubled
  function: sql
  output: doubled.parquet
  repeat: {max: 3}
  options: {query: "SELECT s || s AS s FROM made"}
`)
		u.ok("run", "-f", "job.yaml")
		const made = "s,d,l,na,day\n1,1.50,\"[1, NULL]\",NA,\n"
		same(t, u.read("made.csv"), made)
		same(t, u.read("types.csv"), "s,d,l,na,day\nVARCHAR,\"DECIMAL(9,2)\",1,NA,DATE\n")
		same(t, u.parts("lines"), made)
		same(t, u.parts("shipped"), made)
		same(t, u.read("counted.jsonl"), `{"s":"1","count":1}`+"\n")
		same(t, u.read("parted/k=2/part-00000.csv")+u.read("after.csv"), "n\n3\nk,n\nVARCHAR,3\n")
		same(t, u.sql("SELECT s || '!' AS s FROM 'doubled.parquet'"), "s\n11111111!\n")

		for steps, says := range map[string]string{
			`{name: last, function: sql, output: x, options: {query: FROM frist}}`: `there is no table "frist"; the nearest is "first"`,
			`{name: last, function: sort, input: first, output: x}`:                `sort reads lines, and step "first" writes parquet`,
		} {
			u.write("job.yaml", "steps: [{name: first, function: sql, output: y.parquet, options: {query: SELECT 1}}, "+steps+"]")
			u.exits(2, says, "run", "-f", "job.yaml")
		}
	})
}

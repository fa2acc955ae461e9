package e2e

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/drover/infra/testenv"
)

// tree lists the files under a folder of any kind, but for dot files.
func (u *user) tree(root string) (names []string) {
	u.t.Helper()
	if !strings.Contains(root, "://") {
		root = "file://" + u.path(root) + "/"
	}
	for line := range strings.Lines(u.ok("fs", "ls", "-R", root).stdout) {
		if _, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "/"+path.Base(root)+"/"); ok && !strings.HasSuffix(name, "/") {
			names = append(names, name)
		}
	}
	return names
}

func (u *user) holds(root string, want ...string) {
	u.t.Helper()
	if got := u.tree(root); !slices.Equal(got, want) {
		u.t.Fatalf("%s holds %q, and not %q", root, got, want)
	}
}

func TestATableAsOneFile(t *testing.T)   { everywhere(t, false, writeFiles) }
func TestATableAsOneObject(t *testing.T) { everywhere(t, true, writeFiles) }

func writeFiles(u *user, roots []string) {
	t := u.t
	u.write("left.csv", "k,n\na,1\nb,2\na,3\n")
	u.write("right.csv", "k,m\na,5\n")
	for _, root := range roots {
		names := []string{"a.csv", "b.CSV.gz", "c.tsv.zst", "d.jsonl", "e.parquet", "f.xlsx"}
		for _, name := range names {
			u.sql("SELECT range AS n, 'x' || range AS s FROM "+halves+" ORDER BY n DESC", "--reducers", "3", "-o", root+name)
			same(t, u.sql(fmt.Sprintf("SELECT count(*) AS rows, first(s) AS s FROM '%s'", root+name)), "rows,s\n5000,x4999\n")
		}
		u.holds(root, names...)

		file := root + "a.csv"
		u.exits(2, "pass --overwrite", "sql", "SELECT 1", "-o", file)
		u.exits(1, "", "sql", "SELECT (CASE WHEN range < 9000 THEN '1' ELSE 'x' || range END)::INT FROM range(9001)", "-o", file, "--overwrite")
		same(t, u.sql("SELECT count(*) AS n FROM '"+file+"'"), "n\n5000\n")
		u.sql("SELECT 1 AS n WHERE false", "-o", file, "--overwrite")
		same(t, u.sql("FROM '"+file+"'"), "n\n")
		u.ok("run", "aggregate", "--by", "k", "--sum", "n", "--reducers", "3", "left.csv", "-o", root+"e.parquet", "--overwrite")
		same(t, u.sql("FROM '"+root+"e.parquet'"), "k,sum_n\na,4\nb,2\n")
		u.ok("run", "join", "--on", "k", "--split-size", "8", "left.csv", "right.csv", "-o", file, "--overwrite")
		same(t, u.sql("FROM '"+file+"' ORDER BY n"), "k,n,m\na,1,5\na,3,5\n")
		u.holds(root, names...)

		u.sql("SELECT 1 AS n", "-o", root+"g.parquet/")
		u.holds(root+"g.parquet/", "_SUCCESS", "part-00000.parquet")
		u.exits(2, "is a folder", "sql", "SELECT 1", "-o", root+"g.parquet", "--overwrite")
	}
	if hidden, _ := filepath.Glob(u.path("here/.*")); hidden != nil {
		t.Errorf("left behind: %v", hidden)
	}
	eventually(t, "the server has freed the copies", func() bool { return u.carried() == "" })
}

func TestAggregateAndJoinWriteTypes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("a.csv", "k,n\n1,1.5\n1,2\nNA,2\n2.50,\n")
	u.ok("run", "aggregate", "--by", "k", "--count", "--sum", "n", "--mean", "n", "a.csv", "-o", "a.parquet")
	same(t, u.sql("SELECT k, count + 1 AS c, sum_n::DOUBLE AS s, mean_n * 2 AS m FROM 'a.parquet'"), "k,c,s,m\n1,3,3.5,3.5\n2.50,2,,\nNA,2,2.0,4.0\n")
	u.sql("SELECT 2 AS count, [7] AS l", "-o", "b.parquet")
	u.ok("run", "join", "--on", "count", "a.parquet", "b.parquet", "-o", "joined.parquet/")
	same(t, u.sql("SELECT count + l[1] AS n, typeof(k) AS k FROM 'joined.parquet'"), "n,k\n9,VARCHAR\n")
	u.ok("run", "aggregate", "--by", "count", "--count", "b.parquet", "-o", "b.jsonl")
	same(t, u.read("b.jsonl"), `{"count":2,"count_2":1}`+"\n")
	u.ok("run", "aggregate", "--count", "a.csv", "-o", "c.csv/")
	same(t, u.read("c.csv/part-r-00000"), "count\n4\n")
}

func TestAKilledQueryLeavesNoFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("out/other", "")
	c := u.start("sql", "FROM range(1000000000000) WHERE range % 1000 = 0", "-o", "out/x.csv")
	eventually(t, "the job has begun", func() bool { return strings.Contains(u.ok("job", "ls").stdout, "running") })
	u.exits(2, "is writing to", "sql", "SELECT 1", "-o", "out/x.csv")
	u.sql("SELECT 1", "-o", "out/y.csv")
	must(t, c.Process.Signal(syscall.SIGKILL))
	c.wait()
	u.ok("job", "rm", "--all")
	if left, _ := os.ReadDir(u.path("out")); len(left) != 2 || !u.exists("out/y.csv") {
		t.Errorf("the folder holds %v", left)
	}
}

func TestATableAsParts(t *testing.T)          { everywhere(t, false, writeParts) }
func TestATableAsPartsInABucket(t *testing.T) { everywhere(t, true, writeParts) }

// oddKeys has values that folders cannot be named by as they are.
const oddKeys = `SELECT k, range % 2 AS "odd one", range AS n FROM range(4),
	(VALUES ('../up'), ('a=b/c'), ('100%'), ('%41'), (''), (NULL), ('NULL'), ('null'), ('__HIVE_DEFAULT_PARTITION__'), ('é +.'), (E'a\nb'), ('*')) t(k)`

func writeParts(u *user, roots []string) {
	t := u.t
	for i, root := range roots {
		out, merged := root+"out/", fmt.Sprint("merged", i, ".csv")
		u.sql("SELECT range AS k FROM "+halves+" GROUP BY k HAVING count(*) + k = 5000", "--reducers", "16", "-o", out)
		if names := u.tree(out); len(names) != 2 || names[1] == "part-00000.csv" {
			t.Errorf("one row is in %q", names)
		}
		u.sql("FROM "+halves+" WHERE random() < 0", "--reducers", "4", "-o", out, "--overwrite", "--format", "parquet")
		u.holds(out, "_SUCCESS", "part-00000.parquet")
		same(t, u.sql("FROM '"+out+"'"), "range\n")

		const sorted = "FROM " + halves + " ORDER BY 1 DESC"
		u.sql(sorted, "--reducers", "3", "-o", out, "--overwrite", "--format", "parquet")
		u.exits(2, "cannot be strung together", "fs", "get", "--merge", u.located(out), "x.parquet")
		u.sql(sorted, "--reducers", "3", "-o", out, "--overwrite", "--compress", "gzip")
		u.exits(2, "converts nothing", "fs", "get", "--merge", u.located(out), "x.parquet")
		u.ok("fs", "get", "--merge", u.located(out), merged)
		same(t, u.read(merged), u.sql(sorted))

		for _, format := range []string{"parquet", "csv"} {
			u.sql(oddKeys, "--partition-by", "K,odd one", "--format", format, "-o", out, "--overwrite")
			same(t, u.sql(`SELECT k, "odd one", n FROM '`+out+`' ORDER BY ALL`), u.sql(oddKeys+" ORDER BY ALL"))
		}
		if names := u.tree(root); len(names) != 1+12*2 {
			t.Errorf("24 partitions are in %q", names)
		}
		u.exits(2, "would be lost", "fs", "get", "--merge", u.located(out), "-")
		u.sql("SELECT 1 AS k, 2 AS n WHERE false", "--partition-by", "k", "-o", out, "--overwrite")
		u.holds(out, "_SUCCESS", "part-00000.csv")
		same(t, u.sql("FROM '"+out+"'"), "k,n\n")

		u.sql("SELECT 9 AS n", "-o", out+"k=9")
		u.exits(2, "not a part that Drover wrote", "sql", "SELECT 1 AS k, 2 AS n", "--partition-by", "k", "-o", out, "--overwrite")
		u.sql("SELECT 1 AS n", "-o", out, "--overwrite")
		same(t, u.sql("SELECT n FROM '"+out+"k=9'"), "n\n9\n")
	}
}

// located returns a location as "drover fs" takes it.
func (u *user) located(name string) string {
	if strings.Contains(name, "://") {
		return name
	}
	return "file://" + u.path(name)
}

func TestThousandsOfPartitions(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.shell(`ulimit -n 128 && "$1" sql "$2" --partition-by k --reducers 3 -o out`, binary, "SELECT range % 2000 AS k, range AS n FROM "+halves+" ORDER BY n DESC")
	if parts, _ := filepath.Glob(u.path("out/*/*")); len(parts) != 2000 {
		t.Errorf("2000 values are in %d files", len(parts))
	}
	same(t, u.read("out/k=7/part-00000.csv"), "n\n4007\n2007\n7\n")
	same(t, u.sql("SELECT count(*) AS n FROM 'out' WHERE n % 2000 = k"), "n\n5000\n")
}

func TestDuckDBReadsPartitions(t *testing.T) {
	t.Parallel()
	u, duckdb := newUser(t), testenv.Need(t, "duckdb")
	for _, format := range []string{"parquet", "csv"} {
		u.sql(oddKeys, "--partition-by", "k,odd one", "--format", format, "-o", format)
		read := fmt.Sprintf(`SELECT k, "odd one", n FROM '%s/**/*.%[1]s'`, format)
		check := fmt.Sprintf("SET autoinstall_known_extensions = false; SELECT count(*) FROM (%s INTERSECT ALL %s); SELECT count(*) FROM (%[1]s)", read, oddKeys)
		same(t, u.shell(`"$1" -csv -noheader -c "$2"`, duckdb, check), "48\n48\n")
	}
}

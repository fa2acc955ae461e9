package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/infra/testenv"
)

const cities = "city,\"n\nper year\"\n\"Washington, DC\",900\n\"Two\nlines\",80\nBoston,50\nReno,7\n"

// pipeline writes a spec of steps, and returns the arguments that run it.
func (u *user) pipeline(steps ...string) []string {
	u.write("job.yaml", "steps:\n  - {"+strings.Join(steps, "}\n  - {")+"}\n")
	return []string{"run", "-f", "job.yaml"}
}

func TestAResultCarriesItsFormat(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		u.write("a.csv", cities)
		const table = `name: t, function: join, input: [a.csv, keys.csv], options: {"on": [city]}, reducers: 3`
		u.write("keys.csv", "city\n\"Washington, DC\"\n\"Two\nlines\"\nBoston\nReno\n")
		const count = `name: n, function: linecount, input: [t], output: "-"`
		for _, more := range []string{"", ", output: out", ", output: out, overwrite: true, compress: gzip", `, output: "dfs:///t"`} {
			same(t, u.ok(u.pipeline(table+more, count)...).stdout, "4\n")
		}
		same(t, u.ok("run", "linecount", "out", "dfs:///t", "--split-size", "5", "-o", "-").stdout, "8\n")
		same(t, u.ok("run", "linecount", "dfs:///t/part-*", "-o", "-").stdout, "4\n")

		same(t, u.ok(u.pipeline(table, `name: s, function: sort, input: [t], reducers: 2, repeat: {max: 2},
     options: {key: n per year, numeric: true, reverse: true}, output: "-"`)...).stdout, cities)
		same(t, u.ok(u.pipeline(table, `name: g, function: grep, input: [t], options: {pattern: "^lines|Reno|city"}`,
			`name: a, function: aggregate, input: [g], options: {count: true, sum: [n per year]}, output: "-"`)...).stdout, "count,sum_n per year\n2,87\n")
		for range 2 { // the second time from the cache
			same(t, u.ok("run", "grep", "--pattern", "Bos", "dfs:///t", "-o", "-").stdout, "city,\"n\nper year\"\nBoston,50\n")
		}
		same(t, u.ok(u.pipeline(table, `name: s, function: stream, input: [t],
     options: {mapper: 'sed -n "s/^Reno,/$(echo $DROVER_INPUT_HEADER | cut -c1-4)\t/p"', output_format: tsv, output_columns: [k, v]}`,
			`name: c, function: copy, input: [s], output: "-"`)...).stdout, "k\tv\ncity\t7\n")

		u.ok("run", "aggregate", "--count", "a.csv", "-o", "dfs:///other")
		u.exits(1, "one result cannot keep both", "run", "copy", "dfs:///t", "dfs:///other", "-o", "-")
		u.exits(1, "only some of the input is a table", "run", "sort", "dfs:///t", "a.csv", "-o", "-")
	})
}

func TestNoDataRowIsTakenForAHeader(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		u.write("a.csv", "id,land\n1,USA\n2,Peru\n3,USA\n")
		const count = `name: n, function: aggregate, input: [f], options: {count: true}, output: "-"`
		for first, want := range map[string]string{
			`function: grep, options: {pattern: USA}`: "",
			`function: sort`:                                                         "",
			`function: copy, split_size: 10`:                                         "",
			`function: grep, options: {pattern: USA, header: true}`:                  "count\n2\n",
			`function: grep, options: {pattern: Peru, invert: true}`:                 "count\n2\n",
			`function: sort, options: {key: 2, header: true}, reducers: 2`:           "count\n3\n",
			`function: copy, options: {header: true}, split_size: 10, output: whole`: "count\n3\n",
		} {
			if args := u.pipeline("name: f, input: [a.csv], "+first, count); want == "" {
				u.exits(1, "give that step --header", args...)
			} else {
				same(t, u.ok(args...).stdout, want)
			}
		}
		u.write("export", u.read("a.csv"))
		for i, first := range [][]string{{"grep", "--pattern", "USA"}, {"sort"}, {"copy", "--split-size", "10"}} {
			picked := fmt.Sprint("dfs:///picked", i)
			u.ok(append([]string{"run"}, append(first, "export", "-o", picked)...)...)
			u.exits(1, "give that step --header", "run", "aggregate", "--count", picked, "-o", "-")
		}
		u.ok("run", "grep", "--pattern", "USA", "a.csv", "-o", "usa")
		same(t, u.parts("usa"), "1,USA\n3,USA\n")
		for _, input := range []string{"usa", "usa/part-*", "usa/part-m-00000"} {
			u.exits(1, "give that step --header", "run", "aggregate", "--count", input, "-o", "-")
		}
	})
}

func TestMergingAResult(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, u *user) {
		u.write("a.csv", cities)
		sorted := []string{"run", "sort", "--header", "--key", "2", "--numeric", "--reverse", "--reducers", "3", "a.csv"}
		u.ok(append(sorted, "-o", "dfs:///t", "--compress", "zstd")...)
		u.ok("fs", "get", "--merge", "dfs:///t", "t.csv")
		same(t, u.read("t.csv"), cities)
		u.exits(2, "--overwrite replaces it", "fs", "get", "--merge", "dfs:///t", "t.csv")

		u.ok(append(sorted, "-o", "out")...)
		same(t, u.ok("fs", "get", "--merge", "out", "-").stdout, cities)
		u.write("out/part-r-00002", "other\n")
		u.exits(1, "not with the header", "fs", "get", "--merge", "out", "t.csv", "--overwrite")
		same(t, u.read("t.csv"), cities)

		// Plain parts that begin alike, in a folder that has held a table.
		u.write("lines", "x\nx\nx\n")
		for i, replace := range [][]string{{"--overwrite"}, nil} {
			out := fmt.Sprint("was-a-table", i)
			u.ok(append(sorted, "-o", out)...)
			if names, _ := filepath.Glob(u.path(out + "/[^.]*")); replace == nil {
				for _, name := range names {
					must(t, os.Remove(name))
				}
			}
			u.ok(append([]string{"run", "copy", "lines", "--split-size", "2", "-o", out}, replace...)...)
			same(t, u.ok("fs", "get", "--merge", out, "-").stdout, "x\nx\nx\n")
		}
	})
}

func TestAFormatOnS3(t *testing.T) {
	t.Parallel()
	u, out := newUser(t).with(testenv.S3(t).Env()...), "s3://"+testenv.Bucket+"/t"
	u.write("a.csv", cities)
	u.ok("run", "aggregate", "--by", "city", "--reducers", "3", "a.csv", "-o", out)
	same(t, u.ok("run", "linecount", out, "-o", "-").stdout, "4\n")
	u.ok("run", "copy", "a.csv", "-o", out, "--overwrite")
	same(t, u.ok("run", "linecount", out, "-o", "-").stdout, "7\n")
}

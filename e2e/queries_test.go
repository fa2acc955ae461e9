package e2e

import (
	"fmt"
	"testing"

	"example.com/drover/e2e/internal/queries"
	"example.com/drover/functions/table/format"
)

// The tests of the package queries, which run many more in one process, compare them with DuckDB.
func TestRandomQueriesInAnySetting(t *testing.T) {
	t.Parallel()
	const seed = 1
	u := newUser(t)
	for _, table := range queries.Tables(seed) {
		for _, kind := range []format.Kind{format.Parquet, format.CSV} {
			files, err := table.Files(kind, 2)
			must(t, err)
			for i, data := range files {
				u.write(fmt.Sprintf("%s/%s/%d.%[1]s", kind, table.Name, i), data)
			}
		}
	}
	inPieces := []string{"--tables", "csv", "--split-size", "100KiB", "--reducers", "3", "--join-method", "shuffle"}
	for _, c := range queries.Columns(":") {
		inPieces = append(inPieces, "--columns", c)
	}
	all := []queries.Query{{SQL: "SELECT count(*), sum(a.id) FROM big a JOIN big b ON a.id = b.id"}}
	for n := range 15 {
		all = append(all, queries.New(seed, n))
	}
	for _, q := range all {
		want := u.ok("sql", "--verbatim", q.SQL, "--tables", "parquet").stdout
		if difference := q.Differ(u.ok(append([]string{"sql", "--verbatim", q.SQL}, inPieces...)...).stdout, want); difference != "" {
			t.Errorf("%s\n%s", q.SQL, difference)
		}
	}
}

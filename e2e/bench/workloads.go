package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

//go:embed tpc.py
var tpcProgram string

// A workload is queries and the tables that they read.
type workload struct {
	label   string
	tables  string   // a folder with a file for each
	queries []string // files
}

// stem returns the name of a table or query from its file's.
func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// keptWorkload returns a workload of the -data folder. If it is missing, build fills two folders.
func (b *bench) keptWorkload(label, name string, build func(tables, queries string)) workload {
	root := b.kept(name, func(root string) {
		tables, queries := filepath.Join(root, "tables"), filepath.Join(root, "queries")
		b.must(os.MkdirAll(tables, 0o777))
		b.must(os.MkdirAll(queries, 0o777))
		build(tables, queries)
	})
	return workload{label, filepath.Join(root, "tables"), files(filepath.Join(root, "queries"))}
}

// tpc returns the suite "h" or "ds" as Parquet, at a scale before -shrink.
func (b *bench) tpc(suite string, full float64) workload {
	scale := fmt.Sprintf("%.3g", full/float64(b.shrink))
	label := fmt.Sprintf("TPC-%s at scale %s", strings.ToUpper(suite), scale)
	return b.keptWorkload(label, "tpc"+suite+"-"+scale, func(tables, queries string) {
		// This is the last DuckDB there with the generators built in. The current one writes the files.
		python := b.conda(b.peers+"-tpc", "python", "python-duckdb=0.10.2")
		database := b.path("tpc.db")
		defer func() { _ = os.Remove(database) }()
		for table := range strings.FieldsSeq(b.output(python, "-c", tpcProgram, suite, scale, queries, database)) {
			b.duckDB(copyTo("FROM "+table, filepath.Join(tables, table+".parquet")), "-readonly", database)
		}
	})
}

// asCSV returns a workload with its tables as CSV.
func (b *bench) asCSV(w workload) workload {
	csv := b.kept(filepath.Base(filepath.Dir(w.tables))+"-csv", func(dir string) {
		b.must(os.Mkdir(dir, 0o777))
		for _, table := range files(w.tables) {
			b.duckDB(copyTo("FROM "+quote(table), filepath.Join(dir, stem(table)+".csv")))
		}
	})
	return workload{w.label + " as CSV", csv, w.queries}
}

// skewed returns a workload on events, half of which belong to one account.
func (b *bench) skewed(label string, queries ...string) workload {
	n := b.number(20_000_000)
	w := b.keptWorkload(label+", "+count(n)+" rows", fmt.Sprint("skewed-", n), func(tables, _ string) {
		b.duckDB(copyTo(fmt.Sprintf(`SELECT i AS id, if(i %% 2 = 0, 0, i // 2) AS account, i * 48271 %% 2147483647 AS moment,
			i %% 1000 AS amount, 'the note of event ' || i AS note FROM range(%d) t(i)`, n), filepath.Join(tables, "events.parquet")))
		b.duckDB(copyTo(fmt.Sprintf(`SELECT i AS account, i %% 97 AS region, 'the holder of account ' || i AS holder
			FROM range(%d) t(i)`, n/2), filepath.Join(tables, "accounts.parquet")))
	})
	for i, query := range queries {
		w.queries = append(w.queries, b.path(fmt.Sprintf("q%02d.sql", i+1)))
		b.must(os.WriteFile(w.queries[i], []byte(query), 0o666))
	}
	return w
}

// copyTo returns DuckDB's statement that saves a query in the format of a file's extension.
func copyTo(query, file string) string { return fmt.Sprintf("COPY (%s) TO %s;", query, quote(file)) }

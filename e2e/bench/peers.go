package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/drover/infra/testenv"
)

// A peer is another program that does a job.
type peer struct {
	name string
	run  func(b *bench, j job, input string) result
}

var (
	spark   = peer{"warm Spark", runSpark}
	duckDB  = peer{"DuckDB", runDuckDB}
	polars  = peer{"Polars", runPolars}
	ripgrep = peer{"ripgrep", runRipgrep}
	gnuGrep = peer{"GNU grep", runGNU}
	gnuSort = peer{"GNU sort", runGNU}
)

// fastest returns the single-machine peer that does a job soonest, and its time.
func (b *bench) fastest(j job, input string, ours result) (name string, best time.Duration) {
	for _, p := range append(map[string][]peer{"grep": {ripgrep, gnuGrep}, "sort": {gnuSort}}[j.function], duckDB, polars) {
		if took := b.against(p, j, input, ours); name == "" || took < best {
			name, best = p.name, took
		}
	}
	return name, best
}

// against returns a peer's time, having checked that its result is ours. A peer
// does a job only once, however many cases ask.
func (b *bench) against(p peer, j job, input string, ours result) time.Duration {
	theirs := shared(b.whole, fmt.Sprint(p.name, j.function, j.options, input), func(*bench) result {
		return p.run(b, j, input)
	})
	b.agree(j, ours, p.name, theirs)
	return theirs.Wall
}

// installed returns a program of the -peers folder.
func (b *bench) installed(program string) string {
	return b.conda(b.peers, program, "pyspark", "duckdb-cli", "polars")
}

// conda returns a program of a folder, in which it installs some packages the first time.
func (b *bench) conda(folder, program string, packages ...string) string {
	path := filepath.Join(folder, "bin", program)
	missing := func(pack string) bool {
		name, _, _ := strings.Cut(pack, "=")
		return len(try(filepath.Glob(filepath.Join(folder, "conda-meta", name+"-[0-9]*")))) == 0
	}
	if slices.ContainsFunc(packages, missing) {
		micromamba := testenv.Need(b, "micromamba")
		b.Logf("installing %s in %s", strings.Join(packages, " and "), folder)
		b.exec(nil, append([]string{micromamba, "create", "-y", "-q", "-p", folder, "-c", "conda-forge"}, packages...)...)
	}
	return path
}

// quote returns a text as a literal of SQL.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func isFolder(path string) bool { return try(os.Stat(path)).IsDir() }

func runDuckDB(b *bench, j job, input string) result {
	if isFolder(input) {
		input += "/*"
	}
	lines := "read_csv(" + quote(input) + ", header=false, delim='|', quote='', escape='', auto_detect=false, columns={'line':'VARCHAR'})"
	query, separator := "", "|"
	switch j.function {
	case "wordcount":
		query, separator = "SELECT w, count(*) FROM (SELECT unnest(string_split(line, ' ')) w FROM "+lines+") WHERE w <> '' GROUP BY w", "\t"
	case "grep":
		query = "SELECT line FROM " + lines + " WHERE regexp_matches(line, " + quote(j.pattern()) + ")"
	case "sort":
		query = "SELECT line FROM " + lines + " ORDER BY line"
	case "aggregate":
		query, separator = "SELECT store, colour, count(*), sum(quantity) FROM read_csv("+quote(input)+") GROUP BY ALL", ","
	}
	program, settings := b.installed("duckdb"), "SET autoinstall_known_extensions=false;"
	if j.memory() != "" {
		settings += "SET memory_limit='" + j.memory() + "B';"
	}
	return b.local(false, func(output string) cost {
		// It spills into its working folder.
		return b.shell(`cd "$1" && exec "$2" -c "$3"`, filepath.Dir(output), program, fmt.Sprintf(
			"%s COPY (%s) TO %s (HEADER false, QUOTE '', DELIMITER '%s')", settings, query, quote(output), separator))
	})
}

//go:embed polars_job.py
var polarsProgram string

func runPolars(b *bench, j job, input string) result {
	if isFolder(input) {
		input += "/*"
	}
	python := b.installed("python")
	return b.local(false, func(output string) cost {
		c, _ := b.exec(nil, python, "-c", polarsProgram, j.function, input, output, j.pattern())
		return c
	})
}

func runRipgrep(b *bench, j job, input string) result {
	program := testenv.Need(b, "rg")
	return b.local(false, func(output string) cost {
		return b.shell(`exec "$1" --no-config --no-ignore --no-filename --search-zip -e "$2" "$3" >"$4"`, program, j.pattern(), input, output)
	})
}

func runGNU(b *bench, j job, input string) result {
	if !strings.Contains(b.output(j.function, "--version"), "(GNU ") {
		testenv.Missing(b, "GNU "+j.function)
	}
	pattern, anyCase := strings.CutPrefix(j.pattern(), "(?i)")
	script := `grep -h -E "$3" >"$2"`
	switch {
	case j.function == "sort":
		script = `sort -S ` + cmp.Or(j.memory(), fmt.Sprint(4*gib)) + `b --parallel=` + strconv.Itoa(runtime.NumCPU()) + ` -o "$2"`
	case anyCase:
		script += " -i"
	}
	switch {
	case isFolder(input):
		script = `cd "$1" && ` + script + " *"
	case filepath.Ext(input) == ".gz":
		script = `gzip -dc "$1" | ` + script
	default:
		script += ` "$1"`
	}
	return b.local(false, func(output string) cost { return b.shell(script, input, output, pattern) })
}

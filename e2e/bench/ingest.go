package main

import (
	"fmt"
	"strconv"
	"strings"
)

var ingestGroup = group{name: "ingest", title: "Ingest", cases: []benchCase{{"stdin", ingestStdin}}}

// ingestStdin pipes short rows of CSV into ingest, and has SQL count them.
func ingestStdin(b *bench) {
	input := b.input(sales, 256*mib)
	rows := try(strconv.Atoi(strings.Fields(b.output("wc", "-l", input))[0])) - 1
	for _, way := range []struct {
		label string
		user
	}{{"embedded", b.embedded()}, {"a cluster", b.cluster(shape{}).user}} {
		ours := b.measure(func(i int) cost {
			c, _ := b.exec(way.env, "bash", "-c", `cat "$1" | "$2" ingest - "$3" --header`, "-", input, b.binary, fmt.Sprint("dfs:///in/", i))
			return c
		})
		if _, got := b.exec(way.env, b.binary, "sql", "SELECT count(*) n FROM 'dfs:///in/0'"); got != fmt.Sprintf("n\n%d\n", rows) {
			b.Fatalf("SQL counts %q of %d rows", got, rows)
		}
		rate := int(float64(rows) / ours.Wall.Seconds())
		b.figure(fmt.Sprintf("%s rows of %d bytes from standard input, %s", count(rows), b.bytes(256*mib)/int64(rows), way.label),
			count(rate/1000*1000)+" a second", "≥ 500,000", rate >= 500_000)
	}
}

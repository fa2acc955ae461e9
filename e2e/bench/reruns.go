package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var rerunGroup = group{name: "reruns", title: "Reruns, iteration and small jobs", cases: []benchCase{
	{"incremental", incremental},
	{"pagerank", iterate},
	{"small", smallJobs},
}}

// incremental replaces the added file before each rerun, so that each meets 1% that is new.
func incremental(b *bench) {
	const dataset = "dfs:///text"
	input, u := b.input(text, gib), b.embedded()
	cached, output := wordcount.with("--no-cache=false"), newOutput()
	u.run("fs", "put", input, dataset+"/a")
	syscall.Sync()
	cold := u.run(cached.args(output, dataset)...)

	source := try(os.Open(input))
	defer func() { _ = source.Close() }()
	added := b.path("b")
	rerun := b.measure(func(int) cost {
		b.create(added, func(w io.Writer) error { _, err := io.CopyN(w, source, b.bytes(gib)/100); return err })
		u.run("fs", "put", "--overwrite", added, dataset+"/b")
		output = newOutput()
		return u.run(cached.args(output, dataset)...)
	})
	uncached := u.dfs(wordcount, dataset)
	b.agree(job{function: "the rerun", ordered: true}, result{rerun, u.digest(output, false)}, "--no-cache", uncached)
	label := b.sized("wordcount", gib) + " in `dfs://`, again after adding 1%"
	b.faster(label, rerun.Wall, "from cold", cold.Wall, 5)
	b.faster(label, rerun.Wall, "`--no-cache`", uncached.Wall, noTarget)
}

func iterate(b *bench) {
	const full = 128 * mib
	input, u := b.input(links, full), b.embedded()
	ours, theirs := b.path("ours"), b.path("theirs")
	c := b.measure(func(int) cost {
		b.must(os.RemoveAll(ours))
		return u.run(pagerank.args(ours, input)...)
	})
	peer := b.sparkTime(pagerank, input, theirs)
	if err := ranksDiffer(b.ranks(ours), b.ranks(theirs)); err != nil {
		b.Fatalf("the ranks differ from Spark's: %v", err)
	}
	b.faster(b.sized("10 rounds of PageRank", full), c.Wall, spark.name, peer, 3)
}

func (b *bench) ranks(path string) map[string]float64 {
	ranks := map[string]float64{}
	b.lines(path, false, func(line []byte) {
		page, rank, _ := strings.Cut(string(line), "\t")
		ranks[page] += try(strconv.ParseFloat(rank, 64))
	})
	return ranks
}

// ranksDiffer allows for rounding, and nothing more.
func ranksDiffer(ours, theirs map[string]float64) error {
	if len(ours) != len(theirs) || len(ours) == 0 {
		return fmt.Errorf("%d pages against %d", len(ours), len(theirs))
	}
	for page, want := range theirs {
		if got := ours[page]; !(math.Abs(got-want) <= 1e-6*want) {
			return fmt.Errorf("page %s has %g against %g", page, got, want)
		}
	}
	return nil
}

// smallJobs ignores -shrink, and takes seven times the runs, since they are short and vary more.
func smallJobs(b *bench) {
	often := func(run func() cost) cost {
		run() // sets up the data folder
		syscall.Sync()
		costs := make([]cost, 7*b.runs)
		for i := range costs {
			costs[i] = run()
		}
		return summary(costs)
	}
	under := func(label string, c cost, limit time.Duration) {
		b.figure("wordcount, 1 MiB, "+label, seconds(c.Wall), "< "+seconds(limit), c.Wall < limit)
	}
	input, u := b.exactInput(text, mib), b.embedded()
	var output string
	var whole, posted result
	whole.cost = often(func() cost {
		output = b.path("out")
		return u.run(wordcount.args(output, input)...)
	})
	whole.digest = b.digest(output, false)

	server := b.serve()
	location := server.put(input)
	posted.cost = often(func() cost {
		output = newOutput()
		c, _ := server.post(wordcount.spec(output, location))
		return c
	})
	posted.digest = server.digest(output, false)
	b.agree(wordcount, posted, "one process", whole)

	under("whole process", whole.cost, 100*time.Millisecond)
	under("posted to `serve`", posted.cost, 50*time.Millisecond)
	b.faster("the whole process", whole.Wall, duckDB.name, b.against(duckDB, wordcount, input, whole), 2)
	b.faster("the posted job", posted.Wall, spark.name, b.against(spark, wordcount, input, posted), noTarget)

	table := b.exactInput(sales, mib)
	query := "SELECT colour, count(*) n, sum(quantity) q FROM read_csv(" + quote(table) + ") GROUP BY colour"
	var ours, theirs answer
	ourCost := often(func() cost { ours = u.sql(query); return ours.cost })
	theirCost := often(func() cost { theirs = b.duckDB(query); return theirs.cost })
	b.must(rowsDiffer(ours.csv, theirs.csv))
	b.faster("a query of 1 MiB of CSV, whole process", ourCost.Wall, duckDB.name, theirCost.Wall, 2)
}

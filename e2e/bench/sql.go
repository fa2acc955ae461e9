package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/drover/coordinator/api"
)

var sqlGroup = group{name: "sql", title: "SQL", cases: []benchCase{
	{"tpch", func(b *bench) {
		w := b.tpc("h", 1)
		ours := b.race(w, w, 1.5, 0.7)
		b.faster(w.label, ours, spark.name, b.sparkQueries(w), 10)
	}},
	{"tpch10", func(b *bench) { w := b.tpc("h", 10); b.race(w, w, 1.5, 0.7) }},
	{"csv", func(b *bench) { w := b.tpc("h", 1); b.race(b.asCSV(w), w, 2, noTarget) }},
	{"tpcds", func(b *bench) { w := b.tpc("ds", 1); b.race(w, w, 0.7, noTarget) }},
	{"cluster", queriesOnCluster},
	{"killed-tpch", func(b *bench) { b.queriesWithKills(b.tpc("h", 1)) }},
	{"killed-tpcds", func(b *bench) { b.queriesWithKills(b.tpc("ds", 1)) }},
	{"scale10", func(b *bench) { b.queriesInBudget(b.tpc("h", 10), gib, 13*gib/10) }},
	{"hot-key", func(b *bench) {
		// The outer join has the hot key on the side that is looked up.
		const totals = "SELECT region, count(*), sum(amount), max(note), min(holder) FROM "
		b.queriesInBudget(b.skewed("joins with one key in half of the rows",
			totals+"events JOIN accounts USING (account) GROUP BY region",
			totals+"accounts LEFT JOIN events USING (account) GROUP BY region"), budget, budget)
	}},
	{"window", func(b *bench) {
		b.queriesInBudget(b.skewed("windows over one partition", `
			SELECT place % 97, count(*), sum(running % 1000), sum(nearby), max(previous) FROM (
				SELECT row_number() OVER w AS place, sum(amount) OVER w AS running, lag(note) OVER w AS previous,
					max(amount) OVER (w ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING) AS nearby
				FROM events WINDOW w AS (ORDER BY moment)
			) GROUP BY ALL`), budget, budget)
	}},
	{"parquet", exchangeParquet},
}}

// race times a workload against DuckDB, with targets for the total and for the
// worst query, and returns the total. The right rows are DuckDB's for the exact
// workload: from CSV it reads prices as doubles, and then compares their sums.
func (b *bench) race(w, exact workload, inTotal, atWorst float64) time.Duration {
	ours, theirs := b.timeAll(w, b.embedded().asker(w.tables)), b.duckDBAnswers(w)
	ratio, worst := func(i int) float64 { return theirs[i].Wall.Seconds() / ours[i].Wall.Seconds() }, 0
	for i, query := range w.queries {
		if ratio(i) < ratio(worst) {
			worst = i
		}
		if b.verbose {
			b.Logf("%s: %s, DuckDB %s, %.2f× as fast", stem(query), seconds(ours[i].Wall), seconds(theirs[i].Wall), ratio(i))
		}
	}
	b.sameAnswers(w, ours, b.duckDBAnswers(exact))
	b.faster(w.label, total(ours), duckDB.name, total(theirs), inTotal)
	b.faster(w.label+", the worst query: "+stem(w.queries[worst]), ours[worst].Wall, duckDB.name, theirs[worst].Wall, atWorst)
	return total(ours)
}

// sparkQueries times warm Spark on a workload, once for all cases.
func (b *bench) sparkQueries(w workload) time.Duration {
	return shared(b.whole, "Spark on "+w.label, func(*bench) time.Duration {
		return b.warmSpark(append([]string{"sql", w.tables}, w.queries...)...)
	})
}

func queriesOnCluster(b *bench) {
	w, c := b.tpc("h", 1), b.cluster(shape{})
	ours := b.timeAll(w, c.asker(c.put(w.tables)))
	b.sameAnswers(w, ours, b.duckDBAnswers(w))
	b.faster(w.label+", on the cluster path", total(ours), spark.name, b.sparkQueries(w), 4)
}

// queriesWithKills kills a worker during every tenth query, or the next one that gives it the time.
func (b *bench) queriesWithKills(w workload) {
	c := b.cluster(shape{env: []string{"DROVER_HEARTBEAT=500ms"}})
	ask, asked, killed := c.asker(c.put(w.tables)), 0, 0
	ours := b.askAll(w, func(query string) answer {
		if asked++; asked <= 10*killed {
			return ask(query)
		}
		ctx, cancel := context.WithCancel(b.ctx)
		victim := make(chan int)
		go func() { victim <- c.killBusyWorker(ctx) }()
		defer func() {
			cancel()
			if i := <-victim; i >= 0 {
				killed++
				c.workers[i].Start()
			}
		}()
		return ask(query)
	})
	b.sameAnswers(w, ours, b.duckDBAnswers(w))
	if killed == 0 {
		b.Fatal("every query ended before a worker could be killed")
	}
	b.figure(fmt.Sprintf("%s, on a cluster, with a worker killed in %d queries", w.label, killed),
		fmt.Sprint(len(ours), " queries right"), "all", true)
}

// killBusyWorker waits until a worker has a task of a query that has scanned a
// table, kills it, and returns its index. It returns -1 if the context ends first.
func (c *cluster) killBusyWorker(ctx context.Context) int {
	const afterFirstScan = 3 // stages describe the files, plan, and scan
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		jobs, err := c.api.Jobs(ctx, api.Page{Limit: 1})
		if err != nil || len(jobs.Items) == 0 {
			continue
		}
		attempts, _ := c.api.Attempts(ctx, jobs.Items[0].ID, api.Page{})
		for i, worker := range c.workers {
			if slices.ContainsFunc(attempts.Items, func(a api.Attempt) bool {
				return a.Host == host(i) && a.Outcome == "running" && a.Stage >= afterFirstScan
			}) {
				worker.Kill()
				return i
			}
		}
	}
	return -1
}

// queriesInBudget runs a workload once with --memory, and reports the highest peak.
func (b *bench) queriesInBudget(w workload, memory, limit int64) {
	ours := b.askAll(w, b.embedded().asker(w.tables, fmt.Sprint("--memory=", memory)))
	b.sameAnswers(w, ours, b.askAll(w, b.duckDBAsker(w.tables)))
	peak := slices.MaxFunc(ours, func(x, y answer) int { return cmp.Compare(x.Peak, y.Peak) }).Peak
	b.figure(fmt.Sprintf("%s, `--memory %s`: peak memory", w.label, strings.ReplaceAll(size(memory), " ", "")),
		size(peak)+" in "+seconds(total(ours)), "< "+size(limit), peak < limit)
}
